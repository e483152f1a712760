"""The triangle and rectangle task: what the robot sees, how it moves, and what it scores.

A pixel looks along a ray. For each unit that the ray goes forward, it goes `right` to the right and `up` upwards.
"""

from typing import NamedTuple

from protocol.layout import MAX_NODES
from protocol.maths import Mask, Real, Reals, Records, portable, sqrt, where
from protocol.motion import demand, wheels
from protocol.networks.wiring import CENTRE
from sim.engine.world import Rules, World, block
from sim.random import GRAIN, Bits, fraction, grains, noise
from sim.worlds.angles import cosine_and_sine
from sim.worlds.gantry.draws import DRAWS_PER_TRIAL, Draws, draw

# The blocks of memory. The first five have a row for each sensor: its ray, and what it now reads on each surface.
RAY_RIGHT, RAY_UP, BACKGROUND, WHITE, GLARE = range(5)
# The delay mixes past demands, which are kept in rings. A tap is the demand of so many ticks ago.
TAP_WEIGHT, PAST_SPEED, PAST_TURN = range(5, 8)
RING_MASK = 63  # the rings hold 64 ticks, more than the longest delay allowed

# Odd multiples of random bits are uniform again, and cost less than more hashes.
BACKGROUND_MULTIPLIER = 0x2C9277B5
WHITE_MULTIPLIER = 0x93D765DD
GLARE_MULTIPLIER = 0x5F356495


class Body(NamedTuple):
    """The body is the robot's pose and motion, in millimetres, radians and ticks."""

    x: Real
    y: Real
    heading: Real
    cosine: Real  # of the heading, as is the sine
    sine: Real
    speed: Real
    turn: Real
    running: Real


class Light(NamedTuple):
    """What one pixel reads at one tick, on each surface."""

    white: Real
    background: Real
    has_changed: Mask  # at this tick
    bits: Bits  # the random bits that decided it


@portable
def start(rules: Rules, draws: Draws, sensors: Records, memory: Reals) -> Body:
    """Aim each sensor's ray, weigh the taps of the delay, and put the robot at rest at its start."""
    for place in range(len(sensors)):
        block(memory, RAY_RIGHT)[place] = (sensors[place].column - CENTRE) * rules.pixel + draws.yaw
        block(memory, RAY_UP)[place] = (CENTRE - sensors[place].row) * rules.pixel + draws.pitch
        block(memory, BACKGROUND)[place] = 0.0
        block(memory, WHITE)[place] = 0.0
        block(memory, GLARE)[place] = 0.0
    for tap in range(rules.last_tap + 1):
        nearness = 1.0 - abs(draws.delay - tap)
        block(memory, TAP_WEIGHT)[tap] = where(nearness > 0.0, nearness, 0.0)
        block(memory, PAST_SPEED)[-tap & RING_MASK] = 0.0
        block(memory, PAST_TURN)[-tap & RING_MASK] = 0.0
    cosine, sine = cosine_and_sine(draws.heading)
    zero = draws.x * 0.0  # every field must be a vector
    return Body(draws.x, draws.y, draws.heading, cosine, sine, speed=zero, turn=zero, running=zero + 1.0)


@portable
def ray_direction(body: Body, right: Real) -> tuple[Real, Real]:
    """Return how far a ray goes in x and in y for each unit that it goes forward."""
    dx = body.cosine + body.sine * right
    dy = body.sine - body.cosine * right
    return dx, dy


@portable
def hit_on_back_wall(rules: Rules, draws: Draws, body: Body, right: Real, up: Real) -> tuple[Real, Real]:
    """Return the x and the height at which a ray's line crosses the targets' wall, whether ahead or behind."""
    dx, dy = ray_direction(body, right)
    to_back_wall = (rules.depth - body.y) / dy
    return body.x + to_back_wall * dx, draws.eye + to_back_wall * up


@portable
def meets_target(rules: Rules, draws: Draws, body: Body, right: Real, up: Real) -> Mask:
    """Return whether a ray meets the triangle or the rectangle."""
    _, dy = ray_direction(body, right)
    hit_x, hit_z = hit_on_back_wall(rules, draws, body, right, up)
    on_rectangle = abs(hit_x - draws.rectangle) < draws.half_base
    on_triangle = abs(hit_x - draws.triangle) < draws.half_base - hit_z * (draws.half_base / draws.height)
    return (dy > 0.0) & (hit_z > 0.0) & (hit_z < draws.height) & (on_rectangle | on_triangle)


@portable
def _meets_wall(rules: Rules, draws: Draws, body: Body, right: Real, up: Real) -> Mask:
    """Return whether a ray meets a wall, rather than the floor or the ceiling above the walls."""
    dx, dy = ray_direction(body, right)
    to_side_wall = where(dx > 0.0, rules.width - body.x, body.x) / abs(dx)
    to_end_wall = where(dy > 0.0, rules.depth - body.y, body.y) / abs(dy)
    to_wall = where(to_side_wall < to_end_wall, to_side_wall, to_end_wall)
    hit_z = draws.eye + to_wall * up
    return (hit_z > 0.0) & (hit_z < rules.wall_height)


@portable
def _squared_distance(rules: Rules, draws: Draws, x: Real, y: Real) -> Real:
    """Return the square of the distance to the middle of the triangle's base."""
    dx = x - draws.triangle
    dy = rules.depth - y
    return dx * dx + dy * dy


