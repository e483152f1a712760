"""The range that scores lie in, and 95% intervals for their mean."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtrit

TAIL = 0.025  # the risk on each side of an interval


class Estimate(NamedTuple):
    """A mean, and the ends of its 95% interval."""

    mean: float
    low: float
    high: float


def unseen_share(count: int) -> float:
    """Return how common an outcome may be, and still plausibly miss every one of `count` trials."""
    return float(1 - TAIL ** (1 / count))


def _lower_bound(count: int, mean: float, variance: float) -> float:
    """Bound the mean of values in 0..1, by a beta approximation to Gaffke's bound.

    It adds one value of 0 to those seen, which stands for the rare disaster that a t interval overlooks.
    Where every value is 0 or 1, it is the Clopper-Pearson bound.
    """
    if mean <= 0:
        return 0.0
    padded_mean = mean * count / (count + 1)
    padded_variance = (variance + mean**2 / (count + 1)) * count / (count + 1)
    # This is the sum of the beta distribution's two parameters, chosen to match the padded mean and variance.
    weight = (count + 2) * padded_mean * (1 - padded_mean) / padded_variance - 1
    bound = float(betaincinv(weight * padded_mean, weight * (1 - padded_mean), TAIL))
    # The beta's tail is too light where the values are all much alike.
    return min(bound, mean * (1 - unseen_share(count)))


@dataclass(frozen=True)
class Scale:
    """What is known of a task's scores before any trial. Either end may be infinite."""

    least: float = 0.0
    most: float = 1.0
    is_random: bool = True  # if not, one trial tells the true mean
    success_from: float = 1.0  # the score from which a trial is a success; infinite if there is no such thing
    least_size: float = 1.0  # where an end is infinite, an outcome not yet seen may differ by at least this
    is_presumed: bool = False  # if so, the task may yet turn out to score outside 0..1

    @classmethod
    def of_any_number(cls, goal: float | None, is_random: bool = True) -> "Scale":
        """Return the scale of a task whose scores are in units of its own. A trial that meets the goal is a success."""
        success_from = math.inf if goal is None else float(np.float32(goal))  # scores are float32
        return cls(-math.inf, math.inf, is_random, success_from, least_size=0.0)

    @property
    def is_unit(self) -> bool:
        """Whether scores are from 0 to 1, where only 1 is a success."""
        return (self.least, self.most, self.success_from) == (0, 1, 1)

    @property
    def has_success(self) -> bool:
        """Whether any score counts as a success."""
        return math.isfinite(self.success_from)

    def estimate(self, count: int, mean: float, variance: float) -> Estimate:
        """Estimate the true mean from `count` values, given their mean and their mean squared deviation."""
        if not count:
            return Estimate(mean, self.least, self.most)
        if not self.is_random:
            return Estimate(mean, mean, mean)
        width = self.most - self.least
        if math.isinf(width):
            margin = self._open_margin(count, mean, variance)
            return Estimate(mean, max(mean - margin, self.least), min(mean + margin, self.most))
        # On a scale of 0..1, the upper bound is the lower bound of the values turned upside down.
        unit_mean = (mean - self.least) / width
        unit_variance = variance / width**2
        low = self.least + width * _lower_bound(count, unit_mean, unit_variance)
        high = self.most - width * _lower_bound(count, 1 - unit_mean, unit_variance)
        return Estimate(mean, low, high)

    def _open_margin(self, count: int, mean: float, variance: float) -> float:
        """Widen Student's t to allow for an unseen outcome, which may differ by as much as the mean itself."""
        size = max(abs(mean), self.least_size) or math.sqrt(variance) or 1.0
        standard_error = math.sqrt(variance / (count - 1)) if count > 1 else size
        degrees_of_freedom = max(count - 1, 1)
        t_margin = float(stdtrit(degrees_of_freedom, 1 - TAIL)) * standard_error
        return math.hypot(t_margin, unseen_share(count) * size)


def mean_margin(values: NDArray[np.floating[Any] | np.integer[Any]]) -> NDArray[np.float64]:
    """Return half the width of Student's 95% interval for the mean, along the first axis."""
    count = len(values)
    standard_error = np.std(values, axis=0, ddof=1) / math.sqrt(count)
    margin: NDArray[np.float64] = stdtrit(count - 1, 1 - TAIL) * standard_error
    return margin
