"""Comparing samples in which some runs were cut off. The tests and intervals are SciPy's."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from evolver.scoring.intervals import unseen_share

RESAMPLES = 5000
RESAMPLES_AT_ONCE = 500
MOST_RUNS_FOR_EXACT_TEST = 100

Floats: TypeAlias = NDArray[np.float64]


class Sample(NamedTuple):
    """One value from each run of a condition."""

    values: Floats
    censored: NDArray[np.bool_]  # true where the run was cut off, so that the real value is larger

    @property
    def ranked(self) -> Floats:
        """The values for rank tests, in which runs that were cut off tie behind all the others."""
        return np.where(self.censored, np.inf, self.values)

    @property
    def survival_data(self) -> stats.CensoredData:
        """The sample as SciPy's survival analysis takes it."""
        return stats.CensoredData.right_censored(self.values, self.censored)

    def median(self) -> tuple[float, float, float]:
        """Return the median, and the ends of its distribution-free 95% interval.

        An infinite one lies past the cut-off. NaN means that there are too few runs.
        """
        interval = stats.quantile_test(self.ranked, q=0).confidence_interval()
        return float(np.median(self.ranked)), float(interval.low), float(interval.high)

    def solved_by(self) -> tuple[Floats, Floats]:
        """Return the Kaplan-Meier curve: values, and the share of runs solved by each."""
        curve = stats.ecdf(self.survival_data).cdf
        return curve.quantiles, curve.probabilities


class Comparison(NamedTuple):
    """How two samples differ."""

    mean_ranks: tuple[float, float]
    u: float  # the smaller of the two Mann-Whitney statistics
    p: float  # of the two-sided Mann-Whitney test
    first_lower: float  # the chance that a run of the first sample has the lower value, ties counting half
    interval: tuple[float, float]  # the 95% interval of `first_lower`
    log_rank_p: float


def _first_lower(first: Floats, second: Floats, axis: int = -1) -> Floats:
    """Return `Comparison.first_lower`, for many resamples at once if the arrays have a row for each."""
    first_count = first.shape[axis]
    pairs = first_count * second.shape[axis]
    ranks = stats.rankdata(np.concatenate([first, second], axis), axis=axis)
    least_rank_sum = first_count * (first_count + 1) / 2
    pairs_with_first_higher = ranks[..., :first_count].sum(axis) - least_rank_sum
    chance: Floats = 1 - pairs_with_first_higher / pairs
    return chance


def _first_lower_interval(first: Floats, second: Floats, chance: float) -> tuple[float, float]:
    """Return a bootstrap interval round `chance`, which is `_first_lower` of these samples."""
    bootstrap = stats.bootstrap(
        (first, second), _first_lower, n_resamples=RESAMPLES, method="percentile", batch=RESAMPLES_AT_ONCE, rng=0
    )
    low, high = bootstrap.confidence_interval
    if low != high:
        return float(low), float(high)
    # Samples that are wholly apart, or all alike, resample to themselves. More runs might not.
    unseen = unseen_share(min(len(first), len(second)))
    return chance * (1 - unseen), chance + (1 - chance) * unseen


def _p_or_one(p_value: float) -> float:
    """Samples that are all alike give NaN, which is no evidence of a difference."""
    return 1.0 if math.isnan(p_value) else float(p_value)


def compare(first: Sample, second: Sample) -> Comparison:
    """Compare two samples by their ranks, and by the log-rank test. Each needs at least two runs."""
    both = np.concatenate([first.ranked, second.ranked])
    first_ranks, second_ranks = np.split(stats.rankdata(both), [len(first.values)])
    has_ties = len(np.unique(both)) < len(both)
    # The exact distribution assumes that there are no ties.
    method = "asymptotic" if has_ties or len(both) > MOST_RUNS_FOR_EXACT_TEST else "exact"
    chance = float(_first_lower(first_ranks, second_ranks))
    with warnings.catch_warnings(action="ignore"):  # SciPy warns of samples that are all alike
        mann_whitney = stats.mannwhitneyu(first_ranks, second_ranks, method=method)
        interval = _first_lower_interval(first_ranks, second_ranks, chance)
        log_rank = stats.logrank(first.survival_data, second.survival_data)
    pairs = len(first_ranks) * len(second_ranks)
    return Comparison(
        mean_ranks=(float(first_ranks.mean()), float(second_ranks.mean())),
        u=float(min(mann_whitney.statistic, pairs - mann_whitney.statistic)),
        p=_p_or_one(mann_whitney.pvalue),
        first_lower=chance,
        interval=interval,
        log_rank_p=_p_or_one(log_rank.pvalue),
    )


def corrected(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values for making several comparisons, by Benjamini and Hochberg's method."""
    if not p_values:
        return []
    return [float(p_value) for p_value in stats.false_discovery_control(p_values)]
