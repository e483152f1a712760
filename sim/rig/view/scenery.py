"""The flat surfaces round a machine: a grey box, or an ordinary room. Heights are from the targets' proper bases."""

import math
from typing import NamedTuple, TypeAlias

from sim.rig.conditions import LooseSheet, OrdinaryRoom
from sim.rig.machine import Machine

Corner: TypeAlias = tuple[float, float, float]

# These are the shares of the light that the box's surfaces reflect.
PAPER = 0.9
BACK_WALL = 0.3
OTHER_WALLS = 0.36
FLOOR = 0.2
WALL_HEIGHT_IN_TARGETS = 100  # so high that the camera never sees over a wall

CUPBOARD = 0.85
WINDOW_IN_PAPERS = 5  # the window is this many times as bright as paper
# These are widths and heights, as shares of the distance to the wall.
WINDOW_SIZE = (0.8, 0.8)
CUPBOARD_SIZE = (0.55, 0.75)


class Surface(NamedTuple):
    """A surface is a convex polygon of one shade."""

    shade: float  # its reflectance, times any light that falls on it alone
    corners: list[Corner]


def _upright(x: float, y: float, bottom: float, size: tuple[float, float], turn_deg: float = 0.0) -> list[Corner]:
    """Return the corners of an upright rectangle, given the middle of its base. With no turn, it runs along x."""
    width, height = size
    dx = width / 2 * math.cos(math.radians(turn_deg))
    dy = width / 2 * math.sin(math.radians(turn_deg))
    top = bottom + height
    return [(x - dx, y - dy, bottom), (x + dx, y + dy, bottom), (x + dx, y + dy, top), (x - dx, y - dy, top)]


def _flat(x: float, y: float, z: float, size: tuple[float, float], turn_deg: float = 0.0) -> list[Corner]:
    """Return the corners of a level rectangle, given its middle."""
    width, depth = size
    cosine = math.cos(math.radians(turn_deg))
    sine = math.sin(math.radians(turn_deg))
    offsets = [(-width / 2, -depth / 2), (width / 2, -depth / 2), (width / 2, depth / 2), (-width / 2, depth / 2)]
    return [(x + dx * cosine - dy * sine, y + dx * sine + dy * cosine, z) for dx, dy in offsets]


def _floor_height(machine: Machine) -> float:
    """Return the height of the floor or the table, which is never above the targets' bases."""
    drop = machine.room.table_drop_mm if machine.room else 0.0
    return min(-drop, machine.build.targets_raised_mm)


def bounds(machine: Machine) -> tuple[Corner, Corner]:
    """Return two opposite corners of the space over the floor or the table, as far as the targets."""
    width, depth = machine.travel_mm
    # Every wall of the box is as far from the travel as the targets are.
    margin = machine.room.table_margin_mm if machine.room else machine.target_y_mm - depth
    top = WALL_HEIGHT_IN_TARGETS * machine.target_mm[1]
    return (-margin, -margin, _floor_height(machine)), (width + margin, machine.target_y_mm, top)


def paper_reflectance(machine: Machine) -> float:
    """Return the share of the light that the targets reflect."""
    return machine.room.paper if machine.room else PAPER


def background(machine: Machine) -> float:
    """Return the shade of the plain walls, which show wherever there is no surface."""
    return machine.room.walls if machine.room else OTHER_WALLS


def _box(machine: Machine) -> list[Surface]:
    (left, near, floor), (right, far, top) = bounds(machine)
    middle = (left + right) / 2
    return [
        Surface(FLOOR * machine.light.on_table, _flat(middle, (near + far) / 2, floor, (right - left, far - near))),
        Surface(BACK_WALL, _upright(middle, far, floor, (right - left, top))),
    ]


def _on_the_wall(machine: Machine, distance: float, bearing_deg: float, size: tuple[float, float]) -> list[Corner]:
    """Return the corners of something that faces the middle of the travel. Its size is in shares of the distance."""
    width, depth = machine.travel_mm
    x = width / 2 - distance * math.sin(math.radians(bearing_deg))
    y = depth / 2 + distance * math.cos(math.radians(bearing_deg))
    across, up = size
    return _upright(x, y, _floor_height(machine), (across * distance, up * distance), bearing_deg)


def _loose_sheet(machine: Machine, sheet: LooseSheet) -> Surface:
    table = _floor_height(machine)
    paper = paper_reflectance(machine)
    if sheet.hangs_at_mm is None:
        corners = _flat(sheet.x_mm, sheet.y_mm, table, sheet.size_mm, sheet.turn_deg)
        return Surface(paper * machine.light.on_table, corners)
    return Surface(paper, _upright(sheet.x_mm, sheet.y_mm, table + sheet.hangs_at_mm, sheet.size_mm, sheet.turn_deg))


def _room(machine: Machine, room: OrdinaryRoom) -> list[Surface]:
    width, depth = machine.travel_mm
    height = _floor_height(machine)
    surfaces = []
    if room.window_deg is not None:
        corners = _on_the_wall(machine, room.wall_distance_mm, room.window_deg, WINDOW_SIZE)
        surfaces.append(Surface(WINDOW_IN_PAPERS * room.paper, corners))
    if room.cupboard_deg is not None:
        corners = _on_the_wall(machine, room.wall_distance_mm, room.cupboard_deg, CUPBOARD_SIZE)
        surfaces.append(Surface(CUPBOARD, corners))
    table_mm = (width + 2 * room.table_margin_mm, depth + 2 * room.table_margin_mm)
    surfaces.append(Surface(room.table * machine.light.on_table, _flat(width / 2, depth / 2, height, table_mm)))

    card = Surface(room.card, _upright(sum(machine.target_x_mm) / 2, machine.target_y_mm, height, room.card_mm))
    behind_card: list[Surface] = []
    before_card: list[Surface] = []
    for sheet in room.sheets:
        may_cover_card = sheet.hangs_at_mm is not None and sheet.y_mm <= machine.target_y_mm
        group = before_card if may_cover_card else behind_card
        group.append(_loose_sheet(machine, sheet))
    return [*surfaces, *behind_card, card, *before_card]


def _target(machine: Machine, index: int, is_triangle: bool) -> Surface:
    """Return the left target for index 0, and the right one for 1."""
    x = machine.true_target_x_mm[index]
    y = machine.target_y_mm
    bottom = machine.build.targets_raised_mm
    corners = _upright(x, y, bottom, machine.target_mm)
    if is_triangle:
        _, height = machine.target_mm
        corners[2:] = [(x, y, bottom + height)]
    return Surface(paper_reflectance(machine) * machine.light.on_targets[index], corners)


def surfaces(machine: Machine, triangle_side: str) -> list[Surface]:
    """Return all but the plain walls, in the order in which to paint them."""
    around = _room(machine, machine.room) if machine.room else _box(machine)
    return [*around, _target(machine, 0, triangle_side == "left"), _target(machine, 1, triangle_side != "left")]
