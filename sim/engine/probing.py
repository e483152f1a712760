"""Run a network that is already decoded, and perhaps edited: for its scores, or tick by tick."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.networks.kind import NOISE, Network, NetworkKind, Plan, input_places
from protocol.networks.machinery.prune import prune
from protocol.trace import Trace
from sim.engine.compile import kernel
from sim.engine.lanes import WIDTH
from sim.engine.rollout import Step, Tape, fill_keys, vector_rollout
from sim.engine.rows import load, store
from sim.engine.world import World
from sim.random import Trials


@cache
def _network_scorer(step: Step, noisy: bool, built_in: bool, world: World) -> Callable[..., NDArray[np.float32]]:
    rollout = vector_rollout(step, noisy, built_in, world, not built_in)

    def score_network(network: Network, plan: Plan, rules: Any, trials: Trials) -> NDArray[np.float32]:
        keys, scores = np.empty(WIDTH, np.uint32), np.empty(len(trials) + WIDTH, np.float32)
        pruned = prune(network, plan)
        for first in range(0, len(trials), WIDTH):
            fill_keys(keys, trials[first:])
            store(scores[first:], rollout(pruned, rules[0], load(keys), None))
        return scores[: len(trials)]

    return kernel(score_network, rollout.__qualname__)


def network_scorer(kind: NetworkKind, world: World) -> Callable[..., NDArray[np.float32]]:
    """A kernel of (network, plan, rules, trials)."""
    return _network_scorer(kind.step, kind.noisy, kind.is_built_in, world)


@cache
def _tracer(step: Step, noisy: bool, world: World, checked: bool) -> Callable[..., NDArray[np.float32]]:
    rollout = vector_rollout(step, noisy, False, world, checked)

    def trace_trials(network: Network, rules: Any, trials: Trials, tape: Tape) -> NDArray[np.float32]:
        keys, results = np.empty(WIDTH, np.uint32), np.empty(WIDTH, np.float32)
        fill_keys(keys, trials)
        store(results, rollout(network, rules[0], load(keys), tape))
        return results

    return kernel(trace_trials, rollout.__qualname__)


def _tapes(kind: NetworkKind, network: Network, world: World, rules: Any, trials: Trials) -> Iterator[tuple[Tape, Any]]:
    """A tape for each vector of trials, and their scores."""
    ticks, size = rules[0].ticks, int(network.nodes["id"].max()) + 1
    widths = size + NOISE * kind.noisy, size, size, len(world.body_names)
    places = np.array(input_places(kind, network), np.int64)
    tracer = _tracer(kind.step, kind.noisy, world, not kind.is_built_in)
    for first in range(0, len(trials), WIDTH):
        inputs, outputs, levels, body = (np.zeros((ticks, width, WIDTH), np.float32) for width in widths)
        tape = Tape(inputs, outputs, levels, body, np.zeros((len(world.draw_names), WIDTH), np.float32), places)
        lot = trials[first : first + WIDTH]
        yield tape, tracer(network, rules, lot, tape)[: len(lot)]


def trace(kind: NetworkKind, network: Network, world: World, rules: Any, trials: Trials) -> Iterator[Trace]:
    """Run the trials, and keep every tick. They come one at a time, since long trials are large."""
    for tape, scores in _tapes(kind, network, world, rules, trials):
        ends = np.count_nonzero(tape.body[:, world.body_names.index("running")], axis=0) + 1
        for lane, score in enumerate(scores):
            inputs, outputs, levels, body = (buffer[: ends[lane], :, lane].copy() for buffer in tape[:4])
            draws = dict(zip(world.draw_names, tape.draws[:, lane].tolist(), strict=True))
            named = dict(zip(world.body_names, body.T, strict=True))
            yield Trace(inputs, outputs, levels, named, draws, float(score))


def draws_of(kind: NetworkKind, network: Network, world: World, rules: Any, trials: Trials) -> dict[str, Any]:
    """What is drawn for each trial, by name."""
    brief = rules.copy()
    brief["ticks"] = 1
    lots = [tape.draws[:, : len(scores)] for tape, scores in _tapes(kind, network, world, brief, trials)]
    return dict(zip(world.draw_names, np.concatenate(lots, axis=1), strict=True))
