"""A trial as it goes: a small live map on a terminal, and a line every two seconds anywhere else."""

import math

from controller.support.console import Console
from controller.trials.watcher import FinishedTrial, LiveTick, Start
from protocol.rig.arena import Arena, Place
from protocol.telemetry.messages import SIDES, Pose

COLUMNS = 46
ROWS = 14
MOST_PIXELS = 20
WHITE = 0.9
ARROWS = "→↗↑↖←↙↓↘"
SHADES = " ░▒▓"
OUTCOMES = {
    "reached": "reached the triangle",
    "wall": "ended at a wall",
    "timeout": "ran out of time",
    "turn limit": "ended at the turn limit",
}


def _arrow(heading: float) -> str:
    eighths = round(heading / math.pi * 4)
    return ARROWS[eighths % len(ARROWS)]


def _shade(value: float) -> str:
    return "█" if value > WHITE else SHADES[int(value * len(SHADES))]


class Display:
    """This watcher shows the trials on the console."""

    def __init__(self, console: Console, arena: Arena, trials: int) -> None:
        self._console = console
        self._arena = arena
        self._trials = trials
        self._title = ""
        self._marks: dict[tuple[int, int], str] = {}  # the targets and the trail, by row and column

    def _cell(self, pose: Pose) -> tuple[int, int]:
        width, depth = self._arena.scene.arena_mm
        row = int((1 - pose.y / depth) * ROWS)
        column = int(pose.x / width * COLUMNS)
        return min(max(row, 0), ROWS - 1), min(max(column, 0), COLUMNS - 1)

    def started(self, start: Start) -> None:
        """Begin a new map, with only the targets on it."""
        self._title = f"Trial {start.trial} of {self._trials}"
        self._marks = {}
        for side in SIDES:
            if target := self._arena.triangle(side):
                pose = self._arena.pose(Place(*target, 0))
                self._marks[self._cell(pose)] = "▲" if side == start.side else "■"

    def _map(self, pose: Pose) -> str:
        here = self._cell(pose)
        self._marks.setdefault(here, "·")
        marks = self._marks | {here: _arrow(pose.heading)}
        grid = [[" "] * COLUMNS for _ in range(ROWS)]
        for (row, column), mark in marks.items():
            grid[row][column] = mark
        rule = "─" * COLUMNS
        lines = [f"│{''.join(cells)}│" for cells in grid]
        return "\n".join([f"┌{rule}┐", *lines, f"└{rule}┘"])

    def ticked(self, tick: LiveTick) -> None:
        """Show where the robot is, if that is due."""
        seconds = tick.number / self._arena.robot.tick_hz
        if not self._console.is_time_to_show(seconds):
            return
        if self._console.is_terminal:
            pixels = "".join(_shade(value) for value in tick.pixels[:MOST_PIXELS])
            left, right = tick.wheels
            caption = f"{self._title}, {seconds:.1f} s  wheels {left:+.0f} {right:+.0f}  pixels [{pixels}]"
            self._console.show(f"{self._map(tick.pose)}\n{caption}")
        else:
            x, y = self._arena.point(tick.pose.x, tick.pose.y)
            heading_deg = math.degrees(tick.pose.heading) % 360
            self._console.show(f"  {seconds:4.0f} s  x {x:.0f} mm, y {y:.0f} mm, heading {heading_deg:.0f}°")

    def ended(self, result: FinishedTrial) -> None:
        """Say how the trial ended, in a line that stays."""
        self._console.say(
            f"{self._title}, triangle on the {result.start.side}: "
            f"{OUTCOMES[result.outcome]} after {result.seconds:.1f} s, at {result.end}."
        )
