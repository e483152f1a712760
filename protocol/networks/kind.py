"""The seam that every kind of network fills, and the parts that all networks are made of."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from protocol.layout import MAX_NODES, Layout
from protocol.maths import Real, Reals, Records, following, portable, record_type

Genes: TypeAlias = NDArray[np.int8]  # one row per node

NOISE = MAX_NODES  # where noise starts among the inputs

EDGE = record_type(source=np.uint32, weight=np.float32)
SENSOR = record_type(node=np.uint32, row=np.int32, column=np.int32, channel=np.uint32)


class Plan(NamedTuple):
    """All that decoding needs besides the genes."""

    points: bool  # the points wiring, rather than segments
    gas: bool
    camera: bool  # sensors are pixels, rather than numbered channels
    channels: int
    outputs: int
    prune: bool


class Network(NamedTuple):
    """A decoded genome. Nodes keep their place in the genome as their id, however it is pruned.

    Each node owns a span of `links` and of `clouds`: the edges that lead to it.
    """

    nodes: Records
    links: Records
    clouds: Records
    sensors: Records


class State(NamedTuple):
    """What a network remembers between steps, indexed by node id. It starts as zeros."""

    output: Reals
    level: Reals


class NetworkKind(NamedTuple):
    """`step(network, inputs, last, new)` reads `inputs[id]` for each sensor, and fills `new`.

    If the kind is `noisy`, `inputs[NOISE + id]` is fresh for every node at every step, and uniform in ±1.
    """

    name: str
    layout: Callable[[Plan], Layout]
    decode: Callable[[Genes, Plan], Network]
    step: Callable[[Network, Reals, State, State], Any]
    has_gas: bool = True
    noisy: bool = False
    is_built_in: bool = True
    # For pictures: the name of what gas changes, and its value for (network, node, last levels).
    modulation: tuple[str, Callable[[Network, Any, Reals], Real]] | None = None


@portable
def weighted_sum(edges: Records, start: int, end: int, values: Reals) -> Real:
    total = 0.0
    while start < end:
        edge = edges[start]
        total = total + edge.weight * values[edge.source]
        start = following(start)
    return total


def sensor_pixels(network: Network) -> dict[int, tuple[int, int]]:
    """The (row, column) that each seeing node looks at, in the order of the sensors."""
    return {int(sensor.node): (int(sensor.row), int(sensor.column)) for sensor in network.sensors}


def input_places(kind: NetworkKind, network: Network) -> list[int]:
    """Where in the input vector a step reads: each sensor, and then any noise."""
    noise = [NOISE + int(node.id) for node in network.nodes if kind.noisy]
    return [int(sensor.node) for sensor in network.sensors] + noise
