"""Whole populations of circuits: the first, and each one after it."""

import numpy as np
from numpy.typing import NDArray

from evolver.search.circuits.anatomy import Anatomy
from evolver.search.circuits.edits import vary
from evolver.search.circuits.links import link
from evolver.search.circuits.nodes import add_lone_node, add_node
from evolver.search.mutation import first_population
from evolver.search.population import Population
from evolver.search.variation import copy_gene
from protocol.layout import Layout
from protocol.networks.kind import Genes
from protocol.networks.wiring import PINS, X, Y
from sim.engine.compile import kernel
from sim.random import Stream, below

MOST_SPARE_LINKS = 3  # that a first genome has, besides those of its seeing nodes
MOST_GROWTH = 3  # nodes by which a child may outgrow the longest parent


@kernel
def _wire_afresh(population: Population, anatomy: Anatomy, rng: Stream) -> None:
    for member in range(len(population.lengths)):
        length = population.lengths[member]
        genes = population.genes[member, :length]
        for node in range(length):
            if node < anatomy.limits.fixed:
                add_lone_node(genes[: node + 1], anatomy, rng)
            else:
                add_node(genes[: node + 1], True, anatomy, rng)
        for _ in range(below(rng, MOST_SPARE_LINKS + 1)):
            link(genes, below(rng, length), below(rng, length), rng)


def first_circuits(
    size: int, layout: Layout, lengths: tuple[int, int], ancestor: Genes | None, rng: Stream
) -> Population:
    """Return copies of the ancestor, or else random circuits in which every node but the outputs sees."""
    population = first_population(size, layout, lengths, ancestor, rng)
    if ancestor is None:
        _wire_afresh(population, Anatomy.of(layout), rng)
    # Decoding pins the outputs wherever their genes put them, but the edits go by the genes.
    population.genes[:, : layout.fixed, [X, Y]] = PINS[: layout.fixed]
    return population


@kernel
def children_of(
    population: Population,
    parents: NDArray[np.int64],
    survives: NDArray[np.bool_],
    boldness: float,
    anatomy: Anatomy,
    rng: Stream,
) -> Population:
    """Return a copy of each of these parents. All but those that survive are edited, as `vary` describes."""
    longest = min(population.lengths.max() + MOST_GROWTH, anatomy.limits.most)
    genes = np.zeros((len(parents), longest, population.genes.shape[2]), np.int8)
    lengths = np.empty(len(parents), np.int64)
    for child, parent in enumerate(parents):
        length = population.lengths[parent]
        for gene in range(length):
            copy_gene(population.genes[parent], gene, genes[child], gene)
        lengths[child] = length if survives[child] else vary(genes[child], length, boldness, anatomy, rng)
    return Population(genes, lengths)
