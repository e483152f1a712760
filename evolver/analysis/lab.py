"""One genome in its world, with the means to run it edited, or under other rules."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import length_hint
from typing import Any, TypeVar

import numpy as np

from evolver.core.problem import build_problem, world_of
from evolver.core.settings import Settings
from evolver.search.seam import Scores
from evolver.tasks.user_file.guarded import attempt, find_fault, uncompiled
from evolver.tasks.user_file.task_file import TASKS
from protocol.genome import Genome
from protocol.networks.kind import Network
from protocol.trace import Trace
from protocol.user_code.loading import compiled_from, file_names
from protocol.user_code.watchdog import watched
from sim.engine.lanes import WIDTH
from sim.engine.probing import draws_of, network_scorer, trace
from sim.random import Trials, fresh_trials, stream

LOT = 1024  # trials of a user's code at a time, so that slow code is not taken for stuck

Result = TypeVar("Result")


class Lab:
    """Every analysis draws the same trials, so that differences are paired."""

    def __init__(self, genome: Genome, settings: Settings, workers: int) -> None:
        self.genome, self.settings, self._workers = settings.species.with_genes(genome.array), settings, workers
        self.problem = build_problem(settings, workers)
        self.world, self.rules = world_of(settings)
        self.network = self.genome.network()
        self._sources = [source for source in settings.sources if source]

    def trials(self, count: int) -> Trials:
        return fresh_trials(stream(0, "analysis"), count if self.problem.noisy else 1)

    def scores(self, cases: Sequence[tuple[Network, Any]], count: int) -> Scores:
        """A row for each network and its rules."""
        scorer, plan, trials = network_scorer(self.genome.kind, self.world), self.genome.plan, self.trials(count)
        if self._sources:
            return np.array([self._guarded_scores(network, rules, trials) for network, rules in cases])
        with ThreadPoolExecutor(self._workers) as pool:
            return np.array(list(pool.map(lambda case: scorer(case[0], plan, case[1], trials), cases)))

    def traces(self, trials: Trials) -> Iterator[Trace]:
        run = partial(trace, self.genome.kind, self.network, self.world, self.rules)
        if not self._sources:
            yield from run(trials)
            return
        for first in range(0, len(trials), WIDTH):
            lot = trials[first : first + WIDTH]
            self._guarded_scores(self.network, self.rules, lot)  # a fault shows here, with its line
            yield from self._watched(partial(list, run(lot)))

    def draws(self, trials: Trials) -> dict[str, Any]:
        job = partial(draws_of, self.genome.kind, self.network, self.world, self.rules, trials)
        return self._watched(job) if self._sources else job()

    def _watched(self, job: Callable[[], Result]) -> Result:
        with compiled_from(*self._sources):
            return watched([job], file_names(self._sources))[0]

    def _watched_scores(self, network: Network, rules: Any, trials: Trials) -> Scores:
        scorer, plan = network_scorer(self.genome.kind, self.world), self.genome.plan
        scores = np.empty(len(trials), np.float32)
        size = min(LOT, WIDTH * -(-len(trials) // (WIDTH * self._workers)))
        firsts = iter(range(0, len(trials), size))

        def score_lots() -> None:
            for first in firsts:
                scores[first : first + size] = scorer(network, plan, rules, trials[first : first + size])

        jobs = [score_lots] * min(self._workers, length_hint(firsts))
        with compiled_from(*self._sources):
            watched(jobs, file_names(self._sources), progress=partial(length_hint, firsts))
        return scores

    def _guarded_scores(self, network: Network, rules: Any, trials: Trials) -> Scores:
        """The scores of one network, where the user's code may fail or never return."""
        compiled = partial(self._watched_scores, network, rules)
        task = TASKS.get(self.settings.task)
        if not task:
            return compiled(trials)
        scores = attempt(partial(compiled, trials))
        if scores is None:
            find_fault(task, compiled, partial(uncompiled(self.genome, task).score_network, network), trials)
        return scores
