"""Run the compiled network on recorded inputs, with no world."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from protocol.networks.kind import Network, NetworkKind, State
from protocol.trace import Trace
from sim.engine.compile import kernel
from sim.engine.rollout import cache_label, fresh_state, rows_for
from sim.engine.vectors.lanes import WIDTH
from sim.engine.vectors.rows import stack_rows, store


@cache
def _playback_kernel(kind: NetworkKind) -> Callable[..., None]:
    step = kind.step
    state_type = kind.state_type
    network_rows = rows_for(state_type)

    def play(
        network: Network,
        sensed: NDArray[np.float32],
        step_numbers: NDArray[np.int64],
        outputs: NDArray[np.float32],
        levels: NDArray[np.float32],
    ) -> None:
        inputs, last, new = fresh_state(stack_rows(network_rows), network, state_type)
        lanes = np.empty(WIDTH, np.float32)  # every lane computes the same, and the first is kept
        for row in range(len(step_numbers)):
            expected = step_numbers[row - 1] + 1 if row else 0
            follows_on = step_numbers[row] == expected
            if follows_on:
                for place in range(sensed.shape[1]):
                    inputs[place] = sensed[row, place]
                step(network, inputs, last, new)
            for node in network.nodes:
                if not follows_on:
                    new.output[node.id] = outputs[row, node.id]
                    new.level[node.id] = levels[row, node.id]
                store(lanes, new.output[node.id])
                outputs[row, node.id] = lanes[0]
                store(lanes, new.level[node.id])
                levels[row, node.id] = lanes[0]
            last, new = new, last

    return kernel(play, cache_label(step))


def play_back(kind: NetworkKind, network: Network, trace: Trace) -> State:
    """Return the outputs and levels that the network gives at each step of a recorded trace.

    Where the recording has lost steps, the network picks up the recorded outputs and levels. That is its whole state
    only if the kind's `state_type` is `State`.
    """
    outputs = trace.outputs.copy()
    levels = trace.levels.copy()
    step_numbers = trace.body["step"].astype(np.int64)
    play = _playback_kernel(kind)
    play(network, trace.inputs, step_numbers, outputs, levels)
    return State(outputs, levels)
