"""Farm out an experiment's missing runs, and save each as it ends."""

import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, as_completed
from contextlib import AbstractContextManager
from datetime import timedelta

from evolver.core.settings import Settings
from evolver.experiments.job import run_job
from evolver.experiments.plan import ExperimentPlan
from evolver.experiments.store import Store
from protocol.support.errors import UserError
from protocol.support.sources import fingerprint

ROUNDS = 3  # a process that dies takes its whole pool with it, so the rest get a new one


def run_missing(
    store: Store,
    plan: ExperimentPlan,
    settings: dict[str, Settings],
    executor: Callable[[], AbstractContextManager[Executor]],
    tell: Callable[[str], None],
) -> dict[tuple[str, int], str]:
    """Return why each run that failed did."""
    todo, began, done = store.pending(plan), time.monotonic(), 0
    total, failures = len(todo), {}
    for _ in range(ROUNDS):
        if not todo:
            break
        with executor() as pool:
            futures = {}
            for name, repeat in todo:
                own = settings[name].model_dump() | {"seed": plan.seed_of(name, repeat)}
                futures[pool.submit(run_job, name, repeat, own, fingerprint(), settings[name].sources)] = name, repeat
            todo = []
            for future in as_completed(futures):
                name, repeat = run = futures[future]
                try:
                    result = future.result()
                except (Exception, CancelledError) as error:
                    failures[run] = str(error) if isinstance(error, UserError) else repr(error)
                    if isinstance(error, BrokenExecutor):
                        todo.append(run)
                    else:
                        tell(f"{name} {repeat}: failed: {failures[run]}")
                    continue
                outcome, done = store.save(*result), done + 1
                failures.pop(run, None)
                left = timedelta(seconds=round((time.monotonic() - began) / done * (total - done)))
                verdict = f"{'solved' if outcome.solved else 'stopped'} at generation {outcome.generations:,}"
                tell(f"[{done}/{total}, about {left} left] {name} {repeat}: {verdict}")
    return failures
