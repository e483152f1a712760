"""Motion as a stream of short moves, on any drive.

A machine may have no watchdog: if this program dies, whatever is queued still runs. So no move is ever sent whole.
"""

import asyncio
import math

from controller.motion.drive import POLL_S, STRIDE_S, Drive
from controller.motion.track import Track
from controller.support.clock import Ticker
from controller.support.fault import Fault
from protocol.rig.arena import Arena, Box, Place
from protocol.rig.rig_file import Axes

AFTER_POLL_S = 0.02  # ticks fall this long after a poll, so that they see a fresh position
ARRIVAL_SLACK = 2.0  # machine units
NO_TIME_S = 1e-9


class Gantry:
    """A drive whose position has been found. Every move passes through here, and is held within `bounds`."""

    def __init__(self, drive: Drive, track: Track, axes: Axes, bounds: Box | None) -> None:
        """`bounds` is None only while an operator jogs a rig that has not been zeroed yet."""
        self.track = track
        self._drive = drive
        self._units = axes.units
        self._bounds = bounds

    def ticker(self, period_s: float) -> Ticker:
        """Make a ticker whose first deadline falls just after the next poll."""
        start = self._drive.last_poll_at + AFTER_POLL_S
        polls_ahead = max(0, math.ceil((asyncio.get_running_loop().time() - start) / POLL_S))
        return Ticker(period_s, start + POLL_S * polls_ahead)

    def sustained_speeds(self, arena: Arena) -> tuple[float, float]:
        """Return the most that the machine can keep up, in millimetres a second and in degrees a second."""
        return self._drive.sustained_speeds(arena)

    def _within_bounds(self, place: Place) -> Place:
        return self._bounds.clamp(place) if self._bounds else place

    def send(self, seconds: float) -> bool:
        """Head for the track's target, to arrive in `seconds`. Return False if the drive had no room for the move."""
        self._drive.tripwire.check_before_moving()
        self.track.target = self._within_bounds(self.track.target)
        return self._drive.send(seconds)

    async def drive_to(self, goal: Place, speed_mm_s: float, turn_deg_s: float) -> None:
        """Go in a straight line, and wait for the machine to arrive."""
        goal = self._within_bounds(goal)
        ticker = self.ticker(STRIDE_S)
        while True:
            await ticker.next()
            here = self.track.target
            driving_s = math.dist(here.point, goal.point) / speed_mm_s
            turning_s = abs(goal.turn_deg - here.turn_deg) / turn_deg_s
            seconds = max(driving_s, turning_s)
            if seconds > NO_TIME_S:
                self.track.target = here.towards(goal, min(1.0, STRIDE_S / seconds))
                self.send(STRIDE_S)
            elif await self.has_settled() and self.track.target == here:  # a dropped move takes the target back
                break
        self._require_arrival(goal)

    def _require_arrival(self, goal: Place) -> None:
        parts = zip(self.track.place, goal, self._units, strict=True)
        misses = [(reached - wanted) * unit for reached, wanted, unit in parts]
        if math.hypot(*misses) > ARRIVAL_SLACK:
            raise Fault(self._drive.ended_early)

    async def has_settled(self) -> bool:
        """Wait for the next report, and return whether every move has ended."""
        return await self._drive.has_settled()

    async def stop(self) -> None:
        """Come to rest, and forget the target. Raise `Fault` if the machine doesn't confirm the stop."""
        if not await self._drive.stop():
            raise Fault("the board did not confirm a stop")
        self.track.target = self.track.place
