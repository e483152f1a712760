"""The GasNet of Husbands et al. (1998), and the later plexus and receptor forms, which differ only in decoding."""

import math

from protocol.layout import Layout
from protocol.maths import Real, Reals, lookup, portable, tanh
from protocol.networks import gas
from protocol.networks.gas import GAS_TRIGGER, OUTPUT_TRIGGER, concentration, modulated, next_level
from protocol.networks.kind import Genes, Network, Node, Plan, State
from protocol.networks.nodes import NEVER, ON_GAS, ON_OUTPUT, drive, gene_layout

GAINS = (-4.0, -2.0, -1.0, -0.5, -0.25, 0.0, 0.25, 0.5, 1.0, 2.0, 4.0)
QUIET_BIAS = 0.549  # just under artanh 0.5, so a lower bias can't by itself make a node emit


def layout(plan: Plan) -> Layout:
    """Return the layout of a GasNet's gene."""
    return gene_layout(plan, gas.TAIL, gas.NOMINAL)


def plexus_layout(plan: Plan) -> Layout:
    """Return the layout of a plexus gene, which also says where the node's cloud is."""
    return gene_layout(plan, ("cloud_x", "cloud_y", *gas.TAIL), gas.NOMINAL)


def receptor_layout(plan: Plan) -> Layout:
    """Return the layout of a receptor gene. With one gas there is none to choose, so CE's place holds receptors."""
    tail = tuple("receptors" if name == "CE" else name for name in gas.TAIL)
    return gene_layout(plan, tail, {"rec", "TE", "receptors"})


@portable
def _decode(genes: Genes, plan: Plan, gases: int, dispersed: bool) -> Network:
    network = gas.decode_with_gas(genes, plan, gases, dispersed)
    for node in network.nodes:
        gene = genes[node.id]
        sensitivity = gene[gas.CE] % 3 / 2 if gases == 1 else 1.0  # receptors make it 0, a half or 1
        index = gas.set_index(node, 0, int(gene[gas.INDEX]), len(GAINS), sensitivity)
        node.gain = GAINS[index]
        node.quiet = node.bias < QUIET_BIAS
        if not node.sees and node.links_start == node.links_end:  # a gain has nothing to act on
            node.least_gas[0] = math.inf
            node.least_gas[1] = math.inf
    return network


@portable
def decode(genes: Genes, plan: Plan) -> Network:
    """Return a GasNet: it has two gases, and each cloud is centred on its node."""
    return _decode(genes, plan, gases=2, dispersed=False)


@portable
def decode_plexus(genes: Genes, plan: Plan) -> Network:
    """Return a plexus network: it has two gases, and each cloud is flat and has a centre of its own."""
    return _decode(genes, plan, gases=2, dispersed=True)


@portable
def decode_receptor(genes: Genes, plan: Plan) -> Network:
    """Return a receptor network: it has one gas, to which each node has a sensitivity of its own."""
    return _decode(genes, plan, gases=1, dispersed=False)


@portable
def modulated_gain(node: Node, gas_1: Real, gas_2: Real) -> Real:
    """Return a node's gain at these concentrations. The first gas moves it up the table, and the second down."""
    return lookup(GAINS, modulated(node, 0, gas_1, gas_2, len(GAINS)))


@portable
def step(network: Network, inputs: Reals, last: State, new: State) -> None:
    """Update each node's output, with the gain that the gases give it, and then its level."""
    for node in network.nodes:
        gain = node.gain
        gas_1 = 0.0
        gas_2 = 0.0
        if node.spans[node.gases] > node.spans[0]:  # some cloud reaches the node
            gas_1 = concentration(network, node, 0, last.level)
            gas_2 = concentration(network, node, 1, last.level)
            gain = modulated_gain(node, gas_1, gas_2)
        if node.fires:
            new.output[node.id] = tanh(gain * drive(network, node, inputs, last.output) + node.bias)
        if node.trigger != NEVER:
            if node.trigger == ON_OUTPUT:
                emits = new.output[node.id] > OUTPUT_TRIGGER
            else:
                sensed = gas_1 if node.trigger == ON_GAS else gas_2
                emits = sensed > GAS_TRIGGER
            new.level[node.id] = next_level(node, last.level[node.id], emits)


def gain_at(network: Network, node: Node, levels: Reals) -> Real:
    """Return the gain that a node has, given every node's level."""
    gas_1 = concentration(network, node, 0, levels)
    gas_2 = concentration(network, node, 1, levels)
    return modulated_gain(node, gas_1, gas_2)
