"""What every reader of telemetry needs to know of one run of one robot: its genome, and which ticks it lacks."""

import sys
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from evolver.recordings.seen import Seen
from protocol.genome import Genome, as_genome
from protocol.networks import inhibition
from protocol.networks.machinery.catalogue import KINDS
from protocol.networks.machinery.user_kind import SOURCES
from protocol.support.errors import UserError, advice
from protocol.system.terminal import quoted
from protocol.telemetry.messages import AnyMessage, Setup, Status, Tick
from protocol.telemetry.recording import counted
from protocol.user_code.loading import explained

LONGEST_FILE_NAME = 255


def warn(text: str) -> None:
    """Say what a reader has to leave out."""
    print(text, file=sys.stderr)


class Shape(NamedTuple):
    """How many values of each kind a tick holds."""

    pixels: int
    noise: int
    outputs: int
    gases: int

    @classmethod
    def of(cls, tick: Tick) -> Self:
        """Return the shape of one tick."""
        return cls(len(tick.pixels), len(tick.noise), len(tick.outputs), len(tick.gases))

    @classmethod
    def promised_by(cls, setup: Setup, *, noisy: bool) -> Self:
        """Return the shape that a run's ticks should have. Only its kind of network can tell whether it is `noisy`."""
        nodes = len(setup.nodes)
        return cls(pixels=len(setup.sensors), noise=nodes if noisy else 0, outputs=nodes, gases=nodes)


def _check_model_is_known(model: object) -> None:
    """A user's kind of network is named after its file. Whatever can't be such a name is left to `as_genome`."""
    is_file_name = isinstance(model, str) and model.isprintable() and 0 < len(model) <= LONGEST_FILE_NAME
    if is_file_name and model not in (*KINDS, inhibition.MODEL):
        file_name = quoted(f"{model}.py")
        way = advice(command=f"--network {file_name}", python="evolver.load_network(path)")
        raise UserError(f"its network {model!r} is not built in, and needs {way}")


def genome_of(setup: Setup) -> Genome:
    """Return the genome that a robot ran, or raise a `UserError` whose words can follow the robot's name."""
    _check_model_is_known(setup.genome.get("model"))
    genome = as_genome(setup.genome, "its genome")
    if not (genome.robot and genome.scene):
        raise UserError("its genome is not one for a robot with a camera")
    genome.check_network_is_unedited()
    with explained(*SOURCES.values()):
        network = genome.network()
    if setup.nodes != network.nodes["id"].tolist() or setup.sensors != network.sensors["node"].tolist():
        raise UserError(f"it ran other nodes of genome {genome.id} than this version does")
    return genome


@dataclass
class RunSummary:
    """An account of one run's messages in a recording. They may come in any order, and more than once."""

    name: str
    id: str
    setup: Setup | None = None
    ticks: int = 0  # with any repeats
    _seqs: Seen = field(default_factory=Seen)  # the sequence numbers of its ticks
    _sent: int = 0  # ticks, by the robot's own word
    _has_other_setup: bool = False

    def __str__(self) -> str:
        return f"robot {self.name!r} (run {self.id})"

    def add(self, message: AnyMessage) -> None:
        """Take note of a message of this run."""
        match message:
            case Setup():
                if not self.setup:
                    self.setup = message
                elif _content(message) != _content(self.setup):
                    self._has_other_setup = True
            case Tick():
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


def _content(setup: Setup) -> str:
    """Return what a genome message says, as text, since a NaN in a genome would differ from itself."""
    return repr([value for key, value in setup if key != "timestamp"])
