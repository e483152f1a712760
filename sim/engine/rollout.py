"""Join any kind of network to any world, and run trials a vector at a time."""

import math
from collections.abc import Callable
from enum import StrEnum, auto
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.layout import MAX_IDS, MAX_NODES
from protocol.maths import Real, Reals, portable, where
from protocol.networks.kind import NOISE, Genes, Network, NetworkKind, Plan, State
from protocol.networks.machinery.prune import prune
from protocol.networks.machinery.soundness import unsound_step
from protocol.support.errors import UserError
from sim.engine.compile import inner_loop, kernel
from sim.engine.schedule import FIRST_SETTLING_TICK, NODE_ROWS, SETTLING_TICK_FACTOR, split_at_senses, without_settled
from sim.engine.vectors.lanes import WIDTH
from sim.engine.vectors.rows import claim, load, named_blocks, rows_from, stack_rows, store
from sim.engine.world import BLOCK_ROWS, EXTRA, IN_USE, Rules, World
from sim.random import Bits, Trials, row_of_member, trial_key, uniform
from sim.vector_maths import any_lane

JOB_TRIALS = 256  # a genome's trials are shared out between threads in jobs of this size
NODE_NOISE_DRAWS = 2**31  # a world's own draws are numbered below this

_DRAWS_PER_LOT = 2**29  # of noise, for each MAX_NODES ids
_LANE_NUMBERS = np.arange(WIDTH, dtype=np.float32)

# A block of a network's memory has a row for each id, and falls in the cache as a world's block does.
_ID_ROWS = BLOCK_ROWS + MAX_NODES * math.ceil((MAX_IDS - BLOCK_ROWS) / MAX_NODES)
_INPUT_BLOCKS = 2  # the nodes' noise follows what they sense

Step = Callable[[Network, Reals, State, State], Any]


class TraceBuffers(NamedTuple):
    """A rollout writes every tick into these arrays, which are indexed [tick, column, lane]."""

    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
    levels: NDArray[np.float32]
    body: NDArray[np.float32]
    draws: NDArray[np.float32]  # [column, lane], since they don't change
    input_places: NDArray[np.int64]  # the columns of `inputs` that are in use


Rollout = Callable[[Network, Rules, Bits, int, TraceBuffers | None], Real]


class _Stepping(StrEnum):
    """These are the ways in which a rollout can step a network. All give the same scores."""

    SCHEDULED = auto()  # with the short cuts of `sim.engine.schedule`, which hold only for prunable kinds
    WHOLE = auto()  # every node at once, at every tick
    CHECKED = auto()  # as WHOLE, and a NaN or an infinity raises an error


def rows_for(state_type: Any) -> int:
    """Return how many rows a network needs for its inputs and for two states of this type."""
    return (2 * len(state_type._fields) + _INPUT_BLOCKS) * _ID_ROWS


@portable
def fresh_state(rows: Reals, network: Network, state_type: Any) -> tuple[Reals, State, State]:
    """Lay the rows out, and return the inputs, the last state and the new one. Both states start as zeros."""
    last = named_blocks(rows, _ID_ROWS, state_type)
    state_rows = len(last) * _ID_ROWS
    new = named_blocks(rows_from(rows, state_rows), _ID_ROWS, state_type)
    for node in network.nodes:
        for field in range(len(last)):
            last[field][node.id] = 0.0
            new[field][node.id] = 0.0
    return rows_from(rows, 2 * state_rows), last, new


@portable
def add_noise(inputs: Reals, network: Network, keys: Bits, tick: int) -> None:
    """Put this tick's noise for every node among the inputs, where a noisy kind reads it."""
    for node in network.nodes:
        lot, place = divmod(int(node.id), MAX_NODES)
        draw = NODE_NOISE_DRAWS + lot * _DRAWS_PER_LOT + tick * MAX_NODES + place
        inputs[NOISE + node.id] = uniform(keys, draw, (-1.0, 1.0))


@portable
def is_unsound(network: Network, state: State, running: Real) -> bool:
    """Return whether a trial that is still running has a state that is NaN or infinite."""
    total = running
    for values in state:
        for node in network.nodes:
            total = total + values[node.id]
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


@portable
def _unpruned(network: Network, plan: Plan) -> Network:
    return network


def pruner(kind: NetworkKind) -> Callable[[Network, Plan], Network]:
    """Return what a kernel calls to prune this kind. `prune` itself compiles only for nodes with the usual fields."""
    return prune if kind.is_prunable else _unpruned


def vector_rollout(kind: NetworkKind, world: World, is_traced: bool = False) -> Rollout:
    """Return `rollout(network, rules, keys, lanes_in_use, buffers)`, which a kernel calls to score a vector of trials.

    A traced rollout records every tick in `buffers`, and any other takes None for them. If the kind is a user's,
    the rollout raises UserError when a node's state is not finite. Kinds that share a step share a rollout.
    """
    if not kind.is_built_in:
        stepping = _Stepping.CHECKED
    elif is_traced or not kind.is_prunable:
        stepping = _Stepping.WHOLE
    else:
        stepping = _Stepping.SCHEDULED
    return _build_rollout(kind.step, kind.state_type, kind.noisy, world, stepping)


@cache
def _build_rollout(step: Step, state_type: Any, noisy: bool, world: World, stepping: _Stepping) -> Rollout:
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
    network_rows = rows_for(state_type)
    world_rows = EXTRA + world.extra_rows

    def rollout(network: Network, rules: Rules, keys: Bits, lanes_in_use: int, buffers: TraceBuffers | None) -> Real:
        inputs, last, new = fresh_state(stack_rows(network_rows), network, state_type)
        memory = stack_rows(world_rows)
        memory[IN_USE] = where(load(_LANE_NUMBERS) < lanes_in_use, 1.0, 0.0)
        unsettled = network
        unsettled_rows = stack_rows(NODE_ROWS)
        settling_tick = FIRST_SETTLING_TICK
        if is_scheduled:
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
            if is_checked and is_unsound(network, new, body.running):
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
    trim = pruner(kind)

    def score_genomes(
        genes: Genes,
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
            network = trim(decode(genes[genome, : lengths[genome]], plan), plan)
            job_start = job * JOB_TRIALS
            job_end = min(trial_count, (job + 1) * JOB_TRIALS)
            for first in range(job_start, job_end, WIDTH):
                row = row_of_member(genome, len(lengths), len(trials))
                fill_keys(keys, trials[row, first:])
                lanes_in_use = min(WIDTH, trial_count - first)
                store(lane_scores, rollout(network, rules[0], load(keys), lanes_in_use, None))
                for lane in range(lanes_in_use):
                    scores[genome, first + lane] = lane_scores[lane]

    return kernel(score_genomes, cache_label(decode) + cache_label(kind.step, world))
