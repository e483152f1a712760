"""A trial as it goes: a small live map on a terminal, and a line every two seconds anywhere else."""

import math

from controller.rig.arena import Arena, Place
from controller.support.console import Console
from controller.trials.watcher import FinishedTrial, LiveTick, Start
from protocol.telemetry.messages import SIDES

COLUMNS, ROWS = 46, 14
ARROWS = "→↗↑↖←↙↓↘"
SHADES = " ░▒▓"
OUTCOMES = {
    "reached": "reached the triangle",
    "wall": "ended at a wall",
    "timeout": "ran out of time",
    "turn limit": "ended at the turn limit",
}


class Display:
    def __init__(self, console: Console, arena: Arena, trials: int) -> None:
        self._console, self._arena, self._trials = console, arena, trials
        self._every_s = 0.2 if console.is_terminal else 2.0
        self._marks: dict[tuple[int, int], str] = {}
        self._due, self._title = 0.0, ""

    def _cell(self, x: float, y: float) -> tuple[int, int]:
        width, depth = self._arena.scene.arena_mm
        return min(max(int((1 - y / depth) * ROWS), 0), ROWS - 1), min(max(int(x / width * COLUMNS), 0), COLUMNS - 1)

    def started(self, start: Start) -> None:
        self._title, self._marks, self._due = f"Trial {start.trial} of {self._trials}", {}, 0.0
        for side in SIDES:
            if target := self._arena.triangle(side):
                pose = self._arena.pose(Place(*target, 0))
                self._marks[self._cell(pose.x, pose.y)] = "▲" if side == start.side else "■"

    def _map(self, tick: LiveTick) -> str:
        here = self._cell(tick.pose.x, tick.pose.y)
        self._marks.setdefault(here, "·")
        grid = [[" "] * COLUMNS for _ in range(ROWS)]
        for (row, column), mark in (self._marks | {here: ARROWS[round(tick.pose.heading / math.pi * 4) % 8]}).items():
            grid[row][column] = mark
        return "\n".join([f"┌{'─' * COLUMNS}┐", *(f"│{''.join(row)}│" for row in grid), f"└{'─' * COLUMNS}┘"])

    def ticked(self, tick: LiveTick) -> None:
        seconds = tick.number / self._arena.robot.tick_hz
        if seconds < self._due:
            return
        self._due = seconds + self._every_s - 1e-6
        if self._console.is_terminal:
            pixels = "".join("█" if value > 0.9 else SHADES[int(value * 4)] for value in tick.pixels[:20])
            wheels = "{:+.0f} {:+.0f}".format(*tick.wheels)
            self._console.show(f"{self._map(tick)}\n{self._title}, {seconds:.1f} s  wheels {wheels}  pixels [{pixels}]")
        else:
            x, y = self._arena.point(tick.pose.x, tick.pose.y)
            self._console.show(
                f"  {seconds:4.0f} s  x {x:.0f} mm, y {y:.0f} mm, heading {math.degrees(tick.pose.heading) % 360:.0f}°"
            )

    def ended(self, result: FinishedTrial) -> None:
        self._console.say(
            f"{self._title}, triangle on the {result.start.side}: "
            f"{OUTCOMES[result.outcome]} after {result.seconds:.1f} s, at {result.end}."
        )
