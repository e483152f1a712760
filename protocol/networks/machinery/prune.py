"""Cut a network down to what can reach an output, without changing a bit of what is left.

Sets of nodes are bit masks over their ids. An edge of weight 0 counts as absent, so a lesion is an edit
of a decoded network.
"""

from typing import Any, TypeAlias

import numpy as np

from protocol.maths import Records, borrowing, portable
from protocol.networks.gas import GAS_TRIGGER, ROUNDING
from protocol.networks.kind import EDGE, SENSOR, Network, Node, Plan
from protocol.networks.nodes import NEVER, NODE, ON_GAS, ON_OUTPUT

NodeSet: TypeAlias = Any  # a uint64, with bit n set if node n is a member

ONE = np.uint64(1)
NONE = np.uint64(0)


@portable
def bit(node: int) -> NodeSet:
    """Return the set that holds only this node."""
    return ONE << np.uint64(node)


@portable
def has(members: NodeSet, node: int) -> Any:
    """Return whether the node is in the set."""
    return members & bit(node) != NONE


@portable
def sources(edges: Records, start: int, end: int) -> NodeSet:
    """Return the set of nodes that `edges[start:end]` come from."""
    members = NONE
    for edge in edges[start:end]:
        members |= np.uint64(edge.weight != 0) << np.uint64(edge.source)
    return members


@portable
def _most_gas(clouds: Records, start: int, end: int, emitters: NodeSet) -> float:
    """Return the concentration that these clouds would give if all of the emitters were at their full level."""
    total = 0.0
    for cloud in clouds[start:end]:
        total += cloud.weight * has(emitters, cloud.source)
    return total


@portable
def _trigger_span(node: Node) -> tuple[int, int]:
    """Return the span of the clouds that can set the node off."""
    if node.trigger < ON_GAS:
        return node.spans[0], node.spans[0]
    return node.spans[node.trigger - ON_GAS], node.spans[node.trigger - ON_GAS + 1]


@portable
def _can_emit(network: Network, node: Node, emitters: NodeSet) -> bool:
    if node.trigger == ON_OUTPUT:
        return bool(node.sees or node.links_end > node.links_start or not node.quiet)
    start, end = _trigger_span(node)
    return _most_gas(network.clouds, start, end, emitters) > GAS_TRIGGER - ROUNDING


@portable
def _possible_emitters(network: Network) -> NodeSet:
    """Return the nodes that can ever emit. One's gas may set off another, so the set grows until it is stable."""
    emitters = NONE
    while True:
        before = emitters
        for node in network.nodes:
            if not has(emitters, node.id) and _can_emit(network, node, emitters):
                emitters |= bit(node.id)
        if emitters == before:
            return emitters


@portable
def _modulators(network: Network, node: Node, emitters: NodeSet) -> NodeSet:
    """Return the emitters that can change the node's output."""
    for gas in range(node.gases):
        if _most_gas(network.clouds, node.spans[gas], node.spans[gas + 1], emitters) > node.least_gas[gas]:
            return emitters & sources(network.clouds, node.spans[0], node.spans[node.gases])
    return NONE


@portable
def _clouds_that_matter(network: Network, node: Node, emitters: NodeSet, firing: NodeSet, emitting: NodeSet) -> NodeSet:
    """Return the emitters that the node needs, for its output if that matters, and for its gas if that does."""
    members = _modulators(network, node, emitters) if has(firing, node.id) else NONE
    if has(emitting, node.id):
        start, end = _trigger_span(node)
        members |= emitters & sources(network.clouds, start, end)
    return members


@portable
def _listens(network: Network, node: Node, emitters: NodeSet) -> bool:
    """Return whether the node's gain is ever other than 0."""
    return bool(node.gain != 0 or _modulators(network, node, emitters) != NONE)


@portable
def _needed(network: Network, outputs: int, emitters: NodeSet) -> tuple[NodeSet, NodeSet]:
    """Return the nodes whose output matters, and those whose gas does, working back from the outputs."""
    firing = bit(outputs) - ONE  # the output nodes, which come first
    emitting = NONE
    # These hold the members whose own needs have been added.
    seen_firing = NONE
    seen_emitting = NONE
    while firing != seen_firing or emitting != seen_emitting:
        for node in network.nodes:
            own = bit(node.id)
            unseen = (firing ^ seen_firing) | (emitting ^ seen_emitting)
            if own & unseen == NONE:
                continue
            if has(emitting, node.id) and node.trigger == ON_OUTPUT:
                firing |= own
            seen_firing |= firing & own
            seen_emitting |= emitting & own
            emitting |= _clouds_that_matter(network, node, emitters, firing, emitting)
            if has(firing, node.id) and _listens(network, node, emitters):
                firing |= sources(network.links, node.links_start, node.links_end)
    return firing, emitting


@portable
def _copy_edges(edges: Records, start: int, end: int, wanted: NodeSet, kept: Records, count: int) -> int:
    """Add the edges from wanted nodes after the first `count` of `kept`, and return the new count."""
    for edge in edges[start:end]:
        # Writing every edge and keeping some is faster than a branch that can't be predicted.
        kept[count] = edge
        count += has(wanted, edge.source) & (edge.weight != 0)
    return count


@borrowing
def _copy_needed(network: Network, plan: Plan, room: Network) -> tuple[int, int, int, int]:
    """Copy what matters into the empty tables of `room`, and return how much of each was filled."""
    emitters = _possible_emitters(network)
    firing, emitting = _needed(network, plan.outputs, emitters)
    nodes, links, clouds, sensors = room
    node_count = 0
    link_count = 0
    cloud_count = 0
    sensor_count = 0
    seeing = NONE
    for old in network.nodes:
        if not has(firing | emitting, old.id):
            continue
        nodes[node_count] = old
        node = nodes[node_count]
        node_count += 1
        node.fires = old.fires and has(firing, old.id)
        listens = node.fires and _listens(network, old, emitters)
        node.sees = old.sees and listens
        seeing |= bit(old.id) if node.sees else NONE
        node.trigger = old.trigger if has(emitting, old.id) else NEVER
        node.links_start = link_count
        if listens:
            link_count = _copy_edges(network.links, old.links_start, old.links_end, firing, links, link_count)
        node.links_end = link_count
        wanted = _clouds_that_matter(network, old, emitters, firing, emitting)
        node.spans[0] = cloud_count
        for gas in range(old.gases):
            cloud_count = _copy_edges(network.clouds, old.spans[gas], old.spans[gas + 1], wanted, clouds, cloud_count)
            node.spans[gas + 1] = cloud_count
    for sensor in network.sensors:
        sensors[sensor_count] = sensor
        sensor_count += has(seeing, sensor.node)
    return node_count, link_count, cloud_count, sensor_count


@portable
def prune(network: Network, plan: Plan) -> Network:
    """Return a copy with only what can reach an output, or the network itself if the plan forbids pruning."""
    if not plan.prune:
        return network
    nodes = np.empty(len(network.nodes), NODE)
    sensors = np.empty(len(network.sensors), SENSOR)
    links = np.empty(len(network.links), EDGE)
    clouds = np.empty(len(network.clouds), EDGE)
    room = Network(nodes, links, clouds, sensors)
    node_count, link_count, cloud_count, sensor_count = _copy_needed(network, plan, room)
    return Network(nodes[:node_count], links[:link_count], clouds[:cloud_count], sensors[:sensor_count])
