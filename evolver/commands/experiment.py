"""`evolver experiment`."""

from functools import partial
from pathlib import Path

from evolver.experiments.executors import dask_cluster, local_processes
from evolver.experiments.plan import find_plan, load_plan
from evolver.experiments.runner import run_missing
from evolver.experiments.store import Store
from evolver.folders import check_empty, locked
from protocol.command import INTERRUPTED
from protocol.errors import UserError

EXPERIMENTS = Path("experiments")


def experiment(name: str, out: Path | None, repeats: int | None, workers: int, scheduler: str | None) -> int:
    path = find_plan(name)
    plan, tell = load_plan(path, repeats), partial(print, flush=True)
    settings, store = plan.resolve(path), Store(out or EXPERIMENTS / path.stem)
    if not store.manifest_path.exists():
        check_empty(store.path)
    with locked(store.path):
        plan = store.adopt(plan, settings)
        total = len(settings) * plan.repeats
        done = total - len(store.pending(plan))
        tell(f"{store.path}: {len(settings)} conditions × {plan.repeats} repeats, {done} done already.")
        executor = partial(dask_cluster, scheduler, tell) if scheduler else partial(local_processes, workers)
        try:
            failures = run_missing(store, plan, settings, executor, tell)
        except KeyboardInterrupt:
            tell("Interrupted. Finished runs are saved, and the same command goes on from them.")
            return INTERRUPTED

        from evolver.crayfish.study import Study
        from evolver.experiments.results import Results

        results = Results.load(store)
        if results.outcomes:
            text = results.save(store, Study(store, results, workers).tables())
            tell(f"\n{text}\n\nSaved in {store.path}: results.md, results.csv and runs/.")
    for (condition, repeat), reason in failures.items():
        raise UserError(
            f"{len(failures)} of {total} runs failed, and the same command retries them; {condition} {repeat}: {reason}"
        )
    return 0
