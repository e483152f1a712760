"""One genome in its world, with the means to run it edited, or under other rules."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import length_hint
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from evolver.core.task import Task
from evolver.search.seam import Scores
from protocol.genome import Genome
from protocol.maths import Records
from protocol.networks.kind import Network
from protocol.trace import Trace
from protocol.user_code.loading import compiled_from, file_names
from protocol.user_code.watchdog import watched
from sim.engine.probing import draws_of, network_scorer, trace
from sim.engine.vectors.lanes import WIDTH
from sim.engine.world import World
from sim.random import Trials, fresh_trials, stream

LARGEST_BATCH = 1024  # trials of a user's code at a time, so that slow code is not taken for stuck

Answer = TypeVar("Answer")


class Case(NamedTuple):
    """A network, perhaps edited, and the rules of the world to run it under."""

    network: Network
    rules: Records


class Lab(ABC):
    """Runs one genome for analyses. They all draw the same trials, so that differences are paired."""

    def __init__(self, task: Task, genome: Genome, workers: int) -> None:
        """Put the genome's genes into the task's own species, whose settings may differ from the genome's."""
        self.task = task
        self.genome = task.species.with_genes(genome.array)
        self.network = self.genome.network()
        self.problem = task.problem(workers)

    def trials(self, count: int) -> Trials:
        """Return the first of the trials that analyses use."""
        return fresh_trials(stream(0, "analysis"), self.problem.trials_for(count))

    def usual_scores(self, count: int) -> Scores:
        """Return the scores of the network as it is, in the world as it is."""
        scores: Scores = self.scores_of([self.network], count)[0]
        return scores

    @abstractmethod
    def scores_of(self, networks: Sequence[Network], count: int) -> Scores:
        """Return a row of scores for each network, in the same `count` trials."""

    @abstractmethod
    def traces(self, trials: Trials) -> Iterator[Trace]:
        """Yield each of these trials, tick by tick."""


class WorldLab(Lab):
    """A lab in a compiled world, whose rules may be changed too."""

    def __init__(self, task: Task, genome: Genome, world: World, rules: Records, workers: int) -> None:
        super().__init__(task, genome, workers)
        self.world = world
        self.rules = rules
        self._workers = workers
        self._sources = list(task.own_files.values())
        self._scorer = network_scorer(self.genome.kind, world)

    def scores_of(self, networks: Sequence[Network], count: int) -> Scores:
        return self.scores([Case(network, self.rules) for network in networks], count)

    def scores(self, cases: Sequence[Case], count: int) -> Scores:
        """Return a row of scores for each case, in the same `count` trials."""
        trials = self.trials(count)
        if self._sources:
            return np.array([self.watched_scores(network, rules, trials) for network, rules in cases])
        plan = self.genome.plan
        with ThreadPoolExecutor(self._workers) as pool:
            rows = pool.map(lambda case: self._scorer(case.network, plan, case.rules, trials), cases)
            return np.array(list(rows))

    def traces(self, trials: Trials) -> Iterator[Trace]:
        run = partial(trace, self.genome.kind, self.network, self.world, self.rules)
        if not self._sources:
            yield from run(trials)
            return
        for first in range(0, len(trials), WIDTH):
            batch = trials[first : first + WIDTH]
            self.watched_scores(self.network, self.rules, batch)  # a fault shows here, with its line
            yield from self._watched(partial(list, run(batch)))

    def draws(self, trials: Trials) -> dict[str, NDArray[np.float32]]:
        """Return what the world draws at random for each of these trials, by name."""
        job = partial(draws_of, self.genome.kind, self.network, self.world, self.rules, trials)
        return self._watched(job) if self._sources else job()

    def watched_scores(self, network: Network, rules: Records, trials: Trials) -> Scores:
        """Return the scores of one network, where a user's code takes part and may never return."""
        plan = self.genome.plan
        scores = np.empty(len(trials), np.float32)
        vectors_per_worker = math.ceil(len(trials) / (WIDTH * self._workers))
        batch_size = min(LARGEST_BATCH, WIDTH * vectors_per_worker)
        unclaimed = iter(range(0, len(trials), batch_size))

        def score_batches() -> None:
            for first in unclaimed:
                batch = slice(first, first + batch_size)
                scores[batch] = self._scorer(network, plan, rules, trials[batch])

        jobs = [score_batches] * min(self._workers, length_hint(unclaimed))
        with compiled_from(*self._sources):
            watched(jobs, file_names(self._sources), progress=partial(length_hint, unclaimed))
        return scores

    def _watched(self, job: Callable[[], Answer]) -> Answer:
        with compiled_from(*self._sources):
            [answer] = watched([job], file_names(self._sources))
        return answer
