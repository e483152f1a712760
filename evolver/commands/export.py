"""`evolver export`: a recording as CSV files, in one pass and in flat memory."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evolver.folders import check_empty
from evolver.recordings import fits, warn
from evolver.tables import as_text
from protocol.errors import UserError
from protocol.files import writing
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


def _rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with the name of its table."""
    setups: dict[tuple[str, str], tuple[int, Setup]] = {}
    for message in read_recording(path, warn):
        if isinstance(message, Setup):
            setups.setdefault((message.name, message.session), (len(setups) + 1, message))
            continue
        number, setup = setups.get((message.name, message.session), (0, None))
        if not isinstance(message, Tick) or (setup and fits(setup, message)):
            # Each genome has columns of its own, so each session's ticks get a file.
            yield (
                {"tick": f"ticks-{number}", "trial": "trials"}.get(message.type, message.type),
                _flatten(message, setup),
            )


def _write_tables(rows: Iterable[tuple[str, dict[str, Any]]], folder: Path) -> None:
    tables: dict[str, csv.DictWriter[str]] = {}
    with ExitStack() as files:
        for table, row in rows:
            if table not in tables:
                file = files.enter_context((folder / f"{table}.csv").open("w", newline="", encoding="utf-8"))
                tables[table] = csv.DictWriter(file, list(row))
                tables[table].writeheader()
            tables[table].writerow(row)


def export(path: Path, out: Path | None) -> None:
    out, rows = out or path.with_name(f"{path.stem}-csv"), _rows(path)
    check_empty(out)
    if not (first := next(rows, None)):
        raise UserError(f"{path}: holds nothing to export")
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        # A table that was cut short would pass for a whole one, so none appears until all are done.
        with TemporaryDirectory(prefix=".", dir=out) as drafts:
            _write_tables(chain([first], rows), Path(drafts))
            written = [draft.replace(out / draft.name) for draft in sorted(Path(drafts).iterdir())]
    print("\n".join(f"Wrote {table}" for table in written))
