"""The GasNet of Husbands et al. (1998): its genes, their decoding, and one step."""

import math
from typing import Any

import numpy as np

from protocol.layout import MIN_NODES, TOP, Layout
from protocol.maths import Real, Reals, clip, lookup, portable, record_type, tanh, where
from protocol.networks import wiring
from protocol.networks.kind import EDGE, SENSOR, Genes, Network, Plan, State, weighted_sum

GAINS = (-4.0, -2.0, -1.0, -0.5, -0.25, 0.0, 0.25, 0.5, 1.0, 2.0, 4.0)
NEVER, ON_OUTPUT, ON_GAS_1, ON_GAS_2 = range(4)
OUTPUT_TRIGGER, GAS_TRIGGER = 0.5, 0.1
SELF_WEIGHTS = (0, 1, -1)

# The variables after a gene's links, and their places counted back from its end.
TAIL = ("vis_in", "vis_r", "vis_theta", "vis_thr", "rec", "TE", "CE", "s", "R_e", "index0", "bias")
VIS_IN, VIS_R, VIS_THETA, VIS_THR, REC, TE, CE, SLOPE, RADIUS, INDEX, BIAS = range(-len(TAIL), 0)

NODE = record_type(
    id=np.uint32,
    links_start=np.uint32,
    links_end=np.uint32,
    gas_1_start=np.uint32,
    gas_2_start=np.uint32,
    gas_end=np.uint32,
    threshold=np.float32,
    bias=np.float32,
    index=np.float32,
    headroom=np.float32,  # the number of gains less `index`
    gain=np.float32,  # where there is no gas
    rate=np.float32,
    x=np.float32,  # these four are for pictures
    y=np.float32,
    radius=np.float32,
    gas=np.uint8,
    trigger=np.uint8,
    sees=np.bool_,
    fires=np.bool_,  # false once pruning finds that only the node's gas matters
)


def layout(plan: Plan) -> Layout:
    links = wiring.POINT_VARIABLES if plan.points else wiring.SEGMENT_VARIABLES
    return Layout(
        variables=("x", "y", *links, *TAIL),
        nominal=frozenset({"vis_in", "rec", "TE", "CE"}),
        fixed=plan.outputs,
        least=max(MIN_NODES, plan.outputs + 1),
    )


@portable
def _express(node: Any, place: int, gene: Genes, plan: Plan) -> None:
    index = int(gene[INDEX]) * len(GAINS) // (TOP + 1)
    node.id = place
    node.threshold = gene[VIS_THR] / 100.0 if plan.camera else -math.inf
    node.bias = gene[BIAS] / 50.0 - 1.0
    node.index, node.headroom, node.gain = index, len(GAINS) - index, GAINS[index]
    node.rate = 1.0 / (1.0 + gene[SLOPE] / 10.0)
    node.trigger = gene[TE] % 4 if plan.gas else NEVER
    node.sees = place >= plan.outputs and gene[VIS_IN] % 2 == 1 and (plan.camera or plan.channels > 0)
    node.fires = True
    node.radius, node.gas = 0.1 + gene[RADIUS] / 200.0, gene[CE] % 2


@portable
def _gather_links(target: int, weights: Any, links: Any, count: int) -> int:
    for source in range(len(weights)):
        # Writing every edge and keeping some is faster than a branch that can't be predicted.
        links[count].source, links[count].weight = source, weights[source, target]
        count += weights[source, target] != 0
    return count


@portable
def _gather_clouds(target: int, emitters: Any, genes: Genes, x: Any, y: Any, clouds: Any, count: int) -> int:
    for source in emitters:
        diameter = 20 + int(genes[source, RADIUS])
        squared = (x[target] - x[source]) ** 2 + (y[target] - y[source]) ** 2
        if 4 * squared < diameter * diameter and source != target:
            clouds[count].source = source
            clouds[count].weight = math.exp(-4.0 * math.sqrt(squared) / diameter)
            count += 1
    return count


@portable
def _emitters(gas: int, nodes: Any) -> Any:
    found, count = np.empty(len(nodes), np.int64), 0
    for place in range(len(nodes)):
        found[count] = place
        count += (nodes[place].trigger != NEVER) & (nodes[place].gas == gas)
    return found[:count]


@portable
def decode(genes: Genes, plan: Plan) -> Network:
    size = len(genes)
    nodes, sensors = np.empty(size, NODE), np.empty(size, SENSOR)
    links, clouds = np.empty(size * size, EDGE), np.empty(size * size, EDGE)
    x, y = wiring.positions(genes, plan)
    weights = wiring.link_weights(genes, plan, x, y)
    link_count = cloud_count = sensor_count = 0
    for place in range(size):
        gene = genes[place]
        _express(nodes[place], place, gene, plan)
        nodes[place].x, nodes[place].y = x[place] / TOP, y[place] / TOP
        weights[place, place] = SELF_WEIGHTS[gene[REC] % 3]
        if nodes[place].sees:
            wiring.place_sensor(sensors[sensor_count], place, int(gene[VIS_R]), int(gene[VIS_THETA]), plan)
            sensor_count += 1
    gas_1, gas_2 = _emitters(0, nodes), _emitters(1, nodes)
    for place in range(size):
        node = nodes[place]
        node.links_start = link_count
        node.links_end = link_count = _gather_links(place, weights, links, link_count)
        node.gas_1_start = cloud_count
        node.gas_2_start = cloud_count = _gather_clouds(place, gas_1, genes, x, y, clouds, cloud_count)
        node.gas_end = cloud_count = _gather_clouds(place, gas_2, genes, x, y, clouds, cloud_count)
    return Network(nodes, links[:link_count], clouds[:cloud_count], sensors[:sensor_count])


@portable
def concentrations(network: Network, node: Any, levels: Reals) -> tuple[Real, Real]:
    return (
        weighted_sum(network.clouds, node.gas_1_start, node.gas_2_start, levels),
        weighted_sum(network.clouds, node.gas_2_start, node.gas_end, levels),
    )


@portable
def modulated_gain(node: Any, gas_1: Real, gas_2: Real) -> Real:
    index = gas_1 * node.headroom - gas_2 * node.index + node.index
    return lookup(GAINS, clip(index, 0.0, len(GAINS) - 1.0))


@portable
def _drive(network: Network, node: Any, inputs: Reals, outputs: Reals) -> Real:
    total = weighted_sum(network.links, node.links_start, node.links_end, outputs)
    if node.sees:
        sensed = inputs[node.id]
        total = total + where(sensed >= node.threshold, sensed, 0.0)
    return total


@portable
def step(network: Network, inputs: Reals, last: State, new: State) -> None:
    for node in network.nodes:
        gas_1, gas_2 = concentrations(network, node, last.level)
        if node.fires:
            gain = modulated_gain(node, gas_1, gas_2) if node.gas_end > node.gas_1_start else node.gain
            new.output[node.id] = tanh(gain * _drive(network, node, inputs, last.output) + node.bias)
        if node.trigger != NEVER:
            if node.trigger == ON_OUTPUT:
                emits = new.output[node.id] > OUTPUT_TRIGGER
            else:
                emits = (gas_1 if node.trigger == ON_GAS_1 else gas_2) > GAS_TRIGGER
            new.level[node.id] = clip(last.level[node.id] + where(emits, node.rate, -node.rate), 0.0, 1.0)
