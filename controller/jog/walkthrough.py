"""The steps of `controller jog`, in order, as the job of a session."""

import math
from typing import Any

from controller.jog.asking import wait_for_go
from controller.jog.corners import find_travel
from controller.jog.directions import NotAsBuilt, find_directions
from controller.jog.distances import Mismatch, find_mismatches
from controller.safety.jogger import CORNER, Jogger
from controller.safety.session import Session
from controller.safety.zeroing import HAND_PACE
from controller.support.console import Console
from controller.support.finding import Finding
from protocol.rig.arena import Place
from protocol.rig.rig_file import HEADING, Axes

MICROSTEP_SLACK = 0.15  # in doublings; a wrong guess at the microsteps is out by a power of two

_WELCOME = """\
Stand facing the side where the targets will be. The gantry moves only when you type, and Ctrl-C stops it."""
_ROOM = """\
It needs 60 mm free on every side. If it hasn't, press Ctrl-C, switch the motors off, and push it to the middle."""


def _true_steps_per_turn(axes: Axes, ratio: float) -> int | None:
    doublings = math.log2(ratio)
    if not axes.steps_per_turn or abs(doublings - round(doublings)) > MICROSTEP_SLACK or not round(doublings):
        return None
    return max(1, round(axes.steps_per_turn / 2 ** round(doublings)))


class Walkthrough:
    """It leaves what it learns in its attributes, so that a stop half-way loses nothing that was settled."""

    def __init__(self, most_mm: float, remedy: str) -> None:
        """`most_mm` bounds a jog once distances are known to be true. `remedy` is for a machine that isn't ready."""
        self._most_mm = most_mm
        self._remedy = remedy
        self._knows_directions = False
        self.changes: dict[str, Any] = {}  # to `[axes]`
        self.to_mend: list[Finding] = []
        self.is_over = False  # false if it must go on in a new session, once the changes are in the rig file

    async def run(self, session: Session) -> None:
        """Go on from where the last session left off."""
        console = session.console
        is_homed = session.arena.rig.axes.homing
        await session.prepare_to_jog(self._remedy)
        if not self._knows_directions:
            console.say(_WELCOME if is_homed else f"{_WELCOME}\n{_ROOM}")
        if is_homed:
            await wait_for_go(console, "Type `go` to home. The machine drives to its switches, at its own speed.")
        jogger = await session.start_jogging()
        if not self._knows_directions:
            await self._settle_directions(jogger, console)
            if self.changes:
                return
        if not self.to_mend:
            for mismatch in await find_mismatches(jogger, console):
                self._note_mismatch(jogger, mismatch)
        if not self.to_mend:
            await self._settle_travel(jogger, console)
        self.is_over = True

    async def _settle_directions(self, jogger: Jogger, console: Console) -> None:
        try:
            self.changes = await find_directions(jogger, console)
        except NotAsBuilt as error:
            self.to_mend.append(Finding(str(error)))
        else:
            self._knows_directions = True

    def _note_mismatch(self, jogger: Jogger, mismatch: Mismatch) -> None:
        if mismatch.axis != HEADING:
            self.to_mend.append(jogger.drive.distance_finding(jogger.arena, mismatch.axis, mismatch.ratio))
            return
        steps = _true_steps_per_turn(jogger.arena.rig.axes, mismatch.ratio)
        if steps:
            self.changes["steps_per_turn"] = steps
            problem = f"the heading takes {steps} steps for a turn, and the board has yet to be told"
        else:
            problem = (
                f"the heading turns {mismatch.ratio:.2g} times as far as it is told: "
                "set axes.steps_per_turn to its motor's steps, times its microsteps and any gearing"
            )
        self.to_mend.append(Finding(problem))

    async def _settle_travel(self, jogger: Jogger, console: Console) -> None:
        found = await find_travel(jogger, console, self._most_mm)
        self.changes = found.changes
        if jogger.arena.rig.axes.homing:
            goal = found.corner._replace(turn_deg=0.0)
        else:
            offsets = [here - corner for here, corner in zip(jogger.track.place, found.corner, strict=True)]
            await jogger.declare(Place(*offsets))
            goal = CORNER
        across, ahead = found.size_mm
        news = f"Less a margin, the travel is {across} × {ahead} mm."
        await wait_for_go(console, f"{news} Type `go` to drive straight back to its near left corner.")
        await jogger.drive_to(goal, HAND_PACE)
