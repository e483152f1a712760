"""What is drawn once for each gantry trial."""

import math
from typing import NamedTuple

from protocol.maths import Real, clip, portable, where
from sim.engine.world import Rules
from sim.random import Bits, uniform
from sim.vector_maths import nearest_whole, to_floats

UNIT = (0.0, 1.0)
ANY_HEADING = (0.0, 2 * math.pi)
FULL_RANGE_CHANCE = 0.5  # that a trial's background goes right to one end of the range in the settings
DRAWS_PER_TRIAL = 32  # draws numbered from here on belong to the lights


class Draws(NamedTuple):
    """These values are fixed for a trial. They are in millimetres, radians and ticks."""

    triangle: Real  # the x of its middle
    rectangle: Real  # the x of its middle
    half_base: Real  # of both targets
    height: Real  # of both targets
    eye: Real  # the camera's height
    yaw: Real  # how far the camera points to the right
    pitch: Real  # how far it points up
    speed: Real  # at full demand
    turn: Real  # at full demand
    speed_drift: Real
    turn_drift: Real
    momentum: Real
    delay: Real
    flicker: Real  # the chance at each tick that a pixel's light changes
    low: Real  # the darkest that the background reads
    high: Real  # the brightest that it reads
    x: Real  # at the start, as are y and the heading
    y: Real
    heading: Real


@portable
def _choose_flicker(rules: Rules, chance: Real) -> Real:
    """Choose evenly among the settings' rates of flicker, by a chance from 0 to 1."""
    chosen = rules.flicker[0]
    for choice in range(1, rules.flicker_count):
        chosen = where(chance >= choice / rules.flicker_count, rules.flicker[choice], chosen)
    return chosen


@portable
def draw(rules: Rules, keys: Bits) -> Draws:
    """Return what is fixed for each trial. Every draw has a number of its own, and odd trials swap the targets."""
    left = uniform(keys, 0, rules.left_x)
    right = uniform(keys, 1, rules.right_x)
    triangle_on_right = to_floats(keys & 1) > 0.0
    darkest = rules.background[0]
    brightest = rules.background[1]
    reaches_brightest = uniform(keys, 2, UNIT) < FULL_RANGE_CHANCE
    high = where(reaches_brightest, brightest, uniform(keys, 3, rules.background))
    reaches_darkest = uniform(keys, 4, UNIT) < FULL_RANGE_CHANCE
    low = where(reaches_darkest, darkest, darkest + (high - darkest) * uniform(keys, 5, UNIT))
    # Steppers turn at once, and then a delay of whole ticks shows the targets at the same few headings in every turn.
    is_crisp = uniform(keys, 21, UNIT) < rules.crisp_chance
    delay = uniform(keys, 16, rules.delay)
    whole_delay = clip(nearest_whole(delay), rules.delay[0], rules.delay[1])
    return Draws(
        triangle=where(triangle_on_right, right, left),
        rectangle=where(triangle_on_right, left, right),
        half_base=uniform(keys, 6, rules.half_base),
        height=uniform(keys, 7, rules.height),
        eye=uniform(keys, 8, rules.eye),
        yaw=uniform(keys, 9, rules.aim),
        pitch=uniform(keys, 10, rules.aim),
        speed=uniform(keys, 11, rules.speed),
        turn=uniform(keys, 12, rules.turn),
        speed_drift=uniform(keys, 13, rules.speed_drift),
        turn_drift=uniform(keys, 14, rules.turn_drift),
        momentum=where(is_crisp, rules.momentum[0], uniform(keys, 15, rules.momentum)),
        delay=where(is_crisp, whole_delay, delay),
        flicker=_choose_flicker(rules, uniform(keys, 17, UNIT)),
        low=low,
        high=high,
        x=uniform(keys, 18, rules.start_x),
        y=uniform(keys, 19, rules.start_y),
        heading=uniform(keys, 20, ANY_HEADING),
    )
