"""The earlier GasNet of section 5.5: four gases change the two exponents of equation 12."""

from protocol.layout import Layout
from protocol.maths import Real, Reals, clip, exp, log, lookup, portable, where
from protocol.networks import gas
from protocol.networks.gas import GAS_TRIGGER, OUTPUT_TRIGGER, concentration, modulated, next_level
from protocol.networks.kind import Genes, Network, Node, Plan, State
from protocol.networks.nodes import NEVER, ON_GAS, ON_OUTPUT, drive, gene_layout

EXPONENTS = (0.1, 0.2, 0.3, 0.5, 0.8, 1.0, 2.0, 3.0, 4.0, 5.0, 7.0, 9.0, 10.0)
# (-1) to each power, and 0 where that has no real value.
SIGNS = tuple(0.0 if exponent < 1 else (-1.0) ** exponent for exponent in EXPONENTS)
SMALLEST = 1e-6  # a smaller input counts as 0


def layout(plan: Plan) -> Layout:
    """Return the layout of a gene, which has the two exponents' places in the table, `a0` and `b0`."""
    tail = tuple("a0" if name == "index0" else name for name in gas.TAIL)
    return gene_layout(plan, ("b0", *tail), gas.NOMINAL)


@portable
def decode(genes: Genes, plan: Plan) -> Network:
    """Return the network. Each node's gain keeps its drive within ±1."""
    network = gas.decode_with_gas(genes, plan, gases=4, dispersed=False)
    for node in network.nodes:
        gas.set_index(node, 0, int(genes[node.id, gas.INDEX]), len(EXPONENTS), 1.0)
        gas.set_index(node, 1, int(genes[node.id, gas.BEFORE_TAIL]), len(EXPONENTS), 1.0)
        most_drive = 1.0 if node.sees else 0.0
        for link in network.links[node.links_start : node.links_end]:
            most_drive += abs(link.weight)
        node.gain = 1.0 / max(most_drive, 1.0)
    return network


@portable
def _transfer(total: Real, place_a: Real, place_b: Real) -> Real:
    """Return equation 12, the mean of two powers of `total`. The exponents are given by their places in the table."""
    logarithm = log(clip(abs(total), SMALLEST, 1.0))
    power_a = exp(logarithm * lookup(EXPONENTS, place_a))
    power_b = exp(logarithm * lookup(EXPONENTS, place_b))
    sign_a = lookup(SIGNS, place_a)
    sign_b = lookup(SIGNS, place_b)
    both_are_real = abs(sign_a * sign_b) > 0.0
    if_negative = where(both_are_real, power_a * sign_a + power_b * sign_b, 0.0)
    is_positive = total >= SMALLEST
    if_positive = power_a + power_b
    otherwise = where(total <= -SMALLEST, if_negative, 0.0)
    return where(is_positive, if_positive, otherwise) * 0.5


@portable
def _place(network: Network, node: Node, pair: int, levels: Reals) -> Real:
    """Return the place in the table of the exponent that this pair of gases changes."""
    raising = concentration(network, node, 2 * pair, levels)
    lowering = concentration(network, node, 2 * pair + 1, levels)
    return modulated(node, pair, raising, lowering, len(EXPONENTS))


def mean_exponent_at(network: Network, node: Node, levels: Reals) -> Real:
    """Return the mean of a node's two exponents, given every node's level."""
    return sum(lookup(EXPONENTS, _place(network, node, pair, levels)) for pair in range(2)) / 2


@portable
def step(network: Network, inputs: Reals, last: State, new: State) -> None:
    """Update each node's output, with the exponents that the gases give it, and then its level."""
    for node in network.nodes:
        if node.fires:
            place_a = _place(network, node, 0, last.level)
            place_b = _place(network, node, 1, last.level)
            total = node.gain * drive(network, node, inputs, last.output) + node.bias
            new.output[node.id] = _transfer(total, place_a, place_b)
        if node.trigger != NEVER:
            if node.trigger == ON_OUTPUT:
                emits = new.output[node.id] > OUTPUT_TRIGGER
            else:
                emits = concentration(network, node, node.trigger - ON_GAS, last.level) > GAS_TRIGGER
            new.level[node.id] = next_level(node, last.level[node.id], emits)
