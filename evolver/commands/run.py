"""`evolver run`: set up or reopen a run folder. The heavy imports wait until the run is safe on disk."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from evolver.core.settings import Settings
from evolver.runs.folder import RUNS, RunFolder
from evolver.settings.given_genome import load_any_genome
from evolver.settings.layers import gather
from evolver.settings.world_notes import WorldReport
from evolver.support.folders import locked
from protocol.support.errors import UserError
from protocol.support.settings import update_toml
from protocol.telemetry.broker import Broker


class Means(NamedTuple):
    """What a run uses that has no bearing on its result, and is not stored with it."""

    workers: int
    broker: Broker | None


def start(
    out: Path | None, config: Path | None, ancestor_path: Path | None, flags: dict[str, Any], means: Means
) -> int:
    """Begin a run in a new folder, and return the exit code."""
    ancestor = load_any_genome(ancestor_path) if ancestor_path else None
    settings = gather(config, flags, ancestor).seeded()
    settings.species  # noqa: B018  (a task that can't be set up is refused before there is a folder)
    folder = RunFolder(out) if out else RunFolder.new(settings.task)
    try:
        with folder.begun(settings, ancestor):
            for note in WorldReport.of(settings, ancestor).notes:
                print(note)
            return _evolve(folder, settings, means, refresh_best=out is None)
    except UserError:
        if out is None:
            with suppress(OSError):  # it is empty only if the run was refused before it began
                folder.path.rmdir()
        raise


def resume(path: Path, flags: dict[str, Any], means: Means) -> int:
    """Go on with a run. Nothing in its folder changes until every check has passed."""
    folder = RunFolder(path)
    if not folder.settings.is_file():
        raise UserError(f"{path}: no run to resume (it has no {folder.settings.name}); start one with --out")
    with locked(folder.path):
        stored = gather(folder.settings, genome=folder.load_ancestor())
        if stored.seed is None:
            raise UserError(f"{folder.settings}: seed is missing")
        if flags.get("task", stored.task) != stored.task:
            raise UserError(f"{path}: its task is {stored.task!r}, and a run keeps the settings that it began with")
        folder.load_versions()
        asked = gather(folder.settings, flags, folder.load_ancestor())
        settings = asked if _has_more_to_do(folder, stored, asked, means) else stored
        if settings != stored:
            update_toml(folder.settings, {"stop": flags["stop"]})
        return _evolve(folder, settings, means, refresh_best=path.resolve().parent == RUNS.resolve())


def _has_more_to_do(folder: RunFolder, stored: Settings, asked: Settings, means: Means) -> bool:
    """Whether the run would advance under the settings that are asked for. This also checks its checkpoint."""
    from evolver.core.evolution import Evolution
    from evolver.runs.checkpoint import load_checkpoint

    if not folder.checkpoint.exists():
        folder.check_nothing_to_lose(stored)
        return True
    evolution = Evolution(asked, folder.load_ancestor(), means.workers)
    now = load_checkpoint(folder.checkpoint, evolution).snapshot
    limit = asked.stop.generations
    if asked != stored and limit is not None and limit <= now.generation:
        raise UserError(f"{folder.path}: it has reached generation {now.generation:,}, so --generations should be more")
    return evolution.ending(now) is None


def _evolve(folder: RunFolder, settings: Settings, means: Means, refresh_best: bool) -> int:
    from evolver.commands.evolve import evolve

    return evolve(folder, settings, means.workers, means.broker, refresh_best)
