"""The shapes of network that the search tries. A shape says which genes vary, and how widely at first."""

import math
from typing import NamedTuple

import numpy as np

from evolver.search.cma.library import Floats
from protocol.layout import BIAS, INPUT_PREFIX, Layout


class NetworkShape(NamedTuple):
    """How many hidden nodes there are, and the first deviation of each sort of gene. At 0, a gene stays at 0."""

    hidden: int
    input_to_output: float  # these two are for all of a node's inputs together
    input_to_hidden: float = 0.0
    hidden_to_output: float = 0.0
    hidden_to_itself: float = 0.0
    feedback: float = 0.0  # every other link
    output_bias: float = 0.0
    hidden_bias: float = 0.0
    output_own: float = 0.0  # the variables of the network's own kind, such as a time constant
    hidden_own: float = 0.0


# Many tasks need no more than this, and it has the fewest weights to learn.
DIRECT = NetworkShape(hidden=0, input_to_output=3.0, output_bias=0.3)
# This one can respond in different ways in different situations. Weak direct links keep it from settling for less,
# and strong biases from treating a situation and its mirror image alike.
LAYERED = NetworkShape(
    hidden=8, input_to_output=0.1, input_to_hidden=2.0, hidden_to_output=1.5, output_bias=2.0, hidden_bias=1.5
)
# This one is fully connected. It can work out how fast things change.
RECURRENT = NetworkShape(
    hidden=1,
    input_to_output=3.0,
    input_to_hidden=3.0,
    hidden_to_output=0.5,
    hidden_to_itself=0.5,
    feedback=0.5,
    output_bias=0.1,
    hidden_bias=0.1,
    output_own=0.5,
    hidden_own=0.5,
)
# In this one, hidden nodes are often slow, or hold themselves on, and so can remember.
REMEMBERING = RECURRENT._replace(
    hidden=2, input_to_hidden=6.0, hidden_to_output=1.0, hidden_to_itself=1.5, output_bias=0.5, hidden_own=4.0
)
# This one is for a network whose size the user has chosen, and whose own variables may mean anything.
EVEN = NetworkShape(0, 3.0, 3.0, 1.0, 1.0, 1.0, 0.5, 0.5, 1.0, 1.0)


def input_places(layout: Layout) -> list[int]:
    """Return the places in a gene of the weights of a task's numbered inputs."""
    return [place for place, name in enumerate(layout.variables) if name.startswith(INPUT_PREFIX)]


def deviations(shape: NetworkShape, layout: Layout) -> Floats:
    """Return the first deviation of each value, indexed by [gene, variable], for inputs of about ±1."""
    outputs = layout.fixed
    length = min(outputs + shape.hidden, layout.most)
    inputs = input_places(layout)
    bias = layout.variables.index(BIAS)
    each_input = 1 / math.sqrt(max(len(inputs), 1))

    found = np.full((length, layout.width_at(length)), shape.hidden_own)
    found[:outputs] = shape.output_own
    found[:outputs, bias] = shape.output_bias
    found[outputs:, bias] = shape.hidden_bias
    found[:outputs, inputs] = shape.input_to_output * each_input
    found[outputs:, inputs] = shape.input_to_hidden * each_input
    found[:, layout.width :] = shape.feedback
    found[:outputs, layout.width + outputs :] = shape.hidden_to_output
    hidden = np.arange(outputs, length)
    found[hidden, layout.width + hidden] = shape.hidden_to_itself
    return found
