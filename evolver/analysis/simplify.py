"""Shrink a genome: delete nodes that can be spared, and evolve briefly to mend the loss of those that can't."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from evolver.analysis.losses import losses
from evolver.core.evolution import Evolution
from evolver.core.measure import SCORE, SUCCESS, Measure, Tally
from evolver.core.problem import build_problem
from evolver.core.settings import Settings
from evolver.search.population import Population
from evolver.search.seam import Scores
from protocol.genome import Genome
from sim.random import fresh_trials, stream

# What may be lost of the success and of the score, against the original, however many steps are taken.
TOLERANCE, TOLERATED_SHARE = 0.002, 0.01  # the share is the limit for a genome that has little to lose
SCREEN_TRIALS, CHECK_TRIALS = 2048, 200_000
REPAIRS, REPAIR_EVALUATIONS = 3, 120_000
SWITCHES = ("vis_in", "TE", "rec", "R_p", "R_n")  # at 0, each takes a pixel, a gas or links away


class Simplifier:
    """Shrinks one genome, and keeps both its success and its mean score."""

    def __init__(self, genome: Genome, settings: Settings, seed: int, workers: int) -> None:
        self._settings, self._seed, self._workers = settings, seed, workers
        self._problem, self._draws = build_problem(settings, workers), itertools.count()
        self.genome = settings.species.with_genes(genome.array)
        # Every candidate faces the original's own trials, so that luck in the draw cancels out.
        self._trials = fresh_trials(stream(seed, "simplify's checks"), CHECK_TRIALS if self._problem.noisy else 1)
        self._original_scores = self._scores(self.genome, 0, CHECK_TRIALS)
        self._original = Tally.of(self._original_scores)

    def tally(self, genome: Genome, trials: int) -> Tally:
        """On trials that nothing has seen before."""
        rng = stream(self._seed, "simplify", next(self._draws))
        return self._problem.measure(genome.array, trials if self._problem.noisy else 1, rng)

    def _scores(self, genome: Genome, start: int, end: int) -> Scores:
        scores: Scores = self._problem.evaluate(Population.of([genome.array]), self._trials[None, start:end])[0]
        return scores

    def _allowances(self) -> dict[Measure, float]:
        """Return what may be lost of each measure, leaving out one of which the original has nothing to lose."""
        had = {SUCCESS: self._original.success, SCORE: self._original.mean_score}
        tolerance = TOLERANCE if self._problem.noisy else 0.0
        return {measure: min(tolerance, TOLERATED_SHARE * value) for measure, value in had.items() if value}

    def _is_as_good(self, genome: Genome) -> bool:
        """Compare it with the original in ever more trials, until the answer is clear or they run out."""
        scores, allowances = np.empty(0, np.float32), self._allowances()
        for count in (SCREEN_TRIALS, 10 * SCREEN_TRIALS, CHECK_TRIALS):
            scores = np.append(scores, self._scores(genome, len(scores), count))
            lost = losses(self._original_scores[: len(scores)], scores, self._problem.noisy)
            if any(lost[measure].low > allowed for measure, allowed in allowances.items()):
                return False
            if all(lost[measure].high <= allowed for measure, allowed in allowances.items()):
                return True
        return all(lost[measure].cost <= allowed for measure, allowed in allowances.items())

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
            best = now.champion.tally
            if best.success >= self._original.success and best.mean_score >= self._original.mean_score:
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
