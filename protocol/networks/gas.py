"""What the networks with gas share: the end of their gene, clouds, emission and modulation."""

import math

import numpy as np
from numpy.typing import NDArray

from protocol.layout import TOP
from protocol.maths import Mask, Real, Reals, Records, borrowing, clip, portable, where
from protocol.networks import wiring
from protocol.networks.kind import EDGE, Genes, Network, Node, Plan, weighted_sum
from protocol.networks.nodes import NEVER, ON_GAS, SIGHT, gather_links, grow_nodes
from protocol.networks.wiring import Coordinates

# A node emits while its output, or the concentration of its trigger's gas, is above these.
OUTPUT_TRIGGER = 0.5
GAS_TRIGGER = 0.1

SELF_WEIGHTS = (0, 1, -1)
FLAT_CLOUD = 0.5  # the concentration everywhere in a dispersed cloud
LEAST_DIAMETER = 20  # of a cloud, in hundredths of the plane
ROUNDING = 1e-3  # bounds keep this far clear, whatever order float32 sums are taken in

# The variables that end a gene, and their places counted back from its end.
TAIL = (*SIGHT, "rec", "TE", "CE", "s", "R_e", "index0", "bias")
REC, TE, CE, SLOPE, RADIUS, INDEX, BIAS = range(len(SIGHT) - len(TAIL), 0)
BEFORE_TAIL = -len(TAIL) - 1  # the last of any variables that a kind adds
NOMINAL = {"rec", "TE", "CE"}


@portable
def _emitters(gas: int, nodes: Records) -> NDArray[np.int64]:
    """Return the ids of the nodes that may emit this gas."""
    found = np.empty(len(nodes), np.int64)
    count = 0
    for node in nodes:
        # Writing every id and keeping some is faster than a branch that can't be predicted.
        found[count] = node.id
        count += int((node.trigger != NEVER) & (node.gas == gas))
    return found[:count]


@borrowing
def _gather_clouds(
    genes: Genes,
    nodes: Records,
    places: tuple[Coordinates, ...],
    emitters: tuple[NDArray[np.int64], ...],
    flat: bool,
    clouds: Records,
) -> int:
    """Fill `clouds` with those that reach each node, gas by gas, and return how many there are."""
    x, y, centre_x, centre_y = places
    count = 0
    for target in range(len(nodes)):
        nodes[target].spans[0] = count
        for gas in range(nodes[target].gases):
            for source in emitters[gas]:
                diameter = LEAST_DIAMETER + int(genes[source, RADIUS])
                squared = (x[target] - centre_x[source]) ** 2 + (y[target] - centre_y[source]) ** 2
                if 4 * squared < diameter * diameter and source != target:
                    clouds[count].source = source
                    clouds[count].weight = FLAT_CLOUD if flat else math.exp(-4.0 * math.sqrt(squared) / diameter)
                    count += 1
            nodes[target].spans[gas + 1] = count
    return count


@portable
def decode_with_gas(genes: Genes, plan: Plan, gases: int, dispersed: bool) -> Network:
    """Decode all but each node's transfer function.

    A `dispersed` cloud is flat, and is centred by the two variables before the tail, rather than on its node.
    """
    x, y = wiring.positions(genes, plan)
    centre_x = genes[:, BEFORE_TAIL - 1].astype(np.int64) if dispersed else x
    centre_y = genes[:, BEFORE_TAIL].astype(np.int64) if dispersed else y
    nodes, sensors = grow_nodes(genes, plan, -len(TAIL), x, y)
    weights = wiring.link_weights(genes, plan, x, y, wiring.signs(len(genes), plan, 1.0, -1.0))
    for place in range(len(genes)):
        node = nodes[place]
        gene = genes[place]
        weights[place, place] = SELF_WEIGHTS[gene[REC] % 3]
        node.bias = gene[BIAS] / 50.0 - 1.0  # from -1 to 1
        node.rate = 1.0 / (1.0 + gene[SLOPE] / 10.0)  # a cloud takes 1 to 11 steps to build up
        node.trigger = gene[TE] % (ON_GAS + gases) if plan.gas else NEVER
        node.gases = gases
        node.gas = gene[CE] % gases
        node.radius = 0.1 + gene[RADIUS] / 200.0  # from 0.1 to 0.6 of the plane
        node.cloud_x = centre_x[place] / TOP
        node.cloud_y = centre_y[place] / TOP
    # Numba can't build a tuple in a loop, so this has an entry for each gas that any kind has.
    emitters = _emitters(0, nodes), _emitters(1, nodes), _emitters(2, nodes), _emitters(3, nodes)
    clouds = np.empty(len(nodes) ** 2, EDGE)
    count = _gather_clouds(genes, nodes, (x, y, centre_x, centre_y), emitters, dispersed, clouds)
    return Network(nodes, gather_links(nodes, weights), clouds[:count], sensors)


@portable
def set_index(node: Node, pair: int, value: int, size: int, sensitivity: float) -> int:
    """Decode one parameter's place in a table of this size, and return it.

    Gas 2 × pair raises that place, and the next gas lowers it.
    """
    index = value * size // (TOP + 1)
    headroom = (size - index) * sensitivity
    node.index[pair] = index
    node.headroom[pair] = headroom
    can_rise = index < size - 1 and headroom > 0
    node.least_gas[2 * pair] = (1 - ROUNDING) / headroom if can_rise else math.inf
    node.least_gas[2 * pair + 1] = 0.0 if index > 0 else math.inf
    return index


@portable
def concentration(network: Network, node: Node, gas: int, levels: Reals) -> Real:
    """Return the concentration of a gas at a node, given every node's level."""
    return weighted_sum(network.clouds, node.spans[gas], node.spans[gas + 1], levels)


@portable
def modulated(node: Node, pair: int, raising: Real, lowering: Real, size: int) -> Real:
    """Return a parameter's place in its table, as a pair of gases moves it: equations 6 and 7, before the floor."""
    shift = raising * node.headroom[pair] - lowering * node.index[pair]
    return clip(shift + node.index[pair], 0.0, size - 1.0)


@portable
def next_level(node: Node, level: Real, emits: Mask) -> Real:
    """Return a node's level after one more step. It rises towards 1 while the node emits, and else falls to 0."""
    return clip(level + where(emits, node.rate, -node.rate), 0.0, 1.0)
