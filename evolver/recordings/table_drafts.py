"""Many CSV files that grow side by side, and get their headings last."""

import csv
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TextIO

from evolver.support.tables import as_text, to_csv

MOST_OPEN_FILES = 64  # a process may have as few as 256


class TableDrafts:
    """Rows go straight to a folder's files, so memory doesn't grow with them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._headings: dict[str, list[str]] = {}
        self._open: dict[str, TextIO] = {}

    def _rows_path(self, table: str) -> Path:
        return self._folder / f"{table}.rows"

    def add(self, table: str, named: Mapping[str, object], unnamed: Sequence[float] = ()) -> None:
        """Add a row. Its last columns may wait for `extend_heading` to name them."""
        if table not in self._open:
            if len(self._open) >= MOST_OPEN_FILES:
                self.close()
            self._open[table] = self._rows_path(table).open("a", newline="", encoding="utf-8")
            self._headings.setdefault(table, list(named))
        cells = [as_text(value) for value in named.values()]
        csv.writer(self._open[table]).writerow([*cells, *unnamed])

    def extend_heading(self, table: str, names: Sequence[str]) -> None:
        """Name the last columns of a table."""
        self._headings[table] += names

    def finish(self) -> None:
        """Leave a file TABLE.csv for each table."""
        self.close()
        for table, heading in self._headings.items():
            with self._rows_path(table).open("rb") as rows, (self._folder / f"{table}.csv").open("wb") as file:
                file.write(to_csv(heading, []))
                shutil.copyfileobj(rows, file)
            self._rows_path(table).unlink()

    def close(self) -> None:
        """Close the files that are open. The next row opens its own again."""
        while self._open:
            _, file = self._open.popitem()
            file.close()
