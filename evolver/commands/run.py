"""`evolver run`: set up or reopen a run's folder. The heavy imports wait until the run is safe on disk."""

from pathlib import Path

from evolver.core.settings import Values
from evolver.runs.folder import RUNS, RunFolder, new_run_folder
from evolver.runs.genomes import load_any_genome
from evolver.settings.layers import task_from
from evolver.settings.world_notes import WorldNotes
from evolver.support.folders import locked
from protocol.support.errors import UserError
from protocol.support.settings import update_toml
from protocol.telemetry.broker import Broker


def start(
    out: Path | None,
    config: Path | None,
    ancestor_path: Path | None,
    rig: Path | None,
    flags: Values,
    workers: int,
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


def resume(path: Path, flags: Values, workers: int, broker: Broker | None) -> int:
    """Go on with a run, and return the exit code. Nothing in its folder changes until every check has passed."""
    from evolver.commands.run_on_show import run_on_show
    from evolver.runs.runner import Runner

    folder = RunFolder(path)
    if not folder.settings.is_file():
        raise UserError(f"{path}: no run to resume (it has no {folder.settings.name}); start one with --out")
    with locked(path):
        ancestor = folder.load_ancestor()
        stored = task_from(folder.settings, genome=ancestor)
        name = stored.settings.task
        if stored.settings.seed is None:
            raise UserError(f"{folder.settings}: seed is missing")
        if flags.get("task", name) != name:
            raise UserError(f"{path}: its task is {name!r}, and a run keeps the settings that it began with")
        folder.load_versions()  # which refuses a damaged list
        asked = task_from(folder.settings, flags, ancestor)
        runner = Runner(asked, ancestor, workers, folder)
        if asked.settings != stored.settings:
            reached = runner.saved.snapshot.generation if runner.saved else None
            if reached is not None and flags["stop"]["generations"] <= reached:
                raise UserError(f"{path}: it has reached generation {reached:,}, so --generations should be more")
            if runner.has_ended:  # more generations would change nothing, so its settings stay as they are
                runner = Runner(stored, ancestor, workers, folder)
            else:
                update_toml(folder.settings, {"stop": flags["stop"]})
        is_under_runs = path.resolve().parent == RUNS.resolve()
        return run_on_show(runner, folder, broker, copies_best=is_under_runs)
