"""Join any kind of network to any world, and run trials a vector at a time."""

from collections.abc import Callable
from enum import StrEnum, auto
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
from sim.engine.lanes import WIDTH
from sim.engine.rows import claim, load, stack_rows, store
from sim.engine.schedule import FIRST_SETTLING_TICK, NODE_ROWS, SETTLING_TICK_FACTOR, split_at_senses, without_settled
from sim.engine.world import BLOCK_ROWS, BLOCKS, Rules, World, block
from sim.random import Bits, Trials, row_of_member, trial_key, uniform
from sim.vector_maths import any_lane

JOB_TRIALS = 256  # a genome's trials are shared out between threads in jobs of this size
NODE_NOISE_DRAWS = 2**31  # a world's own draws are numbered below this

# The blocks of a network's memory. The inputs take two, since the nodes' noise follows what they sense.
_LAST_OUTPUT, _LAST_LEVEL, _NEW_OUTPUT, _NEW_LEVEL, _INPUTS = range(5)
NETWORK_ROWS = (_INPUTS + 2) * BLOCK_ROWS
_WORLD_ROWS = BLOCKS * BLOCK_ROWS

Step = Callable[[Network, Reals, State, State], Any]


class TraceBuffers(NamedTuple):
    """A rollout writes every tick into these arrays, which are indexed [tick, column, lane]."""

    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
    levels: NDArray[np.float32]
    body: NDArray[np.float32]
    draws: NDArray[np.float32]  # [column, lane], since they don't change
    input_places: NDArray[np.int64]  # the columns of `inputs` that are in use


Rollout = Callable[[Network, Rules, Bits, TraceBuffers | None], Real]


class _Stepping(StrEnum):
    """These are the ways in which a rollout can step a network. All give the same scores."""

    SCHEDULED = auto()  # with the short cuts of `sim.engine.schedule`, which hold only for the built-in kinds
    WHOLE = auto()  # every node at once, at every tick
    CHECKED = auto()  # as WHOLE, and a NaN or an infinity raises an error


@portable
def fresh_state(rows: Reals, network: Network) -> tuple[Reals, State, State]:
    """Lay NETWORK_ROWS rows out as the inputs, the last state and the new one. Both states start as zeros."""
    inputs = block(rows, _INPUTS)
    last = State(block(rows, _LAST_OUTPUT), block(rows, _LAST_LEVEL))
    new = State(block(rows, _NEW_OUTPUT), block(rows, _NEW_LEVEL))
    for node in network.nodes:
        last.output[node.id] = 0.0
        last.level[node.id] = 0.0
        new.output[node.id] = 0.0
        new.level[node.id] = 0.0
    return inputs, last, new


@portable
def add_noise(inputs: Reals, network: Network, keys: Bits, tick: int) -> None:
    """Put this tick's noise for every node among the inputs, where a noisy kind reads it."""
    for node in network.nodes:
        draw = NODE_NOISE_DRAWS + tick * MAX_NODES + node.id
        inputs[NOISE + node.id] = uniform(keys, draw, (-1.0, 1.0))


@portable
def _is_unsound(network: Network, state: State, running: Real) -> bool:
    """Return whether a trial that is still running has an output or level that is NaN or infinite."""
    total = running
    for node in network.nodes:
        total = total + (state.output[node.id] + state.level[node.id])
    return any_lane((running > 0.0) & ~(abs(total) < np.inf))


@portable
def store_fields(columns: NDArray[np.float32], fields: tuple[Real, ...]) -> None:
    """Copy a tuple of vectors into `columns[field, lane]`."""
    for column in range(len(fields)):
        store(columns[column], fields[column])


@portable
def _record_tick(
    buffers: TraceBuffers, tick: int, network: Network, inputs: Reals, state: State, body: tuple[Real, ...]
) -> None:
    for place in buffers.input_places:
        store(buffers.inputs[tick, place], inputs[place])
    for node in network.nodes:
        store(buffers.outputs[tick, node.id], state.output[node.id])
        store(buffers.levels[tick, node.id], state.level[node.id])
    store_fields(buffers.body[tick], body)


@portable
def fill_keys(keys: NDArray[np.uint32], trials: Trials) -> None:
    """Give each lane the key of one of the first trials. Spare lanes repeat the last, so that they end when it does."""
    for lane in range(WIDTH):
        keys[lane] = trial_key(trials[min(lane, len(trials) - 1)])


@portable
def jobs_for(trial_count: int) -> int:
    """Return how many jobs one genome's trials make."""
    return (trial_count + JOB_TRIALS - 1) // JOB_TRIALS


def cache_label(function: Callable[..., Any], world: World | None = None) -> str:
    """Return a label that tells a closure over this function and world from other closures in the compile cache.

    The name of a user's module holds a hash of all that it captures, so an edit to their code changes the label.
    """
    module_name = function.__module__.rpartition(".")[2]
    world_name = world.name if world else ""
    return f"{module_name}_{function.__name__}_{world_name}"


