"""The veto network of equation 11: noisy linear units, with a separate channel that silences them.

That channel takes the place of a gas: a node's level is its veto, and its clouds are the vetoes that reach it.
"""

import numpy as np

from protocol.layout import Layout
from protocol.maths import Reals, clip, portable, where
from protocol.networks import wiring
from protocol.networks.gas import concentration
from protocol.networks.kind import EDGE, NOISE, Genes, Network, Plan, State
from protocol.networks.nodes import NEVER, ON_OUTPUT, SIGHT, drive, gather_edges, gather_links, gene_layout, grow_nodes

TAIL = (*SIGHT, "rec")
REC = -1  # its place, counted back from the end of a gene
NO_SELF_LINK, EXCITES_ITSELF, VETOES_ITSELF = range(3)
VETO_THRESHOLD = 0.75
NOISE_SIZE = 0.1


def layout(plan: Plan) -> Layout:
    """Return the layout of a veto network's gene."""
    return gene_layout(plan, TAIL, {"rec"})


@portable
def decode(genes: Genes, plan: Plan) -> Network:
    """Return the network. The points or segments that would inhibit in a GasNet carry vetoes here."""
    x, y = wiring.positions(genes, plan)
    nodes, sensors = grow_nodes(genes, plan, -len(TAIL), x, y)
    exciting = wiring.link_weights(genes, plan, x, y, wiring.signs(len(genes), plan, 1.0, 0.0))
    vetoing = wiring.link_weights(genes, plan, x, y, wiring.signs(len(genes), plan, 0.0, 1.0))
    vetoes = np.empty(vetoing.size, EDGE)
    count = 0
    for node in nodes:
        self_link = genes[node.id, REC] % 3
        exciting[node.id, node.id] = self_link == EXCITES_ITSELF
        vetoing[node.id, node.id] = self_link == VETOES_ITSELF
        node.gases = 1
        node.trigger = ON_OUTPUT
        node.quiet = True
        node.spans[0] = count
        count = gather_edges(node.id, vetoing, vetoes, count)
        node.spans[1] = count
    return Network(nodes, gather_links(nodes, exciting), vetoes[:count], sensors)


@portable
def step(network: Network, inputs: Reals, last: State, new: State) -> None:
    """Update each node's output, which is 0 while any veto reaches it, and then whether it vetoes others."""
    for node in network.nodes:
        if not node.fires:
            continue
        excitation = drive(network, node, inputs, last.output)
        noise = inputs[NOISE + node.id] * NOISE_SIZE
        output = clip((excitation + noise) * 0.5, 0.0, 1.0)
        is_vetoed = concentration(network, node, 0, last.level) > 0.0
        new.output[node.id] = where(is_vetoed, 0.0, output)
        if node.trigger != NEVER:
            new.level[node.id] = where(excitation > VETO_THRESHOLD, 1.0, 0.0)
