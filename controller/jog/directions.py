"""Which of the machine's axes does what, and which way it runs."""

from typing import Any, NamedTuple

from controller.jog.asking import UNMEASURED, wait_for_go
from controller.safety.jogger import HandJog, Jogger, tidied
from controller.support.console import Console
from protocol.rig.rig_file import HEADING, Axes
from protocol.support.errors import UserError

NUDGE_MM = 5.0
NUDGE_DEG = 15.0
KEYS = ("x", "y", "heading")  # of `[axes]`


class Way(NamedTuple):
    """A direction in the room."""

    axis: int  # 0 for x, 1 for y and 2 for the heading
    sign: int


WAYS = {
    "right": Way(0, 1),
    "left": Way(0, -1),
    "away": Way(1, 1),
    "nearer": Way(1, -1),
    "anticlockwise": Way(HEADING, 1),
    "clockwise": Way(HEADING, -1),
}
_WHICH_WAY = """\
Which way did it go? Type `left`, `right`, `away` (from you) or `nearer`; `clockwise` or `anticlockwise` (from above);
`diagonal` or `nothing`. Type `again` for another nudge."""
_DIAGONAL = (
    "one motor moves the carriage diagonally, so this is a CoreXY or H-bot machine whose firmware doesn't know that; "
    "switch CoreXY on in the firmware (see docs/devices.md), and jog again"
)


class NotAsBuilt(UserError):
    """The operator saw something that must be mended before jogging goes on. The gantry is at rest."""


def _nudge(jogger: Jogger, axis: int) -> HandJog:
    """A gantry that has just homed is beside its switches, so it is nudged towards the middle of its travel."""
    size = NUDGE_DEG if axis == HEADING else NUDGE_MM
    travel = jogger.arena.travel
    middle = travel.low.towards(travel.high, 0.5)
    is_past_the_middle = jogger.knows_corner and jogger.track.place[axis] > middle[axis]
    return HandJog(axis, -size if is_past_the_middle else size)


async def _watch_nudge(jogger: Jogger, console: Console, nudge: HandJog, letter: str) -> Way:
    await wait_for_go(console, f"Watch the carriage and the camera, and type `go` to nudge the {letter} axis.")
    answer = "again"
    while answer not in WAYS:
        if answer == "again":
            await jogger.jog(nudge, UNMEASURED.pace)
        answer = tidied(await console.ask(_WHICH_WAY))
        if answer == "diagonal":
            raise NotAsBuilt(_DIAGONAL)
        if answer == "nothing":
            raise NotAsBuilt(
                f"the {letter} axis doesn't move; check the motors' power, its driver and its plug, "
                "and that the carriage isn't at an end"
            )
    return WAYS[answer]


def _homed_changes(axes: Axes, names: dict[str, str]) -> dict[str, Any]:
    """Describe the same stretch of each machine axis from the corner that the new directions give it."""
    if names["heading"][-1] != axes.letters[HEADING]:
        raise NotAsBuilt("the machine homes the heading's motor as if it moved the carriage; swap the motors' plugs")
    corner = []
    travel = []
    for name in (names["x"], names["y"]):
        old = axes.letters.index(name[-1])
        start = axes.homed_datum[old]
        ends = (start, start + axes.travel_mm[old] * axes.units[old])
        corner.append(round(max(ends) if name.startswith("-") else min(ends), 3))
        travel.append(axes.travel_mm[old])
    return {"corner": corner, "travel_mm": travel}


async def find_directions(jogger: Jogger, console: Console) -> dict[str, Any]:
    """Nudge each axis, and ask where it went. Return the changes to `[axes]`, which are none if it was right."""
    axes = jogger.arena.rig.axes
    names: dict[str, str] = {}
    for axis, letter in enumerate(axes.letters):
        nudge = _nudge(jogger, axis)
        way = await _watch_nudge(jogger, console, nudge, letter)
        key = KEYS[way.axis]
        if key in names:
            raise NotAsBuilt(f"the {names[key][-1]} and {letter} axes can't both do that; jog again, and watch closely")
        runs_forwards = nudge.amount * axes.units[axis] * way.sign > 0
        names[key] = letter if runs_forwards else f"-{letter}"
    if all(getattr(axes, key) == name for key, name in names.items()):
        return {}
    return names | _homed_changes(axes, names) if axes.homing else names
