"""Switch off one part of a network at a time, and measure what that costs."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from evolver.analysis.lab import Lab
from protocol.networks.kind import Network
from protocol.networks.nodes import NEVER

MOST_TRIALS, LEAST_TRIALS, EDGE_TRIALS = 4096, 256, 2e7  # a large network gets fewer trials for each of its many parts
MATTERS_FROM = 0.01
PARTS = ("node", "link", "pixel", "emitter", "gas")
ALL_GAS = "all gas"


class Lesion(NamedTuple):
    part: str
    name: str
    node: int | None
    cost: float  # in success, or in score where a task has no randomness
    interval: tuple[float, float]  # 95%, from paired trials

    @property
    def matters(self) -> bool:
        """Whether it surely costs more than a point."""
        return self.interval[0] > MATTERS_FROM


class Lesions(NamedTuple):
    trials: int
    each: list[Lesion]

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


def _paired_interval(differences: Any) -> tuple[float, float]:
    count, mean = len(differences), float(differences.mean())
    if count == 1:
        return mean, mean
    # Even with no trial changed, so few trials can't rule out a small cost.
    spread = max(float(differences.std(ddof=1)), math.sqrt(2 / count))
    margin = float(stats.t.ppf(0.975, count - 1)) * spread / math.sqrt(count)
    return mean - margin, mean + margin


def lesion(lab: Lab, parts: tuple[str, ...] = PARTS, most_trials: int = MOST_TRIALS) -> Lesions:
    network = lab.network
    edits = [
        edit
        for edit in _edits(network, lab.genome.kind.has_gas, "pixel" if lab.genome.plan.camera else "input")
        if edit[0] in parts
    ]
    work = max(len(edits), 1) * (len(network.links) + len(network.clouds) + 4 * len(network.nodes))
    count = int(np.clip(2 ** math.ceil(math.log2(EDGE_TRIALS / work)), LEAST_TRIALS, most_trials))
    scores = lab.scores([(case, lab.rules) for case in (network, *(edit[3] for edit in edits))], count)
    intact, *damaged = (scores >= 1).astype(float) if lab.problem.noisy else scores
    each = [
        Lesion(part, name, node, float(np.mean(intact - results)), _paired_interval(intact - results))
        for (part, name, node, _), results in zip(edits, damaged, strict=True)
    ]
    return Lesions(len(intact), sorted(each, key=lambda one: -one.cost))
