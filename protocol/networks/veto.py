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
VETO_THRESHOLD, NOISE_SIZE = 0.75, 0.1


def layout(plan: Plan) -> Layout:
    return gene_layout(plan, TAIL, {"rec"})


@portable
def decode(genes: Genes, plan: Plan) -> Network:
    x, y = wiring.positions(genes, plan)
    nodes, sensors = grow_nodes(genes, plan, -len(TAIL), x, y)
    exciting = wiring.link_weights(genes, plan, x, y, wiring.signs(len(genes), plan, 1.0, 0.0))
    vetoing = wiring.link_weights(genes, plan, x, y, wiring.signs(len(genes), plan, 0.0, 1.0))
    vetoes, count = np.empty(vetoing.size, EDGE), 0
    for node in nodes:
        exciting[node.id, node.id], vetoing[node.id, node.id] = genes[node.id, -1] % 3 == 1, genes[node.id, -1] % 3 == 2
        node.gases, node.trigger, node.quiet, node.spans[0] = 1, ON_OUTPUT, True, count
        node.spans[1] = count = gather_edges(node.id, vetoing, vetoes, count)
    return Network(nodes, gather_links(nodes, exciting), vetoes[:count], sensors)


@portable
def step(network: Network, inputs: Reals, last: State, new: State) -> None:
    for node in network.nodes:
        if not node.fires:
            continue
        excitation = drive(network, node, inputs, last.output)
        output = clip((excitation + inputs[NOISE + node.id] * NOISE_SIZE) * 0.5, 0.0, 1.0)
        new.output[node.id] = where(concentration(network, node, 0, last.level) > 0.0, 0.0, output)
        if node.trigger != NEVER:
            new.level[node.id] = where(excitation > VETO_THRESHOLD, 1.0, 0.0)
