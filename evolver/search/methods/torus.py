"""Neighbourhoods on a square grid whose edges wrap."""

from functools import cache

import numpy as np
from numpy.typing import NDArray


@cache
def neighbourhoods(side: int, radius: int) -> NDArray[np.int64]:
    """For each cell, the cells within `radius` rows and columns of it, itself included."""
    cells = np.arange(side * side, dtype=np.int64).reshape(side, side)
    shifts = sorted({shift % side for shift in range(-radius, radius + 1)})
    rolled = [np.roll(cells, (down, right), (0, 1)).ravel() for down in shifts for right in shifts]
    return np.stack(rolled, axis=1)
