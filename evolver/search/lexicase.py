"""One generation of breeding on tori, with parents chosen by lexicase selection among neighbours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolver.search.mutation import Limits, mutate
from evolver.search.population import Population, copy_member
from evolver.search.seam import Scores
from protocol.maths import portable
from sim.compile import kernel
from sim.random import Stream, below, shuffle_next, unit

TOLERANCE = 0.03
STEPS = (2, 5, 10)


@portable
def select(candidates: NDArray[np.int64], scores: Scores, order: NDArray[np.int64], rng: Stream) -> int:
    """Take the trials in random order, each time keeping only the candidates that did about best.

    That favours whoever can do what few others can, which a mean score would hide.
    """
    count = len(candidates)
    for place in range(len(order)):
        trial, best, kept = shuffle_next(order, place, rng), -np.inf, 0
        for candidate in candidates[:count]:
            best = max(best, scores[candidate, trial])
        for candidate in candidates[:count]:
            candidates[kept] = candidate
            kept += scores[candidate, trial] >= best - TOLERANCE
        count = kept
        if count == 1:
            break
    return int(candidates[below(rng, count)])


@kernel
def breed(
    parents: Population, scores: Scores, survives: Any, pools: Any, rates: Any, limits: Limits, rng: Stream
) -> Population:
    """Survivors stay in their cells. Each child's mutation rate is log-uniform in its island's `rates`."""
    children = Population(np.zeros_like(parents.genes), np.empty_like(parents.lengths))
    candidates, order = np.empty(pools.shape[1], np.int64), np.arange(scores.shape[1])
    for member in range(len(survives)):
        if survives[member]:
            copy_member(parents, member, children, member)
            continue
        island, cell = divmod(member, len(pools))
        for place in range(len(candidates)):
            candidates[place] = island * len(pools) + pools[cell, place]
        copy_member(parents, select(candidates, scores, order, rng), children, member)
        least, most = rates[island, 0], rates[island, 1]
        mutate(children, member, limits, least * (most / least) ** unit(rng), STEPS[below(rng, len(STEPS))], rng)
    return children
