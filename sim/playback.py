"""Run the compiled network on recorded inputs, with no world."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from protocol.networks.kind import Network, NetworkKind, State
from protocol.trace import Trace
from sim.compile import kernel
from sim.lanes import WIDTH
from sim.rows import stack_rows, store
from sim.world import BLOCK_ROWS, block

_ROWS = 5 * BLOCK_ROWS


@cache
def _player(kind: NetworkKind) -> Callable[..., None]:
    step = kind.step

    def play(network: Network, sensed: Any, steps: Any, outputs: Any, levels: Any) -> None:
        rows, lanes = stack_rows(_ROWS), np.empty(WIDTH, np.float32)
        inputs, last, new = block(rows, 0), State(block(rows, 1), block(rows, 2)), State(block(rows, 3), block(rows, 4))
        for node in range(outputs.shape[1]):
            last.output[node] = last.level[node] = new.output[node] = new.level[node] = 0.0
        for row in range(len(steps)):
            follows_on = steps[row] == (steps[row - 1] + 1 if row else 0)
            for node in range(outputs.shape[1]):
                inputs[node] = sensed[row, node]
                if not follows_on:
                    new.output[node], new.level[node] = outputs[row, node], levels[row, node]
            if follows_on:
                step(network, inputs, last, new)
            for node in range(outputs.shape[1]):
                store(lanes, new.output[node])
                outputs[row, node] = lanes[0]
                store(lanes, new.level[node])
                levels[row, node] = lanes[0]
            last, new = new, last

    return kernel(play, kind.name)


def play_back(kind: NetworkKind, network: Network, trace: Trace) -> State:
    """The outputs and levels at each of a recorded trace's steps. After lost steps, it picks up the recorded state."""
    outputs, levels = trace.outputs.copy(), trace.levels.copy()
    _player(kind)(network, trace.inputs, trace.body["step"].astype(np.int64), outputs, levels)
    return State(outputs, levels)
