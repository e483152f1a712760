"""Virtual rigs as a maker might build them: named conditions, and random ones. Give one to `Bench`."""

import math
from dataclasses import replace

import numpy as np

from sim.rig.conditions import (
    CARELESS_BUILD,
    CHEAP_WEBCAM,
    UNEVEN_LIGHT,
    USUAL_CUPBOARD_DEG,
    USUAL_WINDOW_DEG,
    AutoExposure,
    Lighting,
    LooseSheet,
    OrdinaryRoom,
    Webcam,
    Workmanship,
)
from sim.rig.machine import MACHINES
from sim.rig.render import Renderer
from sim.rig.view.lens import HEIGHT, WIDTH, Projection, camera_axes, eye_position
from tests.support.virtual_time import TUNED_PLOTTER

PLOTTER = MACHINES["plotter"].with_settings(TUNED_PLOTTER)
BLACK_ROOM = OrdinaryRoom(walls=0.06, table=0.06)
WINDOW_ROOM = OrdinaryRoom(window_deg=USUAL_WINDOW_DEG)
BRIGHT_TABLE = Lighting(on_table=2.5)  # which makes wood a little brighter than the paper

_DARK = replace(PLOTTER, room=BLACK_ROOM, light=Lighting())
_DARK_WEBCAM = replace(_DARK, webcam=CHEAP_WEBCAM)
_ROOM_WEBCAM = replace(_DARK_WEBCAM, room=OrdinaryRoom())
_EVERYTHING = replace(_ROOM_WEBCAM, room=WINDOW_ROOM, light=UNEVEN_LIGHT, build=CARELESS_BUILD)
_LENS_AHEAD = replace(_EVERYTHING, build=replace(CARELESS_BUILD, lens_offset_mm=(0.0, 15.0)))

ROWS = {
    "spotlit-box": PLOTTER,
    "dark-box": _DARK,
    "dark-box-webcam": _DARK_WEBCAM,
    "blur": replace(_DARK, webcam=Webcam(blur_s=CHEAP_WEBCAM.blur_s)),
    "rolling-shutter": replace(_DARK, webcam=Webcam(rolling_shutter_s=CHEAP_WEBCAM.rolling_shutter_s)),
    "lens-right": replace(_DARK, build=Workmanship(lens_offset_mm=(15.0, 0.0))),
    "lens-left": replace(_DARK, build=Workmanship(lens_offset_mm=(-15.0, 0.0))),
    "webcam-dim-left-target": replace(_DARK_WEBCAM, light=Lighting(on_targets=(0.5, 1.0))),
    "webcam-dim-right-target": replace(_DARK_WEBCAM, light=UNEVEN_LIGHT),
    "webcam-bright-table": replace(_DARK_WEBCAM, room=OrdinaryRoom(walls=BLACK_ROOM.walls), light=BRIGHT_TABLE),
    "high-targets": replace(_DARK, build=Workmanship(targets_raised_mm=10.0)),
    "auto-exposure": replace(_DARK, auto_exposure=AutoExposure()),
    "webcam-auto-exposure": replace(_DARK_WEBCAM, auto_exposure=AutoExposure()),
    "room-webcam": _ROOM_WEBCAM,
    "room-webcam-window": replace(_ROOM_WEBCAM, room=WINDOW_ROOM),
    "room-webcam-cupboard": replace(_ROOM_WEBCAM, room=OrdinaryRoom(cupboard_deg=USUAL_CUPBOARD_DEG)),
    "everything-lens-ahead": _LENS_AHEAD,
    "everything-lens-ahead-auto-exposure": replace(_LENS_AHEAD, auto_exposure=AutoExposure()),
    "everything": _EVERYTHING,
    "everything-auto-exposure": replace(_EVERYTHING, auto_exposure=AutoExposure()),
}

LEAST_CONTRAST = 40  # in grey levels, between a target and the card, for a person to see it plainly
CARD_BORDER = 0.25  # the card reaches at least this share of a target's base beyond each target


def _random_webcam(rng):
    return Webcam(
        distortion=rng.uniform(-0.25, 0.03),
        gamma=rng.uniform(1.6, 2.4) if rng.random() < 0.8 else 1.0,
        vignetting=rng.uniform(0, 4),
        blur_s=rng.uniform(0, 1 / 25),
        rolling_shutter_s=rng.uniform(0, 0.033),
    )


def _undistorted_lens_deg(true_deg, distortion):
    """Return the `lens_deg` with which a frame truly spans this angle."""
    right_angle = Projection(90.0, distortion)
    [edge, _] = right_angle.pixels(np.array([math.tan(math.radians(true_deg / 2)), 0.0]))
    return 2 * math.degrees(math.atan(edge / (WIDTH / 2)))


def _random_build(rng):
    offset_mm = rng.uniform(0, 20)
    direction = rng.uniform(0, math.tau)
    upside_down_deg = 180 if rng.random() < 0.15 else 0
    return Workmanship(
        lens_offset_mm=(offset_mm * math.cos(direction), offset_mm * math.sin(direction)),
        roll_deg=upside_down_deg + rng.uniform(-4, 4),
        targets_raised_mm=rng.uniform(-12, 12),
        targets_shifted_mm=(rng.uniform(-3, 3), rng.uniform(-3, 3)),
    )


