"""The triangle and rectangle task: what the robot sees, how it moves, and what it scores."""

from typing import Any, NamedTuple

from protocol.layout import MAX_NODES
from protocol.maths import Mask, Real, Reals, Records, portable, sqrt, where
from protocol.motion import demand, wheels
from protocol.networks.wiring import CENTRE
from sim.engine.world import World, block
from sim.random import GRAIN, Bits, fraction, grains, noise
from sim.worlds.angles import cosine_and_sine
from sim.worlds.gantry.draws import DRAWS_PER_TRIAL, Draws, draw

# Blocks of memory. The first five have a row per sensor, the next one per tap of the delay, and the
# last two are rings of past demands.
RAY_RIGHT, RAY_UP, BACKGROUND, WHITE, GLARE, TAP_WEIGHT, PAST_SPEED, PAST_TURN = range(8)
RING = 63  # a mask: the rings hold 64 ticks, more than the longest delay allowed


class Body(NamedTuple):
    x: Real
    y: Real
    heading: Real
    cosine: Real
    sine: Real
    speed: Real
    turn: Real
    running: Real


@portable
def start(rules: Any, draws: Draws, sensors: Records, memory: Reals) -> Body:
    for place in range(len(sensors)):
        block(memory, RAY_RIGHT)[place] = (sensors[place].column - CENTRE) * rules.pixel + draws.yaw
        block(memory, RAY_UP)[place] = (CENTRE - sensors[place].row) * rules.pixel + draws.pitch
        block(memory, BACKGROUND)[place] = block(memory, WHITE)[place] = block(memory, GLARE)[place] = 0.0
    for tap in range(rules.last_tap + 1):
        nearness = 1.0 - abs(draws.delay - tap)
        block(memory, TAP_WEIGHT)[tap] = where(nearness > 0.0, nearness, 0.0)
        block(memory, PAST_SPEED)[-tap & RING] = block(memory, PAST_TURN)[-tap & RING] = 0.0
    cosine, sine = cosine_and_sine(draws.heading)
    zero = draws.x * 0.0
    return Body(draws.x, draws.y, draws.heading, cosine, sine, zero, zero, zero + 1.0)


@portable
def _ray(body: Body, right: Real) -> tuple[Real, Real]:
    return body.cosine + body.sine * right, body.sine - body.cosine * right


@portable
def meets_target(rules: Any, draws: Draws, body: Body, right: Real, up: Real) -> Mask:
    dx, dy = _ray(body, right)
    length = (rules.depth - body.y) / dy
    hit, z = body.x + length * dx, draws.eye + length * up
    on_rectangle = abs(hit - draws.rectangle) < draws.half_base
    on_triangle = abs(hit - draws.triangle) < draws.half_base - z * (draws.half_base / draws.height)
    return (dy > 0.0) & (z > 0.0) & (z < draws.height) & (on_rectangle | on_triangle)


@portable
def _meets_wall(rules: Any, draws: Draws, body: Body, right: Real, up: Real) -> Mask:
    """Rather than the floor, or the ceiling above the walls."""
    dx, dy = _ray(body, right)
    across = where(dx > 0.0, rules.width - body.x, body.x) / abs(dx)
    along = where(dy > 0.0, rules.depth - body.y, body.y) / abs(dy)
    z = draws.eye + where(across < along, across, along) * up
    return (z > 0.0) & (z < rules.wall_height)


@portable
def _squared_distance(rules: Any, draws: Draws, x: Real, y: Real) -> Real:
    dx, dy = x - draws.triangle, rules.depth - y
    return dx * dx + dy * dy


@portable
def _share_left(rules: Any, draws: Draws, body: Body) -> Real:
    """Of the first distance to the triangle."""
    return sqrt(_squared_distance(rules, draws, body.x, body.y) / _squared_distance(rules, draws, draws.x, draws.y))


@portable
def sense(
    rules: Any,
    draws: Draws,
    body: Body,
    keys: Bits,
    tick: int,
    sensors: Records,
    memory: Reals,
    inputs: Reals,
) -> None:
    backgrounds, whites = block(memory, BACKGROUND), block(memory, WHITE)
    # Scaling by a power of two is exact, so it is done once here and not for each pixel.
    flicker = (draws.flicker if tick else 1.0) * (1 / GRAIN)
    dark_step, white_step = (draws.high - draws.low) * GRAIN, (rules.white[1] - rules.white[0]) * GRAIN
    for place in range(len(sensors)):
        node = sensors[place].node
        bits = noise(keys, DRAWS_PER_TRIAL + tick * MAX_NODES + node)
        changes = grains(bits) < flicker
        # Odd multiples of the bits are uniform again, and cost less than two more hashes.
        background = draws.low + dark_step * grains(bits * 0x2C9277B5)
        white = rules.white[0] + white_step * grains(bits * 0x93D765DD)
        backgrounds[place] = background = where(changes, background, backgrounds[place])
        whites[place] = white = where(changes, white, whites[place])
        right, up = block(memory, RAY_RIGHT)[place], block(memory, RAY_UP)[place]
        if rules.glare:
            glares = block(memory, GLARE)
            glares[place] = glare = where(changes, fraction(bits * 0x5F356495), glares[place])
            background = where(_meets_wall(rules, draws, body, right, up), background, glare)
        is_white = meets_target(rules, draws, body, right, up)
        if rules.hide_within:
            is_white = is_white & (_share_left(rules, draws, body) > rules.hide_within)
        inputs[node] = where(is_white, white, background)


@portable
def _delayed(rules: Any, tick: int, speed: Real, turn: Real, memory: Reals) -> tuple[Real, Real]:
    speeds, turns, weights = block(memory, PAST_SPEED), block(memory, PAST_TURN), block(memory, TAP_WEIGHT)
    speeds[tick & RING], turns[tick & RING] = speed, turn
    late_speed = late_turn = 0.0
    for tap in range(rules.first_tap, rules.last_tap + 1):
        late_speed = late_speed + weights[tap] * speeds[(tick - tap) & RING]
        late_turn = late_turn + weights[tap] * turns[(tick - tap) & RING]
    return late_speed, late_turn


@portable
def act(rules: Any, draws: Draws, body: Body, tick: int, outputs: Reals, memory: Reals) -> Body:
    left, right = wheels(outputs)
    speed_share, turn_share = demand(left, right)
    speed_share, turn_share = _delayed(rules, tick, speed_share, turn_share, memory)
    response = 1.0 / draws.momentum
    speed = body.speed + (draws.speed * speed_share + draws.speed_drift - body.speed) * response
    turn = body.turn + (draws.turn * turn_share + draws.turn_drift - body.turn) * response
    heading = body.heading + turn
    cosine, sine = cosine_and_sine(heading)
    travel = speed * body.running
    x, y = body.x + travel * cosine, body.y + travel * sine
    clear = (x > rules.radius) & (x < rules.width - rules.radius)
    clear = clear & (y > rules.radius) & (y < rules.depth - rules.radius)
    searching = _squared_distance(rules, draws, x, y) >= rules.reach * rules.reach
    return Body(x, y, heading, cosine, sine, speed, turn, where(clear & searching, 1.0, 0.0))


@portable
def score(rules: Any, draws: Draws, body: Body, memory: Reals) -> Real:
    final = _squared_distance(rules, draws, body.x, body.y)
    gained = 1.0 - _share_left(rules, draws, body)
    return where(final < rules.reach * rules.reach, 1.0, where(gained > 0.0, gained, 0.0))


GANTRY = World("gantry", draw, start, sense, act, score, Draws._fields, Body._fields)
