"""Which nodes to step, and when. It holds for the built-in kinds, whose nodes read only the last state."""

from typing import Any

from protocol.layout import MAX_NODES
from protocol.maths import Reals, Records, portable
from protocol.networks.kind import Network, State
from protocol.networks.machinery.prune import NONE, bit, has, sources
from protocol.networks.nodes import NODE
from sim.engine.lanes import WIDTH, any_lane
from sim.engine.rows import view

NODE_ROWS = -(-MAX_NODES * NODE.itemsize // (4 * WIDTH))  # room for a copy of any network's nodes
FIRST_LOOK, LOOK_AGAIN = 4, 3  # the first tick to look at, and the factor between one look and the next


@portable
def _with_nodes(network: Network, nodes: Records) -> Network:
    return Network(nodes, network.links, network.clouds, network.sensors)


@portable
def _restless(network: Network, last: State, new: State) -> Any:
    """The nodes that sense, that have just changed, or that hear from one that does."""
    members = NONE
    for node in network.nodes:
        change = abs(new.output[node.id] - last.output[node.id]) + abs(new.level[node.id] - last.level[node.id])
        members |= bit(node.id) if node.sees | any_lane(change > 0.0) else NONE
    while True:
        before = members
        for node in network.nodes:
            if not has(members, node.id):
                heard = sources(network.links, node.links_start, node.links_end)
                heard |= sources(network.clouds, node.spans[0], node.spans[node.gases])
                members |= bit(node.id) if heard & members != NONE else NONE
        if members == before:
            return members


@portable
def without_settled(network: Network, last: State, new: State, room: Reals) -> Network:
    """Both states already hold the final values of the nodes left out. Not for a kind with noise."""
    restless, nodes, count = _restless(network, last, new), view(room, MAX_NODES, NODE), 0
    for node in network.nodes:
        nodes[count] = node
        count += has(restless, node.id)
    return _with_nodes(network, nodes[:count])


@portable
def split_at_senses(network: Network) -> tuple[Network, Network]:
    """The nodes before the first that senses, which include the outputs; and the rest."""
    count = 0
    while count < len(network.nodes) and not network.nodes[count].sees:
        count += 1
    return _with_nodes(network, network.nodes[:count]), _with_nodes(network, network.nodes[count:])
