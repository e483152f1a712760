"""What every reader of telemetry needs to know of one run of one robot: its genome, and which ticks it lacks."""

import sys
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from evolver.recordings.seen import Seen
from protocol.brain import brain_of
from protocol.genome import Genome, as_genome
from protocol.networks import inhibition
from protocol.networks.machinery.catalogue import KINDS
from protocol.networks.machinery.user_kind import SOURCES
from protocol.support.errors import UserError, advice
from protocol.system.terminal import quoted
from protocol.telemetry.messages import AnyMessage, AnySetup, AnyTick, OwnSetup, OwnTick, Setup, Status, Tick
from protocol.telemetry.recording import counted
from protocol.user_code.loading import explained

LONGEST_FILE_NAME = 255


def warn(text: str) -> None:
    """Say what a reader has to leave out."""
    print(text, file=sys.stderr)


class Shape(NamedTuple):
    """How many values of each kind a tick holds."""

    senses: int  # a gantry's pixels, or another robot's inputs
    noise: int
    outputs: int
    gases: int
    actions: int = 0  # a gantry's tick has none, and any other has some

    @classmethod
    def of(cls, tick: AnyTick) -> Self:
        """Return the shape of one tick."""
        return cls(*map(len, values_of(tick)))

    @classmethod
    def promised_by(cls, setup: AnySetup, *, noisy: bool) -> Self:
        """Return the shape that a run's ticks should have. Only its kind of network can tell whether it is `noisy`."""
        nodes = len(setup.nodes)
        noise = nodes if noisy else 0
        if isinstance(setup, OwnSetup):
            return cls(len(setup.inputs), noise, nodes, nodes, len(setup.actions))
        return cls(len(setup.sensors), noise, nodes, nodes)

    @classmethod
    def of_run(cls, setup: AnySetup, genome: Genome) -> Self:
        """Return that shape, given the run's genome."""
        return cls.promised_by(setup, noisy=not genome.behaviours and genome.kind.noisy)


def values_of(tick: AnyTick) -> list[list[float]]:
    """Return a tick's lists, in the order of a `Shape`."""
    if isinstance(tick, OwnTick):
        return [tick.inputs, tick.noise, tick.outputs, tick.gases, tick.actions]
    return [tick.pixels, tick.noise, tick.outputs, tick.gases]


def _check_model_is_known(model: object) -> None:
    """A user's kind of network is named after its file. Whatever can't be such a name is left to `as_genome`."""
    is_file_name = isinstance(model, str) and model.isprintable() and 0 < len(model) <= LONGEST_FILE_NAME
    if is_file_name and model not in (*KINDS, inhibition.MODEL):
        file_name = quoted(f"{model}.py")
        way = advice(command=f"--network {file_name}", python="evolver.load_network(path)")
        raise UserError(f"its network {model!r} is not built in, and needs {way}")


def _ran_as_here(setup: AnySetup, genome: Genome) -> bool:
    if isinstance(setup, OwnSetup):
        brain = brain_of(genome)
        counts = (len(brain.input_names), len(brain.output_names))
        return setup.nodes == brain.nodes and (len(setup.inputs), len(setup.actions)) == counts
    network = genome.network()
    return bool(setup.nodes == network.nodes["id"].tolist() and setup.sensors == network.sensors["node"].tolist())


def genome_of(setup: AnySetup) -> Genome:
    """Return the genome that a robot ran, or raise a `UserError` whose words can follow the robot's name."""
    _check_model_is_known(setup.genome.get("model"))
    genome = as_genome(setup.genome, "its genome")
    if isinstance(setup, Setup) and not (genome.robot and genome.scene):
        raise UserError("its genome is not one for a robot with a camera")
    genome.check_network_is_unedited()
    with explained(*SOURCES.values()):
        if not _ran_as_here(setup, genome):
            raise UserError(f"it ran other nodes of genome {genome.id} than this version does")
    return genome


@dataclass
class RunSummary:
    """An account of one run's messages in a recording. They may come in any order, and more than once."""

    name: str
    id: str
    setup: AnySetup | None = None
    ticks: int = 0  # with any repeats
    _seqs: Seen = field(default_factory=Seen)  # the sequence numbers of its ticks
    _sent: int = 0  # ticks, by the robot's own word
    _has_other_setup: bool = False

    def __str__(self) -> str:
        return f"robot {self.name!r} (run {self.id})"

    def add(self, message: AnyMessage) -> None:
        """Take note of a message of this run."""
        match message:
            case Setup() | OwnSetup():
                if not self.setup:
                    self.setup = message
                elif _content(message) != _content(self.setup):
                    self._has_other_setup = True
            case Tick() | OwnTick():
                self.ticks += 1
                self._seqs.add(message.seq)
            case Status():
                self._sent = max(self._sent, message.ticks)

    def flaws(self) -> list[str]:
        """Return a line for each way in which the run's messages are not all there, once each."""
        sent = max(self._sent, self._seqs.end)
        lacking = sent - self._seqs.count
        repeats = self.ticks - self._seqs.count
        found = []
        if lacking:
            found.append(f"{self} lacks {lacking:,} of its {counted(sent, 'tick')}")
        if repeats:
            found.append(f"{self} has {counted(repeats, 'repeated tick')}")
        if self._has_other_setup:
            found.append(f"{self} has genome messages that differ, and only the first is used")
        return found


def _content(setup: AnySetup) -> str:
    """Return what a genome message says, as text, since a NaN in a genome would differ from itself."""
    return repr([value for key, value in setup if key != "timestamp"])
