"""The shape of a genome: all that mutation and the genome file need to know of a network kind."""

from typing import NamedTuple

MAX_NODES = 64
MIN_NODES = 5
TOP = 100  # the highest value of a variable in a node's gene


class Layout(NamedTuple):
    """A genome is `least` to `most` genes, and a gene is one integer in 0..`top` per variable."""

    variables: tuple[str, ...]
    nominal: frozenset[str]  # values name choices, so a small step means nothing
    fixed: int  # leading genes that are never deleted
    least: int
    most: int = MAX_NODES
    top: int = TOP

    @property
    def width(self) -> int:
        """The number of variables in a gene."""
        return len(self.variables)
