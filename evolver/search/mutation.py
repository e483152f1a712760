"""Random genomes, and the four mutations of Husbands et al. (1998), section 4.2.2, for any gene layout.

The mutations are to delete a gene, to add a random one, to move a variable by a small step, and to draw one afresh.
A search in plain Python needs only `first_population` and `mutate_all`. The other functions are for compiled searches.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evolver.search.population import Places, Population
from protocol.layout import Layout
from protocol.maths import portable
from sim.engine.compile import kernel
from sim.random import Stream, below, unit

DELETION = 0.008  # the chance that a genome loses a gene
ADDITION = 0.01  # the chance that it gains one
STEP_SHARE = 0.8  # this share of changed variables take a step, and the others are drawn afresh


class Limits(NamedTuple):
    """A `Layout` as plain numbers, which compiled code can take.

    Attributes:
        nominal: Bit n is set if variable n names a choice, so that a small step in it would mean nothing.
        fixed: How many leading genes are never deleted.
        least: The fewest genes that a genome may have.
        most: The most genes that a genome may have.
        top: The highest value of a variable. The lowest is 0.
    """

    nominal: int
    fixed: int
    least: int
    most: int
    top: int

    @classmethod
    def of(cls, layout: Layout) -> "Limits":
        """Return the limits of a layout."""
        nominal = sum(1 << place for place, name in enumerate(layout.variables) if name in layout.nominal)
        return cls(nominal, layout.fixed, layout.least, layout.most, layout.top)


@portable
def is_nominal(variable: int, limits: Limits) -> bool:
    """Say whether the variable at this place in a gene names a choice."""
    return (limits.nominal >> variable) & 1 == 1


@portable
def can_shrink(length: int, limits: Limits) -> bool:
    """Say whether a genome of `length` genes may lose one."""
    return length > max(limits.least, limits.fixed)


@portable
def unfixed_gene(length: int, limits: Limits, rng: Stream) -> int:
    """Return the place of a random gene, among those of a genome of `length` genes that may be deleted."""
    return limits.fixed + below(rng, length - limits.fixed)


@portable
def randomise(gene: NDArray[np.int8], limits: Limits, rng: Stream) -> None:
    """Draw every variable of one gene afresh, in place."""
    for variable in range(len(gene)):
        gene[variable] = below(rng, limits.top + 1)


@portable
def stepped(value: int, step: int, limits: Limits, rng: Stream) -> int:
    """Return `value` moved by a random amount of up to ±`step`, and clipped to a variable's range."""
    moved = value + below(rng, 2 * step + 1) - step
    return min(max(moved, 0), limits.top)


@portable
def _resize(genes: NDArray[np.int8], length: int, limits: Limits, rng: Stream) -> int:
    """Perhaps delete a gene, perhaps add one, and return the new length."""
    if unit(rng) < DELETION and can_shrink(length, limits):
        deleted = unfixed_gene(length, limits, rng)
        length -= 1
        for gene in range(deleted, length):
            for variable in range(genes.shape[1]):
                genes[gene, variable] = genes[gene + 1, variable]
    if unit(rng) < ADDITION and length < limits.most:
        randomise(genes[length], limits, rng)
        length += 1
    return length


@portable
def _unchanged_run(rate: float, rng: Stream) -> int:
    """Return how many variables to pass over before the next change. This one draw replaces a draw for each."""
    return int(math.log(1.0 - unit(rng)) / math.log1p(-rate))


@portable
def mutate(population: Population, member: int, limits: Limits, rate: float, step: int, rng: Stream) -> None:
    """Mutate one member in place, as `mutate_all` describes. This is for compiled code, and checks no argument."""
    genes = population.genes[member]
    width = genes.shape[1]
    length = _resize(genes, population.lengths[member], limits, rng)
    population.lengths[member] = length
    place = _unchanged_run(rate, rng)
    while place < length * width:
        gene, variable = divmod(place, width)
        if unit(rng) >= STEP_SHARE:
            genes[gene, variable] = below(rng, limits.top + 1)
        elif not is_nominal(variable, limits):
            genes[gene, variable] = stepped(genes[gene, variable], step, limits, rng)
        place += 1 + _unchanged_run(rate, rng)


@kernel
def _fill_randomly(population: Population, limits: Limits, shortest: int, longest: int, rng: Stream) -> None:
    for member in range(len(population.lengths)):
        population.lengths[member] = shortest + below(rng, longest - shortest + 1)
        for gene in range(population.lengths[member]):
            randomise(population.genes[member, gene], limits, rng)


def _allowed_length(length: int, layout: Layout) -> int:
    return min(max(length, layout.least), layout.most)


def first_population(
    size: int, layout: Layout, lengths: tuple[int, int], ancestor: NDArray[np.int8] | None, rng: Stream
) -> Population:
    """Make the population that a search starts with.

    Args:
        size: The number of members.
        layout: The layout that the search was given.
        lengths: The fewest and the most genes of a random genome. Each is clipped to what the layout allows.
        ancestor: Genes, indexed by [gene, variable], of which every member is an exact copy. With None, every
            member is random.
        rng: The generator to draw from.

    Returns:
        A population in which every member has room to grow to the layout's limit.
    """
    population = Population.empty(size, layout)
    if ancestor is None:
        shortest, longest = lengths
        limits = Limits.of(layout)
        _fill_randomly(population, limits, _allowed_length(shortest, layout), _allowed_length(longest, layout), rng)
    else:
        population.genes[:, : len(ancestor)] = ancestor
        population.lengths[:] = len(ancestor)
    return population


@kernel
def _mutate_each(
    population: Population, members: NDArray[np.int64], limits: Limits, rate: float, step: int, rng: Stream
) -> None:
    for member in members:
        mutate(population, member, limits, rate, step, rng)


def mutate_all(population: Population, layout: Layout, members: Places, *, rate: float, step: int, rng: Stream) -> None:
    """Mutate some members in place.

    Each may lose a gene and may gain a random one, with the chances `DELETION` and `ADDITION`. Then each of its
    variables changes with the chance `rate`. Most changes are steps, which leave a nominal variable alone, and the
    others draw the value afresh.

    Args:
        population: One from `first_population`, or taken from one, so that its members have room to grow.
        layout: The layout that the search was given.
        members: Which members to mutate, as places, a mask or a slice.
        rate: The chance that a variable changes. It must be above 0 and below 1.
        step: The largest step, up or down.
        rng: The generator to draw from.

    Raises:
        ValueError: The rate is out of range, or the population's room doesn't match the layout.
        IndexError: A place is outside the population.
    """
    has_room = population.genes.shape[1:] == (layout.most, layout.width)
    if not (0 < rate < 1 and has_room):
        raise ValueError(f"expected a rate between 0 and 1, and room for {layout.most} genes of {layout.width}")
    places = np.arange(population.size)[members]
    _mutate_each(population, places, Limits.of(layout), rate, step, rng)
