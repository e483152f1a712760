"""A network's links and emitters, as people count them. In a kind without gas, its clouds are vetoes: links too."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.networks.kind import Network, NetworkKind
from protocol.networks.nodes import NEVER


class Connection(NamedTuple):
    """A link or a veto, from one node to another."""

    source: int
    target: int
    weight: float  # a veto's is negative, since it inhibits
    table: Literal["links", "clouds"]  # where the network keeps it
    row: int

    @property
    def is_veto(self) -> bool:
        """Whether it silences its target, where a link would add to its input."""
        return self.table == "clouds"


def connections(kind: NetworkKind, network: Network) -> list[Connection]:
    """Return every link and veto, in the order of the nodes that they lead to."""
    found = []
    for node in network.nodes:
        for row in range(node.links_start, node.links_end):
            link = network.links[row]
            found.append(Connection(int(link.source), int(node.id), float(link.weight), "links", row))
        if kind.has_gas:
            continue
        for row in range(node.spans[0], node.spans[node.gases]):
            veto = network.clouds[row]
            found.append(Connection(int(veto.source), int(node.id), -float(veto.weight), "clouds", row))
    return found


def emits_gas(kind: NetworkKind, network: Network) -> NDArray[np.bool_]:
    """Return whether each of the network's nodes, in their order, can emit a gas."""
    has_trigger: NDArray[np.bool_] = network.nodes["trigger"] != NEVER
    return has_trigger & kind.has_gas
