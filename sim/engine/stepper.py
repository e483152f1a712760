"""The compiled network, one step at a time, for worlds that live in Python."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from protocol.layout import MAX_NODES
from protocol.maths import Records
from protocol.networks.kind import Genes, Network, NetworkKind, Plan, State
from protocol.networks.machinery.prune import prune
from sim.engine.compile import kernel
from sim.engine.lanes import WIDTH
from sim.engine.rollout import NETWORK_ROWS, Step, add_noise, cache_label, fill_keys, fresh_state
from sim.engine.rows import load, stack_rows, store
from sim.random import Trials

_OUTPUT, _LEVEL = range(2)  # the first index of the state that is kept between steps


@cache
def _step_kernel(step: Step, noisy: bool) -> Callable[..., None]:
    def step_once(
        nodes: Records,
        links: Records,
        clouds: Records,
        sensors: Records,
        channels: NDArray[np.float32],
        state: NDArray[np.float32],
        trials: Trials,
        tick: int,
    ) -> None:
        network = Network(nodes, links, clouds, sensors)
        keys = np.empty(WIDTH, np.uint32)
        inputs, last, new = fresh_state(stack_rows(NETWORK_ROWS), network)
        for sensor in sensors:
            inputs[sensor.node] = load(channels[sensor.channel])
        for node in nodes:
            last.output[node.id] = load(state[_OUTPUT, node.id])
            last.level[node.id] = load(state[_LEVEL, node.id])
        if noisy:
            fill_keys(keys, trials)
            add_noise(inputs, network, load(keys), tick)
        step(network, inputs, last, new)
        for node in nodes:
            store(state[_OUTPUT, node.id], new.output[node.id])
            store(state[_LEVEL, node.id], new.level[node.id])

    return kernel(step_once, cache_label(step))


@cache
def compiled_decoder(kind: NetworkKind) -> Callable[[Genes, Plan], Network]:
    """Return a kernel that decodes and prunes a genome, hundreds of times faster than plain Python does."""
    decode = kind.decode

    def decode_and_prune(genes: Genes, plan: Plan) -> Network:
        return prune(decode(genes, plan), plan)

    return kernel(decode_and_prune, cache_label(decode))


class Stepper:
    """A stepper runs one network in up to WIDTH trials.

    Fill `channels[channel, lane]`, call `step`, and read `outputs[node, lane]`.
    """

    def __init__(self, kind: NetworkKind, network: Network, inputs: int, trials: Trials) -> None:
        self._kernel = _step_kernel(kind.step, kind.noisy)
        self._network = network
        self._trials = trials
        self._tick = 0
        self._state = np.zeros((len(State._fields), MAX_NODES, WIDTH), np.float32)
        self.channels = np.zeros((max(inputs, 1), WIDTH), np.float32)
        self.outputs = self._state[_OUTPUT]

    def state_of(self, lanes: list[int]) -> NDArray[np.float32]:
        """Return the outputs and the levels of every node in these lanes."""
        return self._state[:, :, lanes]

    def step(self) -> None:
        """Step the network once, in every lane."""
        self._kernel(*self._network, self.channels, self._state, self._trials, self._tick)
        self._tick += 1
