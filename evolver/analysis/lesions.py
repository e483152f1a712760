"""Switch off one part of a network at a time, and measure what that costs."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from evolver.analysis.lab import Lab
from evolver.analysis.losses import Loss, losses
from evolver.scoring.intervals import Scale
from evolver.scoring.measure import SCORE, SUCCESS, Measure, Tally, telling_measure
from protocol.genome import Genome
from protocol.networks.kind import Network, NetworkKind
from protocol.networks.machinery.parts import Connection, connections, emits_gas
from protocol.networks.machinery.plain import PlainNetwork
from protocol.networks.nodes import NEVER
from protocol.support.errors import UserError

# A large network gets fewer trials for each of its many parts.
MOST_TRIALS = 4096
LEAST_TRIALS = 256
SLOW_TRIALS = 32  # for episodes in Python, where links are not tried at all
MOST_FULL_LINKS = 128  # of a fully connected network, which may have thousands
WORK_BUDGET = 2e7  # in trials of one link
LINKS_PER_NODE = 4  # stepping a node costs about as much as this many links
MATTERS_FROM = 0.01  # of what the intact network achieves, so that a poor one's parts can matter too
ALL_GAS = "all gas"

PartKind: TypeAlias = Literal["node", "link", "pixel", "emitter", "gas"]  # a numbered input counts as a pixel
PARTS: tuple[PartKind, ...] = get_args(PartKind)


class Lesion(NamedTuple):
    """What it costs to switch off one part."""

    part: PartKind
    name: str
    node: int | None  # that the part belongs to, if it belongs to just one
    losses: dict[Measure, Loss]
    measures: tuple[Measure, ...]  # those of them that mean anything in this task

    @property
    def matters(self) -> bool:
        """Whether it surely costs more than a hundredth of the success, or of the score."""
        losses = [self.losses[measure] for measure in self.measures]
        return any(loss.low > MATTERS_FROM * abs(loss.before) for loss in losses)


class Lesions(NamedTuple):
    """Every lesion of one network."""

    trials: int
    each: list[Lesion]  # the costliest first
    measures: tuple[Measure, ...]  # that are worth showing, with the most telling first
    scale: Scale
    untried_links: int = 0

    def that_matter(self, part: PartKind) -> list[Lesion]:
        """Return those of one kind that surely cost something."""
        return [lesion for lesion in self.each if lesion.part == part and lesion.matters]

    def nodes_that_matter(self, part: PartKind) -> list[int]:
        """Return the nodes that those belong to, in order."""
        return sorted(lesion.node for lesion in self.that_matter(part) if lesion.node is not None)

    @property
    def all_gas(self) -> Lesion | None:
        """The lesion of every gas at once. It is None if no gas can reach an output."""
        return next((lesion for lesion in self.each if lesion.name == ALL_GAS), None)

    @property
    def needs_gas(self) -> bool:
        """Whether the network surely does worse without any gas."""
        return bool(self.all_gas and self.all_gas.matters)


class _Edit(NamedTuple):
    part: PartKind
    name: str
    node: int | None
    network: Network


def _edited(network: Network, table: str, rows: int | slice | NDArray[np.bool_], **values: float) -> Network:
    records = getattr(network, table).copy()
    for field, value in values.items():
        records[field][rows] = value
    return network._replace(**{table: records})


def _sense_name(genome: Genome, node: int, channel: int) -> str:
    if genome.plan.camera:
        return f"pixel of {node}"
    name = genome.input_name(channel)
    return name if genome.kind.is_full else f"{name} at {node}"


def _edits(genome: Genome, network: Network, links: list[Connection]) -> Iterator[_Edit]:
    """Yield the network with each part switched off. Nodes that pruning removed can't matter, and aren't tried."""
    channels = {int(sensor.node): int(sensor.channel) for sensor in network.sensors}
    emits = emits_gas(genome.kind, network)
    for row, node in enumerate(network.nodes):
        place = int(node.id)
        if place < len(genome.genes):  # an input's own node is only that input
            yield _Edit("node", f"node {place}", place, _edited(network, "nodes", row, fires=False, trigger=NEVER))
        if node.sees:
            name = _sense_name(genome, place, channels[place])
            yield _Edit("pixel", name, place, _edited(network, "nodes", row, sees=False))
        if emits[row]:
            yield _Edit("emitter", f"gas from {place}", place, _edited(network, "nodes", row, trigger=NEVER))
        for connection in links:
            if connection.target == place:
                name = f"{'veto' if connection.is_veto else 'link'} {connection.source}→{place}"
                yield _Edit("link", name, None, _edited(network, connection.table, connection.row, weight=0))
    gases = network.nodes["gas"]
    for gas in np.unique(gases[emits]):
        yield _Edit("gas", f"gas {gas + 1}", None, _edited(network, "nodes", gases == gas, trigger=NEVER))
    if emits.any():
        yield _Edit("gas", ALL_GAS, None, _edited(network, "nodes", emits, trigger=NEVER))


def _measures(intact: Tally) -> tuple[Measure, ...]:
    if not (intact.scale.is_unit and intact.scale.is_random and intact.successes):
        return (SCORE,)
    return (SUCCESS, SCORE) if telling_measure(intact.success) == SUCCESS else (SCORE, SUCCESS)


def _check_nodes_can_be_switched_off(kind: NetworkKind, network: Network) -> None:
    """Under a user's step that pays no heed to a lesion, every node would seem not to matter."""
    all_off = PlainNetwork(kind, _edited(network, "nodes", slice(None), fires=False, trigger=NEVER))
    state = all_off.step([1.0] * (len(network.sensors) + all_off.noise_inputs))
    if any(state.output) or any(state.level):
        raise UserError(
            f"{kind.name}.py: for a report's lesions, step must skip a node whose `fires` is false, "
            "and emit nothing from one whose `trigger` is NEVER"
        )


