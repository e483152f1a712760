"""The seam that every search fills."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from evolver.search.population import Population
from sim.random import Stream, Trials

Scores: TypeAlias = NDArray[np.float32]
# Returns scores[member, trial]. The members are split evenly, in order, between the rows of trials.
Evaluate: TypeAlias = Callable[[Population, Trials], Scores]


@dataclass
class SearchState:
    """All that a search remembers. Subclasses add only arrays and numbers, so it is its own checkpoint."""

    genes: NDArray[np.int8]
    lengths: NDArray[np.int64]
    fitness: NDArray[np.float64]
    leader: int  # the member most worth validating

    @property
    def population(self) -> Population:
        return Population(self.genes, self.lengths)

    def member_scores(self) -> NDArray[np.float64]:
        """Return each member's mean score, for the log. A search that selects by anything else overrides this."""
        return self.fitness

    def shapes(self, first: Self) -> dict[str, tuple[int, ...]]:
        """Of each array, if this state is a sound descendant of `first`."""
        return {name: value.shape for name, value in vars(first).items() if isinstance(value, np.ndarray)}


StateType = TypeVar("StateType", bound=SearchState)


class Search(Protocol[StateType]):
    @property
    def state_type(self) -> type[StateType]: ...

    def start(self, evaluate: Evaluate, rng: Stream) -> StateType:
        """Make and score the first population."""

    def advance(self, state: StateType, evaluate: Evaluate, rng: Stream) -> StateType:
        """Go on by one generation. The old state is used up."""
