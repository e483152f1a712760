"""From a survey to new settings, advice and a picture."""

import math
from typing import Any, NamedTuple

import numpy as np
from cv2.typing import MatLike

from controller.calibration.fit import FittedCamera, fit_camera
from controller.calibration.levels import measure_levels, white_level
from controller.calibration.picture import draw_view
from controller.calibration.shapes import TRIANGLE, Sighting, find_targets
from controller.calibration.survey import Survey
from controller.vision.optics import SPINS
from protocol.genome import Genome
from protocol.networks.kind import sensor_pixels
from protocol.rig.arena import Arena, wrap_deg

EYE_TOLERANCE = 0.1  # as a share of the eye's height
# The advised span of delays is these shares of the one that was measured.
LEAST_DELAY = 0.6
MOST_DELAY = 1.2
MOMENTUM_TICKS = 0.5  # the default simulation's mean lag on top of its delay


class Calibration(NamedTuple):
    """This is all that calibration found."""

    changes: dict[str, dict[str, Any]]  # to the rig file
    command_to_image_s: float
    notes: list[str]
    picture: bytes


def _camera_settings(fitted: FittedCamera, width: int, white: float) -> dict[str, Any]:
    optics = fitted.optics
    return {
        "fov_deg": round(2 * math.degrees(math.atan(width / 2 / optics.focal)), 2),
        "tilt_deg": round(math.degrees(optics.tilt), 2),
        "flip": optics.flip,
        "rotation_deg": round(wrap_deg(math.degrees(optics.rotation)), 2),
        "rotates": next(name for name, spin in SPINS.items() if spin == optics.spin),
        "levels": [0.0, round(white, 1)],
        "delay_s": round(max(float(fitted.delay_s), 0.0), 3),
    }


def _advice(arena: Arena, fitted: FittedCamera, delay_s: float) -> list[str]:
    advice = []
    too_high_mm = fitted.eye_height_mm - arena.eye_height_mm
    if abs(too_high_mm) > EYE_TOLERANCE * arena.eye_height_mm:
        verb = "Raise" if too_high_mm > 0 else "Lower"
        advice.append(f"{verb} the targets by {abs(too_high_mm):.0f} mm, and calibrate again.")
    ticks = delay_s * arena.robot.tick_hz
    _, most_ticks = arena.robot.delay_ticks
    if ticks > most_ticks + MOMENTUM_TICKS:
        advice.append(
            "That is more delay than the genome was evolved for. "
            f"Evolve with robot.delay_ticks = [{LEAST_DELAY * ticks:.1f}, {MOST_DELAY * ticks:.1f}]."
        )
    return advice


def _best_view(survey: Survey, sightings: list[Sighting], fitted: FittedCamera) -> tuple[MatLike, float]:
    """Return the image that has the triangle nearest to its middle, and the heading at which it was taken."""
    triangles = [found for found in sightings if found.shape == TRIANGLE]
    best = min(triangles, key=lambda found: abs(found.centre))
    shot = survey.shots[best.frame]
    _, _, turn_deg = survey.places(shot.arrived_at - fitted.delay_s)
    return shot.image, math.radians(90 + turn_deg - fitted.facing_deg)


def work_out(arena: Arena, genome: Genome | None, survey: Survey) -> Calibration:
    """Fit a camera and its grey levels to a survey. Raise `UserError` if the survey can't be explained."""
    sightings = find_targets([shot.image for shot in survey.shots])
    fitted, error_deg = fit_camera(arena, survey, sightings)
    paper, wall = measure_levels(arena, survey, fitted)
    image, heading = _best_view(survey, sightings, fitted)
    _, width = image.shape
    camera = _camera_settings(fitted, width, white_level(paper, wall))
    delay_s = float(np.median(survey.lags_s or [0.0]) + camera["delay_s"] + np.mean(survey.frame_ages_s))
    notes = [
        f"{len(sightings)} sightings fit to within {error_deg:.2f}°.",
        f"The dimmest paper is grey {paper:.0f}, and the brightest background {wall:.0f}.",
        f"From command to image takes {1000 * delay_s:.0f} ms, or {delay_s * arena.robot.tick_hz:.1f} ticks.",
        *_advice(arena, fitted, delay_s),
    ]
    pixels = sensor_pixels(genome.network()) if genome else {}
    picture = draw_view(arena.rig.camera.model_copy(update=camera), arena.robot.fov_deg, pixels, image, heading)
    changes = {"camera": camera, "axes": {"facing_deg": round(fitted.facing_deg, 2)}}
    return Calibration(changes, delay_s, notes, picture)
