"""Cut a network down to what can reach an output, without changing a bit of what is left.

Sets of nodes are bit masks over their ids. An edge of weight 0 counts as absent, so a lesion is an edit
of a decoded network.
"""

from typing import Any

import numpy as np

from protocol.maths import Records, portable
from protocol.networks.gas import GAS_TRIGGER, ROUNDING
from protocol.networks.kind import EDGE, SENSOR, Network, Plan
from protocol.networks.nodes import NEVER, NODE, ON_GAS, ON_OUTPUT

ONE, NONE = np.uint64(1), np.uint64(0)


@portable
def _bit(node: int) -> Any:
    return ONE << np.uint64(node)


@portable
def _has(members: Any, node: int) -> Any:
    return members & _bit(node) != NONE


@portable
def _sources(edges: Records, start: int, end: int) -> Any:
    members = NONE
    for edge in edges[start:end]:
        members |= np.uint64(edge.weight != 0) << np.uint64(edge.source)
    return members


@portable
def _most_gas(clouds: Records, start: int, end: int, emitters: Any) -> float:
    total = 0.0
    for cloud in clouds[start:end]:
        total += cloud.weight * _has(emitters, cloud.source)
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
            if not _has(emitters, node.id) and _can_emit(network, node, emitters):
                emitters |= _bit(node.id)
        if emitters == before:
            return emitters


@portable
def _modulators(network: Network, node: Any, emitters: Any) -> Any:
    """The emitters that can change the node's output."""
    for gas in range(node.gases):
        if _most_gas(network.clouds, node.spans[gas], node.spans[gas + 1], emitters) > node.least_gas[gas]:
            return emitters & _sources(network.clouds, node.spans[0], node.spans[node.gases])
    return NONE


@portable
def _clouds_that_matter(network: Network, node: Any, emitters: Any, firing: Any, emitting: Any) -> Any:
    members = _modulators(network, node, emitters) if _has(firing, node.id) else NONE
    if _has(emitting, node.id):
        start, end = _trigger_span(node)
        members |= emitters & _sources(network.clouds, start, end)
    return members


@portable
def _listens(network: Network, node: Any, emitters: Any) -> bool:
    """Whether the node's gain is ever other than 0."""
    return bool(node.gain != 0 or _modulators(network, node, emitters) != NONE)


@portable
def _needed(network: Network, outputs: int, emitters: Any) -> tuple[Any, Any]:
    """The nodes whose output matters, and those whose gas does."""
    firing, emitting = _bit(outputs) - ONE, NONE
    seen_firing = seen_emitting = NONE
    while firing != seen_firing or emitting != seen_emitting:
        for node in network.nodes:
            bit = _bit(node.id)
            if bit & ((firing ^ seen_firing) | (emitting ^ seen_emitting)) == NONE:
                continue
            if _has(emitting, node.id) and node.trigger == ON_OUTPUT:
                firing |= bit
            seen_firing |= firing & bit
            seen_emitting |= emitting & bit
            emitting |= _clouds_that_matter(network, node, emitters, firing, emitting)
            if _has(firing, node.id) and _listens(network, node, emitters):
                firing |= _sources(network.links, node.links_start, node.links_end)
    return firing, emitting


@portable
def _copy_edges(edges: Records, start: int, end: int, sources: Any, kept: Records, count: int) -> int:
    for edge in edges[start:end]:
        kept[count] = edge
        count += _has(sources, edge.source) & (edge.weight != 0)
    return count


@portable
def prune(network: Network, plan: Plan) -> Network:
    if not plan.prune:
        return network
    emitters = _possible_emitters(network)
    firing, emitting = _needed(network, plan.outputs, emitters)
    nodes, sensors = np.empty(len(network.nodes), NODE), np.empty(len(network.sensors), SENSOR)
    links, clouds = np.empty(len(network.links), EDGE), np.empty(len(network.clouds), EDGE)
    node_count = link_count = cloud_count = sensor_count = 0
    seeing = NONE
    for old in network.nodes:
        if not _has(firing | emitting, old.id):
            continue
        nodes[node_count] = old
        node = nodes[node_count]
        node_count += 1
        node.fires = old.fires and _has(firing, old.id)
        listens = node.fires and _listens(network, old, emitters)
        node.sees = old.sees and listens
        seeing |= _bit(old.id) if node.sees else NONE
        node.trigger = old.trigger if _has(emitting, old.id) else NEVER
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
        sensor_count += _has(seeing, sensor.node)
    return Network(nodes[:node_count], links[:link_count], clouds[:cloud_count], sensors[:sensor_count])
