"""Genomes of different lengths, packed into arrays that compiled code can take."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from protocol.layout import Layout
from protocol.maths import portable

# Some members of a population, picked as NumPy would: by their places, by a mask, or by a slice.
Places: TypeAlias = Sequence[int] | NDArray[np.integer[Any]] | NDArray[np.bool_] | slice


class Population(NamedTuple):
    """Many genomes, each of which is called a member and is known by its place.

    A genome is a list of genes, such as one for each node of a network. A gene is a row of numbers, called
    its variables. They are small whole numbers, unless the layout is real. Real members all have one length.

    Attributes:
        genes: The values, indexed by [member, gene, variable]. Genes past a member's length mean nothing.
        lengths: How many genes each member has.
    """

    genes: NDArray[Any]
    lengths: NDArray[np.int64]

    @classmethod
    def empty(cls, size: int, layout: Layout) -> "Population":
        """Return `size` members of no genes, each with room for the longest genome that `layout` allows."""
        return cls(np.zeros((size, layout.most, layout.width), np.int8), np.zeros(size, np.int64))

    @classmethod
    def of(cls, genomes: Sequence[NDArray[Any]]) -> "Population":
        """Pack copies of one or more genomes, each indexed by [gene, variable].

        There is room only for the longest of them, so the result can be scored, but not mutated.
        """
        lengths = np.array([len(genes) for genes in genomes], np.int64)
        width = genomes[0].shape[1]
        packed = np.zeros((len(genomes), lengths.max(), width), genomes[0].dtype)
        for slot, genes in zip(packed, genomes, strict=True):
            slot[: len(genes)] = genes
        return cls(packed, lengths)

    @property
    def size(self) -> int:
        """The number of members."""
        return len(self.lengths)

    def member(self, place: int) -> NDArray[Any]:
        """Return a copy of one member's genes, indexed by [gene, variable], without the unused room."""
        return self.genes[place, : self.lengths[place]].copy()

    def take(self, places: Places) -> "Population":
        """Return the members at `places`, in that order. A place may come more than once.

        They are copies, unless `places` is a slice. A place outside the population raises `IndexError`.
        """
        return Population(self.genes[places], self.lengths[places])


@portable
def copy_member(source: Population, place: int, target: Population, target_place: int) -> None:
    """Overwrite a member of `target` with one of `source`. The target must have room, which is not checked."""
    old_values = source.genes[place].reshape(-1)
    new_values = target.genes[target_place].reshape(-1)
    for variable in range(source.lengths[place] * source.genes.shape[2]):
        new_values[variable] = old_values[variable]
    target.lengths[target_place] = source.lengths[place]
