"""Moves that an operator types. No travel guards them, since it isn't known yet where that lies."""

import re
from typing import NamedTuple

from controller.motion.drive import Drive
from controller.motion.gantry import Gantry
from controller.motion.track import Track
from protocol.rig.arena import Arena, Place

CORNER = Place(0.0, 0.0, 0.0)
JOG_NAMES = ("x", "y", "turn")  # in the order of a place's parts

_JOG = re.compile(r"(?P<name>x|y|turn) *(?P<amount>[-+]?(?:\d+\.?\d*|\.\d+))")


class HandJog(NamedTuple):
    """A move of one axis, in millimetres or in degrees anticlockwise."""

    axis: int  # 0 for x, 1 for y and 2 for the heading
    amount: float


class Pace(NamedTuple):
    """How fast to move. The arena's own speeds are never exceeded."""

    speed_mm_s: float
    turn_deg_s: float


def tidied(typed: str) -> str:
    """Return a typed line in lower case, with single spaces."""
    return " ".join(typed.lower().split())


def parse_jog(answer: str) -> HandJog | None:
    """Read a tidied line such as `x -10` or `turn 15`. Return None for any other."""
    match = _JOG.fullmatch(answer)
    return HandJog(JOG_NAMES.index(match["name"]), float(match["amount"])) if match else None


class Jogger:
    """It moves a gantry for its operator, and keeps track of the corner once that is known."""

    def __init__(self, drive: Drive, arena: Arena, track: Track, *, knows_corner: bool) -> None:
        """`knows_corner` says whether the track is measured from the true corner."""
        self.drive = drive
        self.arena = arena
        self.knows_corner = knows_corner
        self.has_jogged = False
        self._gantry = Gantry(drive, track, arena.rig.axes, bounds=None)

    @property
    def track(self) -> Track:
        """This follows the gantry."""
        return self._gantry.track

    async def drive_to(self, goal: Place, pace: Pace) -> None:
        """Go in a straight line, and wait for the gantry to arrive."""
        self.has_jogged = True
        speed_mm_s = min(pace.speed_mm_s, self.arena.speed_mm_s)
        turn_deg_s = min(pace.turn_deg_s, self.arena.turn_deg_s)
        await self._gantry.drive_to(goal, speed_mm_s, turn_deg_s)

    async def jog(self, jog: HandJog, pace: Pace) -> None:
        """Move one axis, and wait for it to arrive."""
        goal = list(self.track.target)
        goal[jog.axis] += jog.amount
        await self.drive_to(Place(*goal), pace)

    async def declare(self, place: Place) -> None:
        """Take it that the gantry is at this place, as measured from the true corner."""
        self._gantry = Gantry(self.drive, await self.drive.zero(place), self.arena.rig.axes, bounds=None)
        self.knows_corner = True
