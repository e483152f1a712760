"""Shrink a genome: delete nodes that can be spared, and evolve briefly to mend the loss of those that can't."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from evolver.analysis.losses import losses
from evolver.core.evolution import Evolution
from evolver.core.settings import StopSettings
from evolver.core.task import Task
from evolver.scoring.measure import SCORE, SUCCESS, Measure, Tally
from evolver.search.cma.shapes import input_places
from evolver.search.population import Population
from evolver.search.seam import Scores
from evolver.search.settings import SearchSettings
from protocol.genome import Genome
from protocol.networks.machinery.parts import connections, emits_gas
from sim.random import fresh_trials, stream

# What may be lost of the success and of the score, against the original, however many steps are taken.
TOLERANCE = 0.002
TOLERATED_SHARE = 0.01  # the limit for a genome that has little to lose
REPAIRS = 3  # the number of nodes whose loss evolution may try to mend, in each round
SWITCHES = ("vis_in", "TE", "rec", "R_p", "R_n")  # at 0, each takes a pixel, a gas or links away
REAL_SWITCHES = ("pixel_weight", "trigger")


class Effort(NamedTuple):
    """How many trials each part of the work gets."""

    screen: int  # the first look at a candidate
    check: int  # the most that one gets
    repair: int  # the budget of the GA, for one repair
    real_repair: int  # and that of CMA-ES


FAST_EFFORT = Effort(2048, 200_000, 1_920_000, 50_000)
SLOW_EFFORT = Effort(10, 200, 1000, 1000)


class Size(NamedTuple):
    """A genome's nodes, and the senses, emitters and links that can reach an output."""

    nodes: int
    sensors: int
    emitters: int
    links: int


def size(genome: Genome) -> Size:
    """Count a genome's parts."""
    network = genome.network()
    emitters = int(emits_gas(genome.kind, network).sum())
    links = connections(genome.kind, network)
    sensing = set(network.sensors["node"].tolist())
    if genome.kind.is_full:  # every input has a node, whether anything hears it or not
        sensing &= {link.source for link in links}
    return Size(len(genome.genes), len(sensing), emitters, len(links))


