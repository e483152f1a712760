"""Carry an evolution on in its folder, so that it can be stopped at any moment and resumed."""

import os
import time
from collections.abc import Callable, Sequence
from typing import BinaryIO

from evolver.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from evolver.evolution import Evolution, Row, Snapshot
from evolver.run_folder import RunFolder

CHECKPOINT_EVERY_S = 2.0


def _line(*values: object) -> bytes:
    return ",".join("" if value is None else str(value) for value in values).encode() + b"\n"


def _rewind(log: BinaryIO, size: int) -> None:
    """Drop the generations that the checkpoint doesn't cover; they are about to be redone."""
    if log.tell() > size:
        log.truncate(size)
        log.seek(size)
    if not log.tell():
        log.write(_line(*Row._fields, "seconds"))


def carry_on(
    evolution: Evolution,
    folder: RunFolder,
    watchers: Sequence[Callable[[Row, float], None]],
    interrupted: Callable[[], bool],
) -> Checkpoint:
    """Evolve from the last checkpoint, or from the start, until the run ends or is interrupted."""
    saved = None
    if folder.checkpoint.exists():
        saved = load_checkpoint(folder.checkpoint, evolution.settings, evolution.search.state_type)
        if evolution.ending(saved.snapshot):
            return saved
    now: Snapshot | None = saved.snapshot if saved else None
    last_save = time.monotonic()
    began = last_save - (saved.seconds if saved else 0.0)
    with folder.log.open("ab") as log:
        _rewind(log, saved.log_bytes if saved else 0)
        while True:
            now = evolution.advance(now)
            row, seconds = evolution.summarise(now), time.monotonic() - began
            log.write(_line(*row, f"{seconds:.3f}"))
            for watch in watchers:
                watch(row, seconds)
            over = evolution.ending(now) is not None or interrupted()
            if over or time.monotonic() - last_save > CHECKPOINT_EVERY_S:
                log.flush()
                os.fsync(log.fileno())
                saved = Checkpoint(now, evolution.settings, log.tell(), seconds)
                save_checkpoint(folder.checkpoint, saved)
                last_save = time.monotonic()
                if over:
                    return saved
