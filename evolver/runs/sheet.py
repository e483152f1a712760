"""A CSV file as a spreadsheet or an editor may have left it. Lines that aren't changed keep their very bytes."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

DELIMITERS = ",;\t"
ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", b"": "utf-8"}


@dataclass
class Line:
    """One record. Its `text` is as the file had it, or empty once its cells have changed."""

    cells: list[str]
    text: str = ""


def _records(texts: list[str], delimiter: str) -> Iterator[Line]:
    """A quoted cell may span lines, but a stray quote must not swallow the rest of the file."""
    start = 0
    while start < len(texts):
        rest = (texts[place] for place in range(start, len(texts)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True)
        try:
            cells, count = next(reader), reader.line_num
        except csv.Error:
            cells, count = texts[start].rstrip("\r\n").split(delimiter), 1
        yield Line(cells, "".join(texts[start : start + count]))
        start += count


class Sheet:
    """A table of numbers, whose heading is the first line that has a column named `key`."""

    def __init__(self, data: bytes, key: str) -> None:
        self._mark = next(mark for mark in ENCODINGS if data.startswith(mark))
        self._encoding = ENCODINGS[self._mark]
        # Bytes of any other encoding pass through unchanged.
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "replace"
        text = data.removeprefix(self._mark).decode(self._encoding, self._errors)
        ending = re.search(r"\r\n?|\n", text)
        self._newline = ending[0] if ending else "\n"
        self._delimiter, self.lines, self._heading_place = self._split(list(io.StringIO(text, newline="")), key)
        self.columns = [cell.strip() for cell in self.lines[self._heading_place].cells]
        has_commas = any(re.fullmatch(r"-?\d+,\d+", cell) for line in self.body for cell in line.cells)
        self._point = "," if has_commas and self._delimiter != "," else "."

    @staticmethod
    def _split(texts: list[str], key: str) -> tuple[str, list[Line], int]:
        """Return the delimiter, the lines and the heading's place. A file with no heading gets one at its end."""
        for delimiter in DELIMITERS:
            lines = list(_records(texts, delimiter))
            for place, line in enumerate(lines):
                names = [cell.strip() for cell in line.cells]
                if key in names and len(names) > 1:
                    return delimiter, lines, place
        lines = list(_records(texts, ","))
        return ",", [*lines, Line([key])], len(lines)

    @property
    def body(self) -> list[Line]:
        """The lines below the heading."""
        return self.lines[self._heading_place + 1 :]

    def cell(self, line: Line, column: str) -> str:
        """Return a cell's text, which is empty if the line or the sheet lacks it."""
        place = self.columns.index(column) if column in self.columns else len(line.cells)
        return line.cells[place].strip() if place < len(line.cells) else ""

    def number(self, line: Line, column: str) -> float:
        """Return a cell's number, or NaN if it holds none."""
        try:
            return float(self.cell(line, column).replace(self._point, "."))
        except ValueError:
            return math.nan

    def written(self, value: float | None) -> str:
        """Return a number as this sheet writes it."""
        return "" if value is None else str(value).replace(".", self._point)

    def set_cell(self, line: Line, column: str, text: str) -> None:
        """Change one cell, and leave the line's others as they are."""
        line.cells += [""] * (len(self.columns) - len(line.cells))
        line.cells[self.columns.index(column)] = text
        line.text = ""

    def add_columns(self, names: Sequence[str]) -> None:
        """Add those that are missing, to the right of every cell in use, even one that has no heading."""
        if missing := [name for name in names if name not in self.columns]:
            heading = self.lines[self._heading_place]
            widest = max(len(line.cells) for line in [heading, *self.body])
            added = [""] * (widest - len(self.columns)) + missing
            self.columns += added
            heading.cells += added
            heading.text = ""

    def new_line(self, values: Mapping[str, float | None]) -> Line:
        """Lay values out under their headings."""
        return Line([self.written(values.get(column)) for column in self.columns])

    def encode(self, lines: Sequence[Line], *, whole: bool = False) -> bytes:
        """Return lines in the file's own style. A `whole` file starts with its byte order mark, if it had one."""
        text = io.StringIO(newline="")
        writer = csv.writer(text, delimiter=self._delimiter, lineterminator=self._newline)
        for line in lines:
            if not line.text:
                writer.writerow(line.cells)
            else:
                text.write(line.text if line.text.endswith(("\r", "\n")) else line.text + self._newline)
        return (self._mark if whole else b"") + text.getvalue().encode(self._encoding, self._errors)
