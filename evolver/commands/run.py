"""`evolver run`: set up or reopen a run's folder. The heavy imports wait until the run is safe on disk."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from evolver.core.settings import Values
from evolver.core.task import Workers
from evolver.runs.folder import RUNS, new_run_folder
from evolver.runs.genomes import load_any_genome
from evolver.settings.layers import task_from
from evolver.settings.world_notes import WorldNotes
from protocol.telemetry.broker import Broker


def start(
    out: Path | None,
    config: Path | None,
    ancestor_path: Path | None,
    rig: Path | None,
    flags: Values,
    workers: Workers,
    broker: Broker | None,
) -> int:
    """Begin a run in a new folder, and return the exit code."""
    ancestor = load_any_genome(ancestor_path) if ancestor_path else None
    task = task_from(config, flags, ancestor, rig).ready_to_run()
    with new_run_folder(out, task, ancestor) as folder:
        for note in WorldNotes.of(task, ancestor).notes:
            print(note)

        from evolver.commands.run_on_show import run_on_show
        from evolver.runs.runner import Runner

        return run_on_show(Runner(task, ancestor, workers, folder), folder, broker, copies_best=out is None, rig=rig)


def resume(path: Path, flags: Values, workers: Workers, broker: Broker | None) -> int:
    """Go on with a run, and return the exit code."""
    from evolver.commands.run_on_show import run_on_show
    from evolver.runs.resuming import reopened

    with reopened(path, flags, workers) as (runner, folder):
        is_under_runs = path.resolve().parent == RUNS.resolve()
        return run_on_show(runner, folder, broker, copies_best=is_under_runs)


def workers_at(scheduler: str | None, cores: int) -> AbstractContextManager[Workers]:
    """Return a context that gives the cluster at this address, or else the number of cores."""
    if not scheduler:
        return nullcontext(cores)
    from evolver.experiments.pool import dask_cluster

    return dask_cluster(scheduler, print)
