"""Play episodes on a cluster."""

import threading
from concurrent.futures import Executor
from functools import lru_cache

from evolver.tasks.in_python.copies import Audit, UnfitCopy, packed, unpacked
from evolver.tasks.in_python.loop import Batch, Played, PythonLoop
from protocol.support.errors import UserError

MOST_JOBS = 128  # in one batch

_ONE_AT_A_TIME = threading.Lock()  # a worker's threads share its simulator, and the random numbers of `np.random`
_loop_in = lru_cache(maxsize=1)(unpacked)


def _play_part(loop: bytes, batch: Batch, numbers: range) -> Played:
    with _ONE_AT_A_TIME:
        # A cluster may hand a named tuple over as a plain one.
        return _loop_in(loop).play_some(Batch(*batch), numbers)


class ClusterCrew:
    """It deals a loop's episodes out to a cluster's workers."""

    def __init__(self, loop: PythonLoop, cluster: Executor) -> None:
        self._loop = loop
        self._cluster = cluster
        self._audit = Audit(loop)
        self._packed: bytes | None = None

    def play_all(self, batch: Batch) -> Played:
        """Play all of a batch's episodes."""
        try:
            return self._play_all(batch)
        except UnfitCopy as trouble:
            raise UserError(f"the simulator can't run on a cluster, because {trouble}") from trouble

    def _play_all(self, batch: Batch) -> Played:
        self._packed = self._packed or packed(self._loop)
        jobs = min(batch.size, MOST_JOBS)
        parts = [range(first, batch.size, jobs) for first in range(jobs)]
        futures = [self._cluster.submit(_play_part, self._packed, batch, part) for part in parts]
        played = {number: score for future in futures for number, score in future.result().items()}
        self._audit.check(batch, played)
        return played
