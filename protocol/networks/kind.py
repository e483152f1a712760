"""The seam that every kind of network fills, and the parts that all networks are made of.

A kind is three functions. `layout` gives the shape of its genes, `decode` turns genes into a `Network`, and `step`
takes that network from one `State` to the next. `binary.py` is a short example.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from protocol.layout import MAX_IDS, Layout
from protocol.maths import Real, Reals, Records, following, portable, record_type

Genes: TypeAlias = NDArray[Any]  # one row per node, of the layout's dtype
Node: TypeAlias = Any  # one of a network's nodes: a NumPy record, or a named tuple with the same fields

NOISE = MAX_IDS  # where noise starts among the inputs

# An edge is a link or a cloud. It brings a node the output or the gas level of the node `source`, times `weight`.
EDGE = record_type(source=np.uint32, weight=np.float32)
# A sensor feeds a node with the camera's pixel at `row` and `column`, or else with the task's input `channel`.
SENSOR = record_type(node=np.uint32, row=np.int32, column=np.int32, channel=np.uint32)


class Plan(NamedTuple):
    """A plan is all that decoding needs besides the genes. Every genome of a run has the same one.

    Attributes:
        points: Whether links grow towards points on the plane, rather than within segments of a circle.
        gas: Whether nodes may emit gas.
        camera: Whether sensors are pixels, rather than numbered channels.
        channels: How many inputs the task gives. It is 0 with a camera.
        outputs: How many outputs the task takes. They are those of the first nodes.
        prune: Whether `prune` may drop what can't reach an output. See `NetworkKind.is_prunable`.
    """

    points: bool
    gas: bool
    camera: bool
    channels: int
    outputs: int
    prune: bool


class Network(NamedTuple):
    """A network is a decoded genome. Nodes keep their place in the genome as their id, however it is pruned.

    Attributes:
        nodes: The `NODE` records (see `nodes.py`), in order of id.
        links: The `EDGE` records that carry outputs. Each node owns the span of them that leads to it.
        clouds: The `EDGE` records that carry gas. Each node owns a span for each gas that may reach it.
        sensors: The `SENSOR` records, one for each node that sees.
    """

    nodes: Records
    links: Records
    clouds: Records
    sensors: Records


class State(NamedTuple):
    """A state is what a network remembers between steps. It starts as zeros.

    Attributes:
        output: Each node's output, by node id.
        level: How far each node's cloud of gas has built up, from 0 to 1, by node id.
    """

    output: Reals
    level: Reals


class NetworkKind(NamedTuple):
    """A kind of network says what genes mean. The evolver compiles `decode` and `step`; the controller does not.

    Both must therefore be `@portable`, and `step` must keep to the arithmetic of `protocol.maths`.

    Attributes:
        name: What settings and genome files call the kind, as their `model`.
        layout: `layout(plan)` returns the shape of the kind's genomes.
        decode: `decode(genes, plan)` returns the network, unpruned. It must accept any genes that fit the layout.
        step: `step(network, inputs, last, new)` reads the state `last`, and `inputs[node.id]` for each node that
            sees. It fills the state `new`, and what it returns is ignored.
        has_gas: Whether its clouds and levels are those of a gas. If not, any that it has are taken for vetoes.
        noisy: Whether `step` needs noise. `inputs[NOISE + node.id]` is then fresh at every step, and uniform in ±1.
        is_built_in: Whether the kind is one of ours. A user's states are checked for NaN and infinity.
        is_full: Whether it is fully connected, and has real genes. See `protocol.networks.full`.
        state_type: The named tuple of its states. The fields begin with those of `State`.
        steps_to_answer: How many steps a change in an input takes to reach an output, at the least.
        modulation: For pictures, the name of what gas changes in a node, and a function that returns its value,
            given the network, the node and the last levels. It is None if there is nothing to show.
    """

    name: str
    layout: Callable[[Plan], Layout]
    decode: Callable[[Genes, Plan], Network]
    step: Callable[[Network, Reals, Any, Any], object]
    has_gas: bool = True
    noisy: bool = False
    is_built_in: bool = True
    is_full: bool = False
    state_type: Any = State
    steps_to_answer: int = 2
    modulation: tuple[str, Callable[[Network, Node, Reals], Real]] | None = None

    @property
    def is_prunable(self) -> bool:
        """Whether nodes may be left out, and the step split up and reordered.

        That needs a step in which each node reads only `last` and its own part of `new`, and which uses a node's
        fields as `prune` expects.
        """
        return self.is_built_in and not self.is_full


@portable
def weighted_sum(edges: Records, start: int, end: int, values: Reals) -> Real:
    """Return the sum, over `edges[start:end]`, of each edge's weight times its source's value."""
    total = 0.0
    while start < end:
        edge = edges[start]
        total = total + edge.weight * values[edge.source]
        start = following(start)
    return total


def sensor_pixels(network: Network) -> dict[int, tuple[int, int]]:
    """Return the (row, column) that each seeing node looks at, by node id, in the order of the sensors."""
    return {int(sensor.node): (int(sensor.row), int(sensor.column)) for sensor in network.sensors}


def input_places(kind: NetworkKind, network: Network) -> list[int]:
    """Return where in the input vector a step reads: each sensor, and then any noise."""
    places = [int(sensor.node) for sensor in network.sensors]
    if kind.noisy:
        places += [NOISE + int(node.id) for node in network.nodes]
    return places
