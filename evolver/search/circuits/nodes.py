"""Make nodes, and change their traits. A function that adds a node writes it in the last row of `genes`."""

import numpy as np

from evolver.search.circuits.anatomy import NO_VALUE, Anatomy
from evolver.search.circuits.links import POINTS, aim, free_place, link, target_of
from evolver.search.circuits.sensors import give_sensor, scatter_pixel
from evolver.search.circuits.steps import nudged
from evolver.search.mutation import is_nominal
from evolver.search.variation import copy_gene
from protocol.layout import TOP
from protocol.maths import portable
from protocol.networks.kind import Genes
from protocol.networks.nodes import VIS_IN
from protocol.networks.wiring import NO_NODE, PINS, X, Y
from sim.random import Stream, below, unit

SECOND_LINK = 0.3  # the chance that a new node has two links, and not one
COPY_DISTANCE = (2.0, 14.0)  # from its original's pixel

# A bias repays fine steps. Other amounts, such as a gain, are places in a short table, where they would do nothing.
FINE_STEP = (1.5, 30.0)
COARSE_STEP = (7.0, 20.0)
FRESH_AMOUNT = 0.3  # the chance that such an amount is drawn afresh instead


@portable
def change_trait(gene: Genes, anatomy: Anatomy, rng: Stream) -> None:
    """Change one of a node's traits."""
    variable = int(np.searchsorted(anatomy.trait_chances[:-1], unit(rng), side="right"))
    plain = anatomy.plain_values[variable]
    if is_nominal(variable, anatomy.limits):
        is_made_plain = plain != NO_VALUE and gene[variable] != plain and unit(rng) < 0.5
        gene[variable] = plain if is_made_plain else below(rng, TOP + 1)
    elif plain != NO_VALUE:
        gene[variable] = nudged(gene[variable], FINE_STEP, rng)
    elif unit(rng) < FRESH_AMOUNT:
        gene[variable] = below(rng, TOP + 1)
    else:
        gene[variable] = nudged(gene[variable], COARSE_STEP, rng)


@portable
def add_lone_node(genes: Genes, anatomy: Anatomy, rng: Stream) -> None:
    """Add a node with random traits, no links and no sensor."""
    node = len(genes) - 1
    for variable in range(genes.shape[1]):
        is_plain = unit(rng) < anatomy.plain_chances[variable]
        genes[node, variable] = anatomy.plain_values[variable] if is_plain else below(rng, TOP + 1)
    if node < anatomy.limits.fixed:
        genes[node, X], genes[node, Y] = PINS[node, X], PINS[node, Y]
    else:
        genes[node, X], genes[node, Y] = free_place(genes[:node], rng)
    genes[node, anatomy.sight + VIS_IN] = 0
    for point in range(POINTS):
        aim(genes, node, point, node)


@portable
def _link_count(rng: Stream) -> int:
    return 2 if unit(rng) < SECOND_LINK else 1


@portable
def add_node(genes: Genes, is_seeing: bool, anatomy: Anatomy, rng: Stream) -> None:
    """Add a node that leads to one or two others. It has a sensor, or else links from one or two others."""
    node = len(genes) - 1
    add_lone_node(genes, anatomy, rng)
    if is_seeing:
        give_sensor(genes, node, anatomy, rng)
    else:
        for _ in range(_link_count(rng)):
            link(genes, below(rng, node), node, rng)
    for _ in range(_link_count(rng)):
        link(genes, node, below(rng, node), rng)


@portable
def add_copy(genes: Genes, original: int, anatomy: Anatomy, rng: Stream) -> None:
    """Add a node that leads where the original does, but looks elsewhere. Some of its traits may be made plain."""
    node = len(genes) - 1
    copy_gene(genes, original, genes, node)
    genes[node, X], genes[node, Y] = free_place(genes[:node], rng)
    for point in range(POINTS):
        if target_of(genes[:node], original, point) == NO_NODE:
            aim(genes, node, point, node)
    scatter_pixel(genes[node], COPY_DISTANCE, anatomy, rng)
    for variable in range(genes.shape[1]):
        if unit(rng) < anatomy.plain_chances[variable] / 2:
            genes[node, variable] = anatomy.plain_values[variable]
