"""Success over many trials, with exact binomial intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from evolver.search.population import Population
from evolver.search.seam import Evaluate
from sim.random import Stream, fresh_trials

LOT = 2**18  # trials at a time: memory stays flat, and Ctrl-C is heard


@dataclass(frozen=True)
class Tally:
    trials: int = 0
    successes: int = 0
    total_score: float = 0.0

    @classmethod
    def of(cls, scores: NDArray[np.float32]) -> "Tally":
        return cls(scores.size, int(np.count_nonzero(scores >= 1)), float(scores.sum(dtype=np.float64)))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.trials + other.trials, self.successes + other.successes, self.total_score + other.total_score)

    @property
    def failures(self) -> int:
        return self.trials - self.successes

    @property
    def success(self) -> float:
        return self.successes / max(self.trials, 1)

    @property
    def mean_score(self) -> float:
        return self.total_score / max(self.trials, 1)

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
