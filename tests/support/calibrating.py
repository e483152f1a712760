"""Calibrating a virtual rig, and judging the result by the rig's truth."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from controller.calibration.survey import Shot, Survey, viewpoints
from controller.vision.retina import Retina
from protocol.networks.wiring import CENTRE, IMAGE, pixel_pitch
from protocol.rig.arena import wrap_deg
from protocol.rig.rig_file import CameraSettings
from protocol.scene import Robot
from sim.rig.render import Renderer
from sim.rig.view.lens import HEIGHT, WIDTH, eye_position
from tests.support.common import FINDERS
from tests.support.rooms import pixel_of
from tests.support.virtual_time import Bench, run

PIXELS = list(itertools.product(range(IMAGE), repeat=2))
FOV_DEG = Robot().fov_deg
PITCH = pixel_pitch(FOV_DEG)
FAR_MM = 1e7
VIEWS = 30
QUICK_STEPS = 31  # in a circle
QUICK_STEP_S = 0.2
EDGE_PIXELS = 2  # so near to an edge, a pixel is neither paper nor card


class Misreadings(NamedTuple):
    """These are the shares of the pixels on each that read on the wrong side of the gap, or in it."""

    paper: float
    card: float


def survey_of(machine, seed=0, **changes):
    """Return the arena and the survey of a rig whose file says nothing of its camera."""
    bench = Bench(machine, seed=seed)
    bench.file["camera"] = {"source": "uncalibrated"}
    session = bench.session(FINDERS[0], **changes)
    survey = Survey()
    run(session.run(survey.take))
    return session.arena, survey


def quick_survey(machine, truly=None, retouch=None, noted=None, within_deg=70):
    """Return an arena, and a few sharp frames from each of its viewpoints, with no board and no clock.

    `truly` takes the place that the board reports, and returns where the gantry is. `retouch` takes a frame and
    that place, and returns the frame to keep. The rig file is that of the machine `noted`, if it is another.
    Frames are taken only within `within_deg` of facing the targets.
    """
    arena = Bench(noted or machine).session(FINDERS[0]).arena
    renderer = Renderer(machine, seed=0)
    survey = Survey(frame_ages_s=[0.0], speed_mm_s=arena.speed_mm_s, turn_deg_s=arena.turn_deg_s)
    for view in viewpoints(arena):
        for share in np.linspace(0, 1, QUICK_STEPS):
            place = view.start.towards(view.end, share)
            now = len(survey.path) * QUICK_STEP_S
            survey.path.append((now, *place))
            true_place = truly(*place) if truly else place
            if abs(wrap_deg(true_place[2])) < within_deg:
                renderer.settle(true_place)
                image = renderer.frame(*true_place)
                survey.shots.append(Shot(now, retouch(image, true_place) if retouch else image))
    return arena, survey


def _retina(changes):
    camera = CameraSettings(source="calibrated", **changes["camera"])
    return Retina(camera, FOV_DEG, PIXELS, np.zeros((HEIGHT, WIDTH), np.uint8))


def _heading(changes, turn_deg):
    return math.radians(90 + turn_deg - changes["axes"]["facing_deg"])


def _intended_rays(heading):
    """Return the direction in the room along which each pixel should look."""
    rows, columns = np.transpose(PIXELS)
    right = (columns - CENTRE) * PITCH
    x = math.cos(heading) + right * math.sin(heading)
    y = math.sin(heading) - right * math.cos(heading)
    return np.column_stack([x, y, (CENTRE - rows) * PITCH])


def _middles(retina, heading):
    """Return the middle of each pixel's square, and whether it is a genome's to use and lies in the frame."""
    left, top, side = np.transpose(retina.boxes(heading))
    is_in_frame = (left >= 0) & (top >= 0) & (left + side <= WIDTH) & (top + side <= HEIGHT)
    return np.column_stack([left, top]) + (side[:, None] - 1) / 2, is_in_frame


def aim_error_deg(machine, changes):
    """Return the most by which any of the 40 × 40 pixels that are in the frame points wrongly."""
    retina = _retina(changes)
    focal = WIDTH / 2 / math.tan(math.radians(machine.lens_deg / 2))
    errors = []
    for turn_deg in (0, 130):
        heading = _heading(changes, turn_deg)
        middles, is_in_frame = _middles(retina, heading)
        truths = [pixel_of(machine, (0, 0, turn_deg), FAR_MM * ray) for ray in _intended_rays(heading)]
        errors.append(np.linalg.norm(middles - truths, axis=1)[is_in_frame].max())
    return math.degrees(max(errors) / focal)


def _paper_and_card(machine, place, heading):
    """Return which pixels look well inside a target, and which well between the two."""
    eye = eye_position(machine, *place)
    rays = _intended_rays(heading)
    runs = (machine.target_y_mm - eye[1]) / np.maximum(rays[:, 1], 1e-6)
    x, _, z = (eye + rays * runs[:, None]).T
    z -= machine.build.targets_raised_mm
    base, height = machine.target_mm
    triangle, rectangle = machine.true_target_x_mm
    upright = EDGE_PIXELS * PITCH * runs
    sideways = upright / np.maximum(rays[:, 1], 1e-6)
    is_level = (z > upright) & (z < height - upright)
    is_triangle = np.abs(x - triangle) < base / 2 * (1 - (z + upright) / height) - sideways
    is_rectangle = np.abs(x - rectangle) < base / 2 - sideways
    is_between = (x > triangle + base / 2 + sideways) & (x < rectangle - base / 2 - sideways)
    return is_level & (is_triangle | is_rectangle), is_level & is_between


def misreadings(machine, arena, changes, most_paper=1.0):
    """Read the paper and the card from random places on the way from a start to either target.

    A view is left out if more than the share `most_paper` of it is paper.
    """
    rng = np.random.default_rng(0)
    retina = _retina(changes)
    renderer = Renderer(machine, seed=1)
    reach_mm = (arena.robot.radius_mm + arena.scene.reach_mm) * arena.scale
    is_usable = np.array([math.dist(pixel, (CENTRE, CENTRE)) <= IMAGE / 2 for pixel in PIXELS])
    papers = []
    cards = []
    for _ in range(VIEWS):
        start = arena.random_start(rng)
        goal = start._replace(x_mm=rng.choice(machine.target_x_mm), y_mm=machine.target_y_mm - reach_mm)
        place = start.towards(goal, rng.random())._replace(turn_deg=rng.uniform(-50, 50))
        heading = _heading(changes, place.turn_deg)
        renderer.advance(1.0, place)
        renderer.settle(place)
        readings = np.array(retina.read(renderer.frame(*place), heading))
        _, is_in_frame = _middles(retina, heading)
        is_paper, is_card = _paper_and_card(machine, place, heading)
        if is_paper.mean() > most_paper:
            continue
        papers += list(readings[is_paper & is_in_frame & is_usable] < 14 / 15)
        cards += list(readings[is_card & is_in_frame & is_usable] > 13 / 15)
    return Misreadings(float(np.mean(papers)), float(np.mean(cards)))
