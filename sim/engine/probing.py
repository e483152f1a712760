"""Run a network that is already decoded, and perhaps edited: for its scores, or tick by tick."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from protocol.networks.kind import NOISE, Network, NetworkKind, Plan, input_places
from protocol.trace import Trace
from sim.engine.compile import kernel
from sim.engine.rollout import Rollout, TraceBuffers, fill_keys, pruner, vector_rollout
from sim.engine.vectors.lanes import WIDTH
from sim.engine.vectors.rows import load, store
from sim.engine.world import Rules, World
from sim.random import Trials


@cache
def _scoring_kernel(rollout: Rollout, prune: Callable[[Network, Plan], Network]) -> Callable[..., NDArray[np.float32]]:
    def score_network(network: Network, plan: Plan, rules: NDArray[Rules], trials: Trials) -> NDArray[np.float32]:
        keys = np.empty(WIDTH, np.uint32)
        scores = np.empty(len(trials) + WIDTH, np.float32)  # the last vector may have spare lanes
        pruned = prune(network, plan)
        for first in range(0, len(trials), WIDTH):
            fill_keys(keys, trials[first:])
            store(scores[first:], rollout(pruned, rules[0], load(keys), len(trials) - first, None))
        return scores[: len(trials)]

    return kernel(score_network, rollout.__qualname__)


def network_scorer(kind: NetworkKind, world: World) -> Callable[..., NDArray[np.float32]]:
    """Return a kernel that takes (network, plan, rules, trials), and returns the score of each trial."""
    return _scoring_kernel(vector_rollout(kind, world), pruner(kind))


@cache
def _tracing_kernel(rollout: Rollout) -> Callable[..., NDArray[np.float32]]:
    def trace_trials(
        network: Network, rules: NDArray[Rules], trials: Trials, buffers: TraceBuffers
    ) -> NDArray[np.float32]:
        keys = np.empty(WIDTH, np.uint32)
        scores = np.empty(WIDTH, np.float32)
        fill_keys(keys, trials)
        store(scores, rollout(network, rules[0], load(keys), len(trials), buffers))
        return scores

    return kernel(trace_trials, rollout.__qualname__)


def _traced_vectors(
    kind: NetworkKind, network: Network, world: World, rules: NDArray[Rules], trials: Trials
) -> Iterator[tuple[TraceBuffers, NDArray[np.float32]]]:
    """Run the trials a vector at a time, and yield each vector's buffers and scores."""
    ticks = rules[0].ticks
    node_columns = int(network.nodes["id"].max()) + 1
    input_columns = NOISE + node_columns if kind.noisy else node_columns
    places = np.array(input_places(kind, network), np.int64)
    trace_trials = _tracing_kernel(vector_rollout(kind, world, is_traced=True))
    for first in range(0, len(trials), WIDTH):
        buffers = TraceBuffers(
            inputs=np.zeros((ticks, input_columns, WIDTH), np.float32),
            outputs=np.zeros((ticks, node_columns, WIDTH), np.float32),
            levels=np.zeros((ticks, node_columns, WIDTH), np.float32),
            body=np.zeros((ticks, len(world.body_names), WIDTH), np.float32),
            draws=np.zeros((len(world.draw_names), WIDTH), np.float32),
            input_places=places,
        )
        vector = trials[first : first + WIDTH]
        scores = trace_trials(network, rules, vector, buffers)
        yield buffers, scores[: len(vector)]


def _trace_of_lane(buffers: TraceBuffers, world: World, lane: int, score: float) -> Trace:
    running = buffers.body[:, world.body_names.index("running"), lane]
    ticks = np.count_nonzero(running) + 1  # the tick that ends a trial leaves it not running
    body = buffers.body[:ticks, :, lane].copy()
    return Trace(
        inputs=buffers.inputs[:ticks, :, lane].copy(),
        outputs=buffers.outputs[:ticks, :, lane].copy(),
        levels=buffers.levels[:ticks, :, lane].copy(),
        body=dict(zip(world.body_names, body.T, strict=True)),
        draws=dict(zip(world.draw_names, buffers.draws[:, lane].tolist(), strict=True)),
        score=score,
    )


def trace(kind: NetworkKind, network: Network, world: World, rules: NDArray[Rules], trials: Trials) -> Iterator[Trace]:
    """Run the trials, and keep every tick. The traces come one at a time, since those of long trials are large."""
    for buffers, scores in _traced_vectors(kind, network, world, rules, trials):
        for lane, score in enumerate(scores):
            yield _trace_of_lane(buffers, world, lane, float(score))


def draws_of(
    kind: NetworkKind, network: Network, world: World, rules: NDArray[Rules], trials: Trials
) -> dict[str, NDArray[np.float32]]:
    """Return what the world draws for these trials, as an array for each name."""
    one_tick = rules.copy()
    one_tick["ticks"] = 1
    vectors = _traced_vectors(kind, network, world, one_tick, trials)
    parts = [buffers.draws[:, : len(scores)] for buffers, scores in vectors]
    return dict(zip(world.draw_names, np.concatenate(parts, axis=1), strict=True))
