"""Trials that an island's leaders failed. Once most trials are easy, these are what tells genomes apart."""

import numpy as np

from evolver.search.seam import Scores
from sim.engine.compile import kernel
from sim.random import Stream, Trials, shuffle_next

KEPT = 128  # per island, newest first
MOST_PER_GENERATION = 12


@kernel
def mix_in(hard: Trials, fresh: Trials, rng: Stream) -> Trials:
    """A row for each island: the fresh trials, with up to half replaced by hard ones."""
    rows, order = np.empty((len(hard), len(fresh)), np.uint64), np.arange(hard.shape[1])
    replaced = min(len(fresh) // 2, len(order))
    for island in range(len(hard)):
        for place in range(len(fresh)):
            rows[island, place] = hard[island, shuffle_next(order, place, rng)] if place < replaced else fresh[place]
    return rows


def fresh_part(scores: Scores) -> Scores:
    """Return the scores in those trials of `mix_in` that are fresh, and so are a fair sample."""
    return scores[:, min(scores.shape[1] // 2, KEPT) :]


def remember(hard: Trials, trials: Trials, scores: Scores) -> None:
    for kept, row in zip(hard, scores, strict=True):
        kept[:] = np.concatenate([trials[row < 1][:MOST_PER_GENERATION], kept])[: len(kept)]
