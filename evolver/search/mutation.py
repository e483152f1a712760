"""Random genomes, and the four mutations of section 4.2.2, for any gene layout."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evolver.search.population import Population
from protocol.layout import Layout
from protocol.maths import portable
from sim.engine.compile import kernel
from sim.random import Stream, below, unit

DELETION, ADDITION = 0.008, 0.01  # per genome
STEP_SHARE = 0.8  # of changed variables take a step; the others are drawn afresh


class Limits(NamedTuple):
    """A layout, as compiled code can take it."""

    nominal: int  # a bit for each variable
    fixed: int
    least: int
    most: int
    top: int

    @classmethod
    def of(cls, layout: Layout) -> "Limits":
        nominal = sum(1 << place for place, name in enumerate(layout.variables) if name in layout.nominal)
        return cls(nominal, layout.fixed, layout.least, layout.most, layout.top)


@portable
def randomise(gene: NDArray[np.int8], limits: Limits, rng: Stream) -> None:
    for variable in range(len(gene)):
        gene[variable] = below(rng, limits.top + 1)


@portable
def stepped(value: int, step: int, limits: Limits, rng: Stream) -> int:
    return min(max(value + below(rng, 2 * step + 1) - step, 0), limits.top)


@portable
def _resize(genes: NDArray[np.int8], length: int, limits: Limits, rng: Stream) -> int:
    if unit(rng) < DELETION and length > max(limits.least, limits.fixed):
        length -= 1
        for gene in range(limits.fixed + below(rng, length + 1 - limits.fixed), length):
            for variable in range(genes.shape[1]):
                genes[gene, variable] = genes[gene + 1, variable]
    if unit(rng) < ADDITION and length < limits.most:
        randomise(genes[length], limits, rng)
        length += 1
    return length


@portable
def _unchanged_run(rate: float, rng: Stream) -> int:
    """How many variables to pass over before the next change: one draw in place of one for each."""
    return int(math.log(1.0 - unit(rng)) / math.log1p(-rate))


@portable
def mutate(population: Population, member: int, limits: Limits, rate: float, step: int, rng: Stream) -> None:
    """Change each variable with probability `rate`, mostly by up to ±`step`."""
    genes = population.genes[member]
    length = population.lengths[member] = _resize(genes, population.lengths[member], limits, rng)
    place = _unchanged_run(rate, rng)
    while place < length * genes.shape[1]:
        gene, variable = divmod(place, genes.shape[1])
        if unit(rng) >= STEP_SHARE:
            genes[gene, variable] = below(rng, limits.top + 1)
        elif not limits.nominal >> variable & 1:
            genes[gene, variable] = stepped(genes[gene, variable], step, limits, rng)
        place += 1 + _unchanged_run(rate, rng)


@kernel
def _fill_randomly(population: Population, limits: Limits, shortest: int, longest: int, rng: Stream) -> None:
    for member in range(len(population.lengths)):
        population.lengths[member] = shortest + below(rng, longest - shortest + 1)
        for gene in range(population.lengths[member]):
            randomise(population.genes[member, gene], limits, rng)


def first_population(
    size: int, layout: Layout, lengths: tuple[int, int], ancestor: Any | None, rng: Stream
) -> Population:
    """Copies of the ancestor if there is one, or else random genomes."""
    population = Population.empty(size, layout)
    if ancestor is None:
        shortest, longest = (min(max(length, layout.least), layout.most) for length in lengths)
        _fill_randomly(population, Limits.of(layout), shortest, longest, rng)
    else:
        population.genes[:, : len(ancestor)], population.lengths[:] = ancestor, len(ancestor)
    return population


@kernel
def _mutate_each(population: Population, members: Any, limits: Limits, rate: float, step: int, rng: Stream) -> None:
    for member in members:
        mutate(population, member, limits, rate, step, rng)


def mutate_all(population: Population, layout: Layout, members: Any, *, rate: float, step: int, rng: Stream) -> None:
    """`mutate` these members in place, for a search that is written in plain Python."""
    if not 0 < rate < 1 or population.genes.shape[1:] != (layout.most, layout.width):
        raise ValueError(f"expected a rate between 0 and 1, and room for {layout.most} genes of {layout.width}")
    _mutate_each(population, np.arange(population.size)[members], Limits.of(layout), rate, step, rng)
