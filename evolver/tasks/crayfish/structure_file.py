"""Structures as CSV, laid out like the thesis's tables: a row is inhibited by each column."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np

from protocol.networks.inhibition import MEDIUM, STRONG, USUAL, WEAK
from protocol.support.errors import UserError
from protocol.support.files import read_limited
from sim.worlds.crayfish.settings import BEHAVIOURS

MAX_BYTES = 64 * 1024
SUFFIXES = (".csv", ".tsv", ".txt")
_LEVELS = {WEAK: ("L", "LOW", "WEAK"), MEDIUM: ("M", "MEDIUM"), STRONG: ("H", "HIGH", "STRONG")}
_NUMBERS = {name: level + 1.0 for level, names in _LEVELS.items() for name in names}


def _rows(path: Path) -> list[list[str]]:
    """From the line that names the behaviours on, split by whichever separator that line uses."""
    try:
        lines = (
            read_limited(path, MAX_BYTES, "structure")
            .decode("utf-8-sig")
            .upper()
            .replace("DEFENCE", "DEFENSE")
            .splitlines()
        )
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    for delimiter in ",;\t":
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
        for number, row in enumerate(rows):
            if sum(cell in BEHAVIOURS for cell in row) > 1:
                return rows[number:]
    raise UserError(f"{path}: no line names the columns {', '.join(BEHAVIOURS)}")


def _place_of(name: str, names: list[str], what: str, path: Path) -> int:
    if names.count(name) != 1:
        raise UserError(f"{path}: expected one {what} for {name}, found {names.count(name)}")
    return names.index(name)


def read_numbers(path: Path) -> Any:
    """The table as it stands, with L, M and H as 1, 2 and 3, and NaN on the diagonal."""
    head, *rows = _rows(path)
    columns = [_place_of(name, head, "column", path) for name in BEHAVIOURS]
    if any(cell.startswith("INHIBITING") and "INHIBITED" not in cell for cell in head):
        raise UserError(f"{path}: its rows are headed 'inhibiting'; rows should be the inhibited behaviours")
    rows = [row for row in rows if row != head]
    labels = [next((cell for cell in row if cell in BEHAVIOURS), "") for row in rows]
    table = np.full((len(BEHAVIOURS),) * 2, np.nan)
    for target, name in enumerate(BEHAVIOURS):
        row = rows[_place_of(name, labels, "row", path)]
        if any(re.fullmatch(r"\d+", cell) for cell in row[len(head) :]):
            raise UserError(
                f"{path}: row {name} has more cells than the header; are there decimal commas without quotes?"
            )
        for source, column in enumerate(columns):
            cell, where = row[column] if column < len(row) else "", f"{path}: row {name}, column {BEHAVIOURS[source]}"
            if source == target:
                if not re.fullmatch(r"[-\u2013\u2014X]*|0+([.,]0*)?|N/?A|NAN", cell):
                    raise UserError(
                        f"{where}: a behaviour doesn't inhibit itself, so this should be empty, not {cell!r}"
                    )
            elif cell in _NUMBERS or re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)(E[-+]?\d+)?", cell):
                table[target, source] = _NUMBERS.get(cell) or float(cell.replace(",", "."))
            else:
                raise UserError(f"{where}: expected 1, 2, 3 (or L, M, H), or a coefficient, not {cell!r}")
    return table


def read_coefficients(path: Path) -> Any:
    """A table of levels gives their usual coefficients. One with every value from 0 to 1 is taken as it is."""
    table = read_numbers(path)
    values = table[~np.isnan(table)]
    if (values == 1).all():
        raise UserError(f"{path}: every link is 1, which could be weak or full inhibition; write L or 0.999")
    if np.isin(values, (1, 2, 3)).all():
        return np.where(np.isnan(table), 0, USUAL[np.nan_to_num(table, nan=1).astype(int) - 1].astype(float).round(6))
    if values.max() <= 1:
        return np.nan_to_num(table)
    target, source = np.argwhere(~np.isnan(table) & ~np.isin(table, (1, 2, 3)))[0]
    raise UserError(
        f"{path}: row {BEHAVIOURS[target]}, column {BEHAVIOURS[source]}: {table[target, source]:g} is not a level "
        "(1, 2 or 3), and the table's values are not all coefficients (0 to 1)"
    )
