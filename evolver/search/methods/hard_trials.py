"""Trials that an island's leaders failed. Once most trials are easy, these are what tells genomes apart.

Here `hard` always has a row of trials for each island, with the newest first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolver.search.seam import Scores
from sim.engine.compile import kernel
from sim.random import Stream, Trials, shuffle_next

KEPT = 128  # for each island
MOST_PER_GENERATION = 12


@kernel
def mix_in(hard: Trials, fresh: Trials, rng: Stream) -> Trials:
    """Return a row for each island: the fresh trials, with up to the first half replaced by random hard ones."""
    rows = np.empty((len(hard), len(fresh)), np.uint64)
    order = np.arange(hard.shape[1])
    replaced = min(len(fresh) // 2, len(order))
    for island in range(len(hard)):
        for place in range(replaced):
            rows[island, place] = hard[island, shuffle_next(order, place, rng)]
        for place in range(replaced, len(fresh)):
            rows[island, place] = fresh[place]
    return rows


def fresh_part(scores: Scores) -> Scores:
    """Return the scores in those trials of `mix_in` that are fresh, and so are a fair sample."""
    replaced = min(scores.shape[1] // 2, KEPT)
    return scores[:, replaced:]


def remember(hard: Trials, trials: Trials, leaders_scores: NDArray[Any]) -> None:
    """Put the trials that each island's leader failed at the front of its row, and drop as many of the oldest."""
    for kept, scores in zip(hard, leaders_scores, strict=True):
        failed = trials[scores < 1][:MOST_PER_GENERATION]
        kept[:] = np.concatenate([failed, kept])[: len(kept)]
