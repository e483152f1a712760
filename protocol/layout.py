"""The shape of a genome: all that a search and the genome file need to know of a network kind."""

from typing import Any, NamedTuple

import numpy as np

MAX_NODES = 64  # that have genes
MIN_NODES = 5
TOP = 100  # the highest value of a variable in a node's gene
MAX_INPUTS = TOP + 1
MAX_IDS = MAX_NODES + MAX_INPUTS  # a fully connected network also has a node for each input
LARGEST_REAL = 1e18  # of a real gene or an input, so that a sum of their products is finite in float32

# The variables of a real gene that a search knows by name.
BIAS = "bias"
INPUT_PREFIX = "input_"


class Layout(NamedTuple):
    """A genome is `least` to `most` genes, and a gene is one integer in 0..`top` per variable.

    If it `is_real`, the values are floats instead. Each gene then goes on past its variables, with the weight of a
    link from each gene's node.
    """

    variables: tuple[str, ...]
    nominal: frozenset[str]  # values name choices, so a small step means nothing
    fixed: int  # leading genes that are never deleted
    least: int
    most: int = MAX_NODES
    top: int = TOP
    is_real: bool = False

    @property
    def width(self) -> int:
        """The number of variables in a gene."""
        return len(self.variables)

    def width_at(self, length: int) -> int:
        """Return the number of values in each gene of a genome that has this many."""
        return self.width + length if self.is_real else self.width

    @property
    def dtype(self) -> type[np.number[Any]]:
        """The type of the values."""
        return np.float32 if self.is_real else np.int8

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that a value may be."""
        return (-LARGEST_REAL, LARGEST_REAL) if self.is_real else (0, self.top)
