"""Finding out where a gantry without switches is, by asking someone to bring it to the corner."""

import re

from controller.motion.drive import Drive
from controller.motion.gantry import Gantry
from controller.motion.track import Track
from controller.safety.last_place import LastPlace
from controller.support.console import Console
from protocol.rig.arena import Arena, Box, Place

HAND_SPEED_MM_S = 50.0
CORNER = Place(0.0, 0.0, 0.0)
NEAR_CORNER = Place(3.0, 3.0, 10.0)  # room for a nudge onto the marks

_JOG = re.compile(r"(?P<name>x|y|turn) *(?P<amount>[-+]?(?:\d+\.?\d*|\.\d+))")
_JOG_NAMES = ("x", "y", "turn")
_INSTRUCTIONS = """\
This rig has no switches, so it must be zeroed by hand. Nothing guards its ends until then.
Jog it to the near left corner, with {:g} mm free to its right and {:g} mm towards the targets.
It must look straight at the targets' wall, with the cable untwisted.
Type `x -10`, `y 2.5` (mm) or `turn 15` (degrees, anticlockwise). When it is there, type `zero`."""
_PARKED = "It was parked at the corner. If it is still on its marks, just type `zero`."
_AWAY = "It was NOT parked, but left at {}. If nobody has moved it since, type `back` to drive it to the corner."
_LOST = "It was NOT parked, and nobody knows where it stopped."
_ANYWAY = "If you can see that it is at the corner, type `zero anyway`."


def is_at_corner(place: Place) -> bool:
    """Return whether a place is close enough to the corner to be zeroed without a question."""
    return all(abs(value) <= near for value, near in zip(place, NEAR_CORNER, strict=True))


class HandZeroing:
    """One dialogue with the operator. It also keeps track of the corner, until the run is over."""

    def __init__(self, drive: Drive, arena: Arena, console: Console, last_record: LastPlace | None) -> None:
        """`last_record` is what the last run left, or None if the rig has never been zeroed."""
        self._drive = drive
        self._arena = arena
        self._console = console
        self._last_record = last_record
        self._remembered_place = last_record.place_if_unmoved(drive.counters) if last_record else None
        self._has_jogged = False
        self.knows_corner = self._remembered_place is not None
        self.track_from_corner: Track | None = None  # the gantry's track, once that is measured from the true corner

    async def _measure_from(self, place: Place, bounds: Box | None) -> None:
        track = await self._drive.zero(place)
        self._gantry = Gantry(self._drive, track, self._arena.rig.axes, bounds)

    @property
    def _place(self) -> Place:
        return self._gantry.track.place

    def _opening(self) -> str:
        instructions = _INSTRUCTIONS.format(*self._arena.rig.axes.travel_mm)
        if not self._last_record:
            return instructions
        if not self.knows_corner:
            return f"{instructions}\n{_LOST}"
        news = _PARKED if is_at_corner(self._place) else _AWAY.format(self._place)
        return f"{instructions}\n{news}"

    def _objection(self) -> str | None:
        """Say why the gantry can't be at the corner, if it can't. A wrong zero would drive it into its end stops."""
        if self.knows_corner and not is_at_corner(self._place):
            return f"That can't be the corner: it should be at {self._place}. Type `back` to drive it there."
        if self._last_record and not self.knows_corner and not self._has_jogged:
            return "It did not park last time, and hasn't been jogged since. Jog it to the corner."
        return None

    async def _drive_to(self, goal: Place) -> None:
        self._has_jogged = True
        await self._gantry.drive_to(goal, min(HAND_SPEED_MM_S, self._arena.speed_mm_s), self._arena.turn_deg_s)

    async def _go_back(self) -> str:
        if not self.knows_corner:
            return "The way back isn't known. Jog it to the corner."
        await self._drive_to(CORNER)
        return "It should be at the corner now. If it is on its marks, type `zero`."

    async def _jog(self, name: str, amount: float) -> str:
        axes = self._arena.rig.axes
        axis = _JOG_NAMES.index(name)
        most = (*axes.travel_mm, axes.turn_limit_deg)[axis]
        if abs(amount) > most:
            return f"That is more than the whole travel, {most:g}."
        goal = list(self._gantry.track.target)
        goal[axis] += amount
        await self._drive_to(Place(*goal))
        return "Next jog, or `zero`."

    async def run(self) -> Gantry:
        """Take orders until the operator has zeroed the gantry, and return it guarded by its travel."""
        await self._measure_from(self._remembered_place or CORNER, bounds=None)
        if self.knows_corner:
            self.track_from_corner = self._gantry.track
        question = self._opening()
        while True:
            typed = await self._console.ask(question)
            answer = " ".join(typed.lower().split())
            objection = self._objection()
            if answer == "zero anyway" or (answer == "zero" and not objection):
                break
            if answer == "zero":
                question = f"{objection}\n{_ANYWAY}"
            elif answer == "back":
                question = await self._go_back()
            elif jog := _JOG.fullmatch(answer):
                question = await self._jog(jog["name"], float(jog["amount"]))
            else:
                question = "Type `x`, `y` or `turn` and a number, or `zero`."
        await self._measure_from(CORNER, self._arena.travel)
        self.knows_corner = True
        self.track_from_corner = self._gantry.track
        return self._gantry
