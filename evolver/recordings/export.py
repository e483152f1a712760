"""`evolver export`: a recording as CSV files, in one pass and in flat memory. It needs no robot's network."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgpack

from evolver.recordings.sessions import RunSummary, Shape, values_of, warn
from evolver.recordings.table_drafts import TableDrafts
from evolver.support.folders import check_empty
from protocol.support.errors import UserError
from protocol.support.files import writing
from protocol.support.outputs import place_new
from protocol.telemetry.messages import (
    SIDES,
    AnyMessage,
    AnyResult,
    AnySetup,
    AnyTick,
    OwnResult,
    OwnSetup,
    OwnTick,
    Pose,
    Progress,
    Status,
    Tick,
    TrialResult,
)
from protocol.telemetry.recording import Warn, read_recording

PARTS = ("pixel", "noise", "output", "gas", "action")  # the prefixes of a tick's columns, in the order of a `Shape`
OWN = "robot-"  # begins the tables of users' own robots, whose columns differ from a gantry's
# These fields of a message are left out, or get columns in a way of their own.
LISTS = {"pixels", "inputs", "noise", "outputs", "gases", "actions", "wheels", "targets", "nodes", "sensors"}
NOT_PLAIN = {"type", "genome", *LISTS}


@dataclass
class _ExportedRun(RunSummary):
    """A session, and its files. Each genome has columns of its own, so each session's ticks get a table."""

    number: int = 0  # given by its first genome message or tick
    tick_tables: dict[Shape, str] = field(default_factory=dict)

    def table_for(self, shape: Shape) -> str:
        """Return the name of the table for ticks of this shape. A run that works as it should has only one."""
        if shape not in self.tick_tables:
            suffix = f"-{len(self.tick_tables) + 1}" if self.tick_tables else ""
            self.tick_tables[shape] = f"ticks-{self.number}{suffix}"
        return self.tick_tables[shape]


def _plain_columns(message: AnyMessage) -> dict[str, Any]:
    """Give each field a column. One that has parts, such as a pose, gets a column for each part."""
    row: dict[str, Any] = {}
    for key, value in message.model_dump(exclude=NOT_PLAIN).items():
        if isinstance(value, dict):
            for part in value:
                row[f"{key}_{part}"] = value[part]
        else:
            row[key] = value
    return row


def _columns_by_node(setup: AnySetup | None, shape: Shape) -> list[str] | None:
    """Return the names of a tick's values, or None if the genome message doesn't tell whose they are."""
    if not setup or shape != Shape.promised_by(setup, noisy=shape.noise > 0):
        return None
    owners = {"noise": setup.nodes if shape.noise else [], "output": setup.nodes, "gas": setup.nodes}
    of_nodes = [f"{prefix}_{node}" for prefix, nodes in owners.items() for node in nodes]
    if isinstance(setup, OwnSetup):
        return [*(f"in: {name}" for name in setup.inputs), *of_nodes, *(f"out: {name}" for name in setup.actions)]
    return [*(f"pixel_{node}" for node in setup.sensors), *of_nodes]


def _columns_by_place(shape: Shape) -> list[str]:
    prefixes = ("input", *PARTS[1:]) if shape.actions else PARTS
    return [f"{prefix}_at_{place}" for prefix, count in zip(prefixes, shape, strict=True) for place in range(count)]


def _setup_columns(setup: AnySetup) -> dict[str, Any]:
    row = _plain_columns(setup)
    nodes = " ".join(map(str, setup.nodes))
    if isinstance(setup, OwnSetup):
        return row | {"nodes": nodes}
    targets = setup.targets or (None, None)
    for side, target in zip(SIDES, targets, strict=True):
        for part in Pose.model_fields:
            row[f"{side}_target_{part}"] = getattr(target, part) if target else None
    return row | {"nodes": nodes, "sensors": " ".join(map(str, setup.sensors))}


