"""The distributed GA of Husbands et al. (1998), section 4.2.2: one birth at a time, in a 3 × 3 mating pool.

A birth needs the fitness of earlier children only when one of them lies in its pool. So births are
made in order until that happens, and then scored together: the same GA, with few trips through Python.
"""

from dataclasses import dataclass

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

RATE = 0.04  # the chance that a variable changes
STEP = 10  # the largest step that it takes
POOL_RADIUS = 1


@kernel
def rank_weighted(scores: Scores) -> NDArray[np.float64]:
    """Return each member's fitness by equation 9, in which the worst of N scores weighs N, and the best weighs 1."""
    count = scores.shape[1]
    fitness = np.zeros(len(scores))
    for member in range(len(scores)):
        for trial in range(count):
            score = scores[member, trial]
            # Equal scores share the ranks that they span. So a rank may end in a half, and is counted in halves.
            half_ranks = 1
            for other in range(count):
                half_ranks += scores[member, other] > score
                half_ranks += scores[member, other] >= score
            fitness[member] += half_ranks * np.float64(score)
        fitness[member] /= count * (count + 1)
    return fitness


@portable
def _rank(pool: NDArray[np.int64], fitness: NDArray[np.float64], ranked: NDArray[np.int64], rng: Stream) -> None:
    """Fill `ranked` with the pool from least to most fit. It is shuffled first, so that ties fall at random."""
    for count in range(len(pool)):
        place = below(rng, count + 1)
        ranked[count] = ranked[place]
        ranked[place] = pool[count]
    for place in range(1, len(pool)):
        while place > 0 and fitness[ranked[place - 1]] > fitness[ranked[place]]:
            ranked[place - 1], ranked[place] = ranked[place], ranked[place - 1]
            place -= 1


@portable
def roulette(size: int, rng: Stream) -> int:
    """Draw a rank in 0..size-1 by equation 8, with a chance in proportion to the rank itself."""
    sum_of_ranks = size * (size - 1) // 2
    ticket = unit(rng) * sum_of_ranks
    rank = 0
    while ticket >= rank:
        ticket -= rank
        rank += 1
    return rank


@kernel
def _give_births(
    genes: NDArray[np.int8],
    lengths: NDArray[np.int64],
    fitness: NDArray[np.float64],
    pools: NDArray[np.int64],
    sites: NDArray[np.int64],
    limit_values: tuple[int, ...],
    trial_count: int,
    rng: Stream,
) -> tuple[NDArray[np.int8], NDArray[np.int64], NDArray[np.int64], Trials]:
    """Breed in place round each of `sites` in turn, until a pool holds an unscored child.

    Return the children's genes, lengths, cells and trials. This is called many times in a generation, so it takes and
    returns no named tuples, which are slow to pass between Python and compiled code.
    """
    population = Population(genes, lengths)
    limits = Limits(*limit_values)
    cells = np.empty(len(sites), np.int64)
    trials = np.empty((len(sites), trial_count), np.uint64)
    ranked = np.empty(pools.shape[1], np.int64)
    is_unscored = np.zeros(len(lengths), np.bool_)
    born = 0
    for site in sites:
        must_wait = False
        for cell in pools[site]:
            must_wait |= is_unscored[cell]
        if must_wait:
            break
        _rank(pools[site], fitness, ranked, rng)
        parent = ranked[roulette(len(ranked), rng)]
        replaced = ranked[-1 - roulette(len(ranked), rng)]  # by the inverse ranks
        copy_member(population, parent, population, replaced)
        mutate(population, replaced, limits, RATE, STEP, rng)
        cells[born] = replaced
        is_unscored[replaced] = True
        first = first_trial(rng)
        for trial in range(trial_count):
            trials[born, trial] = first + np.uint64(trial)
        born += 1

    children = Population(np.empty_like(genes[:born]), np.empty(born, np.int64))
    for child in range(born):
        copy_member(population, cells[child], children, child)
    return children.genes, children.lengths, cells[:born], trials[:born]


@kernel
def _sites(count: int, rng: Stream) -> NDArray[np.int64]:
    """Draw the cell at the centre of each birth's pool. A generation has as many births as there are cells."""
    sites = np.empty(count, np.int64)
    for birth in range(count):
        sites[birth] = below(rng, count)
    return sites


def _fittest(fitness: NDArray[np.float64], rng: Stream) -> int:
    """Return the place of the fittest member. Ties fall at random."""
    best = np.flatnonzero(fitness == fitness.max())
    with np.errstate(over="ignore"):  # the generator relies on overflow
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
    """The search that `search.method = "paper"` names."""

    settings: SearchSettings
    layout: Layout
    ancestor: NDArray[np.int8] | None = None
    state_type = PaperState

    def start(self, evaluate: Evaluate, rng: Stream) -> PaperState:
        """Fill the torus, and score each member in trials of its own."""
        size = self.settings.side**2
        population = first_population(size, self.layout, self.settings.first_nodes, self.ancestor, rng)
        trials = np.stack([fresh_trials(rng, self.settings.trials) for _ in range(size)])
        scores = evaluate(population, trials)
        fitness = rank_weighted(scores)
        return PaperState(population.genes, population.lengths, fitness, _fittest(fitness, rng), scores)

    def advance(self, state: PaperState, evaluate: Evaluate, rng: Stream) -> PaperState:
        """Make and score as many births as there are members."""
        pools = neighbourhoods(self.settings.side, POOL_RADIUS)
        limit_values = tuple(Limits.of(self.layout))
        sites = _sites(len(pools), rng)
        while len(sites) > 0:
            genes, lengths, cells, trials = _give_births(
                state.genes, state.lengths, state.fitness, pools, sites, limit_values, self.settings.trials, rng
            )
            scores = evaluate(Population(genes, lengths), trials)
            state.fitness[cells] = rank_weighted(scores)
            state.scores[cells] = scores
            sites = sites[len(cells) :]
        state.leader = _fittest(state.fitness, rng)
        return state
