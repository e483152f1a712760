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

CHOSEN_SHARE = 0.25  # of a generation, which the likelihoods learn from
LEARNING_RATE = 0.35
DOUBT = 0.03  # this share of the likelihood is always spread evenly, so that no value is lost for good
ANCESTOR_SHARE = 0.7  # of the first likelihood goes to an ancestor's values
LIKELIEST = 0  # the place of the member that has every variable's likeliest value


@dataclass
class DistributionState(SearchState):
    """A generation, and the likelihoods that it was drawn from."""

    likelihood: NDArray[np.float64]  # [gene, variable, value]


@dataclass(frozen=True)
class DistributionSearch:
    """The search that `search.method = "distribution"` names.

    Every genome has the most genes that the layout allows. The leader is the likeliest genome.
    """

    settings: SearchSettings
    layout: Layout
    ancestor: NDArray[np.int8] | None = None
    state_type = DistributionState

    def start(self, evaluate: Evaluate, rng: Stream) -> DistributionState:
        """Draw from even likelihoods, or from ones that lean towards the ancestor."""
        values = self.layout.top + 1
        likelihood = np.full((self.layout.most, self.layout.width, values), 1 / values)
        if self.ancestor is not None:
            likelihood += ANCESTOR_SHARE * (self._one_hot(self.ancestor) - likelihood)
        return self._generation(likelihood, evaluate, rng)

    def advance(self, state: DistributionState, evaluate: Evaluate, rng: Stream) -> DistributionState:
        """Move the likelihoods towards the values of the best members, and draw a new generation."""
        best_first = np.argsort(-state.fitness, kind="stable")
        chosen = best_first[: max(1, round(CHOSEN_SHARE * len(best_first)))]
        frequency = self._one_hot(state.genes[chosen]).mean(axis=0)
        likelihood = state.likelihood + LEARNING_RATE * (frequency - state.likelihood)
        return self._generation(likelihood, evaluate, rng)

    def _one_hot(self, genes: NDArray[np.int8]) -> NDArray[np.float64]:
        """Return the likelihoods that would give just these genes."""
        return np.eye(self.layout.top + 1)[genes]

    def _draw(self, likelihood: NDArray[np.float64], rng: Stream) -> Population:
        size = self.settings.side**2
        length, width, values = likelihood.shape
        chances = (1 - DOUBT) * likelihood + DOUBT / values
        # Each value owns a stretch of 0..1, so the value drawn is the number of edges that the draw has passed.
        edges = np.cumsum(chances, axis=-1)[..., :-1]
        draws = units(rng, size * length * width).reshape(size, length, width, 1)
        genes = (draws >= edges).sum(axis=-1).astype(np.int8)
        genes[LIKELIEST] = likelihood.argmax(axis=-1)
        return Population(genes, np.full(size, length))

    def _generation(self, likelihood: NDArray[np.float64], evaluate: Evaluate, rng: Stream) -> DistributionState:
        population = self._draw(likelihood, rng)
        # All face the same trials, so that luck in the draw is no advantage.
        trials = fresh_trials(rng, self.settings.trials)
        fitness = evaluate(population, trials[None]).mean(axis=1, dtype=np.float64)
        return DistributionState(population.genes, population.lengths, fitness, LIKELIEST, likelihood)
