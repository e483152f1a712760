"""Join any kind of network to any world, and run trials a vector at a time."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.layout import MAX_NODES
from protocol.maths import Real, Reals, portable
from protocol.networks.kind import NOISE, Network, NetworkKind, Plan, State
from protocol.networks.machinery.prune import prune
from protocol.networks.machinery.soundness import unsound_step
from protocol.support.errors import UserError
from sim.engine.compile import inner_loop, kernel
from sim.engine.lanes import WIDTH, any_lane
from sim.engine.rows import claim, load, stack_rows, store
from sim.engine.schedule import FIRST_LOOK, LOOK_AGAIN, NODE_ROWS, split_at_senses, without_settled
from sim.engine.world import BLOCK_ROWS, BLOCKS, World, block
from sim.random import Bits, Trials, trial_key, uniform

JOB_TRIALS = 256  # a genome's trials are shared out between threads in lots of this size
NETWORK_ROWS, _WORLD_ROWS = 6 * BLOCK_ROWS, BLOCKS * BLOCK_ROWS
NODE_NOISE_DRAWS = 2**31  # a world's own draws are numbered below this

Step = Callable[[Network, Reals, State, State], Any]


class Tape(NamedTuple):
    """Buffers for a trace, indexed [tick, column, lane]; `draws` has no tick."""

    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
    levels: NDArray[np.float32]
    body: NDArray[np.float32]
    draws: NDArray[np.float32]
    places: NDArray[np.int64]  # the inputs in use


@portable
def fresh_state(rows: Reals, network: Network) -> tuple[Reals, State, State]:
    """Lay NETWORK_ROWS rows out as the inputs and two states."""
    inputs, last, new = block(rows, 4), State(block(rows, 0), block(rows, 1)), State(block(rows, 2), block(rows, 3))
    for node in network.nodes:
        last.output[node.id] = last.level[node.id] = new.output[node.id] = new.level[node.id] = 0.0
    return inputs, last, new


@portable
def add_noise(inputs: Reals, network: Network, keys: Bits, tick: int) -> None:
    for node in network.nodes:
        inputs[NOISE + node.id] = uniform(keys, NODE_NOISE_DRAWS + tick * MAX_NODES + node.id, (-1.0, 1.0))


@portable
def _is_unsound(network: Network, state: State, running: Real) -> Any:
    """Whether a trial that is still running has an output or level that is NaN or infinite."""
    total = running
    for node in network.nodes:
        total = total + (state.output[node.id] + state.level[node.id])
    return any_lane((running > 0.0) & ~(abs(total) < np.inf))


@portable
def _record_fields(columns: NDArray[np.float32], fields: tuple[Real, ...]) -> None:
    for column in range(len(fields)):
        store(columns[column], fields[column])


@portable
def _record(tape: Tape, tick: int, network: Network, inputs: Reals, state: State, body: Any) -> None:
    for place in tape.places:
        store(tape.inputs[tick, place], inputs[place])
    for node in network.nodes:
        store(tape.outputs[tick, node.id], state.output[node.id])
        store(tape.levels[tick, node.id], state.level[node.id])
    _record_fields(tape.body[tick], body)


@portable
def fill_keys(keys: NDArray[np.uint32], trials: Trials) -> None:
    """Spare lanes repeat the last trial, so that they end when it does."""
    for lane in range(WIDTH):
        keys[lane] = trial_key(trials[min(lane, len(trials) - 1)])


def variant(function: Callable[..., Any], world: World | None = None) -> str:
    """What tells compiled closures apart. A user's module has a hash of all that it captures in its name."""
    return f"{function.__module__.rpartition('.')[2]}_{function.__name__}_{world.name if world else ''}"


@cache
def vector_rollout(step: Step, noisy: bool, built_in: bool, world: World, checked: bool) -> Callable[..., Real]:
    """A loop of (network, rules, keys, tape) that gives the scores. If `checked`, it raises when a node is NaN."""
    unsound = str(unsound_step(step))
    settles = built_in and not noisy
    draw, start, sense, act, score = world.draw, world.start, world.sense, world.act, world.score

    def rollout(network: Network, rules: Any, keys: Bits, tape: Tape | None) -> Real:
        rows, memory = stack_rows(NETWORK_ROWS), stack_rows(_WORLD_ROWS)
        inputs, last, new = fresh_state(rows, network)
        stepped, room, next_look = network, stack_rows(NODE_ROWS), FIRST_LOOK
        early, late = split_at_senses(network)
        draws = draw(rules, keys)
        body = start(rules, draws, network.sensors, memory)
        if tape is not None:
            _record_fields(tape.draws, draws)
        for tick in range(rules.ticks):
            if noisy:
                add_noise(inputs, network, keys, tick)
            # Each stage has an unrelated one between it and what it waits for, so the processor overlaps them.
            if built_in:
                step(early, inputs, last, new)
            sense(rules, draws, body, keys, tick, network.sensors, memory, inputs)
            if not built_in:
                step(network, inputs, last, new)
            if checked and _is_unsound(network, new, body.running):
                raise UserError(unsound)
            body = act(rules, draws, body, tick, new.output, memory)
            if built_in:
                step(late, inputs, last, new)
            if settles and tape is None and tick == next_look:
                stepped, next_look = without_settled(stepped, last, new, room), LOOK_AGAIN * tick
                early, late = split_at_senses(stepped)
            if tape is not None:
                _record(tape, tick, network, inputs, new, body)
            if not any_lane(body.running > 0.0):
                break
            last, new = new, last
        return score(rules, draws, body, memory)

    return inner_loop(rollout, variant(step, world) + "_built_in" * built_in + "_checked" * checked)


@cache
def scorer(kind: NetworkKind, world: World) -> Callable[..., None]:
    """A kernel that fills `scores[genome, trial]`. Threads that share `next_job` share the work.

    The genomes are split evenly, in order, between the rows of `trials`.
    """
    rollout, decode = vector_rollout(kind.step, kind.noisy, kind.is_built_in, world, not kind.is_built_in), kind.decode

    def score_genomes(
        genes: Any, lengths: Any, options: Any, rules: Any, trials: Trials, scores: Any, next_job: Any
    ) -> None:
        keys, results = np.empty(WIDTH, np.uint32), np.empty(WIDTH, np.float32)
        plan = Plan(*options)  # a plain tuple is much quicker to hand over
        count = trials.shape[1]
        lots = (count + JOB_TRIALS - 1) // JOB_TRIALS
        while True:
            genome, lot = divmod(claim(next_job), lots)
            if genome >= len(lengths):
                return
            network = prune(decode(genes[genome, : lengths[genome]], plan), plan)
            for first in range(lot * JOB_TRIALS, min(count, (lot + 1) * JOB_TRIALS), WIDTH):
                fill_keys(keys, trials[genome * len(trials) // len(lengths), first:])
                store(results, rollout(network, rules[0], load(keys), None))
                for lane in range(min(WIDTH, count - first)):
                    scores[genome, first + lane] = results[lane]

    return kernel(score_genomes, variant(decode) + variant(kind.step, world))
