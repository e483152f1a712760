"""A search for short genomes of few values under noisy scores: learn how likely each value should be.

Each generation is drawn afresh from those likelihoods, and they move towards the values of its best
quarter. That pools the evidence of many noisy scores on every gene, where a GA bets on single members.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evolver.search.population import Population
from evolver.search.seam import Evaluate, SearchState
from evolver.search.settings import SearchSettings
from protocol.layout import Layout
from sim.random import Stream, fresh_trials, units

CHOSEN_SHARE, LEARNING_RATE = 0.25, 0.35
DOUBT = 0.03  # of the likelihood is always spread evenly, so that no value is lost for good
ANCESTOR_SHARE = 0.7


@dataclass
class DistributionState(SearchState):
    likelihood: NDArray[np.float64]  # [gene, variable, value]


@dataclass(frozen=True)
class DistributionSearch:
    """For layouts of one length. Its leader is the likeliest genome."""

    settings: SearchSettings
    layout: Layout
    ancestor: NDArray[np.int8] | None = None
    state_type = DistributionState

    def _one_hot(self, genes: NDArray[np.int8]) -> NDArray[np.float64]:
        return np.eye(self.layout.top + 1)[genes]

    def _sample(self, likelihood: NDArray[np.float64], evaluate: Evaluate, rng: Stream) -> DistributionState:
        size, values = self.settings.side**2, self.layout.top + 1
        edges = np.cumsum((1 - DOUBT) * likelihood + DOUBT / values, axis=-1)[..., :-1]
        draws = units(rng, size * likelihood[..., 0].size).reshape(size, *likelihood.shape[:2], 1)
        genes, lengths = (draws >= edges).sum(axis=-1).astype(np.int8), np.full(size, self.layout.most)
        genes[0] = likelihood.argmax(axis=-1)
        # All face the same trials, so that luck in the draw is no advantage.
        scores = evaluate(Population(genes, lengths), fresh_trials(rng, self.settings.trials)[None])
        return DistributionState(genes, lengths, scores.mean(axis=1, dtype=np.float64), 0, likelihood)

    def start(self, evaluate: Evaluate, rng: Stream) -> DistributionState:
        even = np.full((self.layout.most, self.layout.width, self.layout.top + 1), 1 / (self.layout.top + 1))
        if self.ancestor is not None:
            even += ANCESTOR_SHARE * (self._one_hot(self.ancestor) - even)
        return self._sample(even, evaluate, rng)

    def advance(self, state: DistributionState, evaluate: Evaluate, rng: Stream) -> DistributionState:
        chosen = np.argsort(-state.fitness, kind="stable")[: max(1, round(CHOSEN_SHARE * len(state.fitness)))]
        seen = self._one_hot(state.genes[chosen]).mean(axis=0)
        return self._sample(state.likelihood + LEARNING_RATE * (seen - state.likelihood), evaluate, rng)
