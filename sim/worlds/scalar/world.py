"""A world of ordinary scalar code, run lane by lane round the vector network."""

from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from protocol.maths import Real, Reals, Records, portable
from protocol.networks.machinery.soundness import FINITE_INPUTS
from protocol.support.errors import UserError
from protocol.user_code.blame import error_in
from sim.engine.lanes import WIDTH
from sim.engine.rows import rows_from, view
from sim.engine.world import Rules, World, block
from sim.random import Bits
from sim.vector_maths import any_lane, to_floats

# The blocks of the world's memory.
STATES = 0  # four blocks, for the task's state in every lane
VALUES = 4  # the inputs or outputs of the lane whose turn it is
CHANNELS = 5  # two blocks, with a row for each input
PROGRESS = 7  # the four rows below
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


@cache
def scalar_world(module: ModuleType, state_type: np.dtype[Any]) -> World:
    """Return the world of a user's task.

    `module` has INPUTS, OUTPUTS, start, sense, step and score. `state_type` is the record that those functions share,
    whose fields include `dice` and `tick`. The world raises UserError if the task senses a NaN or an infinity.
    """
    input_count = module.INPUTS
    output_count = module.OUTPUTS
    task_start = module.start
    task_sense = module.sense
    task_step = module.step
    task_score = module.score
    word_count = WIDTH * state_type.itemsize // WORD_BYTES
    unsound_message = str(error_in(task_sense, FINITE_INPUTS))

    @portable
    def start(rules: Rules, draws: Draws, sensors: Records, memory: Reals) -> Body:
        state_words = view(block(memory, STATES), word_count, np.int64)
        for word in range(word_count):
            state_words[word] = 0
        progress = block(memory, PROGRESS)
        progress[RUNNING] = 1.0
        progress[SCORE] = 0.0
        progress[KEY_HIGH] = draws.key_high
        progress[KEY_LOW] = draws.key_low
        states = view(block(memory, STATES), WIDTH, state_type)
        key_high = view(rows_from(progress, KEY_HIGH), WIDTH, np.float32)
        key_low = view(rows_from(progress, KEY_LOW), WIDTH, np.float32)
        for lane in range(WIDTH):
            states[lane].dice = np.int64(key_high[lane]) * HALF_KEY_VALUES + np.int64(key_low[lane])
            task_start(states[lane])
        return Body(progress[RUNNING])

    @portable
    def sense(
        rules: Rules, draws: Draws, body: Body, keys: Bits, tick: int, sensors: Records, memory: Reals, inputs: Reals
    ) -> None:
        lane_inputs = view(block(memory, VALUES), input_count, np.float64)
        states = view(block(memory, STATES), WIDTH, state_type)
        progress = block(memory, PROGRESS)
        running = view(rows_from(progress, RUNNING), WIDTH, np.float32)
        channels = block(memory, CHANNELS)
        flat_channels = view(channels, input_count * WIDTH, np.float32)
        for lane in range(WIDTH):
            for channel in range(input_count):
                lane_inputs[channel] = 0.0
            if running[lane]:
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
        states = view(block(memory, STATES), WIDTH, state_type)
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

    return World(module.__name__, _draw, start, sense, act, _score, Draws._fields, Body._fields)
