"""Structures as CSV, laid out like the thesis's tables: a row is inhibited by each column."""

import csv
import re
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from protocol.genome import load_genome
from protocol.networks.inhibition import MEDIUM, STRONG, USUAL, WEAK, coefficients_of
from protocol.support.errors import UserError
from protocol.support.files import read_limited
from sim.worlds.crayfish.settings import BEHAVIOURS

MAX_BYTES = 64 * 1024
SUFFIXES = (".csv", ".tsv", ".txt")
DECIMALS = 6  # all that float32 holds of a coefficient
LEVELS = (1, 2, 3)
_LEVEL_WORDS = {WEAK: ("L", "LOW", "WEAK"), MEDIUM: ("M", "MEDIUM"), STRONG: ("H", "HIGH", "STRONG")}
_LEVEL_OF_WORD = {word: gene + 1.0 for gene, words in _LEVEL_WORDS.items() for word in words}
_NOTHING = re.compile(r"[-\u2013\u2014X]*|0+([.,]0*)?|N/?A|NAN")  # the ways in which people leave a cell empty
_NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(E[-+]?\d+)?")

Matrix: TypeAlias = NDArray[np.float64]  # [inhibited, inhibiting]


def is_table(path: Path) -> bool:
    """Say whether a file is named as a table is."""
    return path.suffix.lower() in SUFFIXES


def _rows(path: Path) -> list[list[str]]:
    """Return the cells, from the line that names the behaviours on, split by whichever separator that line uses."""
    try:
        text = read_limited(path, MAX_BYTES, "structure").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    lines = text.upper().replace("DEFENCE", "DEFENSE").splitlines()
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


def _label(row: list[str]) -> str:
    return next((cell for cell in row if cell in BEHAVIOURS), "")


def _number_in(cell: str, is_diagonal: bool, where: str) -> float:
    if is_diagonal:
        if not _NOTHING.fullmatch(cell):
            raise UserError(f"{where}: a behaviour doesn't inhibit itself, so this should be empty, not {cell!r}")
        return np.nan
    if cell in _LEVEL_OF_WORD:
        return _LEVEL_OF_WORD[cell]
    if _NUMBER.fullmatch(cell):
        return float(cell.replace(",", "."))
    raise UserError(f"{where}: expected 1, 2, 3 (or L, M, H), or a coefficient, not {cell!r}")


def read_numbers(path: Path) -> Matrix:
    """Return the table as it stands, with L, M and H as 1, 2 and 3, and NaN on the diagonal."""
    head, *rows = _rows(path)
    columns = {name: _place_of(name, head, "column", path) for name in BEHAVIOURS}
    if any(cell.startswith("INHIBITING") and "INHIBITED" not in cell for cell in head):
        raise UserError(f"{path}: its rows are headed 'inhibiting'; rows should be the inhibited behaviours")
    rows = [row for row in rows if row != head]
    labels = [_label(row) for row in rows]
    table = []
    for inhibited in BEHAVIOURS:
        row = rows[_place_of(inhibited, labels, "row", path)]
        if any(re.fullmatch(r"\d+", cell) for cell in row[len(head) :]):
            question = "are there decimal commas without quotes?"
            raise UserError(f"{path}: row {inhibited} has more cells than the header; {question}")
        numbers = []
        for inhibiting, column in columns.items():
            cell = row[column] if column < len(row) else ""
            numbers.append(_number_in(cell, inhibiting == inhibited, f"{path}: row {inhibited}, column {inhibiting}"))
        table.append(numbers)
    return np.array(table)


def read_coefficients(path: Path) -> Matrix:
    """Read a table. Levels give their usual coefficients, and values that are all from 0 to 1 are taken as they are."""
    table = read_numbers(path)
    is_link = ~np.isnan(table)
    values = table[is_link]
    if (values == 1).all():
        raise UserError(f"{path}: every link is 1, which could be weak or full inhibition; write L or 0.999")
    coefficients = np.zeros_like(table)
    if np.isin(values, LEVELS).all():
        coefficients[is_link] = USUAL[values.astype(int) - 1].astype(float).round(DECIMALS)
    elif values.max() <= 1:
        coefficients[is_link] = values
    else:
        row, column = np.argwhere(is_link & ~np.isin(table, LEVELS))[0]
        raise UserError(
            f"{path}: row {BEHAVIOURS[row]}, column {BEHAVIOURS[column]}: {table[row, column]:g} is not a level "
            "(1, 2 or 3), and the table's values are not all coefficients (0 to 1)"
        )
    return coefficients


def read_structure(path: Path) -> Matrix:
    """Return the coefficients in a table, or in a genome of one structure."""
    if is_table(path):
        return read_coefficients(path)
    genome = load_genome(path)
    if genome.behaviours != BEHAVIOURS or genome.structures != 1:
        raise UserError(f"{path}: not a crayfish genome of one structure")
    coefficients: Matrix = coefficients_of(genome.array)[0].astype(float)
    return coefficients.round(DECIMALS)
