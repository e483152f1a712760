"""Finding out where the gantry is: by homing, or by asking someone to jog it to the corner."""

import math
import re

from controller.arena import Arena, Place
from controller.console import Console
from controller.fault import Fault
from controller.gantry import Gantry
from controller.grbl.board import Board

HOME_SLACK = Place(15.0, 15.0, 30.0)  # switches sit a little outside the usable travel
HAND_SPEED_MM_S = 50.0

_JOG = re.compile(r"(x|y|turn) *([-+]?(?:\d+\.?\d*|\.\d+))")
_INSTRUCTIONS = """\
This rig has no switches, so it must be zeroed by hand. Nothing guards its ends until then.
Jog it to the near left corner, with {:g} mm free to its right and {:g} mm towards the targets.
It must look straight at the targets' wall, with the cable untwisted.
Type `x -10`, `y 2.5` (mm) or `turn 15` (degrees, anticlockwise). When it is there, type `zero`."""


def _check_switch_side(board: Board, arena: Arena, gantry: Gantry) -> None:
    """Each bit of $23 says which end an axis homes to. The travel must not go on past that switch."""
    axes, pull_off = arena.rig.axes, board.settings.get(27, 1.0)
    homed, ends = gantry.machine(gantry.place), [gantry.machine(end) for end in arena.travel]
    for axis in range(2 if 23 in board.settings else 0):
        outwards = -1 if int(board.settings[23]) >> axes.indices[axis] & 1 else 1
        if max(outwards * (end[axis] - homed[axis]) for end in ends) >= pull_off:
            raise Fault(f"the rig file's travel runs past the {axes.letters[axis]} switch; correct axes.corner")


async def home(board: Board, arena: Arena, console: Console) -> Gantry:
    axes = arena.rig.axes
    assert axes.corner, "a rig file with homing has a corner"
    console.say("Homing.")
    await board.home()
    status = await board.fresh_status()
    gantry = Gantry(board, arena, (*axes.corner, axes.heading_zero), arena.travel, status)
    inside = arena.travel.clamp(gantry.place)
    if any(
        abs(found - allowed) > slack for found, allowed, slack in zip(gantry.place, inside, HOME_SLACK, strict=True)
    ):
        raise Fault(f"homing ended at {gantry.place}, outside the travel; correct axes.corner or axes.heading_zero")
    _check_switch_side(board, arena, gantry)
    return gantry


async def zero_by_hand(board: Board, arena: Arena, console: Console) -> Gantry:
    axes = arena.rig.axes
    if (await board.fresh_status()).state == "Alarm":
        await board.ask("$X")
    loose = Gantry(board, arena, (0.0, 0.0, 0.0), None, await board.fresh_status())
    most = {"x": axes.travel_mm[0], "y": axes.travel_mm[1], "turn": axes.turn_limit_deg}
    question = _INSTRUCTIONS.format(*axes.travel_mm)
    while (answer := (await console.ask(question)).lower()) != "zero":
        jog = _JOG.fullmatch(answer)
        if not jog:
            question = "Type `x`, `y` or `turn` and a number, or `zero`."
        elif math.fabs(float(jog[2])) > most[jog[1]]:
            question = f"That is more than the whole travel, {most[jog[1]]:g}."
        else:
            goal = Place(
                *(value + float(jog[2]) * (name == jog[1]) for name, value in zip(most, loose.target, strict=True))
            )
            await loose.drive_to(goal, min(HAND_SPEED_MM_S, arena.speed_mm_s), arena.turn_deg_s)
            question = "Next jog, or `zero`."
    status = await board.fresh_status()
    return Gantry(board, arena, tuple(status.position[index] for index in axes.indices), arena.travel, status)
