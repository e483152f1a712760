"""From a survey to new settings, advice and a picture."""

import math
from typing import Any, NamedTuple

import numpy as np

from controller.calibration.fit import FittedCamera, fit_camera
from controller.calibration.levels import measure_levels, white_level
from controller.calibration.picture import draw_view
from controller.calibration.shapes import TRIANGLE, find_targets
from controller.calibration.survey import Survey
from controller.rig.arena import Arena, wrap_deg
from controller.vision.optics import SPINS
from protocol.genome import Genome
from protocol.networks.kind import sensor_pixels

EYE_TOLERANCE = 0.1
MOMENTUM_TICKS = 0.5  # the default simulation's mean lag on top of its delay


class Calibration(NamedTuple):
    changes: dict[str, dict[str, Any]]  # to the rig file
    command_to_image_s: float
    notes: list[str]
    picture: bytes


def _camera_settings(model: FittedCamera, width: int, white: float) -> dict[str, Any]:
    optics = model.optics
    return {
        "fov_deg": round(2 * math.degrees(math.atan(width / 2 / optics.focal)), 2),
        "tilt_deg": round(math.degrees(optics.tilt), 2),
        "flip": optics.flip,
        "rotation_deg": round(wrap_deg(math.degrees(optics.rotation)), 2),
        "rotates": next(name for name, spin in SPINS.items() if spin == optics.spin),
        "levels": [0.0, round(white, 1)],
        "delay_s": round(max(float(model.delay_s), 0.0), 3),
    }


def _advice(arena: Arena, model: FittedCamera, delay_s: float) -> list[str]:
    advice, ticks = [], delay_s * arena.robot.tick_hz
    too_high = model.eye_height_mm - arena.robot.eye_height_mm * arena.scale
    if abs(too_high) > EYE_TOLERANCE * arena.robot.eye_height_mm * arena.scale:
        advice.append(
            f"{'Raise' if too_high > 0 else 'Lower'} the targets by {abs(too_high):.0f} mm, and calibrate again."
        )
    if ticks > arena.robot.delay_ticks[1] + MOMENTUM_TICKS:
        advice.append(
            f"That is more delay than the genome was evolved for. "
            f"Evolve with robot.delay_ticks = [{0.6 * ticks:.1f}, {1.2 * ticks:.1f}]."
        )
    return advice


def work_out(arena: Arena, genome: Genome | None, survey: Survey) -> Calibration:
    sightings = find_targets([image for _, image in survey.frames])
    model, error_deg = fit_camera(arena, survey, sightings)
    paper, wall = measure_levels(arena, survey, model)
    camera = _camera_settings(model, survey.frames[0][1].shape[1], white_level(paper, wall))
    delay_s = float(np.median(survey.lags_s or [0.0]) + camera["delay_s"] + np.mean(survey.frame_ages_s))
    notes = [
        f"{len(sightings)} sightings fit to within {error_deg:.2f}°.",
        f"The dimmest paper is grey {paper:.0f}, and the brightest background {wall:.0f}.",
        f"From command to image takes {1000 * delay_s:.0f} ms, or {delay_s * arena.robot.tick_hz:.1f} ticks.",
        *_advice(arena, model, delay_s),
    ]
    best = min((found for found in sightings if found.shape == TRIANGLE), key=lambda found: abs(found.centre))
    arrived_at, image = survey.frames[best.frame]
    heading = math.radians(90 + survey.places(arrived_at - model.delay_s)[2] - model.facing_deg)
    pixels = sensor_pixels(genome.network()) if genome else {}
    picture = draw_view(arena.rig.camera.model_copy(update=camera), arena.robot.fov_deg, pixels, image, heading)
    return Calibration({"camera": camera, "axes": {"facing_deg": round(model.facing_deg, 2)}}, delay_s, notes, picture)
