"""Success and mean score over many trials, with their intervals."""

import math
from dataclasses import dataclass, field, replace
from typing import Final, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from evolver.scoring.intervals import TAIL, Estimate, Scale
from evolver.scoring.wording import with_interval
from evolver.search.population import Population
from evolver.search.seam import Evaluate
from protocol.networks.kind import Genes
from sim.random import Stream, fresh_trials

LOT = 2**18  # trials at a time: memory stays flat, and Ctrl-C is heard
COMMON_SUCCESS = 0.5  # below this, most trials fail, and only the score tells how they went

Measure: TypeAlias = Literal["success", "score"]
SUCCESS: Final[Measure] = "success"
SCORE: Final[Measure] = "score"


def telling_measure(success: float) -> Measure:
    """Return the measure that says more about a genome with this much success."""
    return SUCCESS if success >= COMMON_SUCCESS else SCORE


def count_strays(scores: NDArray[np.float32]) -> int:
    """Return how many of the scores are outside 0..1."""
    return int(np.count_nonzero(scores < 0) + np.count_nonzero(scores > 1))


@dataclass(frozen=True)
class Tally:
    """The sums over some trials, from which their success and mean score follow. Tallies can be added."""

    trials: int = 0
    successes: int = 0
    total_score: float = 0.0
    total_square: float = 0.0  # the sum of the squared scores
    scale: Scale = field(default_factory=Scale, repr=False)
    strays: int = field(default=0, repr=False)  # scores outside 0..1

    @classmethod
    def of(cls, scores: NDArray[np.float32], success_from: float = 1.0) -> "Tally":
        """Count up the scores in an array of any shape."""
        precise = scores.astype(np.float64)
        return cls(
            trials=scores.size,
            successes=int(np.count_nonzero(scores >= success_from)),
            total_score=float(precise.sum()),
            total_square=float(np.square(precise).sum()),
            strays=count_strays(scores),
        )

    def on(self, scale: Scale) -> "Tally":
        """Return the tally on this scale. If that is only presumed and the scores belie it, they are any number."""
        if scale.is_presumed and self.strays:
            return replace(self, successes=0, scale=Scale.of_any_number(None, scale.is_random))
        return replace(self, scale=scale)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.trials + other.trials,
            self.successes + other.successes,
            self.total_score + other.total_score,
            self.total_square + other.total_square,
            other.scale,
            self.strays + other.strays,
        )

    @property
    def failures(self) -> int:
        """How many trials did not succeed."""
        return self.trials - self.successes

    @property
    def success(self) -> float:
        """The share of trials that succeeded, or 0 if there are none."""
        return self.successes / max(self.trials, 1)

    @property
    def mean_score(self) -> float:
        """The mean score of the trials, or 0 if there are none."""
        return self.total_score / max(self.trials, 1)

    @property
    def _variance(self) -> float:
        mean_square = self.total_square / max(self.trials, 1)
        return max(mean_square - self.mean_score**2, 0)

    @property
    def standard_error(self) -> float:
        """The standard error of the mean score."""
        return math.sqrt(self._variance / max(self.trials - 1, 1))

    @property
    def score_interval(self) -> tuple[float, float]:
        """The two-sided 95% interval of the mean score. It lies inside the range that scores can take."""
        _, low, high = self.estimate(SCORE)
        return low, high

    def estimate(self, measure: Measure) -> Estimate:
        """Return the success or the mean score, with its 95% interval."""
        if measure == SUCCESS:
            return Estimate(self.success, *self.interval)
        return self.scale.estimate(self.trials, self.mean_score, self._variance)

    def __str__(self) -> str:
        if not self.scale.is_unit:
            return f"mean score {with_interval(*self.estimate(SCORE))}"
        low, high = self.interval
        return f"{self.success:.1%} ({low:.1%} to {high:.1%})"

    def at_least(self, risk: float) -> float:
        """Return the one-sided Clopper-Pearson bound: the true success is lower with probability `risk` at most."""
        if not self.successes:
            return 0.0
        return float(betaincinv(self.successes, self.failures + 1, risk))

    @property
    def interval(self) -> tuple[float, float]:
        """The two-sided 95% interval of the success."""
        opposite = Tally(self.trials, successes=self.failures)
        return self.at_least(TAIL), 1 - opposite.at_least(TAIL)


def measure(evaluate: Evaluate, genes: Genes, trials: int, rng: Stream, success_from: float = 1.0) -> Tally:
    """Score one genome in this many fresh trials, and return their tally."""
    population = Population.of([genes])
    tally = Tally()
    for done in range(0, trials, LOT):
        lot = fresh_trials(rng, min(LOT, trials - done))
        tally += Tally.of(evaluate(population, lot[None]), success_from)
    return tally
