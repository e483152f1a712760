"""The node that every kind of network is built from, and the decoding of its place, sight and links."""

import math

import numpy as np

from protocol.layout import MIN_NODES, TOP, Layout
from protocol.maths import Real, Reals, Records, borrowing, portable, record_type, where
from protocol.networks import wiring
from protocol.networks.kind import EDGE, SENSOR, Genes, Network, Node, Plan, weighted_sum
from protocol.networks.wiring import Coordinates, Weights

MAX_GASES = 4
# A node's trigger says what makes it emit. ON_GAS + n is gas n, counted from 0.
NEVER, ON_OUTPUT, ON_GAS = range(3)
# The variables that say whether a node sees, where it looks, and its pixel's threshold.
SIGHT = ("vis_in", "vis_r", "vis_theta", "vis_thr")
VIS_IN, VIS_R, VIS_THETA, VIS_THR = range(len(SIGHT))

# A kind leaves at 0 whatever it has no use for.
NODE = record_type(
    id=np.uint32,
    links_start=np.uint32,  # its span of the network's links
    links_end=np.uint32,
    spans=(np.uint32, MAX_GASES + 1),  # gas n's clouds run from spans[n] to spans[n + 1]
    threshold=np.float32,  # for its pixel
    bias=np.float32,
    gain=np.float32,  # where there is no gas. At 0, pruning takes the node to ignore its inputs
    index=(np.float32, 2),  # into a table, for each parameter that a pair of gases changes
    headroom=(np.float32, 2),  # how far the first gas of the pair, at a concentration of 1, raises it
    least_gas=(np.float32, MAX_GASES),  # up to this concentration, a gas can't change the output
    leak=np.float32,  # the share of the way to its drive that its potential goes in one step
    rate=np.float32,  # how far its level rises or falls in one step
    x=np.float32,  # this and the next four are for pictures, on a plane of side 1
    y=np.float32,
    cloud_x=np.float32,
    cloud_y=np.float32,
    radius=np.float32,
    gases=np.uint8,  # that the network has
    gas=np.uint8,  # that it emits
    trigger=np.uint8,
    sees=np.bool_,
    fires=np.bool_,  # false for a lesion, or once pruning finds that only the node's gas matters
    quiet=np.bool_,  # with no input, its output can't trigger it
)


def gene_layout(plan: Plan, own: tuple[str, ...], nominal: set[str]) -> Layout:
    """Return the layout of a gene that starts with a place and links, and ends with the kind's `own` variables.

    `nominal` names those of its own whose values are choices, rather than amounts.
    """
    links = wiring.POINT_VARIABLES if plan.points else wiring.SEGMENT_VARIABLES
    least = max(MIN_NODES, plan.outputs + 1)
    return Layout(("x", "y", *links, *own), frozenset({"vis_in", *nominal}), fixed=plan.outputs, least=least)


@portable
def grow_nodes(genes: Genes, plan: Plan, sight: int, x: Coordinates, y: Coordinates) -> tuple[Records, Records]:
    """Return the nodes, with no edges yet, and the sensors. `sight` is where SIGHT starts in a gene."""
    nodes = np.zeros(len(genes), NODE)
    sensors = np.empty(len(genes), SENSOR)
    count = 0
    for place in range(len(genes)):
        node = nodes[place]
        eye = genes[place, sight:]
        node.id = place
        node.x = x[place] / TOP
        node.y = y[place] / TOP
        node.gain = 1.0
        node.fires = True
        node.threshold = eye[VIS_THR] / TOP if plan.camera else -math.inf
        node.sees = place >= plan.outputs and eye[VIS_IN] % 2 == 1 and (plan.camera or plan.channels > 0)
        if node.sees:
            wiring.place_sensor(sensors[count], place, int(eye[VIS_R]), int(eye[VIS_THETA]), plan)
            count += 1
    return nodes, sensors[:count]


@borrowing
def gather_edges(target: int, weights: Weights, edges: Records, count: int) -> int:
    """Add the edges that lead to `target` after the first `count` of `edges`, and return the new count."""
    for source in range(len(weights)):
        # Writing every edge and keeping some is faster than a branch that can't be predicted.
        edges[count].source = source
        edges[count].weight = weights[source, target]
        count += int(weights[source, target] != 0)
    return count


@portable
def gather_links(nodes: Records, weights: Weights) -> Records:
    """Return a link for each weight in `weights[source, target]` that is not 0, and give each node its span."""
    links = np.empty(weights.size, EDGE)
    count = 0
    for node in nodes:
        node.links_start = count
        count = gather_edges(node.id, weights, links, count)
        node.links_end = count
    return links[:count]


@portable
def drive(network: Network, node: Node, inputs: Reals, outputs: Reals) -> Real:
    """Return the sum of what a node gets from its links, and from its sensor if that reaches the threshold."""
    total = weighted_sum(network.links, node.links_start, node.links_end, outputs)
    if node.sees:
        sensed = inputs[node.id]
        total = total + where(sensed >= node.threshold, sensed, 0.0)
    return total
