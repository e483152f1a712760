"""A fully connected network whose nodes tire: the longer one has been on, the less it answers."""

from protocol.maths import tanh
from protocol.networks.nodes import drive

LIKE = "ctrnn"
GENES = {"tiring": (0.0, 2.0), "recovery": (0.02, 0.5)}  # each has its least and its most
STATE = ("fatigue",)


def step(network, inputs, last, new):
    for node in network.nodes:
        if node.fires:
            fatigue = last.fatigue[node.id]
            output = tanh(drive(network, node, inputs, last.output) + node.bias - node.tiring * fatigue)
            new.output[node.id] = output
            new.fatigue[node.id] = fatigue + node.recovery * (output - fatigue)
