"""Which nodes to step, and when. It holds for the prunable kinds, whose nodes read only the last state."""

import math

import numpy as np

from protocol.layout import MAX_NODES
from protocol.maths import Reals, Records, portable
from protocol.networks.kind import Network, State
from protocol.networks.machinery.prune import NONE, bit, has, sources
from protocol.networks.nodes import NODE
from sim.engine.vectors.rows import ROW_BYTES, view
from sim.vector_maths import any_lane

NODE_ROWS = math.ceil(MAX_NODES * NODE.itemsize / ROW_BYTES)  # enough for a copy of any network's nodes

# A rollout looks for nodes that have settled at ticks 4, 12, 36 and so on.
FIRST_SETTLING_TICK = 4
SETTLING_TICK_FACTOR = 3


@portable
def _with_nodes(network: Network, nodes: Records) -> Network:
    return Network(nodes, network.links, network.clouds, network.sensors)


@portable
def _unsettled_nodes(network: Network, last: State, new: State) -> np.uint64:
    """Return a bit for each node that senses, that has just changed, or that hears from such a node."""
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
def without_settled(network: Network, last: State, new: State, node_rows: Reals) -> Network:
    """Return the network less the nodes that can never change again. The kind must have no noise.

    Both states already hold the final values of the nodes left out. The others are copied into `node_rows`,
    which has NODE_ROWS rows.
    """
    unsettled = _unsettled_nodes(network, last, new)
    kept = view(node_rows, MAX_NODES, NODE)
    count = 0
    for node in network.nodes:
        # Every node is copied, to save a branch. The next one overwrites any that has settled.
        kept[count] = node
        count += has(unsettled, node.id)
    return _with_nodes(network, kept[:count])


@portable
def split_at_senses(network: Network) -> tuple[Network, Network]:
    """Return the nodes before the first that senses, which include the outputs, and then the rest."""
    count = 0
    while count < len(network.nodes) and not network.nodes[count].sees:
        count += 1
    early = _with_nodes(network, network.nodes[:count])
    late = _with_nodes(network, network.nodes[count:])
    return early, late
