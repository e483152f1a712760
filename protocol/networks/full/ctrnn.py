"""The continuous-time recurrent neural network, or CTRNN: tau × dy/dt = -y + the weighted sum of tanh(y + bias)."""

from typing import NamedTuple

import numpy as np

from protocol.layout import LARGEST_REAL, TOP, Layout
from protocol.maths import Reals, clip, portable, tanh
from protocol.networks.full.connecting import connect, full_layout
from protocol.networks.kind import EDGE, Genes, Network, Plan
from protocol.networks.nodes import NODE, drive
from protocol.networks.wiring import PINS, X, Y

SLOWNESS = 1  # its place in a gene
BULGE = 0.25  # hidden neurons are drawn on an arc, so that the links between them can be told apart


class CtrnnState(NamedTuple):
    """A `State`, with each neuron's y. The levels stay at 0."""

    output: Reals
    level: Reals
    potential: Reals


def layout(plan: Plan) -> Layout:
    """Return the layout of a CTRNN's gene."""
    return full_layout(plan, ("slowness",))


@portable
def _place_in_picture(place: int, size: int, plan: Plan) -> tuple[float, float]:
    if place >= plan.outputs:
        down = (place - plan.outputs + 0.5) / (size - plan.outputs)
        return 0.6 - BULGE * (2 * down - 1) ** 2, 1.0 - down
    if plan.camera:
        return PINS[place, X] / TOP, PINS[place, Y] / TOP
    return 1.0, 1.0 - (place + 1) / (plan.outputs + 1)


@portable
def decode(genes: Genes, plan: Plan) -> Network:
    """Return the network. A time constant is 1 step, plus the square of any slowness above 0."""
    neurons = np.zeros(len(genes), NODE)
    for place in range(len(genes)):
        node = neurons[place]
        slowness = max(np.float64(genes[place, SLOWNESS]), 0.0)
        node.id = place
        node.x, node.y = _place_in_picture(place, len(genes), plan)
        node.leak = 1.0 / (1.0 + slowness * slowness)
        node.gain = 1.0
        node.fires = True
    return connect(neurons, np.empty(0, EDGE), genes, plan)


@portable
def step(network: Network, inputs: Reals, last: CtrnnState, new: CtrnnState) -> None:
    """Take one of Euler's steps, a node at a time, from the inputs to the outputs.

    Each node reads the newest outputs, so even a path through a hidden neuron answers within the step.
    """
    for node in network.nodes:
        new.output[node.id] = last.output[node.id]
    for node in network.nodes[::-1]:
        if not node.fires:
            continue
        total = drive(network, node, inputs, new.output)
        if node.sees:
            new.output[node.id] = clip(total, -LARGEST_REAL, LARGEST_REAL)
        else:
            potential = last.potential[node.id]
            potential = potential + node.leak * (total - potential)
            new.potential[node.id] = potential
            new.output[node.id] = tanh(potential + node.bias)
