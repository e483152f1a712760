"""Tables, as Markdown that also reads well in a terminal, and as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

MARKDOWN_SPECIALS = re.compile(r"([\\|<\[`*])")
FORMULA_STARTS = ("=", "+", "-", "@")


class Table(NamedTuple):
    """A table of text, with a title above it and perhaps a note below."""

    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def markdown(self) -> str:
        """Return the table as a Markdown section, with its columns lined up. Only the note is not escaped."""
        head = [escape(cell) for cell in self.head]
        rows = [[escape(cell) for cell in row] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
        rule = ["-" * width for width in widths]
        lines = [_markdown_line(cells, widths) for cells in (head, rule, *rows)]
        paragraphs = [f"## {escape(self.title)}", "\n".join(lines)]
        if self.note:
            paragraphs.append(self.note)
        return "\n\n".join(paragraphs)


def _markdown_line(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
    return f"| {' | '.join(padded)} |"


def escape(text: str) -> str:
    """Put a backslash before each character that Markdown would take for markup."""
    return MARKDOWN_SPECIALS.sub(r"\\\1", text)


def as_text(value: object) -> object:
    """Put an apostrophe before text that starts like a formula, so that a spreadsheet won't run it."""
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS):
        return f"'{value}"
    return value


def to_csv(head: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Return a table as the bytes of a CSV file that is safe to open in a spreadsheet."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in (head, *rows):
        writer.writerow([as_text(value) for value in row])
    return text.getvalue().encode()
