"""Whether a state from a file is one that its search could have reached. Compiled code checks no index."""

from dataclasses import is_dataclass

import numpy as np

from evolver.core.evolution import Evolution, Snapshot
from evolver.core.validation.rules import Champion
from evolver.scoring.measure import Tally
from evolver.search.population import Population
from evolver.search.seam import Scores, SearchState
from protocol.layout import Layout
from protocol.networks.kind import Genes
from sim.random import Trials, stream

LARGEST_COUNT = 10**15
LARGEST_FLOAT = 1e100  # a sum of squared scores


def is_like(value: object, model: object) -> bool:
    """Say whether a value has the same types as a sound `model`, all the way down, and no absurd number."""
    if is_dataclass(model):
        return all(is_like(getattr(value, name), part) for name, part in vars(model).items())
    if isinstance(model, np.ndarray):
        if not isinstance(value, np.ndarray):
            return False
        return (value.dtype, value.ndim) == (model.dtype, model.ndim) and bool(np.isfinite(value).all())
    if type(value) is not type(model):
        return False
    if value == model:
        return True
    if isinstance(value, float):
        return abs(value) <= LARGEST_FLOAT
    return isinstance(value, int) and 0 <= value <= LARGEST_COUNT


def _all_succeed(population: Population, trials: Trials) -> Scores:
    return np.ones((population.size, trials.shape[1]), np.float32)


def _has_sound_values(genes: Genes, layout: Layout) -> bool:
    least, most = layout.bounds
    return bool(genes.min() >= least and genes.max() <= most)


def _is_sound_state(state: SearchState, first: SearchState, layout: Layout) -> bool:
    longest = min(state.genes.shape[1], layout.most)
    return (
        all(getattr(state, name).shape == shape for name, shape in state.shapes(first).items())
        and state.leader < len(state.lengths)
        and bool(layout.least <= state.lengths.min() <= state.lengths.max() <= longest)
        and _has_sound_values(state.genes, layout)
    )


def _is_sound_champion(champion: Champion, layout: Layout) -> bool:
    length, width = champion.genes.shape
    return (
        layout.least <= length <= layout.most
        and width == layout.width_at(length)
        and champion.tally.successes <= champion.tally.trials
        and _has_sound_values(champion.genes, layout)
    )


def is_sound(now: Snapshot, evolution: Evolution) -> bool:
    """Say whether this evolution can safely go on from a snapshot."""
    first = evolution.search.start(_all_succeed, stream(0))
    model = Snapshot(0, 0, first, Champion(first.genes[0], Tally()))
    return (
        is_like(now, model)
        and _is_sound_state(now.search, first, evolution.layout)
        and _is_sound_champion(now.champion, evolution.layout)
    )
