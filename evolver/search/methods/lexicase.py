"""One generation of breeding on tori, with parents chosen by lexicase selection among neighbours."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evolver.search.mutation import Limits
from evolver.search.population import Population
from evolver.search.seam import Scores
from evolver.search.variation import CROSSOVER, copy_gene, cross, vary
from protocol.maths import borrowing, portable
from sim.engine.compile import kernel
from sim.random import Stream, below, shuffle_next, unit

TOLERANCE = 0.07  # a candidate that is this near to the best score in a trial stays in

# Arrays that `select` works in, so that it need make none: one the size of a pool, and the trials' places in any order.
Scratch: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int64]]


@portable
def select(pool: NDArray[np.int64], scores: Scores, scratch: Scratch, rng: Stream) -> int:
    """Choose a parent from the pool, and return its row in `scores`.

    The trials are taken in random order, and each keeps only the candidates that did about best in it. That favours
    whoever can do what few others can, which a mean score would hide.
    """
    candidates, trial_order = scratch
    count = len(pool)
    for place in range(count):
        candidates[place] = pool[place]

    for place in range(len(trial_order)):
        trial = shuffle_next(trial_order, place, rng)
        best = np.float32(-np.inf)
        for candidate in candidates[:count]:
            best = max(best, scores[candidate, trial])
        kept = 0
        for candidate in candidates[:count]:
            # One that falls short is overwritten by the next. An `if` here would be a branch that can't be predicted.
            candidates[kept] = candidate
            kept += scores[candidate, trial] >= best - np.float32(TOLERANCE)
        count = kept
        if count == 1:
            break

    # The better of two that are left wins. Where trials are all alike, the tolerance would hide every small gain.
    first = candidates[below(rng, count)]
    second = candidates[below(rng, count)]
    lead = 0.0
    for trial in range(len(trial_order)):
        lead += scores[first, trial] - scores[second, trial]
    return int(first if lead >= 0 else second)


@kernel
def choose_parents(
    scores: Scores, survives: NDArray[np.bool_], pools: NDArray[np.int64], rng: Stream
) -> NDArray[np.int64]:
    """Return the member that each cell's next one comes from. For a survivor, that is itself."""
    scratch = (np.empty(pools.shape[1], np.int64), np.arange(scores.shape[1]))
    parents = np.arange(len(survives))
    for member in range(len(survives)):
        cell = member % len(pools)
        island_start = member - cell
        if not survives[member]:
            parents[member] = island_start + select(pools[cell], scores[island_start:], scratch, rng)
    return parents


@borrowing
def _fill(
    children: Population,
    parents: Population,
    scores: Scores,
    survives: NDArray[np.bool_],
    pools: NDArray[np.int64],
    limits: Limits,
    scratch: Scratch,
    rng: Stream,
) -> None:
    for member in range(len(survives)):
        cell = member % len(pools)
        island_start = member - cell
        parent = member
        if not survives[member]:
            parent = island_start + select(pools[cell], scores[island_start:], scratch, rng)
        genes = children.genes[member]
        length = parents.lengths[parent]
        for gene in range(length):
            copy_gene(parents.genes[parent], gene, genes, gene)
        if not survives[member]:
            is_crossed = unit(rng) < CROSSOVER
            if is_crossed:
                mate = island_start + select(pools[cell], scores[island_start:], scratch, rng)
                cross(genes, parents.genes[mate], min(length, parents.lengths[mate]), rng)
            length = vary(genes, length, is_crossed, limits, rng)
        children.lengths[member] = length


@kernel
def breed(
    parents: Population,
    scores: Scores,
    survives: NDArray[np.bool_],
    pools: NDArray[np.int64],
    limits: Limits,
    rng: Stream,
) -> Population:
    """Return the next generation, in which survivors keep their cells and every other cell gets a child.

    The members lie island after island. `pools` gives each cell's neighbours within one island.
    """
    size, _, width = parents.genes.shape
    longest_child = min(parents.lengths.max() + 1, limits.most)
    children = Population(np.zeros((size, longest_child, width), np.int8), np.empty(size, np.int64))
    scratch = (np.empty(pools.shape[1], np.int64), np.arange(scores.shape[1]))
    _fill(children, parents, scores, survives, pools, limits, scratch, rng)
    return children
