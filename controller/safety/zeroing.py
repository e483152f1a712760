"""Finding out where a gantry without switches is, by asking someone to bring it to the corner."""

import math

from controller.motion.gantry import Gantry
from controller.safety.jogger import CORNER, HandJog, Jogger, Pace, parse_jog, tidied
from controller.support.console import Console
from protocol.rig.arena import Place

HAND_PACE = Pace(speed_mm_s=50.0, turn_deg_s=math.inf)
NEAR_CORNER = Place(3.0, 3.0, 10.0)  # room for a nudge onto the marks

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
    """One dialogue with the operator."""

    def __init__(self, jogger: Jogger, console: Console, *, has_record: bool) -> None:
        """`has_record` is false if the rig has never been zeroed."""
        self._jogger = jogger
        self._axes = jogger.arena.rig.axes
        self._console = console
        self._has_record = has_record

    @property
    def _place(self) -> Place:
        return self._jogger.track.place

    def _opening(self) -> str:
        instructions = _INSTRUCTIONS.format(*self._axes.travel_mm)
        if not self._has_record:
            return instructions
        if not self._jogger.knows_corner:
            return f"{instructions}\n{_LOST}"
        news = _PARKED if is_at_corner(self._place) else _AWAY.format(self._place)
        return f"{instructions}\n{news}"

    def _objection(self) -> str | None:
        """Say why the gantry can't be at the corner, if it can't. A wrong zero would drive it into its end stops."""
        if self._jogger.knows_corner and not is_at_corner(self._place):
            return f"That can't be the corner: it should be at {self._place}. Type `back` to drive it there."
        if self._has_record and not self._jogger.knows_corner and not self._jogger.has_jogged:
            return "It did not park last time, and hasn't been jogged since. Jog it to the corner."
        return None

    async def _go_back(self) -> str:
        if not self._jogger.knows_corner:
            return "The way back isn't known. Jog it to the corner."
        await self._jogger.drive_to(CORNER, HAND_PACE)
        return "It should be at the corner now. If it is on its marks, type `zero`."

    async def _jog(self, jog: HandJog) -> str:
        most = (*self._axes.travel_mm, self._axes.turn_limit_deg)[jog.axis]
        if abs(jog.amount) > most:
            return f"That is more than the whole travel, {most:g}."
        await self._jogger.jog(jog, HAND_PACE)
        return "Next jog, or `zero`."

    async def run(self) -> Gantry:
        """Take orders until the operator has zeroed the gantry, and return it guarded by its travel."""
        question = self._opening()
        while True:
            answer = tidied(await self._console.ask(question))
            objection = self._objection()
            if answer == "zero anyway" or (answer == "zero" and not objection):
                break
            if answer == "zero":
                question = f"{objection}\n{_ANYWAY}"
            elif answer == "back":
                question = await self._go_back()
            elif jog := parse_jog(answer):
                question = await self._jog(jog)
            else:
                question = "Type `x`, `y` or `turn` and a number, or `zero`."
        await self._jogger.declare(CORNER)
        return Gantry(self._jogger.drive, self._jogger.track, self._axes, self._jogger.arena.travel)
