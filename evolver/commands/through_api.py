"""`evolver evaluate` and `evolver experiment`, which only print what the API's functions of those names return."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

from evolver import api
from evolver.runs.progress import compile_notice
from protocol.support.command import INTERRUPTED
from protocol.support.errors import UserError

JSON_VERSION = 1


def evaluate(path: Path, config: Path | None, trials: int | None, seed: int, workers: int, as_json: bool) -> None:
    """Measure a genome, and print the result as text or as one JSON object."""
    with compile_notice():
        found = api.evaluate(path, trials=trials, seed=seed, config=config, workers=workers)
    if not as_json:
        print(found)
        return
    fields = {key: value for key, value in asdict(found).items() if key not in ("details", "text")}
    print(json.dumps({"version": JSON_VERSION, **fields, **found.details}))


def experiment(name: str, out: Path | None, repeats: int | None, workers: int, scheduler: str | None) -> int:
    """Run an experiment's missing runs, print its tables, and return the exit code."""
    tell = partial(print, flush=True)
    try:
        done = api.experiment(name, out=out, repeats=repeats, workers=workers, scheduler=scheduler, tell=tell)
    except KeyboardInterrupt as interrupt:
        cause = str(interrupt).replace("interrupted", "Interrupted", 1) or "Interrupted"
        tell(f"{cause}. Finished runs are saved, and the same command goes on from them.")
        return INTERRUPTED
    if done.tables:
        tell(f"\n{done.tables}\n\nSaved in {done.folder}: results.md, results.csv and runs/.")
    if done.failures:
        (condition, repeat), reason = next(iter(done.failures.items()))
        raise UserError(f"{len(done.failures)} of its runs failed, so run it again; {condition} {repeat}: {reason}")
    return 0
