"""Jakobi's binary network, equation 10: threshold units joined by weighted links."""

import numpy as np

from protocol.layout import TOP, Layout
from protocol.maths import Reals, portable, where
from protocol.networks import wiring
from protocol.networks.kind import EDGE, Genes, Network, Plan, State
from protocol.networks.nodes import SIGHT, drive, gather_links, gene_layout, grow_nodes

TAIL = (*SIGHT, "rec", "w_self", "threshold")
REC, SELF_WEIGHT, THRESHOLD = range(-3, 0)  # places, counted back from the end of a gene


def layout(plan: Plan) -> Layout:
    """Return the layout of a gene, which has a weight for each of the node's points or segments."""
    weights = tuple(f"w_{link + 1}" for link in range(wiring.links_per_node(plan)))
    return gene_layout(plan, (*weights, *TAIL), {"rec"})


@portable
def decode(genes: Genes, plan: Plan) -> Network:
    """Return the network. A node's threshold is kept as a negative bias."""
    x, y = wiring.positions(genes, plan)
    nodes, sensors = grow_nodes(genes, plan, -len(TAIL), x, y)
    first_weight = -len(TAIL) - wiring.links_per_node(plan)
    strengths = genes[:, first_weight : -len(TAIL)] / 25.0 - 2.0  # from -2 to 2
    weights = wiring.link_weights(genes, plan, x, y, strengths)
    for node in nodes:
        gene = genes[node.id]
        self_weight = gene[SELF_WEIGHT] / 25.0 - 2.0
        weights[node.id, node.id] = self_weight if gene[REC] % 2 else 0.0
        node.bias = -(gene[THRESHOLD] / TOP)
    no_clouds = np.empty(0, EDGE)
    return Network(nodes, gather_links(nodes, weights), no_clouds, sensors)


@portable
def step(network: Network, inputs: Reals, last: State, new: State) -> None:
    """Set each node's output to 1 if its drive reaches its threshold, and otherwise to 0."""
    for node in network.nodes:
        if node.fires:
            total = drive(network, node, inputs, last.output) + node.bias
            new.output[node.id] = where(total >= 0.0, 1.0, 0.0)
