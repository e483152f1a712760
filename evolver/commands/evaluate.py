"""`evolver evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path

from evolver import api
from evolver.commands.progress import compile_notice

JSON_VERSION = 1


def evaluate(path: Path, config: Path | None, trials: int | None, seed: int, workers: int, as_json: bool) -> None:
    with compile_notice():
        found = api.evaluate(path, trials=trials, seed=seed, config=config, workers=workers)
    fields = {key: value for key, value in asdict(found).items() if key not in ("details", "text")}
    print(json.dumps({"version": JSON_VERSION, **fields, **found.details}) if as_json else found)
