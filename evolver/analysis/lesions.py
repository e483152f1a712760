"""Switch off one part of a network at a time, and measure what that costs."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from evolver.analysis.lab import Lab
from evolver.analysis.losses import Loss, losses
from evolver.core.measure import SCORE, SUCCESS, Measure, Tally, telling_measure
from protocol.networks.kind import Network, NetworkKind
from protocol.networks.machinery.plain import PlainNetwork
from protocol.networks.nodes import NEVER
from protocol.support.errors import UserError

MOST_TRIALS, LEAST_TRIALS, EDGE_TRIALS = 4096, 256, 2e7  # a large network gets fewer trials for each of its many parts
MATTERS_FROM = 0.01  # of what the intact network achieves, so that a poor one's parts can matter too
PARTS = ("node", "link", "pixel", "emitter", "gas")
ALL_GAS = "all gas"


class Lesion(NamedTuple):
    part: str
    name: str
    node: int | None
    losses: dict[Measure, Loss]

    @property
    def matters(self) -> bool:
        """Whether it surely costs more than a hundredth of the success, or of the score."""
        return any(loss.low > MATTERS_FROM * loss.before for loss in self.losses.values())


class Lesions(NamedTuple):
    trials: int
    each: list[Lesion]  # the costliest first
    measures: tuple[Measure, ...]  # that are worth showing, with the most telling first

    def that_matter(self, part: str) -> list[Lesion]:
        return [lesion for lesion in self.each if lesion.part == part and lesion.matters]

    @property
    def all_gas(self) -> Lesion | None:
        """None if no gas can reach an output."""
        return next((lesion for lesion in self.each if lesion.name == ALL_GAS), None)

    @property
    def needs_gas(self) -> bool:
        return bool(self.all_gas and self.all_gas.matters)


def _edited(network: Network, table: str, rows: Any, **values: Any) -> Network:
    records = getattr(network, table).copy()
    for field, value in values.items():
        records[field][rows] = value
    return network._replace(**{table: records})


def _edits(network: Network, has_gas: bool, sense: str) -> Iterator[tuple[str, str, int | None, Network]]:
    """Nodes that pruning removed can't matter, and aren't tried."""
    for row, node in enumerate(network.nodes):
        place = int(node.id)
        yield "node", f"node {place}", place, _edited(network, "nodes", row, fires=False, trigger=NEVER)
        if node.sees:
            yield "pixel", f"{sense} of {place}", place, _edited(network, "nodes", row, sees=False)
        if node.trigger and has_gas:
            yield "emitter", f"gas from {place}", place, _edited(network, "nodes", row, trigger=NEVER)
        for link in range(node.links_start, node.links_end):
            yield "link", f"link {network.links[link].source}→{place}", None, _edited(network, "links", link, weight=0)
        for veto in range(node.spans[0], node.spans[node.gases]) if not has_gas else ():
            yield (
                "link",
                f"veto {network.clouds[veto].source}→{place}",
                None,
                _edited(network, "clouds", veto, weight=0),
            )
    emits = (network.nodes["trigger"] != NEVER) & has_gas
    for gas in np.unique(network.nodes["gas"][emits]):
        yield "gas", f"gas {gas + 1}", None, _edited(network, "nodes", network.nodes["gas"] == gas, trigger=NEVER)
    if emits.any():
        yield "gas", ALL_GAS, None, _edited(network, "nodes", emits, trigger=NEVER)


def _measures(intact: Tally, is_random: bool) -> tuple[Measure, ...]:
    if not (is_random and intact.successes):
        return (SCORE,)
    return (SUCCESS, SCORE) if telling_measure(intact.success) == SUCCESS else (SCORE, SUCCESS)


def _check_nodes_can_be_switched_off(kind: NetworkKind, network: Network) -> None:
    """Under a user's step that pays no heed to a lesion, every node would seem not to matter."""
    brain = PlainNetwork(kind, _edited(network, "nodes", slice(None), fires=False, trigger=NEVER))
    state = brain.step([1.0] * (len(network.sensors) + brain.noise_inputs))
    if any(state.output) or any(state.level):
        raise UserError(
            f"{kind.name}.py: for a report's lesions, step must skip a node whose `fires` is false, "
            "and emit nothing from one whose `trigger` is NEVER"
        )


def lesion(lab: Lab, parts: tuple[str, ...] = PARTS, most_trials: int = MOST_TRIALS) -> Lesions:
    network = lab.network
    _check_nodes_can_be_switched_off(lab.genome.kind, network)
    edits = [
        edit
        for edit in _edits(network, lab.genome.kind.has_gas, "pixel" if lab.genome.plan.camera else "input")
        if edit[0] in parts
    ]
    work = max(len(edits), 1) * (len(network.links) + len(network.clouds) + 4 * len(network.nodes))
    count = int(np.clip(2 ** math.ceil(math.log2(EDGE_TRIALS / work)), LEAST_TRIALS, most_trials))
    scores = lab.scores([(case, lab.rules) for case in (network, *(edit[3] for edit in edits))], count)
    intact, *damaged = scores
    each = [
        Lesion(part, name, node, losses(intact, results, lab.problem.noisy))
        for (part, name, node, _), results in zip(edits, damaged, strict=True)
    ]
    measures = _measures(Tally.of(intact), lab.problem.noisy)
    return Lesions(len(intact), sorted(each, key=lambda one: -one.losses[measures[0]].cost), measures)
