"""How far past the ranges that it was evolved for a gantry genome holds."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evolver.scoring.measure import Tally, telling_measure
from evolver.tasks.gantry.lab import GantryLab
from evolver.tasks.gantry.settings import GantrySettings
from protocol.scene import MAX_DELAY_TICKS

TRIALS = 1024
HOLDS_FROM = 0.9  # of its usual success or score
FACTORS = np.array([0.4, 0.55, 0.7, 0.85, 1, 1.15, 1.3, 1.5, 1.75, 2])
WIDEST_VIEW_DEG = 170


class Sweep(NamedTuple):
    """How a genome does as one thing is held at each of several values."""

    label: str
    evolved: tuple[float, float]
    tallies: dict[float, Tally]

    def holds(self, usual: Tally) -> tuple[float, float] | None:
        """Return the unbroken stretch round the evolved range in which it keeps nine tenths of its usual result."""
        measure = telling_measure(usual.success)
        least = HOLDS_FROM * usual.estimate(measure).mean
        values = list(self.tallies)
        is_good = [tally.estimate(measure).mean >= least > 0 for tally in self.tallies.values()]
        middle = sum(self.evolved) / 2
        nearest = int(np.argmin(np.abs(np.array(values) - middle)))
        if not is_good[nearest]:
            return None
        low = high = nearest
        while low > 0 and is_good[low - 1]:
            low -= 1
        while high + 1 < len(values) and is_good[high + 1]:
            high += 1
        return values[low], values[high]


class _Knob(NamedTuple):
    """One thing to sweep."""

    label: str
    evolved: tuple[float, float]
    values: NDArray[np.float64]
    settings_for: Callable[[float], dict[str, object]]


def _held(setting: str) -> Callable[[float], dict[str, object]]:
    """Return what narrows a setting's range to one value."""
    return lambda value: {setting: (value, value)}


def _knobs(settings: GantrySettings) -> list[_Knob]:
    robot = settings.robot
    trial = settings.trial
    _, longest_delay = robot.delay_ticks
    _, most_momentum = trial.momentum_ticks
    darkest, _ = trial.background
    delays = np.linspace(0, min(max(2 * longest_delay, longest_delay + 4), MAX_DELAY_TICKS), 13)
    return [
        _Knob("delay (ticks)", robot.delay_ticks, delays, _held("delay_ticks")),
        _Knob("momentum (ticks)", trial.momentum_ticks, np.linspace(1, 3 * most_momentum, 11), _held("momentum_ticks")),
        _Knob("speed (× usual)", trial.speed_scale, FACTORS, _held("speed_scale")),
        _Knob("turn rate (× usual)", trial.turn_scale, FACTORS, _held("turn_scale")),
        _Knob(
            "field of view (°)",
            (robot.fov_deg, robot.fov_deg),
            np.minimum(robot.fov_deg * FACTORS, WIDEST_VIEW_DEG),
            lambda degrees: {"fov_deg": degrees},
        ),
        _Knob(
            "camera's height (mm)",
            (robot.eye_height_mm - trial.eye_error_mm, robot.eye_height_mm + trial.eye_error_mm),
            robot.eye_height_mm * FACTORS,
            lambda height: {"eye_height_mm": height, "eye_error_mm": 0.0},
        ),
        _Knob(
            "error in aim, up to (°)",
            (0, math.degrees(trial.aim_error_rad)),
            np.arange(11.0),
            lambda degrees: {"aim_error_rad": math.radians(degrees)},
        ),
        _Knob(
            "brightest background",
            trial.background,
            np.linspace(0.5, 1, 11),
            lambda brightest: {"background": (min(darkest, brightest), brightest)},
        ),
    ]


def sweeps(lab: GantryLab) -> list[Sweep]:
    """Hold one thing at a value, inside or outside its range, while all else varies as usual."""
    found = []
    for knob in _knobs(lab.settings):
        values = knob.values.tolist()
        scores = lab.scores([lab.case_with(knob.settings_for(value)) for value in values], TRIALS)
        tallies = {value: Tally.of(row) for value, row in zip(values, scores, strict=True)}
        found.append(Sweep(knob.label, knob.evolved, tallies))
    return found