def vector_rollout(kind: NetworkKind, world: World, is_traced: bool = False) -> Rollout:
    """Return `rollout(network, rules, keys, buffers)`, which a kernel calls to score one vector of trials.

    A traced rollout records every tick in `buffers`, and any other takes None for them. If the kind is a user's,
    the rollout raises UserError when a node's output or level is not finite. Kinds that share a step share a rollout.
    """
    if not kind.is_built_in:
        stepping = _Stepping.CHECKED
    elif is_traced:
        stepping = _Stepping.WHOLE
    else:
        stepping = _Stepping.SCHEDULED
    return _build_rollout(kind.step, kind.noisy, world, stepping)


@cache
def _build_rollout(step: Step, noisy: bool, world: World, stepping: _Stepping) -> Rollout:
    # Numba takes what a closure captures as constants, so the branches on these flags cost nothing.
    is_scheduled = stepping is _Stepping.SCHEDULED
    is_checked = stepping is _Stepping.CHECKED
    can_settle = is_scheduled and not noisy
    unsound_message = str(unsound_step(step))
    draw = world.draw
    start = world.start
    sense = world.sense
    act = world.act
    score = world.score

    def rollout(network: Network, rules: Rules, keys: Bits, buffers: TraceBuffers | None) -> Real:
        network_rows = stack_rows(NETWORK_ROWS)
        memory = stack_rows(_WORLD_ROWS)
        inputs, last, new = fresh_state(network_rows, network)
        unsettled = network
        unsettled_rows = stack_rows(NODE_ROWS)
        settling_tick = FIRST_SETTLING_TICK
        early, late = split_at_senses(network)
        draws = draw(rules, keys)
        body = start(rules, draws, network.sensors, memory)
        if buffers is not None:
            store_fields(buffers.draws, draws)
        for tick in range(rules.ticks):
            if noisy:
                add_noise(inputs, network, keys, tick)
            # Each stage has an unrelated one between it and what it waits for, so the processor overlaps them.
            if is_scheduled:
                step(early, inputs, last, new)
            sense(rules, draws, body, keys, tick, network.sensors, memory, inputs)
            if not is_scheduled:
                step(network, inputs, last, new)
            if is_checked and _is_unsound(network, new, body.running):
                raise UserError(unsound_message)
            body = act(rules, draws, body, tick, new.output, memory)
            if is_scheduled:
                step(late, inputs, last, new)
            if can_settle and tick == settling_tick:
                unsettled = without_settled(unsettled, last, new, unsettled_rows)
                settling_tick = SETTLING_TICK_FACTOR * tick
                early, late = split_at_senses(unsettled)
            if buffers is not None:
                _record_tick(buffers, tick, network, inputs, new, body)
            if not any_lane(body.running > 0.0):
                break
            last, new = new, last
        return score(rules, draws, body, memory)

    return inner_loop(rollout, f"{cache_label(step, world)}_{stepping}")


@cache
def scorer(kind: NetworkKind, world: World) -> Callable[..., None]:
    """Return a kernel that decodes a population, runs its trials, and fills `scores[genome, trial]`.

    Each genome is `genes[genome, :lengths[genome]]`, and gets the row of `trials` that `row_of_member` names.
    `next_job[0]` starts at 0, and threads that share it share the work.
    """
    rollout = vector_rollout(kind, world)
    decode = kind.decode

    def score_genomes(
        genes: NDArray[np.int8],
        lengths: NDArray[np.integer],
        plan_fields: tuple[Any, ...],
        rules: NDArray[Rules],
        trials: Trials,
        scores: NDArray[np.float32],
        next_job: NDArray[np.int64],
    ) -> None:
        keys = np.empty(WIDTH, np.uint32)
        lane_scores = np.empty(WIDTH, np.float32)
        plan = Plan(*plan_fields)  # a plain tuple is much quicker to hand over
        trial_count = trials.shape[1]
        jobs_per_genome = jobs_for(trial_count)
        while True:
            genome, job = divmod(claim(next_job), jobs_per_genome)
            if genome >= len(lengths):
                return
            network = prune(decode(genes[genome, : lengths[genome]], plan), plan)
            job_start = job * JOB_TRIALS
            job_end = min(trial_count, (job + 1) * JOB_TRIALS)
            for first in range(job_start, job_end, WIDTH):
                row = row_of_member(genome, len(lengths), len(trials))
                fill_keys(keys, trials[row, first:])
                store(lane_scores, rollout(network, rules[0], load(keys), None))
                for lane in range(min(WIDTH, trial_count - first)):
                    scores[genome, first + lane] = lane_scores[lane]

    return kernel(score_genomes, cache_label(decode) + cache_label(kind.step, world))
