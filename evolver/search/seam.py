"""The seam that every search fills.

A search breeds genomes and asks for their scores. It never sees the task. To write one, make a class that takes
`(settings, layout, ancestor)` and has the members of `Search`, and pass that class to `evolver.evolve` as `search`:

- `settings` is the run's `SearchSettings`.
- `layout` is a `protocol.layout.Layout`, which says how many genes a genome may have, and what values they take.
- `ancestor` is an array of genes to start from, indexed by [gene, variable], or None for a random start.

docs/examples/from_python.py has a whole search to start from.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from evolver.search.population import Population
from sim.random import Stream, Trials

# Scores are indexed by [member, trial], and higher is better. In a task that scores 0..1, only 1 is a success.
Scores: TypeAlias = NDArray[np.float32]

# `evaluate(population, trials)` returns each member's score in each of its trials, and charges them to the budget.
# `trials` holds ids from `sim.random.fresh_trials`, indexed by [row, trial]. The members are split evenly, in order,
# between the rows. So with one row all members face the same trials, and with a row each they all face their own.
Evaluate: TypeAlias = Callable[[Population, Trials], Scores]


class InputRanges(NamedTuple):
    """The usual middle of each of a task's inputs, and how far from that it usually is."""

    centres: NDArray[np.float64]
    spreads: NDArray[np.float64]


class Hints(NamedTuple):
    """What a built-in search is told of its task."""

    scores_are_unit: bool = True  # if not, they may be any number
    is_noisy: bool = True  # whether trials differ from one another
    is_slow: bool = False  # whether they run in a simulator in Python
    input_ranges: Callable[[], InputRanges] | None = None  # None if the inputs are within about ±1


@dataclass
class SearchState:
    """All that a search remembers from one generation to the next.

    A search that must remember more uses a subclass. A built-in search's state is its whole checkpoint, written
    field by field under the fields' names, so it may add only arrays and numbers.

    Attributes:
        genes: The population's genes, as `Population` holds them.
        lengths: How many genes each member has.
        fitness: What the search thinks of each member. Higher is better.
        leader: The place of the member that is most worth validating. Only a leader can become the run's result.
    """

    genes: NDArray[Any]
    lengths: NDArray[np.int64]
    fitness: NDArray[np.float64]
    leader: int

    @property
    def population(self) -> Population:
        """The members, as a `Population` that shares this state's arrays."""
        return Population(self.genes, self.lengths)

    def member_scores(self) -> NDArray[np.float64]:
        """Return each member's mean score, for the log. Override this if `fitness` is anything else."""
        return self.fitness

    def shapes(self, first: Self) -> dict[str, tuple[int, ...]]:
        """Return the shape that each array field should have, given the state `first` that a search starts with.

        A checkpoint whose arrays have other shapes is refused as damaged. Override this if they change in a run.
        """
        return {name: value.shape for name, value in vars(first).items() if isinstance(value, np.ndarray)}


StateType = TypeVar("StateType", bound=SearchState)


class Search(Protocol[StateType]):
    """A way to get from one generation to the next.

    Draw all randomness from `rng`, with the functions of `sim.random`, so that a seed always gives the same run.
    A search never decides when to stop. It also lets through any error that `evaluate` raises, such as the
    `UserError` for a mistake in a user's task.
    """

    @property
    def state_type(self) -> type[StateType]:
        """The class of this search's states, with which a checkpoint is read back. A class attribute will do."""

    def start(self, evaluate: Evaluate, rng: Stream) -> StateType:
        """Make the first population, score it with `evaluate`, and return the state of generation 0."""

    def advance(self, state: StateType, evaluate: Evaluate, rng: Stream) -> StateType:
        """Breed and score one more generation, and return its state.

        The caller never reads `state` again, so it may be changed in place and returned. Each generation gets an
        `rng` of its own.
        """
