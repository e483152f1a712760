"""Estimate what a real rig did from a recording, in the terms of the simulation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from evolver.recordings.runs import PlayableRun
from protocol.motion import demand
from protocol.networks.kind import sensor_pixels
from protocol.support.errors import UserError
from protocol.trace import Trace
from sim.worlds.gantry.view import View

LONGEST_LAG_S, LAG_STEP_S = 2.5, 0.02
WINDOW_S = 0.3  # motion is compared over this long, since the board reports only ten times a second
LEAST_SECONDS, LEAST_EDGES = 3.0, 10
MARGIN_PIXELS = 2.0  # levels are taken this far from a target's edge


@dataclass(frozen=True)
class Gap:
    """A value is None if the recording has too little to tell it by."""

    seconds: float
    speed_mm_s: float | None
    turn_rad_s: float | None
    motor_lag_s: float
    camera_lag_s: float
    camera_was_measured: bool
    white: tuple[float, float] | None
    background: tuple[float, float] | None

    @property
    def delay_s(self) -> float:
        return self.motor_lag_s + self.camera_lag_s


def _unbroken(trace: Trace) -> list[dict[str, Any]]:
    """Stretches with no lost tick, each with its pixels and demands."""
    speed, turn = demand(trace.body["left"], trace.body["right"])
    moved = 1 - trace.body["held"]
    columns = {**trace.body, "inputs": trace.inputs, "speed": speed * moved, "turn": turn * moved}
    cuts = np.flatnonzero(np.diff(trace.body["step"]) != 1) + 1
    parts = {name: np.split(values.astype(float), cuts) for name, values in columns.items()}
    return [{name: parts[name][piece] for name in parts} for piece in range(len(cuts) + 1)]


def _best_lag(error: Callable[[float], float]) -> float:
    """The middle of the best stretch of a coarse scan, which a count of wrong pixels can leave flat."""
    lags = np.arange(0, LONGEST_LAG_S, LAG_STEP_S)
    errors = np.array([error(lag) for lag in lags])
    rough = float(np.median(lags[errors == errors.min()]))
    fine = minimize_scalar(error, bounds=(max(0, rough - LAG_STEP_S), rough + LAG_STEP_S), method="bounded")
    return float(fine.x) if fine.fun < errors.min() else rough


def _fit_motion(stretches: list[dict[str, Any]], name: str, tick_s: float) -> tuple[float, float] | None:
    """The rate at full demand, and the lag, that best turn the demands into the motion seen."""
    window = max(1, round(WINDOW_S / tick_s))
    courses = []
    for part in stretches:
        forward = np.diff(part["x"]) * np.cos(part["heading"][1:]) + np.diff(part["y"]) * np.sin(part["heading"][1:])
        seen = part["heading"] if name == "turn" else np.cumsum([0, *forward])
        asked = np.cumsum([0, *part[name][:-1]]) * tick_s
        # What was asked before a loss is unknown, and still showing for a while.
        known = part["seconds"] >= part["seconds"][0] + (LONGEST_LAG_S if part["step"][0] else 0)
        courses.append((part["seconds"], asked, seen, known))

    def changes(lag: float) -> tuple[Any, Any]:
        pairs = [(np.interp(times - lag, times, asked)[known], seen[known]) for times, asked, seen, known in courses]
        asked, seen = (np.concatenate([pair[k][window:] - pair[k][:-window] for pair in pairs]) for k in range(2))
        return asked, seen

    def error(lag: float) -> float:
        asked, seen = changes(lag)
        return float(seen @ seen - (asked @ seen) ** 2 / max(asked @ asked, 1e-12))

    if np.abs(changes(0)[0]).sum() / window < LEAST_SECONDS / 2:
        return None
    lag = _best_lag(error)
    # The rate comes from slow averages, which a rig that smooths quick changes does not shrink.
    window = max(window, round(1 / tick_s))
    asked, seen = changes(lag)
    return (float(asked @ seen / (asked @ asked)), lag) if asked.any() else None


class _Sight:
    """What each pixel would have shown, had the camera lagged the reported pose by so much."""

    def __init__(self, flight: PlayableRun, stretches: list[dict[str, Any]]) -> None:
        assert flight.genome.robot
        assert flight.genome.scene
        assert flight.setup.targets
        self._stretches, self._targets = stretches, flight.setup.targets
        self._robot, self._scene = flight.genome.robot, flight.genome.scene
        pixels = sensor_pixels(flight.genome.network())
        self._rows, self._columns = np.reshape(list(pixels.values()), (-1, 2)).T
        self.seen = np.concatenate([part["inputs"][:, list(pixels)] for part in stretches])
        self._on_right = np.concatenate([part["side"] for part in stretches])[:, None] > 0

    def expected(self, lag: float, right: float = 0.0, up: float = 0.0) -> Any:
        x, y, heading = (
            np.concatenate([np.interp(part["seconds"] - lag, part["seconds"], part[name]) for part in self._stretches])
            for name in ("x", "y", "heading")
        )
        left_target, right_target = self._targets
        triangle, rectangle = (
            np.where(self._on_right, *pair)
            for pair in ((right_target.x, left_target.x), (left_target.x, right_target.x))
        )
        view = View(self._robot, self._scene, triangle, rectangle, left_target.y)
        return view.sees_white(x[:, None], y[:, None], heading[:, None], self._rows - up, self._columns + right)

    def lag(self) -> float | None:
        """By correlation, which needs no levels: they may be what is wrong."""
        centred = self.seen - self.seen.mean(axis=0)

        def error(lag: float) -> float:
            expected = self.expected(lag)
            spread = np.linalg.norm(expected - expected.mean(axis=0)) * np.linalg.norm(centred)
            return -float((expected * centred).sum() / max(spread, 1e-9))

        lag = _best_lag(error)
        edges = np.count_nonzero(np.diff(self.expected(lag), axis=0))
        return lag if edges >= LEAST_EDGES and error(lag) < -0.3 else None

    def levels(self, lag: float) -> list[tuple[float, float] | None]:
        shifts = (-MARGIN_PIXELS, MARGIN_PIXELS)
        around = np.array([self.expected(lag, right, up) for right in shifts for up in shifts])
        white, other = self.seen[around.all(axis=0)], self.seen[~around.any(axis=0)]
        # Few pixels are on a target, so those that the model puts there wrongly make up more of them.
        return [
            (float(np.percentile(group, tail)), float(np.percentile(group, 100 - tail)))
            if len(group) >= LEAST_EDGES
            else None
            for group, tail in ((white, 10), (other, 2))
        ]


def estimate_gap(flights: list[PlayableRun]) -> Gap:
    """The flights are of one robot, with one genome and one set-up."""
    last = flights[-1]
    assert last.genome.robot
    tick_s = 1 / last.genome.robot.tick_hz
    stretches = [part for flight in flights for _, trace in flight.traces() for part in _unbroken(trace)]
    seconds = tick_s * sum(len(part["step"]) for part in stretches)
    speed, turn = (_fit_motion(stretches, name, tick_s) for name in ("speed", "turn"))
    # Turning is what sweeps the targets across the pixels, so its lag is the one that counts.
    motion = turn or speed
    if seconds < LEAST_SECONDS or not motion:
        raise UserError("the recording has too little motion to measure; record a few whole trials")
    sight = _Sight(last, stretches) if last.setup.targets and last.setup.sensors else None
    measured = sight.lag() if sight else None
    frame_age_s = float(np.concatenate([part["frame_age_ms"] for part in stretches]).mean()) / 1000
    camera_lag_s = last.setup.camera_delay_s + frame_age_s if measured is None else measured
    white, background = sight.levels(camera_lag_s) if sight and measured is not None else (None, None)
    rates = [fit[0] if fit else None for fit in (speed, turn)]
    return Gap(seconds, rates[0], rates[1], motion[1], camera_lag_s, measured is not None, white, background)
