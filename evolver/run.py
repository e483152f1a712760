"""Carry an evolution on in its folder, so that it can be stopped at any moment and resumed."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from evolver.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from evolver.evolution import Evolution, Row, Snapshot
from evolver.run_folder import RunFolder
from protocol.files import writing

CHECKPOINT_EVERY_S = 2.0


def _line(*values: object) -> bytes:
    return ",".join("" if value is None else str(value) for value in values).encode() + b"\n"


def _extend_log(path: Path, kept: int, lines: list[bytes]) -> int:
    """Past `kept` bytes are generations that no checkpoint covers, which have been redone. Returns the new size."""
    with writing(path), path.open("ab") as log:
        if log.tell() > kept:
            log.truncate(kept)
            log.seek(kept)
        if not log.tell():
            log.write(_line(*Row._fields, "seconds"))
        log.writelines(lines)
        log.flush()
        os.fsync(log.fileno())
        return log.tell()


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
    began, lines = save_at - (saved.seconds if saved else 0.0), []
    while True:
        now = evolution.advance(now)
        row, seconds = evolution.summarise(now), time.monotonic() - began
        lines.append(_line(*row, f"{seconds:.3f}"))
        for watch in watchers:
            watch(row, seconds)
        over = evolution.ending(now) is not None or interrupted()
        if over or time.monotonic() >= save_at:
            log_bytes = _extend_log(folder.log, saved.log_bytes if saved else 0, lines)
            saved = Checkpoint(now, evolution.settings, log_bytes, seconds)
            save_checkpoint(folder.checkpoint, saved)
            save_at, lines = time.monotonic() + CHECKPOINT_EVERY_S, []
            if over:
                return saved
