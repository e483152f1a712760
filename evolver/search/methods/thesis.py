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

CROSSOVER = 0.8  # the chance for each pair of parents
MUTATION = 0.02  # the chance for each value


def spin_roulette(fitness: NDArray[np.float64], rng: Stream) -> NDArray[np.intp]:
    """Return the places of as many parents as there are members, drawn in proportion to fitness."""
    weights = fitness if fitness.any() else np.ones_like(fitness)
    wheel = np.cumsum(weights)
    spins = units(rng, len(wheel)) * wheel[-1]
    return np.asarray(np.searchsorted(wheel, spins, side="right"))


def cross(parents: NDArray[np.int8], rng: Stream) -> NDArray[np.int8]:
    """Return children for whom neighbouring rows have swapped their tails. An odd last row is left as it is."""
    pairs = len(parents) // 2
    length = parents.shape[1]
    is_crossed = units(rng, pairs) < CROSSOVER
    cuts = 1 + np.floor(units(rng, pairs) * (length - 1))
    is_swapped = is_crossed[:, None] & (np.arange(length) >= cuts[:, None])

    firsts = slice(0, 2 * pairs, 2)
    seconds = slice(1, 2 * pairs, 2)
    children = parents.copy()
    children[firsts] = np.where(is_swapped, parents[seconds], parents[firsts])
    children[seconds] = np.where(is_swapped, parents[firsts], parents[seconds])
    return children


def mutate(values: NDArray[np.int8], top: int, rng: Stream) -> NDArray[np.int8]:
    """Return a copy in which a few values have each become one of the others in 0..`top`."""
    is_changed = units(rng, values.size).reshape(values.shape) < MUTATION
    skipped = np.floor(units(rng, values.size).reshape(values.shape) * top)
    others = (values + 1 + skipped) % (top + 1)
    return np.where(is_changed, others, values).astype(np.int8)


@dataclass(frozen=True)
class ThesisSearch:
    """The search that `search.method = "thesis"` names. No genome ever changes its length."""

    settings: SearchSettings
    layout: Layout
    ancestor: NDArray[np.int8] | None = None
    state_type = SearchState

    def start(self, evaluate: Evaluate, rng: Stream) -> SearchState:
        """Score random genomes with the most genes that the layout allows, or copies of the ancestor."""
        lengths = (self.layout.most, self.layout.most)
        population = first_population(self.settings.side**2, self.layout, lengths, self.ancestor, rng)
        return self._scored(population, evaluate, rng)

    def advance(self, state: SearchState, evaluate: Evaluate, rng: Stream) -> SearchState:
        """Replace every member with a child."""
        flat_genomes = state.genes.reshape(len(state.genes), -1)
        parents = flat_genomes[spin_roulette(state.fitness, rng)]
        crossed = cross(parents, rng)
        children = mutate(crossed, self.layout.top, rng)
        return self._scored(Population(children.reshape(state.genes.shape), state.lengths), evaluate, rng)

    def _scored(self, population: Population, evaluate: Evaluate, rng: Stream) -> SearchState:
        """Give each member trials of its own."""
        trials = fresh_trials(rng, population.size * self.settings.trials).reshape(population.size, -1)
        fitness = evaluate(population, trials).mean(axis=1, dtype=np.float64)
        return SearchState(population.genes, population.lengths, fitness, leader=int(fitness.argmax()))
