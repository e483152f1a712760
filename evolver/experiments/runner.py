"""Farm out an experiment's missing runs, and save each as it ends."""

import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from datetime import timedelta

from evolver.core.task import Task
from evolver.experiments.continuing import manifest_for, with_code_checked
from evolver.experiments.plan import ExperimentPlan
from evolver.experiments.pool import EndedJob, Pool
from evolver.experiments.store import Store


class _Collector:
    """Saves runs as they end, and says how the experiment is getting on."""

    def __init__(self, store: Store, total: int, tell: Callable[[str], None]) -> None:
        self.failures: dict[tuple[str, int], str] = {}
        self._store = store
        self._total = total
        self._tell = tell
        self._done = 0
        self._began = time.monotonic()

    def collect(self, job: EndedJob) -> None:
        if not job.result:
            self.failures[job.condition, job.repeat] = job.failure
            self._tell(f"{job.condition} {job.repeat}: failed: {job.failure}")
            return
        run = self._store.save(*job.result)
        self._done += 1
        seconds_each = (time.monotonic() - self._began) / self._done
        left = timedelta(seconds=round(seconds_each * (self._total - self._done)))
        verdict = f"{'solved' if run.solved else 'stopped'} at generation {run.generations:,}"
        self._tell(f"[{self._done}/{self._total}, about {left} left] {job.condition} {job.repeat}: {verdict}")


def run_missing(
    store: Store,
    plan: ExperimentPlan,
    tasks: dict[str, Task],
    open_executor: Callable[[], AbstractContextManager[Executor]],
    tell: Callable[[str], None],
) -> dict[tuple[str, int], str]:
    """Carry out whichever of a plan's runs the folder lacks, and return why each that failed did.

    The caller holds the folder's lock. Raise UserError, and change nothing, if the folder's runs don't fit the plan.
    """
    manifest = manifest_for(store, plan, tasks)
    repeats = manifest.plan.repeats
    pending = store.pending(manifest.plan)
    pool = Pool(manifest.plan, store.tasks(manifest), open_executor)
    done = len(tasks) * repeats - len(pending)
    tell(f"{store.path}: {len(tasks)} conditions × {repeats} repeats, {done} done already.")
    if pending:
        manifest = with_code_checked(store, manifest, pool, tell)
    store.save_manifest(manifest)
    collector = _Collector(store, len(pending), tell)
    pool.carry_out(pending, collector.collect)
    return collector.failures
