"""Where nodes sit on the plane, which links they grow, and what they sense.

Decoding is part of the genome format. Distances are compared in whole gene units, and TIE is added
before a floor or an angle test, so that ties fall the same way on every machine.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from protocol.layout import TOP
from protocol.maths import borrowing, portable
from protocol.networks.kind import Genes, Plan

Coordinates: TypeAlias = NDArray[np.signedinteger[Any]]  # the x or the y of every node, in hundredths of the plane
Weights: TypeAlias = NDArray[np.float64]

IMAGE = 40  # pixels across the camera's image
CENTRE = (IMAGE - 1) / 2
TIE = 1e-9
POINT_REACH = 10  # a point links to the nearest node within this distance
NO_NODE = -1
RADIUS_PER_PIXEL = 5.0  # so that a sensor's greatest radius reaches the edge of the image

SEGMENT_VARIABLES = ("R_p", "extent_p", "axis_p", "R_n", "extent_n", "axis_n")
POINT_VARIABLES = ("x_p1", "y_p1", "x_p2", "y_p2", "x_n1", "y_n1", "x_n2", "y_n2")
X, Y, LINKS = range(3)  # places in a gene
SEGMENT_WIDTH = 3  # the variables in one segment
POINT_WIDTH = 2

# Output nodes are pinned: the corners, then the middle of each side, then its quarters.
PINS = np.array([
    (0, 100), (0, 0), (100, 100), (100, 0), (50, 100), (50, 0), (0, 50), (100, 50),
    (25, 100), (25, 0), (75, 100), (75, 0), (0, 75), (100, 75), (0, 25), (100, 25),
])  # fmt: skip
MAX_OUTPUTS = len(PINS)

# By a variable's value, where TOP is a whole turn. The last table is for half of that angle.
_COSINE = np.array([math.cos(value * math.pi / 50) for value in range(TOP + 1)])
_SINE = np.array([math.sin(value * math.pi / 50) for value in range(TOP + 1)])
_HALF_COSINE = np.array([math.cos(value * math.pi / 100) for value in range(TOP + 1)])


def pixel_pitch(fov_deg: float) -> float:
    """Return how far a pixel's ray is to the side of its neighbour's, one unit ahead."""
    return math.tan(math.radians(fov_deg / 2)) / (IMAGE / 2)


@portable
def positions(genes: Genes, plan: Plan) -> tuple[Coordinates, Coordinates]:
    """Return every node's x, and every node's y."""
    x = np.empty(len(genes), np.int64)
    y = np.empty(len(genes), np.int64)
    for node in range(len(genes)):
        pinned = node < plan.outputs
        x[node] = PINS[node, X] if pinned else genes[node, X]
        y[node] = PINS[node, Y] if pinned else genes[node, Y]
    return x, y


@portable
def _grow_segment(
    segment: Genes, strength: float, source: int, x: Coordinates, y: Coordinates, weight_to: Weights
) -> None:
    """Link the source to every node inside a segment of a circle round it."""
    diameter = int(segment[0])
    extent = segment[1]
    axis = segment[2]
    for target in range(len(x)):
        dx = x[target] - x[source]
        dy = y[target] - y[source]
        squared = dx * dx + dy * dy
        along = dx * _COSINE[axis] + dy * _SINE[axis]
        within_angle = along >= math.sqrt(squared) * _HALF_COSINE[extent] - TIE
        within_reach = 4 * squared < diameter * diameter
        # Multiplying is faster than a branch that can't be predicted.
        weight_to[target] += strength * (within_reach & within_angle)


@portable
def node_at_point(point: Genes, source: int, x: Coordinates, y: Coordinates) -> int:
    """Return the node nearest to one of the source's points, or NO_NODE if none is within reach."""
    nearest = NO_NODE
    least_squared = POINT_REACH**2
    for target in range(len(x)):
        dx = x[target] - point[X]
        dy = y[target] - point[Y]
        squared = dx * dx + dy * dy
        if squared < least_squared and target != source:
            nearest = target
            least_squared = squared
    return nearest


@portable
def _grow_point(point: Genes, strength: float, source: int, x: Coordinates, y: Coordinates, weight_to: Weights) -> None:
    """Link the source to the node at a point, if there is one."""
    target = node_at_point(point, source, x, y)
    if target != NO_NODE:
        weight_to[target] += strength


@portable
def links_per_node(plan: Plan) -> int:
    """Return how many points or segments each node has."""
    return 4 if plan.points else 2


@portable
def signs(size: int, plan: Plan, excitatory: float, inhibitory: float) -> Weights:
    """Return strengths for `link_weights`, where the first half of a node's points or segments excite."""
    strengths = np.empty((size, links_per_node(plan)))
    for source in range(size):
        for link in range(strengths.shape[1]):
            strengths[source, link] = excitatory if 2 * link < strengths.shape[1] else inhibitory
    return strengths


@borrowing
def _grow_links(genes: Genes, plan: Plan, x: Coordinates, y: Coordinates, strengths: Weights, weights: Weights) -> None:
    for source in range(len(genes)):
        gene = genes[source]
        weight_to = weights[source]
        for link in range(strengths.shape[1]):
            if plan.points:
                _grow_point(gene[LINKS + POINT_WIDTH * link :], strengths[source, link], source, x, y, weight_to)
            else:
                _grow_segment(gene[LINKS + SEGMENT_WIDTH * link :], strengths[source, link], source, x, y, weight_to)
        weight_to[source] = 0


@portable
def link_weights(genes: Genes, plan: Plan, x: Coordinates, y: Coordinates, strengths: Weights) -> Weights:
    """Return `weights[source, target]` between different nodes, given the strength of each point or segment."""
    weights = np.zeros((len(genes), len(genes)))
    _grow_links(genes, plan, x, y, strengths, weights)
    return weights


@portable
def place_sensor(sensor: Any, node: int, radius: int, angle: int, plan: Plan) -> None:
    """Fill a SENSOR record from a gene's polar coordinates. The angle alone picks the channel."""
    across = math.floor(radius / RADIUS_PER_PIXEL * _COSINE[angle] + TIE)
    up = math.floor(radius / RADIUS_PER_PIXEL * _SINE[angle] + TIE)
    sensor.node = node
    sensor.column = min(max(IMAGE // 2 + across, 0), IMAGE - 1)
    sensor.row = min(max(IMAGE // 2 - 1 - up, 0), IMAGE - 1)
    sensor.channel = angle * plan.channels // (TOP + 1)
