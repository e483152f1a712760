"""Jakobi's binary network, equation 10: threshold units joined by weighted links."""

import numpy as np

from protocol.layout import Layout
from protocol.maths import Reals, portable, where
from protocol.networks import wiring
from protocol.networks.kind import EDGE, Genes, Network, Plan, State
from protocol.networks.nodes import SIGHT, drive, gather_links, gene_layout, grow_nodes

TAIL = (*SIGHT, "rec", "w_self", "threshold")
REC, SELF_WEIGHT, THRESHOLD = range(-3, 0)


def layout(plan: Plan) -> Layout:
    weights = tuple(f"w_{link + 1}" for link in range(wiring.links_per_node(plan)))
    return gene_layout(plan, (*weights, *TAIL), {"rec"})


@portable
def decode(genes: Genes, plan: Plan) -> Network:
    x, y = wiring.positions(genes, plan)
    nodes, sensors = grow_nodes(genes, plan, -len(TAIL), x, y)
    strengths = genes[:, -len(TAIL) - wiring.links_per_node(plan) : -len(TAIL)] / 25.0 - 2.0
    weights = wiring.link_weights(genes, plan, x, y, strengths)
    for node in nodes:
        gene = genes[node.id]
        weights[node.id, node.id] = gene[SELF_WEIGHT] / 25.0 - 2.0 if gene[REC] % 2 else 0.0
        node.bias = -(gene[THRESHOLD] / 100.0)
    return Network(nodes, gather_links(nodes, weights), np.empty(0, EDGE), sensors)


@portable
def step(network: Network, inputs: Reals, last: State, new: State) -> None:
    for node in network.nodes:
        if node.fires:
            new.output[node.id] = where(drive(network, node, inputs, last.output) + node.bias >= 0.0, 1.0, 0.0)
