"""Shrink a genome: delete nodes that can be spared, and evolve briefly to mend the loss of those that can't."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from evolver.evolution import Evolution
from evolver.measure import Tally, measure
from evolver.problem import build_problem
from evolver.settings import Settings
from protocol.genome import Genome
from sim.random import stream

TOLERANCE = 0.002  # of success, against the original, however many steps are taken
SCREEN_TRIALS, CHECK_TRIALS = 2048, 200_000
REPAIRS, REPAIR_EVALUATIONS = 3, 120_000
SWITCHES = ("vis_in", "TE", "rec", "R_p", "R_n")  # at 0, each takes a pixel, a gas or links away


class Simplifier:
    def __init__(self, genome: Genome, settings: Settings, seed: int, workers: int) -> None:
        self._settings, self._seed, self._workers = settings, seed, workers
        self._problem, self._draws = build_problem(settings, workers), itertools.count()
        self.genome = settings.species.with_genes(genome.array)
        original = self.tally(self.genome, 2 * CHECK_TRIALS)
        self._floor = self._merit(original) - (TOLERANCE if self._problem.noisy else 0)

    def tally(self, genome: Genome, trials: int) -> Tally:
        """On trials that nothing has seen before."""
        rng = stream(self._seed, "simplify", next(self._draws))
        return measure(self._problem.evaluate, genome.array, trials if self._problem.noisy else 1, rng)

    def _merit(self, tally: Tally) -> float:
        return tally.success if self._problem.noisy else tally.mean_score

    def _is_as_good(self, genome: Genome) -> bool:
        if not self._problem.noisy:
            return self._merit(self.tally(genome, 1)) >= self._floor
        if any(self.tally(genome, count).interval[1] < self._floor for count in (SCREEN_TRIALS, 10 * SCREEN_TRIALS)):
            return False
        return self.tally(genome, CHECK_TRIALS).success >= self._floor

    def _without(self, places: Any) -> Genome:
        return self.genome.with_genes(np.delete(self.genome.array, places, axis=0))

    def _least_needed(self) -> list[int]:
        places = range(self.genome.layout.fixed, len(self.genome.genes))
        return sorted(places, key=lambda place: -self.tally(self._without(place), SCREEN_TRIALS).mean_score)

    def _repaired(self, damaged: Genome) -> Genome:
        changes: dict[str, Any] = {
            "seed": self._seed + next(self._draws),
            "search": {"islands": 2, "most_nodes": len(damaged.genes)},
            "stop": {"success": 0.999, "evaluations": REPAIR_EVALUATIONS},
        }
        evolution = Evolution(Settings(**self._settings.model_dump() | changes), damaged, self._workers)
        for now in evolution.generations():
            if self._merit(now.champion.tally) >= self._floor + TOLERANCE:
                break
        return damaged.with_genes(now.champion.genes)

    def _candidates(self) -> Iterator[Genome]:
        """Many at once come first, so that a large genome takes few rounds."""
        if not (spare := len(self.genome.genes) - self.genome.layout.least):
            return
        places = self._least_needed()
        while (spare := spare // 2) > 1:
            yield self._without(places[:spare])
        yield from map(self._without, places)
        yield from (self._repaired(self._without(place)) for place in places[:REPAIRS])

    def _strip(self) -> None:
        """Take away the pixels, gases and links that the nodes left can do without."""
        variables = self.genome.layout.variables
        for place, name in itertools.product(range(len(self.genome.genes)), SWITCHES):
            if name in variables:
                genes = self.genome.array
                genes[place, variables.index(name)] = 0
                plainer = self.genome.with_genes(genes)
                if size(plainer) < size(self.genome) and self._is_as_good(plainer):
                    self.genome = plainer

    def run(self, tell: Callable[[Genome], None]) -> Genome:
        while smaller := next(filter(self._is_as_good, self._candidates()), None):
            self.genome = smaller
            tell(smaller)
        self._strip()
        return self.genome


def size(genome: Genome) -> tuple[int, int, int, int]:
    """Its nodes, and the pixels, emitters and links that can reach an output."""
    network = genome.network()
    emitters = int(np.count_nonzero(network.nodes["trigger"])) if genome.kind.has_gas else 0
    vetoes = 0 if genome.kind.has_gas else len(network.clouds)
    return len(genome.genes), len(network.sensors), emitters, len(network.links) + vetoes
