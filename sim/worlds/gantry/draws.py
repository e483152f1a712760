"""What is drawn once for each gantry trial."""

import math
from typing import Any, NamedTuple

from protocol.maths import Real, portable, where
from sim.engine.lanes import to_floats
from sim.random import Bits, uniform

UNIT = (0.0, 1.0)
DRAWS_PER_TRIAL = 32  # draws numbered from here on belong to the lights


class Draws(NamedTuple):
    """In millimetres, radians and ticks."""

    triangle: Real
    rectangle: Real
    half_base: Real
    height: Real
    eye: Real
    yaw: Real
    pitch: Real
    speed: Real
    turn: Real
    speed_drift: Real
    turn_drift: Real
    momentum: Real
    delay: Real
    flicker: Real
    low: Real
    high: Real
    x: Real
    y: Real
    heading: Real


@portable
def _flicker(rules: Any, chance: Real) -> Real:
    chosen = rules.flicker[0]
    for choice in range(1, rules.flickers):
        chosen = where(chance >= choice / rules.flickers, rules.flicker[choice], chosen)
    return chosen


@portable
def draw(rules: Any, keys: Bits) -> Draws:
    left, right = uniform(keys, 0, rules.left_x), uniform(keys, 1, rules.right_x)
    on_right = to_floats(keys & 1) > 0.0
    darkest, brightest = rules.background[0], rules.background[1]
    high = where(uniform(keys, 2, UNIT) < 0.5, brightest, uniform(keys, 3, rules.background))
    low = where(uniform(keys, 4, UNIT) < 0.5, darkest, darkest + (high - darkest) * uniform(keys, 5, UNIT))
    return Draws(
        triangle=where(on_right, right, left),
        rectangle=where(on_right, left, right),
        half_base=uniform(keys, 6, rules.half_base),
        height=uniform(keys, 7, rules.height),
        eye=uniform(keys, 8, rules.eye),
        yaw=uniform(keys, 9, rules.aim),
        pitch=uniform(keys, 10, rules.aim),
        speed=uniform(keys, 11, rules.speed),
        turn=uniform(keys, 12, rules.turn),
        speed_drift=uniform(keys, 13, rules.speed_drift),
        turn_drift=uniform(keys, 14, rules.turn_drift),
        momentum=uniform(keys, 15, rules.momentum),
        delay=uniform(keys, 16, rules.delay),
        flicker=_flicker(rules, uniform(keys, 17, UNIT)),
        low=low,
        high=high,
        x=uniform(keys, 18, rules.start_x),
        y=uniform(keys, 19, rules.start_y),
        heading=uniform(keys, 20, (0.0, 2 * math.pi)),
    )
