"""`evolver run`: set up or reopen a run folder. The heavy imports wait until the run is safe on disk."""

from pathlib import Path
from typing import Any, NamedTuple

from evolver.folders import locked
from evolver.gathering import gather
from evolver.run_folder import RUNS, RunFolder
from evolver.settings import Settings
from evolver.subject import load_any_genome
from protocol.broker import Broker
from protocol.errors import UserError


class Means(NamedTuple):
    """What a run uses that has no bearing on its result, and is not stored with it."""

    workers: int
    broker: Broker | None


def start(
    out: Path | None, config: Path | None, ancestor_path: Path | None, flags: dict[str, Any], means: Means
) -> int:
    ancestor = load_any_genome(ancestor_path) if ancestor_path else None
    settings = gather(config, flags, ancestor).seeded()
    settings.species  # noqa: B018  (a task that can't be set up is refused before there is a folder)
    folder = RunFolder(out) if out else RunFolder.new(settings.task)
    folder.check_unused()
    with locked(folder.path):
        folder.begin(settings, ancestor)
        return _evolve(folder, settings, means, refresh_best=out is None)


def resume(path: Path, flags: dict[str, Any], means: Means) -> int:
    folder = RunFolder(path)
    if not folder.settings.is_file():
        raise UserError(f"{path}: no run to resume (it has no {folder.settings.name}); start one with --out")
    with locked(folder.path):
        settings = gather(folder.settings, flags, folder.load_ancestor())
        if settings.seed is None:
            raise UserError(f"{folder.settings}: seed is missing")
        if "stop" in flags:
            folder.save_settings(settings)
        return _evolve(folder, settings, means, refresh_best=path.resolve().parent == RUNS.resolve())


def _evolve(folder: RunFolder, settings: Settings, means: Means, refresh_best: bool) -> int:
    from evolver.commands.evolve import evolve

    return evolve(folder, settings, means.workers, means.broker, refresh_best)