@portable
def _share_left(rules: Rules, draws: Draws, body: Body) -> Real:
    """Return the distance to the triangle, as a share of what it was at the start."""
    now = _squared_distance(rules, draws, body.x, body.y)
    at_start = _squared_distance(rules, draws, draws.x, draws.y)
    return sqrt(now / at_start)


@portable
def sees_target(rules: Rules, draws: Draws, body: Body, lens: Body, right: Real, up: Real) -> Mask:
    """Return whether a ray from the lens meets a target, unless an analysis has made the targets vanish by now."""
    is_seen = meets_target(rules, draws, lens, right, up)
    if rules.hide_within:
        is_seen = is_seen & (_share_left(rules, draws, body) > rules.hide_within)
    return is_seen


@portable
def flicker(rules: Rules, draws: Draws, keys: Bits, tick: int, place: int, node: int, memory: Reals) -> Light:
    """Give one pixel's light its chance to change, and return it."""
    change_chance = draws.flicker if tick else 1.0  # the first tick lights every pixel
    bits = noise(keys, DRAWS_PER_TRIAL + tick * MAX_NODES + node)
    # Scaling by a power of two is exact, so it is done to what every pixel shares.
    changes = grains(bits) < change_chance * (1 / GRAIN)
    background_per_grain = (draws.high - draws.low) * GRAIN
    white_per_grain = (rules.white[1] - rules.white[0]) * GRAIN
    new_background = draws.low + background_per_grain * grains(bits * BACKGROUND_MULTIPLIER)
    new_white = rules.white[0] + white_per_grain * grains(bits * WHITE_MULTIPLIER)
    background = where(changes, new_background, block(memory, BACKGROUND)[place])
    block(memory, BACKGROUND)[place] = background
    white = where(changes, new_white, block(memory, WHITE)[place])
    block(memory, WHITE)[place] = white
    return Light(white, background, changes, bits)


@portable
def sense(
    rules: Rules, draws: Draws, body: Body, keys: Bits, tick: int, sensors: Records, memory: Reals, inputs: Reals
) -> None:
    """Let each pixel's light flicker, and give its node the reading of whatever its ray meets."""
    for place in range(len(sensors)):
        node = sensors[place].node
        light = flicker(rules, draws, keys, tick, place, node, memory)
        background = light.background
        right = block(memory, RAY_RIGHT)[place]
        up = block(memory, RAY_UP)[place]
        if rules.glare:
            glares = block(memory, GLARE)
            glare = where(light.has_changed, fraction(light.bits * GLARE_MULTIPLIER), glares[place])
            glares[place] = glare
            background = where(_meets_wall(rules, draws, body, right, up), background, glare)
        inputs[node] = where(sees_target(rules, draws, body, body, right, up), light.white, background)


@portable
def _delayed(rules: Rules, tick: int, speed: Real, turn: Real, memory: Reals) -> tuple[Real, Real]:
    """Remember this tick's demand, and return the earlier one that takes effect now."""
    speeds = block(memory, PAST_SPEED)
    turns = block(memory, PAST_TURN)
    weights = block(memory, TAP_WEIGHT)
    speeds[tick & RING_MASK] = speed
    turns[tick & RING_MASK] = turn
    late_speed = 0.0
    late_turn = 0.0
    for tap in range(rules.first_tap, rules.last_tap + 1):
        then = (tick - tap) & RING_MASK
        late_speed = late_speed + weights[tap] * speeds[then]
        late_turn = late_turn + weights[tap] * turns[then]
    return late_speed, late_turn


@portable
def act(rules: Rules, draws: Draws, body: Body, tick: int, outputs: Reals, memory: Reals) -> Body:
    """Apply the delay and the momentum, turn, and move. A trial ends at a wall, or within reach of the triangle."""
    left, right = wheels(outputs)
    speed_share, turn_share = demand(left, right)
    speed_share, turn_share = _delayed(rules, tick, speed_share, turn_share, memory)
    response = 1.0 / draws.momentum
    speed = body.speed + (draws.speed * speed_share + draws.speed_drift - body.speed) * response
    turn = body.turn + (draws.turn * turn_share + draws.turn_drift - body.turn) * response
    heading = body.heading + turn
    cosine, sine = cosine_and_sine(heading)
    travel = speed * body.running  # a trial that has ended stays where it is, and so keeps its score
    x = body.x + travel * cosine
    y = body.y + travel * sine
    is_clear = (x > rules.radius) & (x < rules.width - rules.radius)
    is_clear = is_clear & (y > rules.radius) & (y < rules.depth - rules.radius)
    is_searching = _squared_distance(rules, draws, x, y) >= rules.reach * rules.reach
    running = where(is_clear & is_searching, 1.0, 0.0)
    return Body(x, y, heading, cosine, sine, speed, turn, running)


@portable
def score(rules: Rules, draws: Draws, body: Body, memory: Reals) -> Real:
    """Return 1 for reaching the triangle. Otherwise return the share of the way that was gained, if any."""
    squared_distance = _squared_distance(rules, draws, body.x, body.y)
    gained = 1.0 - _share_left(rules, draws, body)
    has_reached = squared_distance < rules.reach * rules.reach
    part_score = where(gained > 0.0, gained, 0.0)
    return where(has_reached, 1.0, part_score)


GANTRY = World("gantry", draw, start, sense, act, score, Draws._fields, Body._fields)
