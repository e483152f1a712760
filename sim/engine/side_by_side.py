"""Score CTRNNs with a different genome in each lane. All of one size have the same nodes, and differ only in numbers.

So no lane is idle when each genome has few trials, or only one, as in a task with no randomness.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.maths import Records, borrowing, portable, record_type
from protocol.networks.full.ctrnn import decode
from protocol.networks.kind import Genes, Network, Plan
from protocol.networks.machinery.catalogue import CTRNN
from sim.engine.compile import kernel
from sim.engine.rollout import vector_rollout
from sim.engine.vectors.lanes import WIDTH
from sim.engine.vectors.rows import claim, load, store
from sim.engine.world import Rules, World
from sim.random import Trials, row_of_member, trial_key

# These have the fields that the CTRNN's step reads. It takes one with a value for each lane as it would a number.
_EACH_LANE = (np.float32, WIDTH)
_LANES_EDGE = record_type(weight=_EACH_LANE, source=np.uint32)
_LANES_NODE = record_type(
    bias=_EACH_LANE,
    leak=_EACH_LANE,
    id=np.uint32,
    links_start=np.uint32,
    links_end=np.uint32,
    threshold=np.float32,
    sees=np.bool_,
    fires=np.bool_,
)


@borrowing
def _put_in_lane(network: Network, lane: int, nodes: Records, weights: NDArray[np.float32]) -> None:
    """Copy a network into one lane of the nodes, and of `weights[target, source, lane]`."""
    for node in network.nodes:
        shared = nodes[node.id]
        shared.bias[lane] = node.bias
        shared.leak[lane] = node.leak
        shared.id = node.id
        shared.threshold = node.threshold
        shared.sees = node.sees
        shared.fires = node.fires
        for link in network.links[node.links_start : node.links_end]:
            weights[node.id, link.source, lane] = link.weight


@portable
def _shared_links(nodes: Records, weights: NDArray[np.float32]) -> Records:
    """Return the links that any lane has, and give each node its span. A weight of 0 changes no bit of a sum."""
    links = np.empty(weights.shape[0] * weights.shape[1], _LANES_EDGE)
    count = 0
    for target in range(len(weights)):
        nodes[target].links_start = count
        for source in range(len(nodes)):
            is_used = False
            for lane in range(WIDTH):
                links[count].weight[lane] = weights[target, source, lane]
                is_used |= weights[target, source, lane] != 0
            links[count].source = source
            count += is_used
        nodes[target].links_end = count
    return links[:count]


@cache
def side_by_side_scorer(world: World) -> Callable[..., None]:
    """Return a kernel like `scorer`'s, for CTRNNs of one size in a world with no camera. A job is one vector."""
    rollout = vector_rollout(CTRNN, world)

    def score_side_by_side(
        genes: Genes,
        lengths: NDArray[np.integer],
        plan_fields: tuple[Any, ...],
        rules: NDArray[Rules],
        trials: Trials,
        scores: NDArray[np.float32],
        next_job: NDArray[np.int64],
    ) -> None:
        keys = np.zeros(WIDTH, np.uint32)
        lane_scores = np.empty(WIDTH, np.float32)
        plan = Plan(*plan_fields)
        trial_count = trials.shape[1]
        neurons = genes.shape[1]
        while True:
            first = claim(next_job) * WIDTH
            lanes_in_use = min(WIDTH, scores.size - first)
            if lanes_in_use <= 0:
                return
            nodes = np.zeros(neurons + plan.channels, _LANES_NODE)
            weights = np.zeros((neurons, len(nodes), WIDTH), np.float32)
            for lane in range(WIDTH):
                # Spare lanes repeat the last, so that they end when it does.
                genome, place = divmod(first + min(lane, lanes_in_use - 1), trial_count)
                if lane == 0 or place == 0:
                    network = decode(genes[genome], plan)
                _put_in_lane(network, lane, nodes, weights)
                keys[lane] = trial_key(trials[row_of_member(genome, len(lengths), len(trials)), place])
            shared = Network(nodes, _shared_links(nodes, weights), network.clouds, network.sensors)
            store(lane_scores, rollout(shared, rules[0], load(keys), lanes_in_use, None))
            for lane in range(lanes_in_use):
                genome, place = divmod(first + lane, trial_count)
                scores[genome, place] = lane_scores[lane]

    return kernel(score_side_by_side, world.name)