def _affordable_trials(network: Network, edits: int, most_trials: int) -> int:
    work_per_trial = len(network.links) + len(network.clouds) + LINKS_PER_NODE * len(network.nodes)
    affordable = WORK_BUDGET / (max(edits, 1) * work_per_trial)
    power_of_two = 2 ** math.ceil(math.log2(affordable))
    return int(np.clip(power_of_two, LEAST_TRIALS, most_trials))


def lesion(lab: Lab, parts: tuple[PartKind, ...] = PARTS, most_trials: int = MOST_TRIALS) -> Lesions:
    """Switch off each part of these kinds in turn, and compare the result with the intact network's."""
    _check_nodes_can_be_switched_off(lab.genome.kind, lab.network)
    is_slow = lab.problem.is_slow
    every_link = connections(lab.genome.kind, lab.network)
    links = [] if is_slow else every_link
    if lab.genome.kind.is_full:
        links = sorted(links, key=lambda link: -abs(link.weight))[:MOST_FULL_LINKS]
    edits = [edit for edit in _edits(lab.genome, lab.network, links) if edit.part in parts]
    count = SLOW_TRIALS if is_slow else _affordable_trials(lab.network, len(edits), most_trials)
    intact = lab.usual_scores(count)
    damaged = lab.scores_of([edit.network for edit in edits], count)
    scale = Tally.of(np.vstack([intact, damaged])).on(lab.problem.scale).scale
    counted = (SUCCESS, SCORE) if scale.is_unit else (SCORE,)
    each = [
        Lesion(edit.part, edit.name, edit.node, losses(intact, scores, scale), counted)
        for edit, scores in zip(edits, damaged, strict=True)
    ]
    measures = _measures(Tally.of(intact).on(scale))
    each.sort(key=lambda found: -found.losses[measures[0]].cost)
    return Lesions(len(intact), each, measures, scale, len(every_link) - len(links))
