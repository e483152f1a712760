"""A long series in bounded memory."""

from typing import TypeAlias

MOST_POINTS = 400

Point: TypeAlias = tuple[float | None, ...]


class Thinned:
    """A series that keeps its whole span, by dropping every other point whenever it is full."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self._stride = 1  # one point is kept of this many
        self._offered = 0

    def add(self, point: Point) -> None:
        """Offer the next point."""
        if self._offered % self._stride == 0:
            self.points.append(point)
        self._offered += 1
        if len(self.points) > MOST_POINTS:
            self.points = self.points[::2]
            self._stride *= 2
