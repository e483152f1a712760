"""Estimate what a real rig did from a recording, in the terms of the simulation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from evolver.recordings.playable import PlayableRun
from evolver.tasks.gantry.report.arena import Stage
from protocol.motion import demand
from protocol.networks.kind import sensor_pixels
from protocol.support.errors import UserError
from protocol.trace import Trace
from sim.worlds.gantry.view import TargetView

LONGEST_LAG_S = 2.5
LAG_STEP_S = 0.02
LAG_WINDOW_S = 0.3  # motion is compared over this long, since the board's reports come only now and then
RATE_WINDOW_S = 1.0  # the rate comes from slow averages, which a rig that smooths quick changes does not shrink
LEAST_SECONDS = 3.0
LEAST_EDGES = 10
LEAST_CORRELATION = 0.3
MARGIN_PIXELS = 2.0  # levels are taken this far from a target's edge
# Percentiles to leave out at each end. Few pixels are on a target, so those put there wrongly make up more of them.
WHITE_TAIL = 10
BACKGROUND_TAIL = 2

Numbers: TypeAlias = NDArray[np.float64]
Stretch: TypeAlias = dict[str, Numbers]  # ticks with none lost between them, by column
Levels: TypeAlias = tuple[float, float]  # the darkest and the brightest


@dataclass(frozen=True)
class Gap:
    """What a rig was measured to do. A value is None if the recording has too little to tell it by."""

    seconds: float
    speed_mm_s: float | None
    turn_rad_s: float | None
    motor_lag_s: float
    camera_lag_s: float
    camera_was_measured: bool
    white: Levels | None
    background: Levels | None

    @property
    def delay_s(self) -> float:
        """The time from a command to the image that shows its effect."""
        return self.motor_lag_s + self.camera_lag_s


def _stretches(trace: Trace) -> list[Stretch]:
    """Split a trial wherever ticks were lost, and add the pixels and the demands to its columns."""
    speed, turn = demand(trace.body["left"], trace.body["right"])
    moved = 1 - trace.body["held"]
    columns = {**trace.body, "inputs": trace.inputs, "speed": speed * moved, "turn": turn * moved}
    cuts = np.flatnonzero(np.diff(trace.body["step"]) != 1) + 1
    pieces = {name: np.split(values.astype(float), cuts) for name, values in columns.items()}
    return [{name: pieces[name][number] for name in pieces} for number in range(len(cuts) + 1)]


def _joined(stretches: list[Stretch], column: str) -> Numbers:
    return np.concatenate([stretch[column] for stretch in stretches])


def _best_lag(error: Callable[[float], float]) -> float:
    """Return the lag with the least error. A coarse scan may be flat at its best, so the middle of that is refined."""
    lags = np.arange(0, LONGEST_LAG_S, LAG_STEP_S)
    errors = np.array([error(lag) for lag in lags])
    rough = float(np.median(lags[errors == errors.min()]))
    fine = minimize_scalar(error, bounds=(max(0, rough - LAG_STEP_S), rough + LAG_STEP_S), method="bounded")
    return float(fine.x) if fine.fun < errors.min() else rough


class _Course(NamedTuple):
    """How far a robot was asked to go or turn over one stretch, and how far it did."""

    seconds: Numbers
    asked: Numbers  # in seconds at full demand
    seen: Numbers
    is_known: NDArray[np.bool_]

    @classmethod
    def of(cls, stretch: Stretch, motion: Literal["speed", "turn"], tick_s: float) -> "_Course":
        seconds = stretch["seconds"]
        heading = stretch["heading"]
        forward = np.diff(stretch["x"]) * np.cos(heading[1:]) + np.diff(stretch["y"]) * np.sin(heading[1:])
        seen = heading if motion == "turn" else np.cumsum([0, *forward])
        asked = np.cumsum([0, *stretch[motion][:-1]]) * tick_s
        # What was asked before a loss is unknown, and still showing for a while.
        follows_loss = stretch["step"][0] > 0
        known_from = seconds[0] + (LONGEST_LAG_S if follows_loss else 0)
        return cls(seconds, asked, seen, seconds >= known_from)


def _changes(courses: list[_Course], lag: float, window: int) -> tuple[Numbers, Numbers]:
    """Return the motion that was asked for, `lag` earlier, and the motion seen, over each `window` of ticks."""
    asked_changes = []
    seen_changes = []
    for course in courses:
        asked = np.interp(course.seconds - lag, course.seconds, course.asked)[course.is_known]
        seen = course.seen[course.is_known]
        asked_changes.append(asked[window:] - asked[:-window])
        seen_changes.append(seen[window:] - seen[:-window])
    return np.concatenate(asked_changes), np.concatenate(seen_changes)


class _Fit(NamedTuple):
    rate: float  # at full demand
    lag_s: float


def _fit_motion(stretches: list[Stretch], motion: Literal["speed", "turn"], tick_s: float) -> _Fit | None:
    """Return the rate and the lag that best turn the demands into the motion seen, or None if there is too little."""
    courses = [_Course.of(stretch, motion, tick_s) for stretch in stretches]
    window = max(1, round(LAG_WINDOW_S / tick_s))

    def error(lag: float) -> float:
        asked, seen = _changes(courses, lag, window)
        return float(seen @ seen - (asked @ seen) ** 2 / max(float(asked @ asked), 1e-12))

    asked, _ = _changes(courses, 0, window)
    seconds_in_motion = np.abs(asked).sum() / window
    if seconds_in_motion < LEAST_SECONDS / 2:
        return None
    lag = _best_lag(error)
    asked, seen = _changes(courses, lag, max(window, round(RATE_WINDOW_S / tick_s)))
    return _Fit(float(asked @ seen / (asked @ asked)), lag) if asked.any() else None


def _levels(values: Numbers, tail: float) -> Levels | None:
    if len(values) < LEAST_EDGES:
        return None
    return float(np.percentile(values, tail)), float(np.percentile(values, 100 - tail))


class _Sight:
    """What the pixels read, and what they would have shown had the camera lagged the reported pose by so much."""

    def __init__(self, run: PlayableRun, stretches: list[Stretch]) -> None:
        assert run.setup.targets
        left, right = run.setup.targets
        is_triangle_on_right = _joined(stretches, "side")[:, None] > 0
        triangle_x = np.where(is_triangle_on_right, right.x, left.x)
        rectangle_x = np.where(is_triangle_on_right, left.x, right.x)
        stage = Stage.of(run.genome)
        pixels = sensor_pixels(run.genome.network())
        self._view = TargetView(stage.robot, stage.scene, triangle_x, rectangle_x, left.y)
        self._stretches = stretches
        self._rows, self._columns = np.reshape(list(pixels.values()), (-1, 2)).T
        self._seen = _joined(stretches, "inputs")[:, list(pixels)]

    def _earlier(self, column: str, lag: float) -> Numbers:
        parts = [np.interp(part["seconds"] - lag, part["seconds"], part[column]) for part in self._stretches]
        return np.concatenate(parts)[:, None]

    def _expected(self, lag: float, right: float = 0.0, up: float = 0.0) -> NDArray[np.bool_]:
        """Return whether each pixel should be white at each tick, if it were shifted by so many pixels."""
        x, y, heading = [self._earlier(column, lag) for column in ("x", "y", "heading")]
        is_white: NDArray[np.bool_] = self._view.sees_white(x, y, heading, self._rows - up, self._columns + right)
        return is_white

    def lag(self) -> float | None:
        """Find the camera's lag by correlation, which needs no levels: they may be what is wrong."""
        centred = self._seen - self._seen.mean(axis=0)

        def correlation(lag: float) -> float:
            expected = self._expected(lag)
            spread = float(np.linalg.norm(expected - expected.mean(axis=0)) * np.linalg.norm(centred))
            return float((expected * centred).sum() / max(spread, 1e-9))

        best = _best_lag(lambda lag: -correlation(lag))
        edges = np.count_nonzero(np.diff(self._expected(best), axis=0))
        return best if edges >= LEAST_EDGES and correlation(best) > LEAST_CORRELATION else None

    def levels(self, lag: float) -> tuple[Levels | None, Levels | None]:
        """Return what the pixels read when they were well inside a target, and when they were well clear of both."""
        shifts = (-MARGIN_PIXELS, MARGIN_PIXELS)
        around = np.array([self._expected(lag, right, up) for right in shifts for up in shifts])
        white = self._seen[around.all(axis=0)]
        background = self._seen[~around.any(axis=0)]
        return _levels(white, WHITE_TAIL), _levels(background, BACKGROUND_TAIL)


