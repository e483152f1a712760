"""How a measured rig differs from a genome's world, and the settings with which to evolve for it."""

import math
from dataclasses import replace
from typing import NamedTuple

from evolver.core.rig_analyses import GapReport
from evolver.core.settings import Values
from evolver.tasks.gantry.rig.gap import Gap, Levels
from evolver.tasks.gantry.settings import GantrySettings
from protocol.rig.world import RATE_SHARE, delays_around


class _Quantity(NamedTuple):
    """Something that was measured, beside the range that the genome was evolved for."""

    label: str
    measured: tuple[float, float] | None
    evolved: tuple[float, float]
    decimals: int

    @property
    def outside(self) -> tuple[float, float] | None:
        """What was measured, if it is known and goes beyond the evolved range."""
        if not self.measured:
            return None
        low, high = self.measured
        least, most = self.evolved
        return None if least <= low and high <= most else self.measured

    def _shown(self, ends: tuple[float, float] | None) -> str:
        if not ends:
            return "unknown"
        low, high = [f"{end:.{self.decimals}f}" for end in ends]
        return low if low == high else f"{low} to {high}"

    def line(self) -> str:
        """Return its line of the table."""
        verdict = "OUTSIDE" if self.outside else ""
        return f"{self.label:30}{self._shown(self.measured):15}{self._shown(self.evolved):15}{verdict}".rstrip()


def _delay(gap: Gap, settings: GantrySettings) -> _Quantity:
    def in_ms(delay: float, momentum: float) -> float:
        return 1000 * (delay + momentum - 1) / settings.robot.tick_hz  # momentum m is m - 1 ticks late on average

    least, most = map(in_ms, settings.robot.delay_ticks, settings.trial.momentum_ticks)
    measured = 1000 * gap.delay_s
    return _Quantity("delay, command to image (ms)", (measured, measured), (least, most), 0)


def _rate(label: str, measured: float | None, usual: float, scale: tuple[float, float], decimals: int) -> _Quantity:
    least, most = scale
    return _Quantity(label, None if measured is None else (measured, measured), (usual * least, usual * most), decimals)


def _widened(evolved: Levels, measured: Levels) -> list[float]:
    low = min(*evolved, *measured)
    high = max(*evolved, *measured)
    return [math.floor(100 * low) / 100, min(math.ceil(100 * high) / 100, 1.0)]


def _remarks(gap: Gap) -> list[str]:
    source = "" if gap.camera_was_measured else " (from the rig file: the pixels could not tell)"
    motors = f"the motors take {1000 * gap.motor_lag_s:.0f} ms"
    remarks = [f"Of the delay, {motors}, and the camera {1000 * gap.camera_lag_s:.0f}{source}."]
    if gap.white and gap.background and min(gap.white) <= max(gap.background):
        remarks.append("Paper and background overlap, which no genome can mend. Fix the light, and calibrate again.")
    return remarks


def compare_with_world(gap: Gap, settings: GantrySettings) -> GapReport:
    """Tabulate the gap. The new settings always centre the delay on it, and change the rest only if out of range."""
    robot = settings.robot
    trial = settings.trial
    if trial.room:  # there, all but the card may read anything, and a recording can't tell where the card ends
        gap = replace(gap, background=None)
    rates = {
        "speed_mm_s": _rate("speed (scene mm/s)", gap.speed_mm_s, robot.speed_mm_s, trial.speed_scale, 0),
        "turn_rad_s": _rate("turn rate (rad/s)", gap.turn_rad_s, robot.turn_rad_s, trial.turn_scale, 2),
    }
    levels = {
        "white": _Quantity("white pixels", gap.white, trial.white, 2),
        "background": _Quantity("other pixels", gap.background, trial.background, 2),
    }
    changes: Values = {"robot": {"delay_ticks": delays_around(gap.delay_s, robot, trial)}}
    for setting, rate in rates.items():
        if rate.outside:
            changes["robot"][setting] = float(f"{RATE_SHARE * min(rate.outside):.3g}")
    for setting, level in levels.items():
        if level.outside:
            changes.setdefault("trial", {})[setting] = _widened(level.evolved, level.outside)
    table = [quantity.line() for quantity in (_delay(gap, settings), *rates.values(), *levels.values())]
    return GapReport(gap.seconds, [f"{'':30}{'measured':15}evolved for", *table, *_remarks(gap)], changes)
