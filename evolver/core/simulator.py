"""Score populations in a compiled world, on several threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np

from evolver.search.population import Population
from evolver.search.seam import Scores
from protocol.genome import Species
from protocol.user_code.loading import Source, compiled_from, file_names
from protocol.user_code.watchdog import watched
from sim.engine.rollout import scorer
from sim.engine.world import World
from sim.random import Trials

TRIALS_PER_THREAD = 256  # with less to do than this, waking a thread costs more than it saves
_PAST_EVERY_JOB = 2**62


@cache
def _helpers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, "simulator")


def _threads(trials: int, workers: int) -> int:
    return max(1, min(workers, trials // TRIALS_PER_THREAD))


def share_out(kernel: Callable[..., None], arguments: tuple[Any, ...], trials: int, workers: int) -> None:
    """Run a kernel whose last argument is a counter from which threads claim jobs. `trials` sizes the work."""
    job = (*arguments, np.zeros(1, np.int64))
    helping = [_helpers(workers - 1).submit(kernel, *job) for _ in range(_threads(trials, workers) - 1)]
    try:
        kernel(*job)
    finally:
        for helper in helping:
            if not helper.cancel():
                helper.result()


def _share_out_watched(kernel: Callable[..., None], arguments: tuple[Any, ...], threads: int, files: str) -> None:
    """Like `share_out`, for a kernel that calls the user's `files`, and so may never return."""
    next_job = np.zeros(1, np.int64)
    jobs = [partial(kernel, *arguments, next_job)] * threads
    watched(jobs, files, progress=next_job.item, stop=partial(next_job.fill, _PAST_EVERY_JOB))


class Simulator:
    def __init__(self, species: Species, world: World, rules: Any, workers: int, sources: Sequence[Source]) -> None:
        """`sources` are the user's files, if any, to which a failure to compile is traced."""
        self._sources, self._files = sources, file_names(sources)
        self._kernel = scorer(species.kind, world)
        self._plan, self._rules, self._workers = tuple(species.plan), rules, workers

    def __call__(self, population: Population, trials: Trials) -> Scores:
        scores = np.empty((population.size, trials.shape[1]), np.float32)
        arguments = (*population, self._plan, self._rules, trials, scores)
        if not self._sources:
            share_out(self._kernel, arguments, scores.size, self._workers)
            return scores
        with compiled_from(*self._sources):
            _share_out_watched(self._kernel, arguments, _threads(scores.size, self._workers), self._files)
        return scores
