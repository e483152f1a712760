"""A run's generations.csv. Users open, annotate and re-save it, so it is read by its headings, and never cut."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from evolver.runs.log.sheet import Line, Sheet
from protocol.support.files import write_atomically, writing

KEY = "generation"
FITNESS_COLUMNS = ("best_fitness", "mean_fitness", "fitness_sd")
OLD_PREFIX = "v1_"
CONVERTED_DECIMALS = 5
UNENDED_NUMBERS = re.compile(r"[-+\d.e,;\t]+")  # a line of nothing but numbers, with no line ending

Entry: TypeAlias = Mapping[str, float | None]  # one generation's values, by column


class _FileStamp(NamedTuple):
    """What changes when anyone writes or replaces a file."""

    inode: int
    size: int
    modified_ns: int


def _generations(sheet: Sheet) -> dict[int, Line]:
    """Find each generation's line. Any other line is the user's own."""
    found: dict[int, Line] = {}
    for line in sheet.body:
        generation = sheet.number(line, KEY)
        if generation.is_integer() and any(sheet.cell(line, name) for name in sheet.columns if name != KEY):
            found.setdefault(int(generation), line)
    return found


def _drop_torn_line(sheet: Sheet) -> None:
    """Forget the start of a line that a kill or a full disk cut short. No checkpoint covers its generation."""
    if not sheet.body or "seconds" not in sheet.columns:
        return
    last = sheet.body[-1]
    is_short = len(last.cells) <= sheet.columns.index("seconds")
    if not (is_short and UNENDED_NUMBERS.fullmatch(last.text)):
        return
    earlier = [generation for generation, line in _generations(sheet).items() if line is not last]
    next_generation = max(earlier, default=-1) + 1
    # The cut may have come in the middle of the generation's number.
    if str(next_generation).startswith(sheet.cell(last, KEY)):
        sheet.lines.pop()


def _set_aside(sheet: Sheet, columns: Sequence[str], convert: Callable[[float], float] | None = None) -> None:
    """Move columns whose meaning has changed since version 1. With `convert`, fill them in again."""
    moving = [name for name in columns if name in sheet.columns and OLD_PREFIX + name not in sheet.columns]
    sheet.add_columns([OLD_PREFIX + name for name in moving])
    for line in _generations(sheet).values():
        for name in moving:
            old = sheet.number(line, name)
            new = round(convert(old), CONVERTED_DECIMALS) if convert and math.isfinite(old) else None
            sheet.set_cell(line, OLD_PREFIX + name, sheet.cell(line, name))
            sheet.set_cell(line, name, sheet.written(new))


def _fill_in(sheet: Sheet, line: Line, entry: Entry) -> None:
    """Write the entry's numbers over any older ones, but not over words that a user typed."""
    for name, value in entry.items():
        holds_words = sheet.cell(line, name) and math.isnan(sheet.number(line, name))
        if not holds_words:
            sheet.set_cell(line, name, sheet.written(value))


class GenerationLog:
    """The log at `path`, which need not exist yet.

    `has_old_fitness` says that it is of version 1, and from a search whose fitness is no mean score.
    `convert` then turns its validated scores into today's, if those differ.
    """

    def __init__(self, path: Path, has_old_fitness: bool, convert: Callable[[float], float] | None) -> None:
        self._path = path
        self._has_old_fitness = has_old_fitness
        self._convert = convert
        self._last_merged: Sheet | None = None  # appended lines follow its columns and its style
        self._last_generation = -1
        self._stamp_when_written: _FileStamp | None = None

    def _stamp(self) -> _FileStamp | None:
        if not self._path.exists():
            return None
        status = self._path.stat()
        return _FileStamp(status.st_ino, status.st_size, status.st_mtime_ns)

    def _load(self, columns: Sequence[str] = ()) -> Sheet:
        """Read the file, and bring it up to date in memory."""
        data = self._path.read_bytes() if self._path.exists() else b""
        sheet = Sheet(data, KEY)
        _drop_torn_line(sheet)
        sheet.add_columns(columns)
        if self._has_old_fitness:
            _set_aside(sheet, FITNESS_COLUMNS)  # no mean score can be worked out from these
        if self._has_old_fitness and self._convert:
            _set_aside(sheet, ["validated_score"], self._convert)
        return sheet

    def read(self) -> dict[str, list[float]]:
        """Return each column in order of generation, with NaN for a cell that holds no number."""
        sheet = self._load()
        lines = [line for _, line in sorted(_generations(sheet).items())]
        return {name: [sheet.number(line, name) for line in lines] for name in sheet.columns}

    def add(self, entries: Mapping[int, Entry]) -> None:
        """Record these generations. One that was redone after a kill takes the line that it had, notes and all."""
        with writing(self._path):
            is_as_we_left_it = self._stamp() == self._stamp_when_written
            if self._last_merged and is_as_we_left_it and min(entries) > self._last_generation:
                self._append(self._last_merged, entries)
            else:
                self._merge(entries)
            self._stamp_when_written = self._stamp()

    def _append(self, sheet: Sheet, entries: Mapping[int, Entry]) -> None:
        lines = [sheet.new_line(entry) for entry in entries.values()]
        with self._path.open("ab") as file:
            file.write(sheet.encode(lines))
            file.flush()
            os.fsync(file.fileno())
        self._last_generation = max(entries)

    def _merge(self, entries: Mapping[int, Entry]) -> None:
        """Read the file again, put the entries in their places, and write all of it."""
        first_entry = entries[min(entries)]
        sheet = self._load(columns=list(first_entry))
        known = _generations(sheet)
        for generation, entry in entries.items():
            if generation in known:
                _fill_in(sheet, known[generation], entry)
            else:
                sheet.lines.append(sheet.new_line(entry))
        write_atomically(self._path.resolve(), sheet.encode(sheet.lines, whole=True))
        self._last_merged = sheet
        self._last_generation = max([*known, *entries])
        self._has_old_fitness = False
