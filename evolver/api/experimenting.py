"""`evolver.experiment`."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from evolver.api.arguments import PathLike, cores_for
from evolver.experiments.plan import find_plan, load_plan
from evolver.experiments.pool import dask_cluster, local_processes
from evolver.experiments.runner import run_missing
from evolver.experiments.store import Store
from evolver.support.folders import check_empty, locked

if TYPE_CHECKING:
    from evolver.experiments.results import Results


@dataclass(frozen=True)
class Experiment:
    """What `experiment` returns. It shows its tables in a notebook."""

    folder: Path
    results: "Results"  # its `outcomes` has each condition's finished runs
    tables: str  # as Markdown
    failures: dict[tuple[str, int], str]  # why, for each condition and repeat that failed

    def _repr_markdown_(self) -> str:
        return self.tables


def experiment(
    plan: PathLike,
    *,
    out: PathLike | None = None,
    repeats: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    tell: Callable[[str], None] = print,
) -> Experiment:
    """Carry out those of a plan's runs that its folder lacks, and compare the conditions.

    The runs go to new processes, so a script should call this under `if __name__ == "__main__":`.

    Args:
        plan: A plan's file, or the name of a built-in plan.
        out: The experiment's folder. By default it is experiments/NAME.
        repeats: The number of runs in each condition, in place of the plan's.
        workers: The number of runs at a time on this computer. By default there is one for each core.
        scheduler: The address of a Dask cluster on which to run instead.
        tell: It is called with each line of progress.
    """
    path = find_plan(os.fspath(plan))
    cores = cores_for(workers)
    asked = load_plan(path, repeats)
    tasks = asked.tasks(path)
    store = Store(Path(out) if out else Path("experiments", path.stem))
    if not store.manifest_path.exists():
        check_empty(store.path)
    open_executor = partial(dask_cluster, scheduler, tell) if scheduler else partial(local_processes, cores)
    with locked(store.path):
        failures = run_missing(store, asked, tasks, open_executor, tell)

        # SciPy's statistics are slow to load.
        from evolver.experiments.results import Results
        from evolver.experiments.tables import save_results

        results = Results.load(store)
        tables = save_results(results, cores, tell) if results.outcomes else ""
    return Experiment(store.path, results, tables, failures)
