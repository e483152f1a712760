"""The gantry in an ordinary room, with a camera that was mounted by hand.

Paper reads white, and the card round it reads dark. Beyond the card, the walls and the floor may read either way.
They do so in patches, as real surfaces do: a pixel's reading there depends on the direction in which it looks.
"""

import math
from collections import namedtuple
from typing import Any

from protocol.maths import Mask, Real, Reals, Records, portable, sqrt, where
from sim.engine.world import Rules, World, block
from sim.random import Bits, uniform
from sim.worlds.angles import cosine_and_sine
from sim.worlds.gantry import world as box
from sim.worlds.gantry.draws import ANY_HEADING, UNIT, Draws
from sim.worlds.gantry.draws import draw as draw_for_box
from sim.worlds.gantry.world import RAY_RIGHT, RAY_UP, Body

FIRST_DRAW = 2**30  # the room's own draws are numbered from here, far past those of the lights
PAST_THE_ENDS = (-0.2, 1.2)  # of a range of shares, so that each end gets a seventh of the trials
HALF_A_TURN_EACH_WAY = (-math.pi, math.pi)
SHORTNESS = box.GLARE  # the block that has 1 ÷ each ray's length on the floor's plane; a room has no use for glare

# A patch is a window, a cupboard or a picture. Its edges are in radians, or in units up for each unit forward.
PATCH_HALF_WIDTH = (0.05, 0.6)
PATCH_BOTTOM = (-0.3, 0.2)
PATCH_HEIGHT = (0.1, 0.8)
TABLE_REACH_IN_DEPTHS = (1.0, 5.0)  # how far off the floor's edge is, in depths of the arena

# Each sector is a direction, as x and y, and the least cosine of the angle between that and a ray in the sector.
ROOM_FIELDS = (
    "untwisted",  # the heading at which the camera's cable hangs straight
    *("lens_right", "lens_ahead"),
    *("card_left", "card_right", "card_top", "card_bottom"),
    "horizon",  # a ray that goes down more steeply than this meets the floor
    *("wall_x", "wall_y", "wall_cosine"),
    *("floor_x", "floor_y", "floor_cosine"),
    *("patch_x", "patch_y", "patch_cosine", "patch_bottom", "patch_top"),
)
RoomDraws: Any = namedtuple("RoomDraws", Draws._fields + ROOM_FIELDS)  # type: ignore[misc]


@portable
def _sector(keys: Bits, number: int, half_width: Real) -> tuple[Real, Real, Real]:
    """Return a sector in a random direction. With no width it holds no ray, and at half a turn it holds them all."""
    x, y = cosine_and_sine(uniform(keys, number, ANY_HEADING))
    cosine, _ = cosine_and_sine(half_width)
    least_cosine = where(half_width <= 0.0, 2.0, where(half_width >= math.pi, -2.0, cosine))
    return x, y, least_cosine


@portable
def _white_sector(keys: Bits, number: int, shares: Any) -> tuple[Real, Real, Real]:
    """Return a sector that covers a share of all directions, drawn from this range."""
    place = uniform(keys, number, PAST_THE_ENDS)
    share = where(place < 0.0, shares[0], where(place > 1.0, shares[1], uniform(keys, number + 1, shares)))
    return _sector(keys, number + 2, share * math.pi)


@portable
def draw(rules: Rules, keys: Bits) -> Any:
    """Return all that a trial in a dark box draws, and then the lens's place and the room."""
    usual = draw_for_box(rules, keys)
    untwisted = usual.heading + uniform(keys, FIRST_DRAW + 18, HALF_A_TURN_EACH_WAY)
    lens = (uniform(keys, FIRST_DRAW, rules.lens_right), uniform(keys, FIRST_DRAW + 1, rules.lens_ahead))
    card_bottom = -uniform(keys, FIRST_DRAW + 2, rules.card_below)
    card = (
        uniform(keys, FIRST_DRAW + 3, rules.card_left),
        uniform(keys, FIRST_DRAW + 4, rules.card_right),
        uniform(keys, FIRST_DRAW + 5, rules.card_top),
        card_bottom,
    )
    table_reach = uniform(keys, FIRST_DRAW + 6, TABLE_REACH_IN_DEPTHS) * rules.depth
    horizon = (card_bottom - usual.eye) / table_reach
    wall = _white_sector(keys, FIRST_DRAW + 7, rules.white_walls)
    floor = _white_sector(keys, FIRST_DRAW + 10, rules.white_floor)
    has_patch = uniform(keys, FIRST_DRAW + 13, UNIT) < rules.patch_chance
    patch_half_width = where(has_patch, uniform(keys, FIRST_DRAW + 14, PATCH_HALF_WIDTH), 0.0)
    patch_bottom = uniform(keys, FIRST_DRAW + 15, PATCH_BOTTOM)
    patch_top = patch_bottom + uniform(keys, FIRST_DRAW + 16, PATCH_HEIGHT)
    patch = (*_sector(keys, FIRST_DRAW + 17, patch_half_width), patch_bottom, patch_top)
    fields: Any = (*usual[:], untwisted, *lens, *card, horizon, *wall, *floor, *patch)
    return RoomDraws(*fields)


