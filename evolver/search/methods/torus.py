"""Neighbourhoods on a torus, which is a square grid whose edges wrap. Its cells are numbered row by row."""

from functools import cache

import numpy as np
from numpy.typing import NDArray


@cache
def neighbourhoods(side: int, radius: int) -> NDArray[np.int64]:
    """Return a row for each cell, of the cells within `radius` rows and columns of it, itself included."""
    cells = np.arange(side * side, dtype=np.int64).reshape(side, side)
    # On a small torus two shifts can reach the same cell, which must count only once.
    shifts = sorted({shift % side for shift in range(-radius, radius + 1)})
    rolled = [np.roll(cells, (down, right), axis=(0, 1)).ravel() for down in shifts for right in shifts]
    return np.stack(rolled, axis=1)
