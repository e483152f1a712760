"""Score populations in a compiled world, on several threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from evolver.search.population import Population
from evolver.search.seam import Scores
from protocol.genome import Species
from protocol.user_code import Source, explained
from sim.random import Trials
from sim.rollout import scorer
from sim.world import World

TRIALS_PER_THREAD = 256  # with less to do than this, waking a thread costs more than it saves


@cache
def _helpers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, "simulator")


def share_out(kernel: Callable[..., None], arguments: tuple[Any, ...], trials: int, workers: int) -> None:
    """Run a kernel whose last argument is a counter from which threads claim jobs. `trials` sizes the work."""
    job = (*arguments, np.zeros(1, np.int64))
    helping = [_helpers(workers - 1).submit(kernel, *job) for _ in range(min(workers, trials // TRIALS_PER_THREAD) - 1)]
    try:
        kernel(*job)
    finally:
        for helper in helping:
            if not helper.cancel():
                helper.result()


class Simulator:
    def __init__(self, species: Species, world: World, rules: Any, workers: int, sources: Sequence[Source]) -> None:
        """`sources` are the user's files, if any, to which a failure to compile is traced."""
        self._sources = sources
        self._kernel = scorer(species.kind, world)
        self._plan, self._rules, self._workers = tuple(species.plan), rules, workers

    def __call__(self, population: Population, trials: Trials) -> Scores:
        scores = np.empty((population.size, trials.shape[1]), np.float32)
        with explained(*self._sources):
            share_out(self._kernel, (*population, self._plan, self._rules, trials, scores), scores.size, self._workers)
        return scores
