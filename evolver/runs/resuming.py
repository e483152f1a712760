"""Going on with a run. Nothing in its folder changes until every check has passed."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evolver.core.settings import LIMITS, Settings, Values
from evolver.core.task import Task, Workers
from evolver.runs.folder import RunFolder
from evolver.runs.runner import Runner
from evolver.settings.layers import task_from
from evolver.support.folders import locked
from protocol.support.errors import UserError, advice, out_argument
from protocol.support.settings import update_toml

_KEEPS = "and a run keeps the settings that it began with"


def check_same_run(asked: Task, stored: Settings, run: object) -> None:
    """Raise UserError, naming `run`, unless what is asked differs from what is stored only in its limits."""
    if key := asked.settings.first_change_from(stored):
        raise UserError(f"{run}: it has other settings under {key!r}, {_KEEPS}")
    if asked.settings.code != stored.code:
        raise UserError(f"{run}: your own task or network was edited since it began")


def _raise_limits(folder: RunFolder, runner: Runner, stored: Task) -> None:
    stop = runner.task.settings.stop
    changes = {key: getattr(stop, key) for key in LIMITS if getattr(stop, key) != getattr(stored.settings.stop, key)}
    reached = runner.saved.snapshot.generation if runner.saved else -1
    if changes.get("generations", math.inf) <= reached:
        limit = advice(command="--generations", python="stop.generations")
        raise UserError(f"{folder.path}: it has reached generation {reached:,}, so {limit} should be more")
    if changes and not runner.has_ended:
        update_toml(folder.settings, {"stop": changes})


@contextmanager
def reopened(
    path: Path, changes: Values, workers: Workers, ready: Callable[[Task], Task] = lambda task: task
) -> Iterator[tuple[Runner, RunFolder]]:
    """Hold a run's folder, and give its runner. `changes` may set its limits, and `ready` hands it any simulator."""
    folder = RunFolder(path)
    if not folder.settings.is_file():
        raise UserError(f"{path}: no run to resume (it has no {folder.settings.name}); start one with {out_argument()}")
    with locked(path):
        ancestor = folder.load_ancestor()
        stored = task_from(folder.settings, genome=ancestor)
        name = stored.settings.task
        if stored.settings.seed is None:
            raise UserError(f"{folder.settings}: seed is missing")
        if changes.get("task", name) != name:
            raise UserError(f"{path}: its task is {name!r}, {_KEEPS}")
        folder.load_versions()  # which refuses a damaged list
        asked = ready(task_from(folder.settings, changes, ancestor))
        check_same_run(asked, stored.settings, path)
        runner = Runner(asked, ancestor, workers, folder)
        _raise_limits(folder, runner, stored)
        if runner.has_ended and asked.settings != stored.settings:  # other limits change nothing, so they aren't kept
            runner = Runner(ready(stored), ancestor, workers, folder)
        yield runner, folder
