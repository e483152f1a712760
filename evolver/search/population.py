"""Genomes of different lengths, packed into arrays that compiled code can take."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.layout import Layout
from protocol.maths import portable


class Population(NamedTuple):
    genes: NDArray[np.int8]  # [member, gene, variable]; genes past a member's length mean nothing
    lengths: NDArray[np.int64]

    @classmethod
    def empty(cls, size: int, layout: Layout) -> "Population":
        return cls(np.zeros((size, layout.most, layout.width), np.int8), np.zeros(size, np.int64))

    @classmethod
    def of(cls, genomes: Sequence[NDArray[np.int8]]) -> "Population":
        lengths = np.array([len(genes) for genes in genomes], np.int64)
        packed = np.zeros((len(genomes), lengths.max(), genomes[0].shape[1]), np.int8)
        for slot, genes in zip(packed, genomes, strict=True):
            slot[: len(genes)] = genes
        return cls(packed, lengths)

    @property
    def size(self) -> int:
        return len(self.lengths)

    def member(self, place: int) -> NDArray[np.int8]:
        return self.genes[place, : self.lengths[place]].copy()

    def take(self, places: Any) -> "Population":
        return Population(self.genes[places], self.lengths[places])


@portable
def copy_member(source: Population, place: int, target: Population, target_place: int) -> None:
    old, new = source.genes[place].reshape(-1), target.genes[target_place].reshape(-1)
    for variable in range(source.lengths[place] * source.genes.shape[2]):
        new[variable] = old[variable]
    target.lengths[target_place] = source.lengths[place]
