"""A GasNet with a real weight on every link. Its gases, its gains and its step are the GasNet's own."""

import math

import numpy as np

from protocol.layout import TOP, Layout
from protocol.maths import portable
from protocol.networks import gas, gasnet, wiring
from protocol.networks.full.connecting import connect, full_layout
from protocol.networks.kind import Genes, Network, Plan
from protocol.networks.nodes import NEVER, ON_GAS, ON_OUTPUT

OWN = ("x", "y", "trigger", "gas", "s", "R_e", "index0")
X, Y, TRIGGER, GAS, SLOPE, RADIUS, INDEX = range(1, len(OWN) + 1)  # places in a gene, after the bias

WHOLE_WIDTH = wiring.LINKS + len(wiring.SEGMENT_VARIABLES) + len(gas.TAIL)  # of a GasNet's gene
MIDDLE = TOP // 2
GAIN_OF_1 = 78  # the middle of the values of index0 that give it
STEPS_PER_UNIT = 25
INDEX_STEPS_PER_UNIT = 9  # about one place in the table of gains


def layout(plan: Plan) -> Layout:
    """Return the layout of a fully connected GasNet's gene."""
    return full_layout(plan, OWN)


@portable
def _whole(value: float, middle: int, steps_per_unit: int) -> int:
    return math.floor(min(max(middle + steps_per_unit * np.float64(value), 0.0), TOP))


@portable
def _trigger(value: float) -> int:
    if value > 1:
        return ON_GAS
    if value < -1:
        return ON_GAS + 1
    return ON_OUTPUT if value > 0 else NEVER


@portable
def decode(genes: Genes, plan: Plan) -> Network:
    """Grow a GasNet that has neither senses nor links, and then connect it."""
    whole_genes = np.zeros((len(genes), WHOLE_WIDTH), np.int8)
    for place in range(len(genes)):
        real = genes[place]
        whole = whole_genes[place]
        whole[wiring.X] = _whole(real[X], MIDDLE, STEPS_PER_UNIT)
        whole[wiring.Y] = _whole(real[Y], MIDDLE, STEPS_PER_UNIT)
        whole[gas.TE] = _trigger(real[TRIGGER])
        whole[gas.CE] = real[GAS] > 0
        whole[gas.SLOPE] = _whole(real[SLOPE], MIDDLE, STEPS_PER_UNIT)
        whole[gas.RADIUS] = _whole(real[RADIUS], MIDDLE, STEPS_PER_UNIT)
        whole[gas.INDEX] = _whole(real[INDEX], GAIN_OF_1, INDEX_STEPS_PER_UNIT)
    grown = gasnet.decode(whole_genes, plan)
    return connect(grown.nodes, grown.clouds, genes, plan)
