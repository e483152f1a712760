"""The GA of Li (2006): generational, with roulette selection, one-point crossover and no elitism."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evolver.search.mutation import first_population
from evolver.search.population import Population
from evolver.search.seam import Evaluate, SearchState
from evolver.search.settings import SearchSettings
from protocol.layout import Layout
from sim.random import Stream, fresh_trials, units

CROSSOVER, MUTATION = 0.8, 0.02


def spin_roulette(fitness: NDArray[np.float64], rng: Stream) -> NDArray[np.intp]:
    """As many parents as members, drawn in proportion to fitness."""
    wheel = np.cumsum(fitness if fitness.any() else np.ones_like(fitness))
    return np.asarray(np.searchsorted(wheel, units(rng, len(wheel)) * wheel[-1], side="right"))


def cross(parents: NDArray[np.int8], rng: Stream) -> NDArray[np.int8]:
    """Neighbours swap their tails. With an odd number, the last is left as it is."""
    pairs, length = len(parents) // 2, parents.shape[1]
    cuts = np.where(units(rng, pairs) < CROSSOVER, 1 + np.floor(units(rng, pairs) * (length - 1)), length)
    is_tail, children = np.arange(length) >= cuts[:, None], parents.copy()
    first, second = parents[0 : 2 * pairs : 2], parents[1 : 2 * pairs : 2]
    children[0 : 2 * pairs : 2], children[1 : 2 * pairs : 2] = (
        np.where(is_tail, second, first),
        np.where(is_tail, first, second),
    )
    return children


def mutate(values: NDArray[np.int8], top: int, rng: Stream) -> NDArray[np.int8]:
    """Each value that changes becomes one of the others."""
    changes, shifts = (units(rng, values.size).reshape(values.shape) for _ in range(2))
    return np.where(changes < MUTATION, (values + 1 + np.floor(shifts * top)) % (top + 1), values).astype(np.int8)


@dataclass(frozen=True)
class ThesisSearch:
    """For layouts of one length."""

    settings: SearchSettings
    layout: Layout
    ancestor: NDArray[np.int8] | None = None
    state_type = SearchState

    def _scored(self, population: Population, evaluate: Evaluate, rng: Stream) -> SearchState:
        trials = fresh_trials(rng, population.size * self.settings.trials).reshape(population.size, -1)
        fitness = evaluate(population, trials).mean(axis=1, dtype=np.float64)
        return SearchState(*population, fitness, int(fitness.argmax()))

    def start(self, evaluate: Evaluate, rng: Stream) -> SearchState:
        lengths = (self.layout.most,) * 2
        return self._scored(
            first_population(self.settings.side**2, self.layout, lengths, self.ancestor, rng), evaluate, rng
        )

    def advance(self, state: SearchState, evaluate: Evaluate, rng: Stream) -> SearchState:
        parents = state.genes.reshape(len(state.genes), -1)[spin_roulette(state.fitness, rng)]
        children = mutate(cross(parents, rng), self.layout.top, rng).reshape(state.genes.shape)
        return self._scored(Population(children, state.lengths), evaluate, rng)
