"""`evolver export`: a recording as CSV files, in one pass and in flat memory."""

import csv
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from evolver.folders import check_empty
from evolver.recordings import fits, warn
from evolver.tables import as_text
from protocol.errors import UserError
from protocol.recording import read_recording
from protocol.telemetry import AnyMessage, Setup, Tick


def _flatten(message: AnyMessage, setup: Setup | None) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in message.model_dump(exclude={"type", "pixels", "noise", "outputs", "gases", "wheels"}).items():
        row |= {f"{key}_{part}": value[part] for part in value} if isinstance(value, dict) else {key: as_text(value)}
    if isinstance(message, Tick) and setup:
        row["left_wheel"], row["right_wheel"] = message.wheels
        for prefix, nodes, values in (
            ("pixel", setup.sensors, message.pixels),
            ("noise", setup.nodes[: len(message.noise)], message.noise),
            ("output", setup.nodes, message.outputs),
            ("gas", setup.nodes, message.gases),
        ):
            row |= {f"{prefix}_{node}": value for node, value in zip(nodes, values, strict=True)}
    return row


def export(path: Path, out: Path | None) -> None:
    out = out or path.with_name(f"{path.stem}-csv")
    check_empty(out)
    setups: dict[tuple[str, str], tuple[int, Setup]] = {}
    tables: dict[str, csv.DictWriter[str]] = {}
    with ExitStack() as files:
        for message in read_recording(path, warn):
            if isinstance(message, Setup):
                setups.setdefault((message.name, message.session), (len(setups) + 1, message))
                continue
            number, setup = setups.get((message.name, message.session), (0, None))
            if isinstance(message, Tick) and not (setup and fits(setup, message)):
                continue
            # Each genome has columns of its own, so each session's ticks get a file.
            table = {"tick": f"ticks-{number}", "trial": "trials"}.get(message.type, message.type)
            row = _flatten(message, setup)
            if table not in tables:
                out.mkdir(parents=True, exist_ok=True)
                file = files.enter_context((out / f"{table}.csv").open("w", newline="", encoding="utf-8"))
                tables[table] = csv.DictWriter(file, list(row))
                tables[table].writeheader()
            tables[table].writerow(row)
    if not tables:
        raise UserError(f"{path}: holds nothing to export")
    print("\n".join(f"Wrote {out / table}.csv" for table in sorted(tables)))
