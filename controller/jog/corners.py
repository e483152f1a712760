"""The travel, from the two corners that an operator jogs to."""

import math
from typing import Any, NamedTuple

from controller.jog.asking import Caution, take_jogs
from controller.safety.jogger import Jogger, Pace
from controller.support.console import Console
from protocol.rig.arena import Place

MARGIN_MM = 3.0  # the travel ends this far inside the places that the operator showed
LEAST_TRAVEL_MM = 50.0
MEASURED_PACE = Pace(speed_mm_s=25.0, turn_deg_s=45.0)
MOST_DEG = 90.0

_NEAR_LEFT = """\
Jog it to the near left corner, with lines such as `x -20` and `y -2.5`, of up to {most_mm:g} mm each.
Nothing guards the ends, so take small steps near them. Stop about 2 mm short of the frame or a switch."""
_AIM = "Turn the camera to look straight at the targets' wall, with its cable untwisted."
_FAR_RIGHT = "Now jog it to the far right corner, in the same way. If the wall is up, keep the camera clear of it."
_WHEN_THERE = "When it is there, type `here`."
_REMINDER = "Next jog, or `here`."


class FoundTravel(NamedTuple):
    """The travel that the operator showed, less the margin."""

    corner: Place  # on the jogger's track
    size_mm: tuple[int, int]
    changes: dict[str, Any]  # to `[axes]`


async def _be_shown(jogger: Jogger, console: Console, caution: Caution, question: str) -> Place:
    question = f"{question}\n{_WHEN_THERE}"
    while await take_jogs(jogger, console, caution, question, _REMINDER) != "here":
        question = "Type `x`, `y` or `turn` and a number, or `here`."
    return jogger.track.target


def _inside(near: float, far: float) -> int:
    return math.floor(round(far - near - 2 * MARGIN_MM, 1))


async def find_travel(jogger: Jogger, console: Console, most_mm: float) -> FoundTravel:
    """Have the operator show both corners, with jogs of at most `most_mm`."""
    axes = jogger.arena.rig.axes
    caution = Caution(MEASURED_PACE, most_mm, MOST_DEG)
    question = _NEAR_LEFT.format(most_mm=most_mm)
    near = await _be_shown(jogger, console, caution, question if axes.homing else f"{question}\n{_AIM}")
    question = _FAR_RIGHT
    while True:
        far = await _be_shown(jogger, console, caution, question)
        size_mm = (_inside(near.x_mm, far.x_mm), _inside(near.y_mm, far.y_mm))
        if min(size_mm) >= LEAST_TRAVEL_MM:
            break
        question = (
            f"That is only {far.x_mm - near.x_mm:.0f} mm to the right of the first corner, "
            f"and {far.y_mm - near.y_mm:.0f} mm beyond it. Jog on to the far right corner."
        )
    corner = Place(near.x_mm + MARGIN_MM, near.y_mm + MARGIN_MM, near.turn_deg)
    changes: dict[str, Any] = {"travel_mm": list(size_mm)}
    if axes.homing:
        parts = zip(axes.homed_datum, corner.point, axes.units, strict=False)
        changes["corner"] = [round(datum + value * unit, 3) for datum, value, unit in parts]
    return FoundTravel(corner, size_mm, changes)