class Simplifier:
    """Shrinks one genome, and keeps both its success and its mean score."""

    def __init__(self, genome: Genome, task: Task, seed: int, workers: int) -> None:
        self.genome = task.species.with_genes(genome.array)
        self._task = task
        self._seed = seed
        self._workers = workers
        self._problem = task.problem(workers)
        self._draws = itertools.count()
        self.effort = SLOW_EFFORT if self._problem.is_slow else FAST_EFFORT
        # Every candidate faces the original's own trials, so that luck in the draw cancels out.
        self._trials = fresh_trials(stream(seed, "simplify's checks"), self._problem.trials_for(self.effort.check))
        self._original_scores = self._scores(self.genome, 0, self.effort.check)
        self._original = Tally.of(self._original_scores, self._problem.scale.success_from).on(self._problem.scale)

    def run(self, tell: Callable[[Genome], None]) -> Genome:
        """Return the smallest genome found. `tell` hears of each one with fewer nodes, on the way."""
        while smaller := self._smaller():
            self.genome = smaller
            tell(smaller)
        self._strip()
        return self.genome

    def tally(self, genome: Genome, trials: int) -> Tally:
        """Measure a genome in trials that nothing has seen before."""
        rng = stream(self._seed, "simplify", next(self._draws))
        return self._problem.measure(genome.array, trials, rng)

    def _smaller(self) -> Genome | None:
        return next(filter(self._is_as_good, self._candidates()), None)

    def _scores(self, genome: Genome, start: int, end: int) -> Scores:
        scores: Scores = self._problem.evaluate(Population.of([genome.array]), self._trials[None, start:end])[0]
        return scores

    def _allowances(self) -> dict[Measure, float]:
        """Return what may be lost of each measure, leaving out one of which the original has nothing to lose."""
        if not self._original.scale.is_unit:
            score = self._original.mean_score
            over_goal = score - self._original.scale.success_from
            allowed = TOLERATED_SHARE * abs(score)
            return {SCORE: min(allowed, over_goal) if over_goal >= 0 else allowed}
        had = {SUCCESS: self._original.success, SCORE: self._original.mean_score}
        tolerance = TOLERANCE if self._problem.noisy else 0.0
        return {measure: min(tolerance, TOLERATED_SHARE * value) for measure, value in had.items() if value}

    def _is_as_good(self, genome: Genome) -> bool:
        """Compare it with the original in ever more trials, until the answer is clear or they run out."""
        allowances = self._allowances()
        scores = np.empty(0, np.float32)
        for count in (self.effort.screen, 10 * self.effort.screen, self.effort.check):
            scores = np.append(scores, self._scores(genome, len(scores), count))
            lost = losses(self._original_scores[: len(scores)], scores, self._original.scale)
            if any(lost[measure].low > allowed for measure, allowed in allowances.items()):
                return False
            if all(lost[measure].high <= allowed for measure, allowed in allowances.items()):
                return True
        return all(lost[measure].cost <= allowed for measure, allowed in allowances.items())

    def _without(self, places: int | list[int]) -> Genome:
        genes = np.delete(self.genome.array, places, axis=0)
        layout = self.genome.layout
        if layout.is_real:  # the weights of their links go too
            genes = np.delete(genes, layout.width + np.array(places), axis=1)
        return self.genome.with_genes(genes)

    def _least_needed_first(self) -> list[int]:
        places = range(self.genome.layout.fixed, len(self.genome.genes))
        scores_without = {place: self.tally(self._without(place), self.effort.screen).mean_score for place in places}
        return sorted(places, key=lambda place: -scores_without[place])

    def _repaired(self, damaged: Genome) -> Genome:
        is_real = damaged.layout.is_real
        ours = self._task.settings.search
        search = ours if is_real else SearchSettings(islands=2, trials=ours.trials, most_nodes=len(damaged.genes))
        budget = self.effort.real_repair if is_real else self.effort.repair
        stop = StopSettings(success=0.999, episodes=budget, goal=self._task.settings.stop.goal)
        task = self._task.with_settings(seed=self._seed + next(self._draws), search=search, stop=stop)
        for now in Evolution(task, damaged, self._workers).generations():
            best = now.champion.tally
            is_as_successful = best.success >= self._original.success or not self._original.scale.is_unit
            if is_as_successful and best.mean_score >= self._original.mean_score:
                break
        return damaged.with_genes(now.champion.genes)

    def _candidates(self) -> Iterator[Genome]:
        """Yield smaller genomes. Those that lose many nodes come first, so that a large genome takes few rounds."""
        spare = len(self.genome.genes) - self.genome.layout.least
        if not spare:
            return
        places = self._least_needed_first()
        at_once = spare // 2
        while at_once > 1:
            yield self._without(places[:at_once])
            at_once //= 2
        for place in places:
            yield self._without(place)
        for place in places[:REPAIRS]:
            yield self._repaired(self._without(place))

    def _switches(self) -> list[tuple[int, int]]:
        """Return the gene and the place of each value that takes something away at 0. Light weights come first."""
        layout = self.genome.layout
        places = range(len(self.genome.genes))
        if not layout.is_real:
            columns = [layout.variables.index(name) for name in SWITCHES if name in layout.variables]
            return list(itertools.product(places, columns))
        genes = self.genome.array
        columns = [*input_places(layout), *range(layout.width, genes.shape[1])]
        columns += [layout.variables.index(name) for name in REAL_SWITCHES if name in layout.variables]
        return sorted(itertools.product(places, columns), key=lambda switch: abs(genes[switch]))

    def _strip(self) -> None:
        """Take away the pixels, gases and links that the nodes left can do without."""
        for place, column in self._switches():
            genes = self.genome.array
            genes[place, column] = 0
            plainer = self.genome.with_genes(genes)
            if size(plainer) < size(self.genome) and self._is_as_good(plainer):
                self.genome = plainer
