"""A CSV file as a spreadsheet or an editor may have left it. Lines that aren't changed keep their very bytes."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

DELIMITERS = ",;\t"
# The encoding that each byte order mark stands for. The last matches any file.
ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}
LINE_ENDING = re.compile(r"\r\n?|\n")
NUMBER_WITH_COMMA = re.compile(r"-?\d+,\d+")


@dataclass
class Line:
    """One record. Its `text` is as the file had it, or empty once its cells have changed."""

    cells: list[str]
    text: str = ""


def _records(texts: list[str], delimiter: str) -> Iterator[Line]:
    """Split a file's lines into cells. A quoted cell may span lines, but a stray quote spoils only its own."""
    start = 0
    while start < len(texts):
        rest = (texts[place] for place in range(start, len(texts)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True)
        try:
            cells = next(reader)
            count = reader.line_num
        except csv.Error:
            cells = texts[start].rstrip("\r\n").split(delimiter)
            count = 1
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
        ending = LINE_ENDING.search(text)
        self._newline = ending[0] if ending else "\n"
        texts = io.StringIO(text, newline="").readlines()
        self._delimiter, self.lines, self._heading_place = self._split(texts, key)
        self.columns = [cell.strip() for cell in self.lines[self._heading_place].cells]
        has_commas = any(NUMBER_WITH_COMMA.fullmatch(cell) for line in self.body for cell in line.cells)
        self._decimal_mark = "," if has_commas and self._delimiter != "," else "."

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
        if column not in self.columns:
            return ""
        place = self.columns.index(column)
        return line.cells[place].strip() if place < len(line.cells) else ""

    def number(self, line: Line, column: str) -> float:
        """Return a cell's number, or NaN if it holds none."""
        try:
            return float(self.cell(line, column).replace(self._decimal_mark, "."))
        except ValueError:
            return math.nan

    def written(self, value: float | None) -> str:
        """Return a number as this sheet writes it."""
        return "" if value is None else str(value).replace(".", self._decimal_mark)

    def set_cell(self, line: Line, column: str, text: str) -> None:
        """Change one cell, and leave the line's others as they are."""
        line.cells += [""] * (len(self.columns) - len(line.cells))
        line.cells[self.columns.index(column)] = text
        line.text = ""

    def add_columns(self, names: Sequence[str]) -> None:
        """Add those that are missing, to the right of every cell in use, even one that has no heading."""
        missing = [name for name in names if name not in self.columns]
        if not missing:
            return
        heading = self.lines[self._heading_place]
        widest = max(len(line.cells) for line in [heading, *self.body])
        unnamed = [""] * (widest - len(self.columns))
        self.columns += unnamed + missing
        heading.cells += unnamed + missing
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
            elif line.text.endswith(("\r", "\n")):
                text.write(line.text)
            else:
                text.write(line.text + self._newline)
        data = text.getvalue().encode(self._encoding, self._errors)
        return self._mark + data if whole else data
