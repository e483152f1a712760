"""How the default search makes a child: crossover, a gene more or fewer, and changes to single variables.

Here `genes` is always one genome, indexed by [gene, variable], of which the first `length` genes are in use.
"""

import numpy as np
from numpy.typing import NDArray

from evolver.search.mutation import Limits, can_shrink, is_nominal, randomise, stepped, unfixed_gene
from protocol.maths import portable
from sim.random import Stream, below, unit

# The chances for each child. Deletions far outnumber additions, since every idle node costs time.
CROSSOVER = 0.7
DELETION = 0.2
ADDITION = 0.05
DUPLICATION = 0.04

# Each child draws its mean number of changed variables from this range, and its largest step from `STEPS`.
FEWEST_CHANGES = 4.0
MOST_CHANGES = 20.0
MOST_CHANGED_SHARE = 0.25  # of its variables, which limits the changes in a small genome
STEPS = (2, 5, 10, 20)

# The shares of changes that draw a value afresh, and that borrow it from another gene. The others are steps.
FRESH = 0.2
BORROWED = 0.2

# A duplicated gene has a share of its variables changed, which is drawn from this range.
LEAST_COPY_CHANGE = 0.15
MOST_COPY_CHANGE = 0.6


@portable
def copy_gene(source: NDArray[np.int8], place: int, target: NDArray[np.int8], target_place: int) -> None:
    """Overwrite a gene of the genome `target` with one of the genome `source`."""
    for variable in range(source.shape[1]):
        target[target_place, variable] = source[place, variable]


@portable
def cross(genes: NDArray[np.int8], mate: NDArray[np.int8], shared: int, rng: Stream) -> None:
    """Take each of the first `shared` genes from the mate, or not, by the toss of a coin."""
    for gene in range(shared):
        if unit(rng) < 0.5:
            copy_gene(mate, gene, genes, gene)


@portable
def _change(
    genes: NDArray[np.int8], length: int, gene: int, variable: int, step: int, limits: Limits, rng: Stream
) -> None:
    """Change one variable. It may be borrowed, since a value that serves one gene often serves another."""
    luck = unit(rng)
    if luck < FRESH:
        genes[gene, variable] = below(rng, limits.top + 1)
    elif luck < FRESH + BORROWED:
        lender = below(rng, length)
        genes[gene, variable] = genes[lender, variable]
    elif not is_nominal(variable, limits):
        genes[gene, variable] = stepped(genes[gene, variable], step, limits, rng)


@portable
def _append_altered_copy(genes: NDArray[np.int8], length: int, step: int, limits: Limits, rng: Stream) -> None:
    """Copy a random gene to the place after the last, and change some of the copy's variables."""
    original = unfixed_gene(length, limits, rng)
    copy_gene(genes, original, genes, length)
    share = LEAST_COPY_CHANGE + (MOST_COPY_CHANGE - LEAST_COPY_CHANGE) * unit(rng)
    for variable in range(genes.shape[1]):
        if unit(rng) < share:
            _change(genes, length, length, variable, 2 * step, limits, rng)


@portable
def vary(genes: NDArray[np.int8], length: int, was_crossed: bool, limits: Limits, rng: Stream) -> int:
    """Mutate a child in place, and return its new length.

    Crossover, a deletion and an addition each halve the changes to single variables.
    """
    width = genes.shape[1]
    step = STEPS[below(rng, len(STEPS))]
    mean_changes = FEWEST_CHANGES * (MOST_CHANGES / FEWEST_CHANGES) ** unit(rng)
    mean_changes = min(mean_changes, MOST_CHANGED_SHARE * length * width)
    if was_crossed:
        mean_changes /= 2

    if unit(rng) < DELETION and can_shrink(length, limits):
        deleted = unfixed_gene(length, limits, rng)
        length -= 1
        # The last gene fills the gap, so that the others stay in line for crossover.
        copy_gene(genes, length, genes, deleted)
        mean_changes /= 2

    if length < limits.most:
        luck = unit(rng)
        if luck < DUPLICATION:
            _append_altered_copy(genes, length, step, limits, rng)
            return length + 1
        if luck < DUPLICATION + ADDITION:
            randomise(genes[length], limits, rng)
            length += 1
            mean_changes /= 2

    changes = int(2 * mean_changes * unit(rng) + 0.5)  # from none to twice the mean, rounded
    for _ in range(changes):
        gene = below(rng, length)
        variable = below(rng, width)
        _change(genes, length, gene, variable, step, limits, rng)
    return length