class _Export:
    """An export in progress, which sorts messages into the files of a folder."""

    def __init__(self, folder: Path, tables: TableDrafts, note: Warn) -> None:
        self._folder = folder
        self._tables = tables
        self._note = note
        self._sessions: dict[tuple[str, str], _ExportedRun] = {}
        self._last_number = 0
        self._packed_results: set[bytes] = set()

    def add(self, message: AnyMessage) -> None:
        """Give a message its row."""
        if isinstance(message, Progress):
            self._tables.add("progress", _plain_columns(message))
            return
        session = self._session_of(message)
        session.add(message)
        match message:
            case Tick() | OwnTick():
                self._add_tick(session, message)
            case Status():
                self._tables.add("status", _plain_columns(message))
            case TrialResult() | OwnResult():
                self._add_result(message)

    def _add_tick(self, session: _ExportedRun, tick: AnyTick) -> None:
        row = _plain_columns(tick)
        if isinstance(tick, Tick):
            row["left_wheel"], row["right_wheel"] = tick.wheels
        by_node = list(chain.from_iterable(values_of(tick)))
        self._tables.add(session.table_for(Shape.of(tick)), row, by_node)

    def _add_result(self, result: AnyResult) -> None:
        # A robot sends its results again whenever it reconnects, and a copy is no further trial.
        packed = result.pack()
        if packed not in self._packed_results:
            self._packed_results.add(packed)
            self._tables.add(f"{OWN}trials" if isinstance(result, OwnResult) else "trials", _plain_columns(result))

    def _session_of(self, message: AnyMessage) -> _ExportedRun:
        key = (message.name, message.session)
        if key not in self._sessions:
            self._sessions[key] = _ExportedRun(message.name, message.session)
        session = self._sessions[key]
        if not session.number and isinstance(message, AnySetup | AnyTick):
            self._last_number += 1
            session.number = self._last_number
        return session

    def finish(self) -> None:
        """Write what depends on the genome messages, which may have come after the ticks."""
        for session in self._sessions.values():
            if session.setup:
                self._add_setup(session, session.setup)
            for shape, table in session.tick_tables.items():
                columns = _columns_by_node(session.setup, shape)
                if columns is None:
                    self._note(f"no genome message fits {table}.csv, of {session}, so columns go by place, not by node")
                    columns = _columns_by_place(shape)
                self._tables.extend_heading(table, columns)
            for flaw in session.flaws():
                self._note(flaw)
        self._tables.finish()

    def _add_setup(self, session: _ExportedRun, setup: AnySetup) -> None:
        table = f"{OWN}sessions" if isinstance(setup, OwnSetup) else "sessions"
        self._tables.add(table, {"number": session.number} | _setup_columns(setup))
        try:
            genome = msgpack.packb(setup.genome)
        except ValueError as error:
            self._note(f"the genome of {session} is left out: {error}")
        else:
            (self._folder / f"genome-{session.number}.msgpack").write_bytes(genome)


def _write_files(messages: Iterable[AnyMessage], folder: Path, note: Warn) -> None:
    with closing(TableDrafts(folder)) as tables:
        files = _Export(folder, tables, note)
        for message in messages:
            files.add(message)
        files.finish()


def default_folder(path: Path) -> Path:
    """Return where a recording's tables go, unless the user says."""
    return path.with_name(f"{path.stem}-csv")


def export(path: Path, out: Path | None) -> None:
    """Write all that a recording holds into a new or empty folder, and warn of all that it lacks."""
    out = out or default_folder(path)
    check_empty(out)
    messages = read_recording(path, warn)
    first = next(messages, None)
    if not first:
        raise UserError(f"{path}: holds nothing to export")
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        # A table that was cut short would pass for a whole one, so none appears until all are done.
        with TemporaryDirectory(prefix=".", dir=out) as drafts:
            _write_files(chain([first], messages), Path(drafts), lambda text: warn(f"{path}: {text}"))
            check_empty(out)  # a long export leaves time for others to write here
            for draft in sorted(Path(drafts).iterdir()):
                target = out / draft.name
                was_placed = place_new(draft, target)
                if not was_placed:
                    raise UserError(f"{target} has just been written by something else; pick another --out")
                print(f"Wrote {target}")
