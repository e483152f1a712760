"""Read and write the sensors of a genome. Here `genes` is always one genome, with no unused genes."""

import math

from evolver.search.circuits.anatomy import Anatomy
from evolver.search.circuits.steps import nudged, step_length
from protocol.layout import TOP
from protocol.maths import portable
from protocol.networks.kind import Genes
from protocol.networks.nodes import VIS_IN, VIS_R, VIS_THETA, VIS_THR
from protocol.networks.wiring import NO_NODE, RADIUS_PER_PIXEL
from sim.random import Stream, below, unit

RADIANS_PER_UNIT = 2 * math.pi / TOP

# These are in pixels.
MOVE_DISTANCE = (1.0, 10.0)
NEIGHBOUR_DISTANCE = (3.0, 12.0)
MOST_SHIFT_ACROSS = 5.0
MOST_SHIFT_UP = 2.0

THRESHOLD_STEP = (2.0, 20.0)
SHARED_THRESHOLD = 0.8  # the chance that a new threshold goes to every sensor


@portable
def sees(genes: Genes, node: int, anatomy: Anatomy) -> bool:
    """Say whether a node has a sensor."""
    return bool(node >= anatomy.limits.fixed and genes[node, anatomy.sight + VIS_IN] % 2 == 1)


@portable
def any_seeing(genes: Genes, anatomy: Anatomy, rng: Stream) -> int:
    """Return a random node that has a sensor, or NO_NODE."""
    chosen = NO_NODE
    count = 0
    for node in range(len(genes)):
        if sees(genes, node, anatomy):
            count += 1
            if below(rng, count) == 0:
                chosen = node
    return chosen


@portable
def _shift_pixel(gene: Genes, across: float, up: float, anatomy: Anatomy) -> None:
    """Move a sensor by so many pixels. A step in its polar coordinates would be long or short by where it is."""
    sensor = gene[anatomy.sight :]
    angle = sensor[VIS_THETA] * RADIANS_PER_UNIT
    x = sensor[VIS_R] * math.cos(angle) + across * RADIUS_PER_PIXEL
    y = sensor[VIS_R] * math.sin(angle) + up * RADIUS_PER_PIXEL
    sensor[VIS_R] = min(round(math.hypot(x, y)), TOP)
    sensor[VIS_THETA] = round(math.atan2(y, x) / RADIANS_PER_UNIT) % TOP


@portable
def scatter_pixel(gene: Genes, distances: tuple[float, float], anatomy: Anatomy, rng: Stream) -> None:
    """Move a sensor in a random direction, by a number of pixels in this range."""
    distance = step_length(distances, rng)
    direction = 2 * math.pi * unit(rng)
    _shift_pixel(gene, distance * math.cos(direction), distance * math.sin(direction), anatomy)


@portable
def move_pixel(gene: Genes, anatomy: Anatomy, rng: Stream) -> None:
    """Move one sensor a little."""
    scatter_pixel(gene, MOVE_DISTANCE, anatomy, rng)


@portable
def shift_pixels(genes: Genes, anatomy: Anatomy, rng: Stream) -> None:
    """Move all sensors alike. That keeps the pattern which they detect, as moving one at a time could not."""
    across = MOST_SHIFT_ACROSS * (2 * unit(rng) - 1)
    up = MOST_SHIFT_UP * (2 * unit(rng) - 1)
    for node in range(len(genes)):
        if sees(genes, node, anatomy):
            _shift_pixel(genes[node], across, up, anatomy)


@portable
def change_threshold(genes: Genes, node: int, anatomy: Anatomy, rng: Stream) -> None:
    """Change a sensor's threshold. Mostly all the others take it too, since they see the same light."""
    variable = anatomy.sight + VIS_THR
    threshold = nudged(genes[node, variable], THRESHOLD_STEP, rng) if unit(rng) < 0.5 else below(rng, TOP + 1)
    is_shared = unit(rng) < SHARED_THRESHOLD
    for other in range(len(genes)):
        if is_shared or other == node:
            genes[other, variable] = threshold


@portable
def give_sensor(genes: Genes, node: int, anatomy: Anatomy, rng: Stream) -> None:
    """Let a node see. It takes the threshold of another that sees, and half of the time looks near where that does."""
    model = any_seeing(genes, anatomy, rng)
    sensor = genes[node, anatomy.sight :]
    sensor[VIS_IN] = 1
    sensor[VIS_R] = below(rng, TOP + 1)
    sensor[VIS_THETA] = below(rng, TOP + 1)
    sensor[VIS_THR] = below(rng, TOP + 1)
    if model == NO_NODE:
        return
    sensor[VIS_THR] = genes[model, anatomy.sight + VIS_THR]
    if unit(rng) < 0.5:
        sensor[VIS_R] = genes[model, anatomy.sight + VIS_R]
        sensor[VIS_THETA] = genes[model, anatomy.sight + VIS_THETA]
        scatter_pixel(genes[node], NEIGHBOUR_DISTANCE, anatomy, rng)


@portable
def switch_sight(genes: Genes, node: int, anatomy: Anatomy, rng: Stream) -> None:
    """Take a node's sensor away, or give it one."""
    if sees(genes, node, anatomy):
        genes[node, anatomy.sight + VIS_IN] = 0
    else:
        give_sensor(genes, node, anatomy, rng)