def estimate_gap(runs: list[PlayableRun]) -> Gap:
    """Measure a rig from runs of one robot, with one genome and one set-up. Raise UserError if it hardly moved."""
    last = runs[-1]
    tick_s = 1 / Stage.of(last.genome).robot.tick_hz
    stretches = [stretch for run in runs for _, trace in run.traces() for stretch in _stretches(trace)]
    seconds = tick_s * sum(len(stretch["step"]) for stretch in stretches)
    speed = _fit_motion(stretches, "speed", tick_s)
    turn = _fit_motion(stretches, "turn", tick_s)
    # Turning is what sweeps the targets across the pixels, so its lag is the one that counts.
    motion = turn or speed
    if seconds < LEAST_SECONDS or not motion:
        raise UserError("the recording has too little motion to measure; record a few whole trials")
    sight = _Sight(last, stretches) if last.setup.targets and last.setup.sensors else None
    measured_lag = sight.lag() if sight else None
    if sight and measured_lag is not None:
        camera_lag_s = measured_lag
        white, background = sight.levels(measured_lag)
    else:
        frame_age_s = float(_joined(stretches, "frame_age_ms").mean()) / 1000
        camera_lag_s = last.setup.camera_delay_s + frame_age_s
        white = background = None
    return Gap(
        seconds=seconds,
        speed_mm_s=speed.rate if speed else None,
        turn_rad_s=turn.rate if turn else None,
        motor_lag_s=motion.lag_s,
        camera_lag_s=camera_lag_s,
        camera_was_measured=measured_lag is not None,
        white=white,
        background=background,
    )
