"""Where a gantry has been, and where it is headed."""

import asyncio
import bisect
from collections import deque
from typing import NamedTuple

from protocol.rig.arena import Place

HISTORY = 64  # reports, which reach further back than the longest delay of a camera
SHORTEST_GAP_S = 1e-3  # two reports may arrive together


class _Fix(NamedTuple):
    time: float
    place: Place


class Track:
    """A drive starts one as it finds its position, and tells it of every report from then on.

    Times are on the event loop's clock. `target` is where the controller wants the gantry to go next.
    """

    def __init__(self, place: Place) -> None:
        self._loop = asyncio.get_running_loop()
        self._fixes = deque([_Fix(self._loop.time(), place)], HISTORY)
        self._is_idle = True
        self.target = place
        self.last_at_rest = self._loop.time()

    def note(self, place: Place, *, is_idle: bool) -> None:
        """Record where the machine is now, and whether it has finished all of its moves."""
        now = self._loop.time()
        if place == self.place:
            self.last_at_rest = now
        self._fixes.append(_Fix(now, place))
        self._is_idle = is_idle

    @property
    def place(self) -> Place:
        """This is where the machine last said that it was."""
        return self._fixes[-1].place

    @property
    def reported_at(self) -> float:
        """This is when the machine last said where it was."""
        return self._fixes[-1].time

    def place_at(self, moment: float) -> Place:
        """Estimate where the machine was at a moment between two reports, or up to one poll past the last."""
        index = bisect.bisect(self._fixes, moment, key=lambda fix: fix.time)
        if index == 0 or len(self._fixes) < 2:
            return self._fixes[0].place
        index = min(index, len(self._fixes) - 1)
        before = self._fixes[index - 1]
        after = self._fixes[index]
        share = (moment - before.time) / max(after.time - before.time, SHORTEST_GAP_S)
        furthest = 1.0 if self._is_idle else 2.0
        return before.place.towards(after.place, min(share, furthest))
