"""A world of ordinary scalar code, run lane by lane round the vector network."""

import math
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import sim.worlds.scalar.arrays  # noqa: F401  (teaches numba to assign a state's arrays)
from protocol.maths import Real, Reals, Records, portable, record_type
from protocol.networks.machinery.soundness import FINITE_INPUTS
from protocol.support.errors import UserError
from protocol.user_code.blame import error_in
from sim.engine.vectors.lanes import WIDTH
from sim.engine.vectors.rows import ROW_BYTES, rows_from, view
from sim.engine.world import EXTRA, IN_USE, Rules, World, block
from sim.random import Bits
from sim.vector_maths import any_lane, to_floats
from sim.worlds.scalar.parameters import use

# The blocks of the world's memory. Its extra rows hold the task's state in every lane.
VALUES = 0  # the inputs or outputs of the lane whose turn it is
CHANNELS = 1  # two blocks, with a row for each input
PROGRESS = 3  # the four rows below
RUNNING, SCORE, KEY_HIGH, KEY_LOW = range(4)

HALF_KEY_BITS = 16
HALF_KEY_VALUES = 2**HALF_KEY_BITS
WORD_BYTES = 8


class Draws(NamedTuple):
    """The draws are a trial's key, in two halves that floats hold exactly. It seeds the task's own random numbers."""

    key_high: Real
    key_low: Real


class Body(NamedTuple):
    """The body says only whether a trial is running. The task's own state is in the memory."""

    running: Real


@portable
def _draw(rules: Rules, keys: Bits) -> Draws:
    return Draws(to_floats(keys >> HALF_KEY_BITS), to_floats(keys & (HALF_KEY_VALUES - 1)))


@portable
def _score(rules: Rules, draws: Draws, body: Body, memory: Reals) -> Real:
    return block(memory, PROGRESS)[SCORE]


def scalar_rules(steps: int, parameters: NDArray[np.float64]) -> NDArray[Any]:
    """Return the rules of a user's task: the most steps in a trial, and the values of its parameters."""
    rules = np.zeros(1, record_type(ticks=np.int64, parameters=(np.float64, len(parameters) + 1)))  # it can't be empty
    rules["ticks"] = steps
    rules["parameters"][0, : len(parameters)] = parameters
    return rules


@cache
def scalar_world(module: ModuleType, state_type: np.dtype[Any], input_count: int, output_count: int) -> World:
    """Return the world of a user's task.

    `module` has start, sense, step and score. `state_type` is the record that those functions share,
    whose fields include `dice` and `tick`. The world raises UserError if the task senses a NaN or an infinity.
    """
    task_start = module.start
    task_sense = module.sense
    task_step = module.step
    task_score = module.score
    words_per_state = state_type.itemsize // WORD_BYTES
    unsound_message = str(error_in(task_sense, FINITE_INPUTS))

    @portable
    def start(rules: Rules, draws: Draws, sensors: Records, memory: Reals) -> Body:
        use(rules.parameters)
        state_words = view(rows_from(memory, EXTRA), WIDTH * words_per_state, np.int64)
        progress = block(memory, PROGRESS)
        progress[RUNNING] = memory[IN_USE]
        progress[SCORE] = 0.0
        progress[KEY_HIGH] = draws.key_high
        progress[KEY_LOW] = draws.key_low
        states = view(rows_from(memory, EXTRA), WIDTH, state_type)
        key_high = view(rows_from(progress, KEY_HIGH), WIDTH, np.float32)
        key_low = view(rows_from(progress, KEY_LOW), WIDTH, np.float32)
        running = view(rows_from(progress, RUNNING), WIDTH, np.float32)
        for lane in range(WIDTH):
            if not running[lane]:
                continue
            for word in range(words_per_state):
                state_words[lane * words_per_state + word] = 0
            states[lane].dice = np.int64(key_high[lane]) * HALF_KEY_VALUES + np.int64(key_low[lane])
            task_start(states[lane])
        return Body(progress[RUNNING])

    @portable
    def sense(
        rules: Rules, draws: Draws, body: Body, keys: Bits, tick: int, sensors: Records, memory: Reals, inputs: Reals
    ) -> None:
        lane_inputs = view(block(memory, VALUES), input_count, np.float64)
        states = view(rows_from(memory, EXTRA), WIDTH, state_type)
        progress = block(memory, PROGRESS)
        running = view(rows_from(progress, RUNNING), WIDTH, np.float32)
        channels = block(memory, CHANNELS)
        flat_channels = view(channels, input_count * WIDTH, np.float32)
        for channel in range(input_count):
            channels[channel] = 0.0
        for lane in range(WIDTH):
            if not running[lane]:
                continue
            for channel in range(input_count):
                lane_inputs[channel] = 0.0
            task_sense(states[lane], lane_inputs)
            for channel in range(input_count):
                flat_channels[channel * WIDTH + lane] = lane_inputs[channel]
        for channel in range(input_count):
            is_finite = abs(channels[channel]) < np.inf
            if any_lane(~is_finite):
                raise UserError(unsound_message)
        for sensor in sensors:
            inputs[sensor.node] = channels[sensor.channel]

    @portable
    def act(rules: Rules, draws: Draws, body: Body, tick: int, outputs: Reals, memory: Reals) -> Body:
        lane_outputs = view(block(memory, VALUES), output_count, np.float64)
        states = view(rows_from(memory, EXTRA), WIDTH, state_type)
        flat_outputs = view(outputs, output_count * WIDTH, np.float32)
        progress = block(memory, PROGRESS)
        running = view(rows_from(progress, RUNNING), WIDTH, np.float32)
        scores = view(rows_from(progress, SCORE), WIDTH, np.float32)
        for lane in range(WIDTH):
            if running[lane]:
                for output in range(output_count):
                    lane_outputs[output] = flat_outputs[output * WIDTH + lane]
                is_over = task_step(states[lane], lane_outputs)
                states[lane].tick += 1
                if is_over or tick + 1 == rules.ticks:
                    final_score = task_score(states[lane])
                    running[lane] = 0.0
                    scores[lane] = final_score
        return Body(progress[RUNNING])

    state_rows = math.ceil(WIDTH * state_type.itemsize / ROW_BYTES)
    return World(module.__name__, _draw, start, sense, act, _score, Draws._fields, Body._fields, state_rows)