@portable
def start(rules: Rules, draws: Any, sensors: Records, memory: Reals) -> Body:
    """Start as in a dark box, and note how much each ray must shrink to have a length of 1."""
    body = box.start(rules, draws, sensors, memory)
    for place in range(len(sensors)):
        right = block(memory, RAY_RIGHT)[place]
        block(memory, SHORTNESS)[place] = 1.0 / sqrt(1.0 + right * right)
    return body


@portable
def _at_lens(draws: Any, body: Body) -> Body:
    """Return the body, moved to where its lens is."""
    x = body.x + draws.lens_ahead * body.cosine + draws.lens_right * body.sine
    y = body.y + draws.lens_ahead * body.sine - draws.lens_right * body.cosine
    return Body(x, y, body.heading, body.cosine, body.sine, body.speed, body.turn, body.running)


@portable
def _sees_white_beyond_card(rules: Rules, draws: Any, lens: Body, right: Real, up: Real, shortness: Real) -> Mask:
    """Return whether a ray misses the card, and meets something white."""
    dx, dy = box.ray_direction(lens, right)
    hit_x, hit_z = box.hit_on_back_wall(rules, draws, lens, right, up)
    is_towards_card = (dy > 0.0) & (hit_x > draws.card_left) & (hit_x < draws.card_right)
    on_card = is_towards_card & (hit_z > draws.card_bottom) & (hit_z < draws.card_top)
    on_floor = (up < draws.horizon) | (is_towards_card & (hit_z < draws.card_top))
    x = dx * shortness
    y = dy * shortness
    is_floor_white = x * draws.floor_x + y * draws.floor_y > draws.floor_cosine
    is_wall_white = x * draws.wall_x + y * draws.wall_y > draws.wall_cosine
    is_towards_patch = x * draws.patch_x + y * draws.patch_y > draws.patch_cosine
    in_patch = is_towards_patch & (up > draws.patch_bottom) & (up < draws.patch_top)
    # A patch is white on a dark wall, and dark on a white one.
    is_wall_or_patch_white = (is_wall_white & ~in_patch) | (~is_wall_white & in_patch)
    return ~on_card & ((on_floor & is_floor_white) | (~on_floor & is_wall_or_patch_white))


@portable
def sense(
    rules: Rules, draws: Any, body: Body, keys: Bits, tick: int, sensors: Records, memory: Reals, inputs: Reals
) -> None:
    """Let each pixel's light flicker, and give its node the reading of whatever its ray meets."""
    lens = _at_lens(draws, body)
    for place in range(len(sensors)):
        node = sensors[place].node
        light = box.flicker(rules, draws, keys, tick, place, node, memory)
        right = block(memory, RAY_RIGHT)[place]
        up = block(memory, RAY_UP)[place]
        shortness = block(memory, SHORTNESS)[place]
        is_white = box.sees_target(rules, draws, body, lens, right, up)
        is_white = is_white | _sees_white_beyond_card(rules, draws, lens, right, up, shortness)
        inputs[node] = where(is_white, light.white, light.background)


@portable
def act(rules: Rules, draws: Any, body: Body, tick: int, outputs: Reals, memory: Reals) -> Body:
    """Move as in a dark box. A trial also ends when the camera's cable is wound up."""
    moved = box.act(rules, draws, body, tick, outputs, memory)
    is_slack = abs(moved.heading - draws.untwisted) < rules.turn_limit
    running = where(is_slack, moved.running * body.running, 0.0)
    return Body(moved.x, moved.y, moved.heading, moved.cosine, moved.sine, moved.speed, moved.turn, running)


ROOM = World("room", draw, start, sense, act, box.score, RoomDraws._fields, Body._fields)
