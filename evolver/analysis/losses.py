"""What a change to a genome costs, in success and in score, on trials that both versions faced."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evolver.scoring.intervals import Scale
from evolver.scoring.measure import SCORE, SUCCESS, Measure
from evolver.search.seam import Scores


class Loss(NamedTuple):
    """How much of one measure is lost, with a 95% interval, and how much there was to lose."""

    cost: float
    low: float
    high: float
    before: float


def _loss(before: NDArray[Any], after: NDArray[Any], scale: Scale) -> Loss:
    differences = np.subtract(before, after, dtype=np.float64)
    cost = scale.estimate(len(differences), float(differences.mean()), float(differences.var()))
    return Loss(cost.mean, cost.low, cost.high, before=float(np.mean(before, dtype=np.float64)))


def losses(before: Scores, after: Scores, scale: Scale) -> dict[Measure, Loss]:
    """Compare scores on this scale, trial by trial."""
    of_shares = Scale(-1.0, 1.0, scale.is_random)
    width = scale.most - scale.least
    of_scores = Scale(-width, width, scale.is_random, least_size=abs(float(before.mean())))
    succeeded = before >= scale.success_from
    succeeds = after >= scale.success_from
    return {SUCCESS: _loss(succeeded, succeeds, of_shares), SCORE: _loss(before, after, of_scores)}
