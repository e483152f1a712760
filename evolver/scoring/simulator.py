"""Score populations in a compiled world, on several threads."""

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np

from evolver.search.population import Population
from evolver.search.seam import Scores
from protocol.genome import Species
from protocol.maths import Records
from protocol.networks.machinery.catalogue import CTRNN
from protocol.user_code.loading import Source, compiled_from, file_names
from protocol.user_code.watchdog import watched
from sim.engine.rollout import scorer
from sim.engine.side_by_side import side_by_side_scorer
from sim.engine.vectors.lanes import WIDTH
from sim.engine.world import World
from sim.random import Trials

TRIALS_PER_THREAD = 256  # with less to do than this, waking a thread costs more than it saves
LEAST_SHARE_S = 2e-4  # the same for a user's code, whose trials may take any time
_PAST_EVERY_JOB = 2**50


@cache
def _helpers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, "simulator")


def _threads(trials: int, workers: int) -> int:
    return max(1, min(workers, trials // TRIALS_PER_THREAD))


def share_out(kernel: Callable[..., None], arguments: tuple[object, ...], trials: int, workers: int) -> None:
    """Run a kernel whose last argument is a counter from which threads claim jobs. `trials` sizes the work."""
    next_job = np.zeros(1, np.int64)
    other_threads = _threads(trials, workers) - 1
    helping = [_helpers(workers - 1).submit(kernel, *arguments, next_job) for _ in range(other_threads)]
    try:
        kernel(*arguments, next_job)
    finally:
        for helper in helping:
            if not helper.cancel():
                helper.result()


def _share_out_watched(kernel: Callable[..., None], arguments: tuple[object, ...], threads: int, files: str) -> None:
    """Like `share_out`, for a kernel that calls the user's `files`, and so may never return."""
    next_job = np.zeros(1, np.int64)
    jobs = [partial(kernel, *arguments, next_job)] * threads
    watched(jobs, files, progress=next_job.item, stop=partial(next_job.fill, _PAST_EVERY_JOB))


class Simulator:
    """A problem's `evaluate`, for any kind of network in any compiled world."""

    def __init__(self, species: Species, world: World, rules: Records, workers: int, sources: Iterable[Source]) -> None:
        """`sources` are the user's files, if any, to which a failure to compile is traced."""
        self._sources = list(sources)
        self._files = file_names(self._sources)
        shares_lanes = species.kind is CTRNN and not species.plan.camera
        self._kernel = side_by_side_scorer(world) if shares_lanes else scorer(species.kind, world)
        self._seconds_per_trial = math.inf
        self._plan = tuple(species.plan)
        self._rules = rules
        self._workers = workers

    def __call__(self, population: Population, trials: Trials) -> Scores:
        scores = np.empty((population.size, trials.shape[1]), np.float32)
        arguments = (population.genes, population.lengths, self._plan, self._rules, trials, scores)
        if not self._sources:
            share_out(self._kernel, arguments, scores.size, self._workers)
            return scores
        # A score doesn't depend on the thread that works it out, so the clock may decide how many there are.
        worth_waking = self._seconds_per_trial * scores.size / LEAST_SHARE_S
        vectors = max(scores.size / WIDTH, 1)
        threads = math.ceil(min(self._workers, vectors, worth_waking))
        began = time.perf_counter()
        with compiled_from(*self._sources):
            _share_out_watched(self._kernel, arguments, max(threads, 1), self._files)
        self._seconds_per_trial = (time.perf_counter() - began) / scores.size
        return scores
