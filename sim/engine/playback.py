"""Run the compiled network on recorded inputs, with no world."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from protocol.networks.kind import Network, NetworkKind, State
from protocol.trace import Trace
from sim.engine.compile import kernel
from sim.engine.lanes import WIDTH
from sim.engine.rollout import NETWORK_ROWS, fresh_state, variant
from sim.engine.rows import stack_rows, store


@cache
def _player(kind: NetworkKind) -> Callable[..., None]:
    step = kind.step

    def play(network: Network, sensed: Any, steps: Any, outputs: Any, levels: Any) -> None:
        rows, lanes = stack_rows(NETWORK_ROWS), np.empty(WIDTH, np.float32)
        inputs, last, new = fresh_state(rows, network)
        for row in range(len(steps)):
            follows_on = steps[row] == (steps[row - 1] + 1 if row else 0)
            if follows_on:
                for place in range(sensed.shape[1]):
                    inputs[place] = sensed[row, place]
                step(network, inputs, last, new)
            for node in network.nodes:
                if not follows_on:
                    new.output[node.id], new.level[node.id] = outputs[row, node.id], levels[row, node.id]
                store(lanes, new.output[node.id])
                outputs[row, node.id] = lanes[0]
                store(lanes, new.level[node.id])
                levels[row, node.id] = lanes[0]
            last, new = new, last

    return kernel(play, variant(step))


def play_back(kind: NetworkKind, network: Network, trace: Trace) -> State:
    """The outputs and levels at each of a recorded trace's steps. After lost steps, it picks up the recorded state."""
    outputs, levels = trace.outputs.copy(), trace.levels.copy()
    _player(kind)(network, trace.inputs, trace.body["step"].astype(np.int64), outputs, levels)
    return State(outputs, levels)
