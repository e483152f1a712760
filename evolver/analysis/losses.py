"""What a change to a genome costs, in success and in score, on trials that both versions faced."""

from typing import Any, NamedTuple

import numpy as np

from evolver.core.intervals import Scale
from evolver.core.measure import SCORE, SUCCESS, Measure
from evolver.search.seam import Scores


class Loss(NamedTuple):
    """How much of one measure is lost, with a 95% interval, and how much there was to lose."""

    cost: float
    low: float
    high: float
    before: float


def losses(before: Scores, after: Scores, is_random: bool) -> dict[Measure, Loss]:
    """Compare scores in 0..1, trial by trial."""
    scale = Scale(-1.0, 1.0, is_random)
    results: dict[Measure, tuple[Any, Any]] = {SUCCESS: (before >= 1, after >= 1), SCORE: (before, after)}
    found = {}
    for measure, (old, new) in results.items():
        differences = np.subtract(old, new, dtype=np.float64)
        estimate = scale.estimate(len(differences), float(differences.mean()), float(differences.var()))
        found[measure] = Loss(*estimate, before=float(np.mean(old, dtype=np.float64)))
    return found
