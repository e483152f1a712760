"""The shapes of network that the search tries. A shape says which genes vary, and how widely at first."""

import math
from typing import NamedTuple

import numpy as np

from evolver.search.cma.library import Floats
from protocol.layout import BIAS, INPUT_PREFIX, Layout


class Shape(NamedTuple):
    """How many hidden nodes there are, and the first deviation of each sort of gene. At 0, a gene stays at 0."""

    hidden: int
    input_to_output: float  # these two are for all of a node's inputs together
    input_to_hidden: float
    hidden_to_output: float
    feedback: float  # every other link
    output_bias: float
    hidden_bias: float
    own: float  # the variables of the network's own kind, such as a time constant


# Many tasks need no more than this, and it has the fewest weights to learn.
DIRECT = Shape(0, 3.0, 0.0, 0.0, 0.0, 0.3, 0.0, 0.0)
# This one can respond in different ways in different situations. Weak direct links keep it from settling for less.
LAYERED = Shape(8, 0.1, 2.0, 1.0, 0.0, 0.2, 1.0, 0.0)
# This one can remember, and work out how fast things change.
RECURRENT = Shape(2, 3.0, 3.0, 0.5, 0.5, 0.3, 0.3, 0.5)


def input_places(layout: Layout) -> list[int]:
    """Return the places in a gene of the weights of a task's numbered inputs."""
    return [place for place, name in enumerate(layout.variables) if name.startswith(INPUT_PREFIX)]


def deviations(shape: Shape, layout: Layout) -> Floats:
    """Return the first deviation of each value, indexed by [gene, variable], for inputs of about ±1."""
    outputs = layout.fixed
    length = min(outputs + shape.hidden, layout.most)
    inputs = input_places(layout)
    bias = layout.variables.index(BIAS)
    each_input = 1 / math.sqrt(max(len(inputs), 1))

    found = np.full((length, layout.width_at(length)), shape.own)
    found[:outputs, bias] = shape.output_bias
    found[outputs:, bias] = shape.hidden_bias
    found[:outputs, inputs] = shape.input_to_output * each_input
    found[outputs:, inputs] = shape.input_to_hidden * each_input
    found[:, layout.width :] = shape.feedback
    found[:outputs, layout.width + outputs :] = shape.hidden_to_output
    return found
