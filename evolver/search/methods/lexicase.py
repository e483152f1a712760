"""One generation of breeding on tori, with parents chosen by lexicase selection among neighbours."""

from typing import Any

import numpy as np

from evolver.search.mutation import Limits
from evolver.search.population import Population
from evolver.search.seam import Scores
from evolver.search.variation import CROSSOVER, copy_gene, cross, vary
from protocol.maths import borrowing, portable
from sim.engine.compile import kernel
from sim.random import Stream, below, shuffle_next, unit

TOLERANCE = 0.07


@portable
def select(pool: Any, scores: Scores, room: Any, rng: Stream) -> int:
    """Take the trials in random order, each time keeping only the candidates that did about best.

    That favours whoever can do what few others can, which a mean score would hide.
    `room` is an array the size of the pool, and the trials' numbers in any order.
    """
    (candidates, order), count = room, len(pool)
    for place in range(count):
        candidates[place] = pool[place]
    for place in range(len(order)):
        trial, best, kept = shuffle_next(order, place, rng), np.float32(-np.inf), 0
        for candidate in candidates[:count]:
            best = max(best, scores[candidate, trial])
        for candidate in candidates[:count]:
            candidates[kept] = candidate
            kept += scores[candidate, trial] >= best - np.float32(TOLERANCE)
        count = kept
        if count == 1:
            break
    # Where trials are all alike, the tolerance would otherwise hide every small gain.
    first, second, lead = candidates[below(rng, count)], candidates[below(rng, count)], 0.0
    for trial in range(len(order)):
        lead += scores[first, trial] - scores[second, trial]
    return int(first if lead >= 0 else second)


@borrowing
def _fill(
    children: Population,
    parents: Population,
    scores: Scores,
    survives: Any,
    pools: Any,
    limits: Limits,
    room: Any,
    rng: Stream,
) -> None:
    for member in range(len(survives)):
        cell = member % len(pools)
        first, genes = member - cell, children.genes[member]
        parent = member if survives[member] else first + select(pools[cell], scores[first:], room, rng)
        length = parents.lengths[parent]
        for gene in range(length):
            copy_gene(parents.genes[parent], gene, genes, gene)
        if not survives[member]:
            crossed = unit(rng) < CROSSOVER
            if crossed:
                mate = first + select(pools[cell], scores[first:], room, rng)
                cross(genes, parents.genes[mate], min(length, parents.lengths[mate]), rng)
            length = vary(genes, length, crossed, limits, rng)
        children.lengths[member] = length


@kernel
def breed(parents: Population, scores: Scores, survives: Any, pools: Any, limits: Limits, rng: Stream) -> Population:
    """Survivors stay in their cells. The children have room for just one gene more than the longest parent."""
    size, _, width = parents.genes.shape
    genes = np.zeros((size, min(parents.lengths.max() + 1, limits.most), width), np.int8)
    children = Population(genes, np.empty(size, np.int64))
    room = np.empty(pools.shape[1], np.int64), np.arange(scores.shape[1])
    _fill(children, parents, scores, survives, pools, limits, room, rng)
    return children
