"""A scene that a user's task draws: the pen that it is handed, and the painting of what it drew."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import to_hex
from matplotlib.patches import Circle, Patch, Polygon, Rectangle
from numpy.typing import ArrayLike

from evolver.drawing.canvas import BLUE, INK

CIRCLE, BOX, LINE, TRAIL = "circle", "box", "line", "trail"
MOST_MARKS = 5000  # in one scene
DIGITS = 5
MARGIN = 0.04  # of the scene's longer side


class SceneMark(NamedTuple):
    """One thing in a scene."""

    form: str
    numbers: tuple[float, ...]
    colour: str
    filled: bool


class Pen:
    """It draws in the task's own units, with y upwards. A colour is any that matplotlib knows."""

    def __init__(self) -> None:
        self.marks: list[SceneMark] = []

    def _add(self, form: str, numbers: tuple[float, ...], colour: str, filled: bool) -> None:
        if not all(map(math.isfinite, numbers)):
            raise ValueError(f"a {form} needs finite numbers")
        if len(self.marks) == MOST_MARKS:
            raise ValueError(f"a scene may have at most {MOST_MARKS:,} things")
        rounded = tuple(float(f"{number:.{DIGITS}g}") for number in numbers)
        self.marks.append(SceneMark(form, rounded, to_hex(colour), bool(filled)))

    def circle(self, x: float, y: float, radius: float, colour: str = INK, filled: bool = True) -> None:
        """Draw a circle."""
        self._add(CIRCLE, (x, y, abs(radius)), colour, filled)

    def box(self, x1: float, y1: float, x2: float, y2: float, colour: str = INK, filled: bool = True) -> None:
        """Draw the upright rectangle that has these opposite corners."""
        self._add(BOX, (x1, y1, x2, y2), colour, filled)

    def line(self, x1: float, y1: float, x2: float, y2: float, colour: str = INK) -> None:
        """Draw a straight line."""
        self._add(LINE, (x1, y1, x2, y2), colour, False)

    def cells(self, values: ArrayLike, colour: str = "lightgrey") -> None:
        """Outline a grid, and fill the square from (x, y) to (x + 1, y + 1) wherever `values[x, y]` is not 0."""
        grid = np.asarray(values)
        width, height = grid.shape
        for x, y in np.argwhere(grid):
            self.box(x, y, x + 1, y + 1, colour)
        self.box(0, 0, width, height, filled=False)

    def trail(self, x: float, y: float) -> None:
        """Mark where the robot is. The marks of all the steps so far are joined up."""
        self._add(TRAIL, (x, y), BLUE, False)


def _corners(mark: SceneMark) -> list[tuple[float, ...]]:
    if mark.form == CIRCLE:
        x, y, radius = mark.numbers
        return [(x - radius, y - radius), (x + radius, y + radius)]
    return [mark.numbers[:2], mark.numbers[-2:]]


def bounds_of(marks: Iterable[SceneMark]) -> list[float]:
    """Return the left, bottom, right and top of a view that holds all of these."""
    corners = np.array([corner for mark in marks for corner in _corners(mark)])
    margin = MARGIN * np.ptp(corners, axis=0).max() or 1.0
    return [*(corners.min(axis=0) - margin).tolist(), *(corners.max(axis=0) + margin).tolist()]


def _patch(mark: SceneMark) -> Patch:
    style = (
        {"facecolor": mark.colour, "edgecolor": "none"}
        if mark.filled
        else {"facecolor": "none", "edgecolor": mark.colour}
    )
    if mark.form == CIRCLE:
        x, y, radius = mark.numbers
        patch: Patch = Circle((x, y), radius)
    else:
        x1, y1, x2, y2 = mark.numbers
        is_box = mark.form == BOX
        patch = Rectangle((x1, y1), x2 - x1, y2 - y1) if is_box else Polygon([(x1, y1), (x2, y2)], closed=False)
    patch.update(style)
    return patch


def paint_scene(
    axes: Axes, marks: Sequence[SceneMark], trail: Sequence[Sequence[float]], bounds: Sequence[float]
) -> None:
    """Paint one scene, with the trail that led to it."""
    patches = [_patch(mark) for mark in marks if mark.form != TRAIL]
    axes.add_collection(PatchCollection(patches, match_original=True))
    if trail:
        x, y = np.transpose(trail)
        axes.plot(x, y, color=BLUE, linewidth=1, marker="o", markersize=3, markevery=[-1])
    left, bottom, right, top = bounds
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect=1)
