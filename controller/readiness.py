"""Whether a board and a scene can do what the genome needs, and exactly what to change if not."""

import math
from dataclasses import dataclass

from controller.arena import Arena
from controller.gantry import FEED_MARGIN
from controller.grbl.replies import Status

RAMP_S = 0.15  # to full speed. A move lags by half of this, which leaves the rest of the delay for the camera
LEAST_JUNCTION_MM = 0.2
RATE, ACCELERATION, TRAVEL = 110, 120, 130
_FLUIDNC_KEYS = {RATE: "max_rate_mm_per_min", ACCELERATION: "acceleration_mm_per_sec2", TRAVEL: "max_travel_mm"}


@dataclass(frozen=True)
class Finding:
    problem: str
    setting: tuple[int, float] | None = None  # the board setting that would put it right
    about_speed: bool = False  # it costs success, but not safety

    def fix(self, firmware: str) -> str | None:
        if not self.setting:
            return None
        number, value = self.setting
        if firmware == "FluidNC" and number >= RATE:
            return f"axes/{'xyzabc'[number % 10]}/{_FLUIDNC_KEYS[number - number % 10]}: {value:g} in its config file"
        return f"${number}={value:g}"

    def explain(self, firmware: str) -> str:
        return f"{self.problem}: set {self.fix(firmware)}" if self.setting else self.problem


def _round_up(value: float) -> float:
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return round(math.ceil(value / step - 1e-9) * step, 6)


def _speed_findings(arena: Arena, settings: dict[int, float]) -> list[Finding]:
    axes, found = arena.rig.axes, []
    turn = arena.turn_deg_s / axes.degrees_per_unit
    for letter, index, speed in zip(
        axes.letters, axes.indices, (arena.speed_mm_s, arena.speed_mm_s, turn), strict=True
    ):
        # The heading also has to reverse within a tick, so it gets more.
        ramp_s = RAMP_S / 3 if letter == axes.letters[2] else RAMP_S
        for base, needed, what in (
            (RATE, FEED_MARGIN * 60 * speed, "top speed"),
            (ACCELERATION, speed / ramp_s, "acceleration"),
        ):
            has = settings.get(base + index)
            if has is not None and has < needed * (1 - 1e-9):
                problem = f"the {letter} axis's {what} is {has:g}, too low for this genome"
                found.append(Finding(problem, (base + index, _round_up(needed)), about_speed=True))
    if settings.get(11, math.inf) < LEAST_JUNCTION_MM:
        found.append(Finding("the board nearly stops at every change of direction", (11, 0.5), about_speed=True))
    return found


def slow_down(arena: Arena, settings: dict[int, float]) -> None:
    """Ask a slow rig only for what it can do. Asking for more would fill its queue, and add delay as well."""
    axes = arena.rig.axes
    x, y, heading = (settings.get(RATE + index, math.inf) / 60 / FEED_MARGIN for index in axes.indices)
    arena.speed_mm_s = min(arena.speed_mm_s, x, y)
    arena.turn_deg_s = min(arena.turn_deg_s, heading * axes.degrees_per_unit)
    arena.fastest_turn_deg_s = min(2 * arena.turn_deg_s, heading * axes.degrees_per_unit)


def _travel_findings(arena: Arena, settings: dict[int, float]) -> list[Finding]:
    axes, found = arena.rig.axes, []
    if not settings.get(20):
        return []
    if not axes.homing:
        return [Finding("soft limits are on, which need axes.homing = true; or else", (20, 0))]
    spans = (*axes.travel_mm, 2 * axes.turn_limit_deg / axes.degrees_per_unit)
    for letter, index, span in zip(axes.letters, axes.indices, spans, strict=True):
        if settings.get(TRAVEL + index, math.inf) < span:
            found.append(Finding(f"the {letter} axis's soft limits are narrower than the rig file's {span:g}"))
    return found


def board_findings(arena: Arena, settings: dict[int, float], status: Status) -> list[Finding]:
    axes, found = arena.rig.axes, []
    if not status.in_machine_frame or status.free_blocks is None:
        found.append(
            Finding("status reports lack the machine position or the queue", (10, int(settings.get(10, 0)) | 3))
        )
    if settings.get(13):
        found.append(Finding("positions are reported in inches", (13, 0)))
    if settings.get(1, 255) != 255:
        found.append(Finding("the motors let go when idle, and may lose their place", (1, 255)))
    if axes.homing and not settings.get(22, 1):
        found.append(Finding("axes.homing is true, but the board's homing is off", (22, 1)))
    if missing := [
        letter for letter, index in zip(axes.letters, axes.indices, strict=True) if index >= len(status.position)
    ]:
        found.append(Finding(f"the board has no {missing[0]} axis; change it under [axes]"))
    if pressed := set(status.pins) & set(axes.letters[:2]):
        found.append(Finding(f"the {min(pressed)} limit switch reads as pressed; move off it, or invert it with $5"))
    if status.state not in ("Idle", "Alarm"):
        found.append(Finding(f"the board is in its {status.state} state"))
    return found + _travel_findings(arena, settings) + _speed_findings(arena, settings)


def target_findings(arena: Arena) -> list[Finding]:
    targets, scene = arena.rig.targets, arena.scene
    if not targets:
        return []
    if targets.y_mm <= arena.rig.axes.travel_mm[1]:
        return [Finding("targets.y_mm is inside the travel, so the gantry could run into them")]
    spans = [[arena.point(x, 0)[0] for x in span] for span in scene.target_x_mm]
    slack = 0.25 * scene.reach_mm * arena.scale
    in_range = all(low - slack <= x <= high + slack for x, (low, high) in zip(targets.x_mm, spans, strict=True))
    if in_range and abs(targets.y_mm - arena.ideal_targets[1]) <= slack:
        return []
    return [Finding("the targets are not where this genome expects them; `controller targets` says where")]
