"""Why a calibration can't be trusted, and where that can be seen."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from protocol.support.errors import UserError

Offsets: TypeAlias = NDArray[np.complex128]  # pixels right of and above the middle of the frame


class Mark(NamedTuple):
    """An outline to draw on a frame, with a few words."""

    outline: Offsets
    label: str
    is_wrong: bool = True


class Refusal(UserError):
    """The message names the cause. It shows in the survey's frame number `frame`, at `marks`."""

    def __init__(self, message: str, frame: int, marks: Sequence[Mark] = ()) -> None:
        super().__init__(message)
        self.frame = frame
        self.marks = marks


def square_at(middle: complex, reach: float) -> Offsets:
    """Return the outline of a square that reaches so far to each side of its middle."""
    return np.asarray(middle + reach * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]))


def to_offsets(points: NDArray[np.generic], shape: Sequence[int]) -> Offsets:
    """Return OpenCV's points (column, row) in a frame of this shape as offsets from its middle."""
    height, width = shape
    columns, rows = np.reshape(points, (-1, 2)).astype(float).T
    return np.asarray(columns - (width - 1) / 2 + 1j * ((height - 1) / 2 - rows))


def to_points(offsets: Offsets, shape: Sequence[int]) -> NDArray[np.float32]:
    """Undo `to_offsets`. The column and the row are along a new last axis."""
    height, width = shape
    return np.stack([(width - 1) / 2 + offsets.real, (height - 1) / 2 - offsets.imag], axis=-1).astype(np.float32)
