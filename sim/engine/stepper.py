"""The compiled network, one step at a time, for worlds that live in Python."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from protocol.layout import MAX_NODES
from protocol.networks.kind import Genes, Network, NetworkKind, Plan, State
from protocol.networks.machinery.prune import prune
from sim.engine.compile import kernel
from sim.engine.lanes import WIDTH
from sim.engine.rollout import NETWORK_ROWS, Step, add_noise, fill_keys, fresh_state, variant
from sim.engine.rows import load, stack_rows, store
from sim.random import Trials


@cache
def _stepper(step: Step, noisy: bool) -> Callable[..., None]:
    def step_once(
        nodes: Any, links: Any, clouds: Any, sensors: Any, channels: Any, memory: Any, trials: Trials, tick: int
    ) -> None:
        network, keys = Network(nodes, links, clouds, sensors), np.empty(WIDTH, np.uint32)
        inputs, last, new = fresh_state(stack_rows(NETWORK_ROWS), network)
        for sensor in sensors:
            inputs[sensor.node] = load(channels[sensor.channel])
        for node in nodes:
            last.output[node.id], last.level[node.id] = load(memory[0, node.id]), load(memory[1, node.id])
        if noisy:
            fill_keys(keys, trials)
            add_noise(inputs, network, load(keys), tick)
        step(network, inputs, last, new)
        for node in nodes:
            store(memory[0, node.id], new.output[node.id])
            store(memory[1, node.id], new.level[node.id])

    return kernel(step_once, variant(step))


@cache
def compiled_decoder(kind: NetworkKind) -> Callable[..., Network]:
    """A kernel of (genes, plan) that decodes and prunes, hundreds of times faster than plain Python."""
    decode = kind.decode

    def develop(genes: Genes, plan: Plan) -> Network:
        return prune(decode(genes, plan), plan)

    return kernel(develop, variant(decode))


class Stepper:
    """Up to a vector of trials of one network. Fill `channels[channel, lane]`, step, and read `outputs[node, lane]`."""

    def __init__(self, kind: NetworkKind, network: Network, inputs: int, trials: Trials) -> None:
        self._kernel, self._network, self._trials, self._tick = _stepper(kind.step, kind.noisy), network, trials, 0
        self._memory = np.zeros((len(State._fields), MAX_NODES, WIDTH), np.float32)
        self.channels, self.outputs = np.zeros((max(inputs, 1), WIDTH), np.float32), self._memory[0]

    def state_of(self, lanes: list[int]) -> Any:
        """The outputs and levels in these lanes."""
        return self._memory[:, :, lanes]

    def step(self) -> None:
        self._kernel(*self._network, self.channels, self._memory, self._trials, self._tick)
        self._tick += 1
