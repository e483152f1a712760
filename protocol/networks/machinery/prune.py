"""Cut a network down to what can reach an output, without changing a bit of what is left.

Sets of nodes are bit masks over their ids. An edge of weight 0 counts as absent, so a lesion is an edit
of a decoded network.
"""

from typing import Any

import numpy as np

from protocol.maths import Records, borrowing, portable
from protocol.networks.gas import GAS_TRIGGER, ROUNDING
from protocol.networks.kind import EDGE, SENSOR, Network, Plan
from protocol.networks.nodes import NEVER, NODE, ON_GAS, ON_OUTPUT

ONE, NONE = np.uint64(1), np.uint64(0)


@portable
def bit(node: int) -> Any:
    return ONE << np.uint64(node)


@portable
def has(members: Any, node: int) -> Any:
    return members & bit(node) != NONE


@portable
def sources(edges: Records, start: int, end: int) -> Any:
    members = NONE
    for edge in edges[start:end]:
        members |= np.uint64(edge.weight != 0) << np.uint64(edge.source)
    return members


@portable
def _most_gas(clouds: Records, start: int, end: int, emitters: Any) -> float:
    total = 0.0
    for cloud in clouds[start:end]:
        total += cloud.weight * has(emitters, cloud.source)
    return total


@portable
def _trigger_span(node: Any) -> tuple[int, int]:
    """The clouds that can set the node off."""
    if node.trigger < ON_GAS:
        return node.spans[0], node.spans[0]
    return node.spans[node.trigger - ON_GAS], node.spans[node.trigger - ON_GAS + 1]


@portable
def _can_emit(network: Network, node: Any, emitters: Any) -> bool:
    if node.trigger == ON_OUTPUT:
        return bool(node.sees or node.links_end > node.links_start or not node.quiet)
    start, end = _trigger_span(node)
    return _most_gas(network.clouds, start, end, emitters) > GAS_TRIGGER - ROUNDING


@portable
def _possible_emitters(network: Network) -> Any:
    emitters = NONE
    while True:
        before = emitters
        for node in network.nodes:
            if not has(emitters, node.id) and _can_emit(network, node, emitters):
                emitters |= bit(node.id)
        if emitters == before:
            return emitters


@portable
def _modulators(network: Network, node: Any, emitters: Any) -> Any:
    """The emitters that can change the node's output."""
    for gas in range(node.gases):
        if _most_gas(network.clouds, node.spans[gas], node.spans[gas + 1], emitters) > node.least_gas[gas]:
            return emitters & sources(network.clouds, node.spans[0], node.spans[node.gases])
    return NONE


@portable
def _clouds_that_matter(network: Network, node: Any, emitters: Any, firing: Any, emitting: Any) -> Any:
    members = _modulators(network, node, emitters) if has(firing, node.id) else NONE
    if has(emitting, node.id):
        start, end = _trigger_span(node)
        members |= emitters & sources(network.clouds, start, end)
    return members


@portable
def _listens(network: Network, node: Any, emitters: Any) -> bool:
    """Whether the node's gain is ever other than 0."""
    return bool(node.gain != 0 or _modulators(network, node, emitters) != NONE)


@portable
def _needed(network: Network, outputs: int, emitters: Any) -> tuple[Any, Any]:
    """The nodes whose output matters, and those whose gas does."""
    firing, emitting = bit(outputs) - ONE, NONE
    seen_firing = seen_emitting = NONE
    while firing != seen_firing or emitting != seen_emitting:
        for node in network.nodes:
            own = bit(node.id)
            if own & ((firing ^ seen_firing) | (emitting ^ seen_emitting)) == NONE:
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
def _copy_edges(edges: Records, start: int, end: int, wanted: Any, kept: Records, count: int) -> int:
    for edge in edges[start:end]:
        kept[count] = edge
        count += has(wanted, edge.source) & (edge.weight != 0)
    return count


@borrowing
def _copy_needed(network: Network, plan: Plan, room: Network) -> tuple[int, int, int, int]:
    """Returns how much of each table it filled."""
    emitters = _possible_emitters(network)
    firing, emitting = _needed(network, plan.outputs, emitters)
    nodes, links, clouds, sensors = room
    node_count = link_count = cloud_count = sensor_count = 0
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
        gases = _clouds_that_matter(network, old, emitters, firing, emitting)
        node.spans[0] = cloud_count
        for gas in range(old.gases):
            cloud_count = _copy_edges(network.clouds, old.spans[gas], old.spans[gas + 1], gases, clouds, cloud_count)
            node.spans[gas + 1] = cloud_count
    for sensor in network.sensors:
        sensors[sensor_count] = sensor
        sensor_count += has(seeing, sensor.node)
    return node_count, link_count, cloud_count, sensor_count


@portable
def prune(network: Network, plan: Plan) -> Network:
    if not plan.prune:
        return network
    nodes, sensors = np.empty(len(network.nodes), NODE), np.empty(len(network.sensors), SENSOR)
    links, clouds = np.empty(len(network.links), EDGE), np.empty(len(network.clouds), EDGE)
    counts = _copy_needed(network, plan, Network(nodes, links, clouds, sensors))
    return Network(nodes[: counts[0]], links[: counts[1]], clouds[: counts[2]], sensors[: counts[3]])
