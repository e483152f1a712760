"""A GasNet whose gases scale the gain smoothly, rather than move it through a table."""

from protocol.maths import tanh
from protocol.networks.gas import GAS_TRIGGER, OUTPUT_TRIGGER, concentration, next_level
from protocol.networks.nodes import NEVER, ON_GAS, ON_OUTPUT, drive


def step(network, inputs, last, new):
    for node in network.nodes:
        gas_1, gas_2 = concentration(network, node, 0, last.level), concentration(network, node, 1, last.level)
        if node.fires:
            gain = node.gain * (1.0 + 4.0 * gas_1) / (1.0 + 4.0 * gas_2)  # the new rule
            new.output[node.id] = tanh(gain * drive(network, node, inputs, last.output) + node.bias)
        if node.trigger == ON_OUTPUT:
            new.level[node.id] = next_level(node, last.level[node.id], new.output[node.id] > OUTPUT_TRIGGER)
        elif node.trigger != NEVER:
            sensed = gas_1 if node.trigger == ON_GAS else gas_2
            new.level[node.id] = next_level(node, last.level[node.id], sensed > GAS_TRIGGER)
