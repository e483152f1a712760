"""Success and mean score over many trials, with their intervals."""

import math
from dataclasses import dataclass, field
from typing import Final, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from evolver.core.intervals import Estimate, Scale
from evolver.search.population import Population
from evolver.search.seam import Evaluate
from sim.random import Stream, fresh_trials

LOT = 2**18  # trials at a time: memory stays flat, and Ctrl-C is heard
COMMON_SUCCESS = 0.5  # below this, most trials fail, and only the score tells how they went

Measure: TypeAlias = Literal["success", "score"]
SUCCESS: Final[Measure] = "success"
SCORE: Final[Measure] = "score"


def telling_measure(success: float) -> Measure:
    """Return the measure that says more about a genome with this much success."""
    return SUCCESS if success >= COMMON_SUCCESS else SCORE


@dataclass(frozen=True)
class Tally:
    trials: int = 0
    successes: int = 0
    total_score: float = 0.0
    total_square: float = 0.0
    scale: Scale = field(default_factory=Scale, repr=False)

    @classmethod
    def of(cls, scores: NDArray[np.float32]) -> "Tally":
        wide = scores.astype(np.float64)
        return cls(scores.size, int(np.count_nonzero(scores >= 1)), float(wide.sum()), float(np.square(wide).sum()))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.trials + other.trials,
            self.successes + other.successes,
            self.total_score + other.total_score,
            self.total_square + other.total_square,
            other.scale,
        )

    @property
    def failures(self) -> int:
        return self.trials - self.successes

    @property
    def success(self) -> float:
        return self.successes / max(self.trials, 1)

    @property
    def mean_score(self) -> float:
        return self.total_score / max(self.trials, 1)

    @property
    def _variance(self) -> float:
        return max(self.total_square / max(self.trials, 1) - self.mean_score**2, 0)

    @property
    def standard_error(self) -> float:
        """Of the mean score."""
        return math.sqrt(self._variance / max(self.trials - 1, 1))

    @property
    def score_interval(self) -> tuple[float, float]:
        """Two-sided, 95%, and inside the range that scores can take."""
        _, low, high = self.estimate(SCORE)
        return low, high

    def estimate(self, measure: Measure) -> Estimate:
        """Return the success or the mean score, with its 95% interval."""
        if measure == SUCCESS:
            return Estimate(self.success, *self.interval)
        return self.scale.estimate(self.trials, self.mean_score, self._variance)

    def __str__(self) -> str:
        return "{:.1%} ({:.1%} to {:.1%})".format(self.success, *self.interval)

    def at_least(self, risk: float) -> float:
        """The one-sided Clopper-Pearson bound: the true success is lower with probability `risk` at most."""
        return float(betaincinv(self.successes, self.failures + 1, risk)) if self.successes else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """Two-sided, 95%."""
        return self.at_least(0.025), 1 - Tally(self.trials, self.failures).at_least(0.025)


def measure(evaluate: Evaluate, genes: NDArray[np.int8], trials: int, rng: Stream) -> Tally:
    tally, population = Tally(), Population.of([genes])
    for done in range(0, trials, LOT):
        scores = evaluate(population, fresh_trials(rng, min(LOT, trials - done))[None])
        tally += Tally.of(scores)
    return tally
