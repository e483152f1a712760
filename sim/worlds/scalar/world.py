"""A world of ordinary scalar code, run lane by lane round the vector network."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from protocol.maths import Real, Reals, Records, portable
from protocol.networks.machinery.soundness import FINITE_INPUTS
from protocol.support.errors import UserError
from protocol.user_code.blame import error_in
from sim.engine.lanes import WIDTH, any_lane, to_floats
from sim.engine.rows import rows_from, view
from sim.engine.world import World, block
from sim.random import Bits

# Blocks of the world's memory. The states take four, and the channels two.
STATES, VALUES, CHANNELS, LANES = 0, 4, 5, 7
RUNNING, SCORE, KEY_HIGH, KEY_LOW = range(4)  # rows of LANES


class Draws(NamedTuple):
    """A trial's key, in two halves that floats hold exactly."""

    key_high: Real
    key_low: Real


class Body(NamedTuple):
    running: Real


@portable
def _draw(rules: Any, keys: Bits) -> Draws:
    return Draws(to_floats(keys >> 16), to_floats(keys & 0xFFFF))


@cache
def scalar_world(module: Any, state_type: Any) -> World:
    """`module` has INPUTS, OUTPUTS, start, sense, step and score. See `evolver.tasks.user_file.task_file`."""
    input_count, output_count, words = module.INPUTS, module.OUTPUTS, WIDTH * state_type.itemsize // 8
    own_start, own_sense, own_step, own_score = module.start, module.sense, module.step, module.score
    unsound = str(error_in(own_sense, FINITE_INPUTS))

    @portable
    def start(rules: Any, draws: Draws, sensors: Records, memory: Reals) -> Body:
        everything, states = (
            view(block(memory, STATES), words, np.int64),
            view(block(memory, STATES), WIDTH, state_type),
        )
        for word in range(words):
            everything[word] = 0
        rows = block(memory, LANES)
        rows[RUNNING], rows[SCORE], rows[KEY_HIGH], rows[KEY_LOW] = 1.0, 0.0, draws.key_high, draws.key_low
        high, low = (
            view(rows_from(rows, KEY_HIGH), WIDTH, np.float32),
            view(rows_from(rows, KEY_LOW), WIDTH, np.float32),
        )
        for lane in range(WIDTH):
            states[lane].dice = np.int64(high[lane]) * 65536 + np.int64(low[lane])
            own_start(states[lane])
        return Body(rows[RUNNING])

    @portable
    def sense(
        rules: Any, draws: Draws, body: Body, keys: Bits, tick: int, sensors: Records, memory: Reals, inputs: Reals
    ) -> None:
        values, states = (
            view(block(memory, VALUES), input_count, np.float64),
            view(block(memory, STATES), WIDTH, state_type),
        )
        running, channels = view(block(memory, LANES), WIDTH, np.float32), block(memory, CHANNELS)
        sensed = view(channels, input_count * WIDTH, np.float32)
        for lane in range(WIDTH):
            for channel in range(input_count):
                values[channel] = 0.0
            if running[lane]:
                own_sense(states[lane], values)
            for channel in range(input_count):
                sensed[channel * WIDTH + lane] = values[channel]
        for channel in range(input_count):
            if any_lane(~(abs(channels[channel]) < np.inf)):
                raise UserError(unsound)
        for sensor in sensors:
            inputs[sensor.node] = channels[sensor.channel]

    @portable
    def act(rules: Any, draws: Draws, body: Body, tick: int, outputs: Reals, memory: Reals) -> Body:
        values, states = (
            view(block(memory, VALUES), output_count, np.float64),
            view(block(memory, STATES), WIDTH, state_type),
        )
        rows, given = block(memory, LANES), view(outputs, output_count * WIDTH, np.float32)
        running, scores = view(rows, WIDTH, np.float32), view(rows_from(rows, SCORE), WIDTH, np.float32)
        for lane in range(WIDTH):
            if running[lane]:
                for output in range(output_count):
                    values[output] = given[output * WIDTH + lane]
                is_over = own_step(states[lane], values)
                states[lane].tick += 1
                if is_over or tick + 1 == rules.ticks:
                    running[lane], scores[lane] = 0.0, own_score(states[lane])
        return Body(rows[RUNNING])

    @portable
    def score(rules: Any, draws: Draws, body: Body, memory: Reals) -> Real:
        return block(memory, LANES)[SCORE]

    return World(module.__name__, _draw, start, sense, act, score, Draws._fields, Body._fields)
