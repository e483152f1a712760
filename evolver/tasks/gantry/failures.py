"""Where and how a gantry genome fails."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evolver.analysis.lab import WorldLab
from evolver.scoring.measure import Tally
from evolver.search.seam import Scores
from protocol.trace import Trace

TRIALS = 20_000
TRACED_FAILURES = 400
BANDS = 6
WHOLE_NUMBERS_FROM = 30  # bands of values that span more than this are labelled without decimals
ENDINGS = ("rectangle", "wall", "turn limit", "time-out")


class Failures(NamedTuple):
    """A genome's trials, sorted by what they were like."""

    overall: Tally
    by: dict[str, dict[str, Tally]]  # success for each value or band of each condition
    endings: dict[str, Tally]  # the share of failures that ended in each way


def ending(lab: WorldLab, trace: Trace) -> str:
    """Say how a trial ended: "reached", or one of ENDINGS."""
    if trace.score >= 1:
        return "reached"
    rules = lab.rules[0]
    last_place = (trace.body["x"][-1], trace.body["y"][-1])
    if math.dist(last_place, (trace.draws["rectangle"], rules.depth)) < rules.reach:
        return "rectangle"
    if trace.body["running"][-1]:
        return "time-out"
    x, y = last_place
    is_clear_of_walls = min(x, y, rules.width - x, rules.depth - y) > rules.radius
    return "turn limit" if is_clear_of_walls else "wall"


def _banded(values: NDArray[np.float32], scores: Scores) -> dict[str, Tally]:
    """Tally the scores by each trial's value, or by bands of values if there are many."""
    distinct = np.unique(values)
    if len(distinct) <= BANDS:
        return {f"{value:.3g}": Tally.of(scores[values == value]) for value in distinct}
    edges = np.linspace(values.min(), values.max(), BANDS + 1)
    middles = (edges[:-1] + edges[1:]) / 2
    bands = np.digitize(values, edges[1:-1])
    decimals = 0 if np.ptp(values) > WHOLE_NUMBERS_FROM else 2
    return {f"{middles[band]:.{decimals}f}": Tally.of(scores[bands == band]) for band in np.unique(bands)}


def failures(lab: WorldLab) -> Failures:
    """Run many trials, and sort their results by their conditions and their endings."""
    trials = lab.trials(TRIALS)
    scores = lab.usual_scores(TRIALS)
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
    by = {name: _banded(values, scores) for name, values in conditions.items()}
    on_left = draws["triangle"] < draws["rectangle"]
    by["triangle's side"] = {"left": Tally.of(scores[on_left]), "right": Tally.of(scores[~on_left])}
    failed = trials[scores < 1][:TRACED_FAILURES]
    counts = Counter(ending(lab, trace) for trace in lab.traces(failed))
    return Failures(Tally.of(scores), by, {name: Tally(counts.total(), counts[name]) for name in ENDINGS})
