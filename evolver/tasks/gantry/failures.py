"""Where and how a gantry genome fails, and how far past its evolved ranges it holds."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from evolver.analysis.lab import Lab
from evolver.core.measure import Tally, telling_measure
from evolver.core.problem import world_of
from protocol.scene import MAX_DELAY_TICKS
from protocol.trace import Trace

TRIALS, TRACED_FAILURES, BINS = 20_000, 400, 6
SWEEP_TRIALS, HOLDS_FROM = 1024, 0.9
ENDINGS = ("rectangle", "wall", "time-out")


class Failures(NamedTuple):
    overall: Tally
    by: dict[str, dict[str, Tally]]  # success for each value or band of each condition
    endings: dict[str, Tally]  # the share of failures that ended in each way


def ending(lab: Lab, trace: Trace) -> str:
    if trace.score >= 1:
        return "reached"
    rules, x, y = lab.rules[0], trace.body["x"][-1], trace.body["y"][-1]
    if math.hypot(x - trace.draws["rectangle"], y - rules.depth) < rules.reach:
        return "rectangle"
    return "time-out" if trace.body["running"][-1] else "wall"


def _banded(values: Any, scores: Any) -> dict[str, Tally]:
    if len(distinct := np.unique(values)) <= BINS:
        return {f"{value:.3g}": Tally.of(scores[values == value]) for value in distinct}
    edges = np.linspace(values.min(), values.max(), BINS + 1)
    bands, decimals = np.digitize(values, edges[1:-1]), 0 if np.ptp(values) > 30 else 2
    return {
        f"{edges[band : band + 2].mean():.{decimals}f}": Tally.of(scores[bands == band]) for band in np.unique(bands)
    }


def failures(lab: Lab) -> Failures:
    trials, [scores] = lab.trials(TRIALS), lab.scores([(lab.network, lab.rules)], TRIALS)
    draws = lab.draws(trials)
    conditions = {
        "start x (mm)": draws["x"],
        "start y (mm)": draws["y"],
        "start heading (°)": np.degrees(draws["heading"]),
        "delay (ticks)": draws["delay"],
        "brightest background": draws["high"],
        "flicker (chance per tick)": draws["flicker"],
        "camera's tilt (°)": np.degrees(draws["pitch"]),
    }
    on_left = draws["triangle"] < draws["rectangle"]
    by = {name: _banded(values, scores) for name, values in conditions.items()}
    by["triangle's side"] = {"left": Tally.of(scores[on_left]), "right": Tally.of(scores[~on_left])}
    counts = Counter(ending(lab, trace) for trace in lab.traces(trials[scores < 1][:TRACED_FAILURES]))
    return Failures(Tally.of(scores), by, {name: Tally(counts.total(), counts[name]) for name in ENDINGS})


class Sweep(NamedTuple):
    label: str
    evolved: tuple[float, float]
    tallies: dict[float, Tally]

    def holds(self, usual: Tally) -> tuple[float, float] | None:
        """The unbroken stretch round the evolved range in which it keeps nine tenths of its most telling measure."""
        values, measure = list(self.tallies), telling_measure(usual.success)
        least = HOLDS_FROM * usual.estimate(measure).mean
        good = [tally.estimate(measure).mean >= least > 0 for tally in self.tallies.values()]
        low = high = int(np.argmin(np.abs(np.array(values) - sum(self.evolved) / 2)))
        if not good[low]:
            return None
        while low > 0 and good[low - 1]:
            low -= 1
        while high + 1 < len(values) and good[high + 1]:
            high += 1
        return values[low], values[high]


def sweeps(lab: Lab) -> list[Sweep]:
    """Hold one thing at a value, inside or outside its range, while all else varies as usual."""
    robot, trial, factors = (
        lab.settings.robot,
        lab.settings.trial,
        np.array([0.4, 0.55, 0.7, 0.85, 1, 1.15, 1.3, 1.5, 1.75, 2]),
    )
    eye = robot.eye_height_mm - trial.eye_error_mm, robot.eye_height_mm + trial.eye_error_mm
    latest = min(max(2 * robot.delay_ticks[1], robot.delay_ticks[1] + 4), MAX_DELAY_TICKS)
    momenta, views = np.linspace(1, 3 * trial.momentum_ticks[1], 11), np.minimum(robot.fov_deg * factors, 170)
    aim, darkest = (0, math.degrees(trial.aim_error_rad)), trial.background[0]
    # The label, the evolved range, the values to try, and the settings for a value.
    plans: list[tuple[str, Any, Any, Any]] = [
        ("delay (ticks)", robot.delay_ticks, np.linspace(0, latest, 13), lambda v: {"delay_ticks": (v, v)}),
        ("momentum (ticks)", trial.momentum_ticks, momenta, lambda v: {"momentum_ticks": (v, v)}),
        ("speed (× usual)", trial.speed_scale, factors, lambda v: {"speed_scale": (v, v)}),
        ("turn rate (× usual)", trial.turn_scale, factors, lambda v: {"turn_scale": (v, v)}),
        ("field of view (°)", (robot.fov_deg,) * 2, views, lambda v: {"fov_deg": v}),
        (
            "camera's height (mm)",
            eye,
            robot.eye_height_mm * factors,
            lambda v: {"eye_height_mm": v, "eye_error_mm": 0.0},
        ),
        ("error in aim, up to (°)", aim, np.arange(11.0), lambda v: {"aim_error_rad": math.radians(v)}),
        (
            "brightest background",
            trial.background,
            np.linspace(0.5, 1, 11),
            lambda v: {"background": (min(darkest, v), v)},
        ),
    ]

    def rules(changes: dict[str, Any]) -> Any:
        parts = {
            name: part.model_copy(update={key: changes[key] for key in changes.keys() & type(part).model_fields})
            for name, part in (("robot", robot), ("trial", trial))
        }
        return world_of(lab.settings.model_copy(update=parts))[1]

    found = []
    for label, evolved, values, change in plans:
        scores = lab.scores([(lab.network, rules(change(value))) for value in values.tolist()], SWEEP_TRIALS)
        found.append(Sweep(label, evolved, dict(zip(values.tolist(), map(Tally.of, scores), strict=True))))
    return found
