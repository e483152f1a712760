"""The earlier GasNet of section 5.5: four gases change the two exponents of equation 12."""

from typing import Any

from protocol.layout import Layout
from protocol.maths import Real, Reals, clip, exp, log, lookup, portable, where
from protocol.networks import gas
from protocol.networks.gas import GAS_TRIGGER, OUTPUT_TRIGGER, concentration, modulated, next_level
from protocol.networks.kind import Genes, Network, Plan, State
from protocol.networks.nodes import NEVER, ON_GAS, ON_OUTPUT, drive, gene_layout

EXPONENTS = (0.1, 0.2, 0.3, 0.5, 0.8, 1.0, 2.0, 3.0, 4.0, 5.0, 7.0, 9.0, 10.0)
# (-1) to each power, and 0 where that has no real value.
SIGNS = tuple(0.0 if exponent < 1 else (-1.0) ** exponent for exponent in EXPONENTS)
SMALLEST = 1e-6  # a smaller input counts as 0


def layout(plan: Plan) -> Layout:
    tail = tuple("a0" if name == "index0" else name for name in gas.TAIL)
    return gene_layout(plan, ("b0", *tail), gas.NOMINAL)


@portable
def decode(genes: Genes, plan: Plan) -> Network:
    network = gas.decode_with_gas(genes, plan, 4, False)
    for node in network.nodes:
        gas.set_index(node, 0, int(genes[node.id, gas.INDEX]), len(EXPONENTS), 1.0)
        gas.set_index(node, 1, int(genes[node.id, gas.BEFORE_TAIL]), len(EXPONENTS), 1.0)
        inputs = 1.0 if node.sees else 0.0
        for link in network.links[node.links_start : node.links_end]:
            inputs += abs(link.weight)
        node.gain = 1.0 / max(inputs, 1.0)
    return network


@portable
def _transfer(total: Real, a: Real, b: Real) -> Real:
    """Equation 12, with the exponents given by their places in the table."""
    logarithm = log(clip(abs(total), SMALLEST, 1.0))
    first, second = exp(logarithm * lookup(EXPONENTS, a)), exp(logarithm * lookup(EXPONENTS, b))
    sign_a, sign_b = lookup(SIGNS, a), lookup(SIGNS, b)
    negative = where(abs(sign_a * sign_b) > 0.0, first * sign_a + second * sign_b, 0.0)
    return where(total >= SMALLEST, first + second, where(total <= -SMALLEST, negative, 0.0)) * 0.5


@portable
def _place(network: Network, node: Any, pair: int, levels: Reals) -> Real:
    raising, lowering = (
        concentration(network, node, 2 * pair, levels),
        concentration(network, node, 2 * pair + 1, levels),
    )
    return modulated(node, pair, raising, lowering, len(EXPONENTS))


def mean_exponent_at(network: Network, node: Any, levels: Reals) -> Real:
    return sum(lookup(EXPONENTS, _place(network, node, pair, levels)) for pair in range(2)) / 2


@portable
def step(network: Network, inputs: Reals, last: State, new: State) -> None:
    for node in network.nodes:
        if node.fires:
            a, b = _place(network, node, 0, last.level), _place(network, node, 1, last.level)
            new.output[node.id] = _transfer(node.gain * drive(network, node, inputs, last.output) + node.bias, a, b)
        if node.trigger != NEVER:
            if node.trigger == ON_OUTPUT:
                emits = new.output[node.id] > OUTPUT_TRIGGER
            else:
                emits = concentration(network, node, node.trigger - ON_GAS, last.level) > GAS_TRIGGER
            new.level[node.id] = next_level(node, last.level[node.id], emits)
