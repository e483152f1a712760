"""Score populations in a compiled world, on several threads."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from evolver.search.population import Population
from evolver.search.seam import Scores
from protocol.genome import Species
from sim.random import Trials
from sim.rollout import scorer
from sim.world import World

TRIALS_PER_THREAD = 256  # with less to do than this, waking a thread costs more than it saves


@cache
def _helpers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, "simulator")


class Simulator:
    def __init__(self, species: Species, world: World, rules: Any, workers: int) -> None:
        self._kernel = scorer(species.kind, world)
        self._plan, self._rules, self._workers = tuple(species.plan), rules, workers

    def __call__(self, population: Population, trials: Trials) -> Scores:
        scores = np.empty((population.size, trials.shape[1]), np.float32)
        job = (*population, self._plan, self._rules, trials, scores, np.zeros(1, np.int64))
        threads = min(self._workers, scores.size // TRIALS_PER_THREAD)
        helping = [_helpers(self._workers - 1).submit(self._kernel, *job) for _ in range(threads - 1)]
        self._kernel(*job)
        for helper in helping:
            if not helper.cancel():
                helper.result()
        return scores
