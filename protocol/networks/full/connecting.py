"""What the fully connected networks share: a node for each input, and a weight for every link.

The nodes that have genes are called neurons here. The outputs come first among them, and the input nodes follow them
all. With a camera there is an input node for each neuron. It reads that neuron's pixel, and feeds no other.
"""

import math

import numpy as np

from protocol.layout import BIAS, INPUT_PREFIX, MAX_NODES, Layout
from protocol.maths import Records, portable
from protocol.networks.kind import EDGE, SENSOR, Genes, Network, Plan
from protocol.networks.nodes import NODE
from protocol.networks.wiring import IMAGE

PIXEL = ("across", "up", "threshold", "pixel_weight")
ACROSS, UP, THRESHOLD, PIXEL_WEIGHT = range(len(PIXEL))
PIXELS_PER_UNIT = 8.0
FARTHEST_PIXEL = IMAGE / 2 - 0.75  # from the centre, which keeps the whole pixel's middle on the camera's disc
THRESHOLD_PER_UNIT = 0.25


def full_layout(plan: Plan, own: tuple[str, ...]) -> Layout:
    """Return the layout of a gene that has a bias, the kind's `own` variables, and then its senses."""
    senses = PIXEL if plan.camera else tuple(f"{INPUT_PREFIX}{channel}" for channel in range(plan.channels))
    most = MAX_NODES // 2 if plan.camera else MAX_NODES  # a robot's telemetry has room for MAX_NODES in all
    return Layout((BIAS, *own, *senses), frozenset(), plan.outputs, plan.outputs, most, is_real=True)


@portable
def _aim(sensor: Records, eye: Genes) -> None:
    across = PIXELS_PER_UNIT * np.float64(eye[ACROSS])
    up = PIXELS_PER_UNIT * np.float64(eye[UP])
    shrink = FARTHEST_PIXEL / max(math.sqrt(across * across + up * up), FARTHEST_PIXEL)
    sensor.column = IMAGE // 2 + math.floor(across * shrink)
    sensor.row = IMAGE // 2 - 1 - math.floor(up * shrink)


@portable
def _add_input_nodes(nodes: Records, sensors: Records, senses: Genes, plan: Plan) -> None:
    neurons = len(senses)
    for channel in range(len(sensors)):
        node = nodes[neurons + channel]
        node.id = neurons + channel
        node.y = 1.0 - (channel + 1) / (len(sensors) + 1)
        node.gain = 1.0
        node.fires = True
        node.sees = True
        node.threshold = -math.inf
        sensors[channel].node = node.id
        sensors[channel].channel = channel
        if plan.camera:
            node.threshold = 0.5 + THRESHOLD_PER_UNIT * np.float64(senses[channel, THRESHOLD])
            _aim(sensors[channel], senses[channel])


@portable
def _add_link(links: Records, count: int, source: int, weight: float) -> int:
    """Put a link after the first `count`, unless it has no weight, and return the new count."""
    links[count].source = source
    links[count].weight = weight
    return count + int(weight != 0)


@portable
def connect(neurons: Records, clouds: Records, genes: Genes, plan: Plan) -> Network:
    """Return the network of these neurons, with their biases, their links and the input nodes."""
    size = len(genes)
    first_link = genes.shape[1] - size
    senses = genes[:, first_link - (len(PIXEL) if plan.camera else plan.channels) : first_link]
    sensors = np.zeros(size if plan.camera else plan.channels, SENSOR)
    nodes = np.zeros(size + len(sensors), NODE)
    _add_input_nodes(nodes, sensors, senses, plan)
    links = np.empty(size * len(nodes), EDGE)
    count = 0
    for target in range(size):
        nodes[target] = neurons[target]
        nodes[target].bias = genes[target, 0]
        nodes[target].links_start = count
        for source in range(size):
            count = _add_link(links, count, source, genes[target, first_link + source])
        for channel in range(plan.channels):
            count = _add_link(links, count, size + channel, senses[target, channel])
        if plan.camera:
            count = _add_link(links, count, size + target, senses[target, PIXEL_WEIGHT])
        nodes[target].links_end = count
    return Network(nodes, links[:count], clouds, sensors)
