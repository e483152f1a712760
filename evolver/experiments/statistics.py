"""Comparing samples in which some runs were cut off. The tests and intervals are SciPy's."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from evolver.core.intervals import unseen_share

RESAMPLES = 5000


class Sample(NamedTuple):
    values: Any
    censored: Any  # true where the run was cut off, so that the real value is larger

    @property
    def ranked(self) -> Any:
        """For rank tests, runs that were cut off tie behind all the others."""
        return np.where(self.censored, np.inf, self.values)

    @property
    def survival_data(self) -> Any:
        return stats.CensoredData.right_censored(self.values, self.censored)

    def median(self) -> tuple[float, float, float]:
        """The median, and its distribution-free 95% interval. Infinite means past the cut-off; NaN, too few runs."""
        interval = stats.quantile_test(self.ranked, q=0).confidence_interval()
        return float(np.median(self.ranked)), float(interval.low), float(interval.high)

    def solved_by(self) -> tuple[Any, Any]:
        """The Kaplan-Meier curve: values, and the share of runs solved by each."""
        curve = stats.ecdf(self.survival_data).cdf
        return curve.quantiles, curve.probabilities


class Comparison(NamedTuple):
    mean_ranks: tuple[float, float]
    u: float
    p: float
    first_lower: float  # the chance that a run of the first sample has the lower value, ties counting half
    interval: tuple[float, float]
    log_rank_p: float


def _first_lower(first: Any, second: Any, axis: int = -1) -> Any:
    ranks = stats.rankdata(np.concatenate([first, second], axis), axis=axis)
    count, others = first.shape[axis], second.shape[axis]
    return 1 - (ranks[..., :count].sum(axis) - count * (count + 1) / 2) / (count * others)


def compare(first: Sample, second: Sample) -> Comparison:
    """Each sample needs two runs at least."""
    both, count = np.concatenate([first.ranked, second.ranked]), len(first.values)
    ranks = stats.rankdata(both)
    samples = ranks[:count], ranks[count:]
    # The exact distribution assumes that there are no ties.
    method = "exact" if len(np.unique(both)) == len(both) <= 100 else "asymptotic"
    with warnings.catch_warnings(action="ignore"):  # samples that are all alike give NaN
        test = stats.mannwhitneyu(*samples, method=method)
        spread = stats.bootstrap(samples, _first_lower, n_resamples=RESAMPLES, method="percentile", batch=500, rng=0)
        log_rank = stats.logrank(first.survival_data, second.survival_data)
    chance = float(_first_lower(*samples))
    low, high = map(float, spread.confidence_interval)
    if low == high:
        # Samples that are wholly apart, or all alike, resample to themselves. More runs might not.
        unseen = unseen_share(min(map(len, samples)))
        low, high = chance * (1 - unseen), chance + (1 - chance) * unseen
    return Comparison(
        (float(samples[0].mean()), float(samples[1].mean())),
        float(min(test.statistic, count * len(second.values) - test.statistic)),
        float(np.nan_to_num(test.pvalue, nan=1.0)),
        chance,
        (low, high),
        1.0 if math.isnan(log_rank.pvalue) else float(log_rank.pvalue),
    )


def corrected(p_values: Sequence[float]) -> list[float]:
    """Benjamini and Hochberg's adjustment for making several comparisons."""
    return [float(p) for p in stats.false_discovery_control(p_values)] if p_values else []


def mean_margin(values: Any) -> Any:
    """Half the width of the 95% interval for the mean, along the first axis."""
    return stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