def _random_light(rng):
    on_targets = [1.0, 1.0]
    if rng.random() < 0.4:
        on_targets[int(rng.random() < 0.5)] = rng.uniform(0.45, 1)
    return Lighting(
        brightness=math.exp(rng.uniform(math.log(0.35), math.log(3))),
        spotlights=rng.uniform(0, 0.5) if rng.random() < 0.15 else 0.0,
        slope=rng.uniform(-0.4, 0.4) if rng.random() < 0.5 else 0.0,
        on_targets=tuple(on_targets),
        on_table=rng.uniform(1, 2.5) if rng.random() < 0.3 else 1.0,
    )


def _random_sheet(rng, machine):
    """Draw a sheet from a target's size up to A4. It lies anywhere near, or hangs clear of the machine."""
    width, depth = machine.travel_mm
    base, height = machine.target_mm
    size_mm = (base * rng.uniform(0.8, 3.5), height * rng.uniform(0.8, 4.4))
    if rng.random() < 0.5:
        return LooseSheet(width * rng.uniform(-0.3, 1.3), depth * rng.uniform(-0.3, 0.9), size_mm, rng.uniform(0, 180))
    bearing = rng.uniform(-math.pi, math.pi)
    distance = width * rng.uniform(1.1, 2.5)
    x = width / 2 - distance * math.sin(bearing)
    y = depth / 2 + distance * math.cos(bearing)
    return LooseSheet(x, y, size_mm, math.degrees(bearing) + rng.uniform(-30, 30), height * rng.uniform(0, 1.5))


def _random_surroundings(rng, machine):
    room = OrdinaryRoom(
        card_mm=(rng.uniform(297, 841), rng.uniform(210, 594)),
        table_drop_mm=rng.uniform(12, 80),
        table_margin_mm=rng.uniform(100, 600),
        wall_distance_mm=rng.uniform(1100, 3000),
        paper=rng.uniform(0.7, 0.9),
        card=rng.uniform(0.03, 0.12),
        table=rng.uniform(0.08, 0.8),
        walls=rng.uniform(0.15, 0.85),
        window_deg=rng.uniform(-180, 180) if rng.random() < 0.5 else None,
        cupboard_deg=rng.uniform(-180, 180) if rng.random() < 0.4 else None,
        sheets=tuple(_random_sheet(rng, machine) for _ in range(int(rng.uniform(0, 4)))),
    )
    return room.enlarged_for(machine.travel_mm[0])


def _any_room(rng):
    machine = PLOTTER if rng.random() < 0.75 else MACHINES["gantry"]
    webcam = _random_webcam(rng)
    auto_exposure = AutoExposure(rng.uniform(100, 135), rng.uniform(0.15, 0.8), rng.uniform(3, 10))
    return replace(
        machine,
        lens_deg=_undistorted_lens_deg(rng.uniform(55, 100), webcam.distortion),
        tilt_deg=rng.uniform(-6, 6),
        camera_delay_s=rng.uniform(0.03, 0.2),
        webcam=webcam,
        auto_exposure=auto_exposure if rng.random() < 1 / 3 else None,
        room=_random_surroundings(rng, machine),
        light=_random_light(rng),
        build=_random_build(rng),
    )


def pixel_of(machine, place, point):
    """Return the column and the row at which a camera at rest in this place sees a point of the room."""
    right, down, forward = camera_axes(machine, place[2]) @ (np.array(point) - eye_position(machine, *place))
    projection = Projection(machine.lens_deg, machine.webcam.distortion)
    middle = np.array([WIDTH - 1, HEIGHT - 1]) / 2
    return middle + projection.pixels(np.array([right, down]) / forward)


def shows_its_targets(machine):
    """Return whether each target stands out from the card, to a camera that faces it from the middle of the travel."""
    width, depth = machine.travel_mm
    base, height = machine.target_mm
    y = machine.target_y_mm
    z = machine.build.targets_raised_mm + height / 3
    renderer = Renderer(machine, seed=0)
    for x in machine.true_target_x_mm:
        place = (width / 2, depth / 2, math.degrees(math.atan2(width / 2 - x, y - depth / 2)))
        renderer.settle(place)
        frame = renderer.frame(*place)
        greys = []
        for dx in (0, -base * (0.5 + CARD_BORDER), base * (0.5 + CARD_BORDER)):
            column, row = np.rint(pixel_of(machine, place, (x + dx, y, z))).astype(int)
            greys.append(frame[row - 1 : row + 2, column - 1 : column + 2].mean())
        paper, *card = greys
        if paper - max(card) < LEAST_CONTRAST:
            return False
    return True


def random_room(rng):
    """Draw a maker's set-up in which a person could see the targets. `rng` is Python's generator or NumPy's."""
    while True:
        machine = _any_room(rng)
        if shows_its_targets(machine):
            return machine
