"""`evolver experiment`."""

from functools import partial
from pathlib import Path

from evolver import api
from protocol.support.command import INTERRUPTED
from protocol.support.errors import UserError


def experiment(name: str, out: Path | None, repeats: int | None, workers: int, scheduler: str | None) -> int:
    tell = partial(print, flush=True)
    try:
        done = api.experiment(name, out=out, repeats=repeats, workers=workers, scheduler=scheduler, tell=tell)
    except KeyboardInterrupt as interrupt:
        cause = str(interrupt).replace("interrupted", "Interrupted", 1) or "Interrupted"
        tell(f"{cause}. Finished runs are saved, and the same command goes on from them.")
        return INTERRUPTED
    if done.tables:
        tell(f"\n{done.tables}\n\nSaved in {done.folder}: results.md, results.csv and runs/.")
    for (condition, repeat), reason in done.failures.items():
        raise UserError(f"{len(done.failures)} of its runs failed, so run it again; {condition} {repeat}: {reason}")
    return 0
