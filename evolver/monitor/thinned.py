"""A long series in bounded memory."""

from typing import Any

MOST_POINTS = 400


class Thinned:
    """A series that keeps its whole span, by dropping every other point whenever it is full."""

    def __init__(self) -> None:
        self.points: list[Any] = []
        self._stride, self._count = 1, 0

    def add(self, point: Any) -> None:
        """Offer the next point."""
        if self._count % self._stride == 0:
            self.points.append(point)
        self._count += 1
        if len(self.points) > MOST_POINTS:
            self.points, self._stride = self.points[::2], 2 * self._stride
