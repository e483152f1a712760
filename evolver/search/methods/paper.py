"""The distributed GA of section 4.2.2: one birth at a time, each within a 3 × 3 mating pool.

A birth needs the fitness of earlier children only when one of them lies in its pool. So births are
made in order until that happens, and then scored together: the same GA, with few trips through Python.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolver.search.methods.torus import neighbourhoods
from evolver.search.mutation import Limits, first_population, mutate
from evolver.search.population import Population, copy_member
from evolver.search.seam import Evaluate, Scores, SearchState
from evolver.search.settings import SearchSettings
from protocol.layout import Layout
from protocol.maths import portable
from sim.engine.compile import kernel
from sim.random import Stream, Trials, below, first_trial, fresh_trials, unit

RATE, STEP = 0.04, 10


@kernel
def rank_weighted(scores: Scores) -> NDArray[np.float64]:
    """Equation 9: the worst of N scores weighs N, and the best weighs 1."""
    count = scores.shape[1]
    fitness = np.zeros(len(scores))
    for member in range(len(scores)):
        for trial in range(count):
            weight = 0
            for other in range(count):
                # Equal scores share the ranks that they span.
                weight += scores[member, other] > scores[member, trial]
                weight += scores[member, other] >= scores[member, trial]
            fitness[member] += (weight + 1) * np.float64(scores[member, trial])
        fitness[member] /= count * (count + 1)
    return fitness


@portable
def _rank(pool: NDArray[np.int64], fitness: NDArray[np.float64], ranked: Any, rng: Stream) -> None:
    """Sort the pool from least to most fit, with ties in random order."""
    for count in range(len(pool)):
        place = below(rng, count + 1)
        ranked[count] = ranked[place]
        ranked[place] = pool[count]
    for place in range(1, len(pool)):
        while place and fitness[ranked[place - 1]] > fitness[ranked[place]]:
            ranked[place - 1], ranked[place] = ranked[place], ranked[place - 1]
            place -= 1


@portable
def roulette(size: int, rng: Stream) -> int:
    """Equation 8: a rank in 0..size-1, with probability in proportion to itself."""
    ticket, rank = unit(rng) * (size * (size - 1) // 2), 0
    while ticket >= rank:
        ticket -= rank
        rank += 1
    return rank


@kernel
def _give_births(
    genes: Any, lengths: Any, fitness: Any, pools: Any, sites: Any, limits: Any, count: int, rng: Stream
) -> tuple[Any, Any, Any, Trials]:
    """Breed at `sites` until a pool holds an unscored child. Return the children, their cells and trials."""
    population = Population(genes, lengths)
    cells, ranked = np.empty(len(sites), np.int64), np.empty(pools.shape[1], np.int64)
    unscored = np.zeros(len(lengths), np.bool_)
    trials, born = np.empty((len(sites), count), np.uint64), 0
    for site in sites:
        blocked = False
        for cell in pools[site]:
            blocked |= unscored[cell]
        if blocked:
            break
        _rank(pools[site], fitness, ranked, rng)
        parent, cell = ranked[roulette(len(ranked), rng)], ranked[-1 - roulette(len(ranked), rng)]
        copy_member(population, parent, population, cell)
        mutate(population, cell, Limits(*limits), RATE, STEP, rng)
        cells[born], unscored[cell] = cell, True
        first = first_trial(rng)
        for trial in range(count):
            trials[born, trial] = first + np.uint64(trial)
        born += 1
    children = Population(np.empty_like(genes[:born]), np.empty(born, np.int64))
    for child in range(born):
        copy_member(population, cells[child], children, child)
    return children.genes, children.lengths, cells[:born], trials[:born]


@kernel
def _sites(count: int, rng: Stream) -> NDArray[np.int64]:
    sites = np.empty(count, np.int64)
    for birth in range(count):
        sites[birth] = below(rng, count)
    return sites


def _fittest(fitness: NDArray[np.float64], rng: Stream) -> int:
    best = np.flatnonzero(fitness == fitness.max())
    with np.errstate(over="ignore"):
        return int(best[below(rng, len(best))])


@dataclass
class PaperState(SearchState):
    """Fitness is equation 9, which leans towards the worst trials, so the scores are kept beside it."""

    scores: Scores

    def member_scores(self) -> NDArray[np.float64]:
        """Return each member's mean score in the trials that it was born with."""
        means: NDArray[np.float64] = self.scores.mean(axis=1, dtype=np.float64)
        return means


@dataclass(frozen=True)
class PaperSearch:
    settings: SearchSettings
    layout: Layout
    ancestor: NDArray[np.int8] | None = None
    state_type = PaperState

    def start(self, evaluate: Evaluate, rng: Stream) -> PaperState:
        size, trials = self.settings.side**2, self.settings.trials
        population = first_population(size, self.layout, self.settings.first_nodes, self.ancestor, rng)
        rows = np.stack([fresh_trials(rng, trials) for _ in range(size)])
        scores = evaluate(population, rows)
        fitness = rank_weighted(scores)
        return PaperState(*population, fitness, _fittest(fitness, rng), scores)

    def advance(self, state: PaperState, evaluate: Evaluate, rng: Stream) -> PaperState:
        pools, limits = neighbourhoods(self.settings.side, 1), tuple(Limits.of(self.layout))
        sites = _sites(len(pools), rng)
        while len(sites):
            genes, lengths, cells, trials = _give_births(
                state.genes, state.lengths, state.fitness, pools, sites, limits, self.settings.trials, rng
            )
            scores = evaluate(Population(genes, lengths), trials)
            state.fitness[cells] = rank_weighted(scores)
            state.scores[cells] = scores
            sites = sites[len(cells) :]
        state.leader = _fittest(state.fitness, rng)
        return state
