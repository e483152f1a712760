"""Which of a run's numbered ticks or trials have arrived, in bounded memory."""

from bisect import bisect_right

MOST_GAPS = 1000


class Seen:
    """A set of numbers from 0 up, which mostly come in order. Only its latest gaps are stored."""

    def __init__(self) -> None:
        self.count = 0
        self.end = 0  # one more than the highest
        self._gaps: list[range] = []

    def add(self, number: int) -> bool:
        """Note a number, and return whether it is new."""
        if number >= self.end:
            if number > self.end:
                self._gaps.append(range(self.end, number))
            self.end = number + 1
        else:
            was_missing = self._fill(number)
            if not was_missing:
                return False
        del self._gaps[:-MOST_GAPS]
        self.count += 1
        return True

    def _fill(self, number: int) -> bool:
        """Take a number out of its gap, and return whether it was in one."""
        place = bisect_right(self._gaps, number, key=lambda gap: gap.start) - 1
        if place < 0 or number not in self._gaps[place]:
            return False
        gap = self._gaps[place]
        sides = (range(gap.start, number), range(number + 1, gap.stop))
        self._gaps[place : place + 1] = [side for side in sides if side]
        return True
