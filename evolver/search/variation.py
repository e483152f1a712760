"""How the default search makes a child: crossover, a gene more or fewer, and changes to single variables."""

from typing import Any

from evolver.search.mutation import Limits, randomise, stepped
from protocol.maths import portable
from sim.random import Stream, below, unit

CROSSOVER, DELETION, ADDITION, DUPLICATION = 0.7, 0.2, 0.05, 0.04  # per child
FEWEST_CHANGES, MOST_CHANGES, MOST_CHANGED_SHARE = 4.0, 20.0, 0.25
STEPS = (2, 5, 10, 20)
FRESH, BORROWED = 0.2, 0.2  # of changes; the others are steps
COPY_CHANGES = (0.15, 0.6)  # the share of a duplicate's variables that change


@portable
def copy_gene(source: Any, place: int, target: Any, target_place: int) -> None:
    for variable in range(source.shape[1]):
        target[target_place, variable] = source[place, variable]


@portable
def cross(genes: Any, mate: Any, shared: int, rng: Stream) -> None:
    """Take each of the first `shared` genes from the mate, or not, by the toss of a coin."""
    for gene in range(shared):
        if unit(rng) < 0.5:
            copy_gene(mate, gene, genes, gene)


@portable
def _change(genes: Any, length: int, gene: int, variable: int, step: int, limits: Limits, rng: Stream) -> None:
    """A value that serves one gene, such as a pixel's threshold, often serves another."""
    luck = unit(rng)
    if luck < FRESH:
        genes[gene, variable] = below(rng, limits.top + 1)
    elif luck < FRESH + BORROWED:
        genes[gene, variable] = genes[below(rng, length), variable]
    elif not limits.nominal >> variable & 1:
        genes[gene, variable] = stepped(genes[gene, variable], step, limits, rng)


@portable
def vary(genes: Any, length: int, gently: bool, limits: Limits, rng: Stream) -> int:
    """Returns the new length. Deletions far outnumber additions, since every idle node costs time."""
    width, step = genes.shape[1], STEPS[below(rng, len(STEPS))]
    changes = FEWEST_CHANGES * (MOST_CHANGES / FEWEST_CHANGES) ** unit(rng)
    changes = min(changes, MOST_CHANGED_SHARE * length * width) * (0.5 if gently else 1.0)
    if unit(rng) < DELETION and length > max(limits.least, limits.fixed):
        length, changes = length - 1, changes / 2
        # The last gene fills the gap, so that the others stay in line for crossover.
        copy_gene(genes, length, genes, limits.fixed + below(rng, length + 1 - limits.fixed))
    luck = unit(rng) if length < limits.most else 1.0
    if luck < DUPLICATION:
        copy_gene(genes, limits.fixed + below(rng, length - limits.fixed), genes, length)
        share = COPY_CHANGES[0] + (COPY_CHANGES[1] - COPY_CHANGES[0]) * unit(rng)
        for variable in range(width):
            if unit(rng) < share:
                _change(genes, length, length, variable, 2 * step, limits, rng)
        return length + 1
    if luck < DUPLICATION + ADDITION:
        randomise(genes[length], limits, rng)
        length, changes = length + 1, changes / 2
    for _ in range(int(2 * changes * unit(rng) + 0.5)):
        _change(genes, length, below(rng, length), below(rng, width), step, limits, rng)
    return length
