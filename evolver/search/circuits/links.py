"""Read and write the links of a genome whose wiring is points.

Here `genes` is always one genome, indexed by [gene, variable], with no unused genes. Its nodes are kept a point's
reach apart, so a point on a node links to that node, and a point on its own node links to none.
"""

from evolver.search.circuits.anatomy import NO_PLACE, Anatomy
from protocol.layout import TOP
from protocol.maths import portable
from protocol.networks.kind import Genes
from protocol.networks.wiring import LINKS, NO_NODE, POINT_REACH, POINT_VARIABLES, POINT_WIDTH, X, Y, node_at_point
from sim.random import Stream, below, unit

POINTS = len(POINT_VARIABLES) // POINT_WIDTH
TRIES_FOR_A_PLACE = 20
LED_ELSEWHERE = 0.3  # the chance that a link which is cut gets a new target


@portable
def target_of(genes: Genes, source: int, point: int) -> int:
    """Return the node to which one of the source's points links it, or NO_NODE."""
    return node_at_point(genes[source, LINKS + POINT_WIDTH * point :], source, genes[:, X], genes[:, Y])


@portable
def aim(genes: Genes, source: int, point: int, target: int) -> None:
    """Put one of the source's points on the target. If that is the source itself, the point makes no link."""
    genes[source, LINKS + POINT_WIDTH * point + X] = genes[target, X]
    genes[source, LINKS + POINT_WIDTH * point + Y] = genes[target, Y]


@portable
def link(genes: Genes, source: int, target: int, rng: Stream) -> None:
    """Link the source to the target with a random point. If that is in use, a second draw may find a spare one."""
    point = below(rng, POINTS)
    if target_of(genes, source, point) != NO_NODE:
        point = below(rng, POINTS)
    aim(genes, source, point, target)


@portable
def cut_link(genes: Genes, rng: Stream) -> None:
    """Cut a random link, or sometimes lead it to another node."""
    for _ in range(POINTS * len(genes)):
        source = below(rng, len(genes))
        point = below(rng, POINTS)
        if target_of(genes, source, point) != NO_NODE:
            target = below(rng, len(genes)) if unit(rng) < LED_ELSEWHERE else source
            aim(genes, source, point, target)
            return


@portable
def _is_free(genes: Genes, x: int, y: int) -> bool:
    for gene in genes:  # noqa: SIM110 - numba can't compile a generator here
        if (gene[X] - x) ** 2 + (gene[Y] - y) ** 2 < POINT_REACH**2:
            return False
    return True


@portable
def free_place(genes: Genes, rng: Stream) -> tuple[int, int]:
    """Return a random place that is out of reach of every node, if the plane is not too crowded to find one."""
    x = 0
    y = 0
    for _ in range(TRIES_FOR_A_PLACE):
        x = below(rng, TOP + 1)
        y = below(rng, TOP + 1)
        if _is_free(genes, x, y):
            break
    return x, y


@portable
def move_node(genes: Genes, node: int, rng: Stream) -> None:
    """Move a node, and the points that lie on it. Its links stay as they were, so only gas feels the change."""
    x, y = free_place(genes, rng)
    for gene in genes:
        for point in range(POINTS):
            place = gene[LINKS + POINT_WIDTH * point :]
            if place[X] == genes[node, X] and place[Y] == genes[node, Y]:
                place[X] = x
                place[Y] = y
    genes[node, X] = x
    genes[node, Y] = y


@portable
def remove(genes: Genes, node: int) -> int:
    """Remove a node and the links that lead to it, and return how many are left. The last node fills the gap."""
    for source in range(len(genes)):
        for point in range(POINTS):
            if target_of(genes, source, point) == node:
                aim(genes, source, point, source)
    last = len(genes) - 1
    for variable in range(genes.shape[1]):
        genes[node, variable] = genes[last, variable]
    return last


@portable
def _is_idle(genes: Genes, node: int, anatomy: Anatomy) -> bool:
    for point in range(POINTS):
        if target_of(genes, node, point) != NO_NODE:
            return False
    return anatomy.trigger == NO_PLACE or genes[node, anatomy.trigger] == 0


@portable
def remove_idle(genes: Genes, anatomy: Anatomy) -> int:
    """Remove nodes that neither link to another nor emit, as far as the limits allow, and return how many are left."""
    length = len(genes)
    for node in range(length - 1, anatomy.limits.fixed - 1, -1):
        if length > anatomy.limits.least and _is_idle(genes[:length], node, anatomy):
            length = remove(genes[:length], node)
    return length
