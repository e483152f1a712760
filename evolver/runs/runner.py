"""Carry an evolution on in its folder, so that it can be stopped at any moment and resumed."""

import time
from collections.abc import Callable, Sequence

from evolver.core.evolution import Evolution, Row, Snapshot
from evolver.runs.checkpoint import Checkpoint, has_old_fitness, load_checkpoint, save_checkpoint
from evolver.runs.folder import RunFolder
from evolver.runs.generation_log import Entry, GenerationLog

CHECKPOINT_EVERY_S = 2.0


def _entry(row: Row, seconds: float) -> Entry:
    """Lay out a line of the log. Returns come last, and only a task that has them gets their columns."""
    values = row._asdict()
    returns = {name: values.pop(name) for name in Row._field_defaults}
    values["seconds"] = round(seconds, 3)
    return values if row.validated_return is None else values | returns


def carry_on(
    evolution: Evolution,
    folder: RunFolder,
    watchers: Sequence[Callable[[Row, float], None]],
    interrupted: Callable[[], bool],
) -> Checkpoint:
    """Evolve from the last checkpoint, or from the start, until the run ends or is interrupted."""
    saved = None
    if folder.checkpoint.exists():
        saved = load_checkpoint(folder.checkpoint, evolution)
        if evolution.ending(saved.snapshot):
            return saved
    now: Snapshot | None = saved.snapshot if saved else None
    save_at = time.monotonic()
    began = save_at - (saved.seconds if saved else 0.0)
    log = GenerationLog(folder.log, has_old_fitness(folder.checkpoint), evolution.problem.as_return)
    entries: dict[int, Entry] = {}
    while True:
        now = evolution.advance(now)
        row, seconds = evolution.summarise(now), time.monotonic() - began
        entries[row.generation] = _entry(row, seconds)
        for watch in watchers:
            watch(row, seconds)
        over = evolution.ending(now) is not None or interrupted()
        if over or time.monotonic() >= save_at:
            log.add(entries)
            saved = Checkpoint(now, evolution.settings, seconds)
            save_checkpoint(folder.checkpoint, saved)
            save_at, entries = time.monotonic() + CHECKPOINT_EVERY_S, {}
            if over:
                return saved
