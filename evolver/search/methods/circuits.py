"""The race between islands, with children that are made by editing circuits. See `evolver.search.circuits`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evolver.search.circuits.anatomy import Anatomy
from evolver.search.circuits.breeding import children_of, first_circuits
from evolver.search.methods.islands import OPENING_ROUNDS, IslandSearch, IslandState
from evolver.search.methods.lexicase import choose_parents
from evolver.search.population import Population
from sim.random import Stream

# The chance of one more edit. Near the top, a second edit mostly spoils the first.
OPENING_BOLDNESS = 0.6
LATE_BOLDNESS = 0.35
COMMON_SUCCESS = 0.25  # late in a race, once this share of all trials succeed, near misses no longer count


@dataclass
class CircuitState(IslandState):
    """A race of circuits. Its rounds are longer, since the best lineages are often slow to start."""

    first_round = 150
    more_trials_from = OPENING_ROUNDS


@dataclass(frozen=True)
class CircuitSearch(IslandSearch):
    """The search that `search.method = "circuits"` names."""

    state_type = CircuitState

    def __post_init__(self) -> None:
        """Refuse a layout that can't be edited now, before a run writes anything."""
        Anatomy.of(self.layout)

    @cached_property
    def _anatomy(self) -> Anatomy:
        return Anatomy.of(self.layout)

    def first_members(self, size: int, rng: Stream) -> Population:
        """Return random circuits, or copies of the ancestor."""
        return first_circuits(size, self.layout, self.settings.first_nodes, self.ancestor, rng)

    def children(self, state: IslandState, pools: NDArray[np.int64], rng: Stream) -> Population:
        """Return the next generation. A child has one parent."""
        is_late = state.round >= OPENING_ROUNDS
        successes = (state.scores >= 1).astype(np.float32)
        only_success_counts = self.hints.scores_are_unit and is_late and successes.mean() >= COMMON_SUCCESS
        scores = successes if only_success_counts else self.as_shares(state.scores)
        parents = choose_parents(scores, state.survives, pools, rng)
        boldness = LATE_BOLDNESS if is_late else OPENING_BOLDNESS
        return children_of(state.population, parents, state.survives, boldness, self._anatomy, rng)
