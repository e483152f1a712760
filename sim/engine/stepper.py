"""The compiled network, one step at a time, for worlds that live in Python."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numba import typeof
from numpy.typing import NDArray

from protocol.maths import Records
from protocol.networks.kind import Genes, Network, NetworkKind, Plan
from sim.engine.compile import inner_loop, kernel
from sim.engine.rollout import Step, add_noise, cache_label, fresh_state, is_unsound, pruner, rows_for
from sim.engine.vectors.lanes import WIDTH
from sim.engine.vectors.rows import load, stack_rows, view
from sim.random import trial_key

SOUND, UNSOUND_INPUT, UNSOUND_STATE = range(3)  # what a step returns
_TRIAL, _TICK, _REPEATS = range(3)  # places in a stepper's clock


@cache
def _step_kernel(step: Step, state_type: Any, noisy: bool, is_checked: bool) -> Any:
    network_rows = rows_for(state_type)

    def step_in_place(
        network: Network, channels: NDArray[np.float32], state: NDArray[np.float32], clock: NDArray[np.int64]
    ) -> int:
        for value in channels:
            if not abs(value) < np.inf:
                return UNSOUND_INPUT
        inputs, last, new = fresh_state(stack_rows(network_rows), network, state_type)
        spare = stack_rows(1)
        for sensor in network.sensors:
            inputs[sensor.node] = channels[sensor.channel]
        for field in range(len(last)):
            for node in network.nodes:
                last[field][node.id] = state[field, node.id]
        for _ in range(clock[_REPEATS]):
            if noisy:
                keys = view(spare, WIDTH, np.uint32)
                for lane in range(WIDTH):
                    keys[lane] = trial_key(np.uint64(clock[_TRIAL]))
                add_noise(inputs, network, load(keys), int(clock[_TICK]))
            step(network, inputs, last, new)
            spare[0] = 1.0
            if is_checked and is_unsound(network, new, spare[0]):
                return UNSOUND_STATE
            clock[_TICK] += 1
            last, new = new, last
        # Every lane has computed the same, and the first is kept.
        for field in range(len(last)):
            for node in network.nodes:
                spare[0] = last[field][node.id]
                state[field, node.id] = view(spare, 1, np.float32)[0]
        return SOUND

    label = f"{cache_label(step)}_{noisy}_{is_checked}"
    inner_loop(step_in_place, label)

    def step_once(
        nodes: Records,
        links: Records,
        clouds: Records,
        sensors: Records,
        channels: NDArray[np.float32],
        state: NDArray[np.float32],
        clock: NDArray[np.int64],
    ) -> int:
        return step_in_place(Network(nodes, links, clouds, sensors), channels, state, clock)

    return kernel(step_once, label)


_ENTRY_POINTS: dict[NetworkKind, Callable[..., int]] = {}


def _entry_point(kind: NetworkKind, arguments: tuple[NDArray[Any], ...]) -> Callable[..., int]:
    """Return the machine code itself. Numba's look at the arguments' types would take longer than the step."""
    if kind not in _ENTRY_POINTS:
        step_once = _step_kernel(kind.step, kind.state_type, kind.noisy, not kind.is_built_in)
        _ENTRY_POINTS[kind] = step_once.compile(tuple(map(typeof, arguments)))
    return _ENTRY_POINTS[kind]


@cache
def compiled_decoder(kind: NetworkKind) -> Callable[[Genes, Plan], Network]:
    """Return a kernel that decodes and prunes a genome, hundreds of times faster than plain Python does."""
    decode = kind.decode
    prune = pruner(kind)

    def decode_and_prune(genes: Genes, plan: Plan) -> Network:
        return prune(decode(genes, plan), plan)

    return kernel(decode_and_prune, cache_label(decode) + prune.__name__)


class Stepper:
    """A stepper runs one network through one trial after another.

    Call `begin`. Then fill `channels`, call `step`, and read `state[field, node]`, whose first row is the outputs.
    """

    def __init__(self, kind: NetworkKind, network: Network, inputs: int, repeats: int) -> None:
        """Each `step` steps the network `repeats` times on the same inputs."""
        ids = int(network.nodes["id"].max()) + 1
        self.channels = np.zeros(inputs, np.float32)
        self.state = np.zeros((len(kind.state_type._fields), ids), np.float32)
        self._clock = np.array([0, 0, repeats], np.int64)
        arguments = (*map(np.ascontiguousarray, network), self.channels, self.state, self._clock)
        self.step: Callable[[], int] = partial(_entry_point(kind, arguments), *arguments)

    def begin(self, trial: int) -> None:
        """Forget all that has happened. The trial decides a noisy kind's noise."""
        self.state.fill(0)
        self._clock.view(np.uint64)[_TRIAL] = trial
        self._clock[_TICK] = 0

    @property
    def ticks(self) -> int:
        """How many times the network has been stepped in this trial."""
        return int(self._clock[_TICK])
