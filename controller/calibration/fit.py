"""Find the camera that best explains where the targets were seen."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from controller.calibration.shapes import RECTANGLE, TRIANGLE, Sighting
from controller.calibration.survey import Survey
from controller.rig.arena import Arena, wrap_deg
from controller.vision.optics import SPINS, Optics
from protocol.support.errors import UserError

LEAST_SIGHTINGS = 4  # of each target
WORST_ERROR_DEG = 1.0
OUTLIER_PX = 2.0


@dataclass(frozen=True)
class FittedCamera:
    optics: Optics
    facing_deg: float
    delay_s: float
    eye_height_mm: float
    turn_sign: int = 1  # -1 if the heading axis really turns clockwise

    def project(self, corners: Any, places: Any) -> Any:
        """Pixel offsets, from corners[view, corner, xyz] and places[xyturn, view]. NaN behind the camera."""
        x, y, turn_deg = places[:, :, None]
        heading = np.radians(90 + self.turn_sign * (turn_deg - self.facing_deg))
        dx, dy = corners[..., 0] - x, corners[..., 1] - y
        ahead = dx * np.cos(heading) + dy * np.sin(heading)
        ahead = np.where(ahead > 0.1 * np.hypot(dx, dy), ahead, np.nan)
        right, up = (
            (dx * np.sin(heading) - dy * np.cos(heading)) / ahead,
            (corners[..., 2] - self.eye_height_mm) / ahead,
        )
        with np.errstate(invalid="ignore"):
            return self.optics.upright(right, up) * np.exp(1j * self.optics.angle(heading))


def target_corners(arena: Arena) -> Any:
    """corners[shape, corner, xyz], with the triangle on the left. Its apex counts twice."""
    assert arena.rig.targets
    (triangle, rectangle), y = arena.rig.targets.x_mm, arena.rig.targets.y_mm
    half, height = arena.scene.target_mm[0] * arena.scale / 2, arena.scene.target_mm[1] * arena.scale
    return np.array([
        [(middle - half, y, 0), (middle + half, y, 0), (middle + top, y, height), (middle - top, y, height)]
        for middle, top in ((triangle, 0), (rectangle, half))
    ])  # fmt: skip


def _centres(polygons: Any) -> Any:
    following = np.roll(polygons, -1, axis=1)
    areas = (polygons.conj() * following).imag
    with np.errstate(invalid="ignore"):
        return ((polygons + following) * areas).sum(axis=1) / (3 * areas.sum(axis=1))


def _minimise(errors: Callable[[Any], Any], start: Any) -> tuple[float, Any]:
    """Gauss-Newton, weighted so that a few false sightings do no harm. Returns the median error too."""
    values = np.array(start, float)
    for _ in range(25):
        now = errors(values)
        slopes = np.transpose([(errors(values + step) - now) / 1e-4 for step in np.eye(len(values)) * 1e-4])
        weights = 1 / np.hypot(1, np.abs(now) / max(OUTLIER_PX, np.median(np.abs(now))))
        slopes, misses = slopes * weights[:, None], now * weights
        step = np.linalg.lstsq(np.vstack([slopes.real, slopes.imag]), -np.hstack([misses.real, misses.imag]))[0]
        values += step / max(1.0, np.abs(step).max() / 0.3)
        if np.abs(step).max() < 1e-4:
            break
    return float(np.median(np.abs(errors(values)))), values


def fit_camera(arena: Arena, survey: Survey, sightings: list[Sighting]) -> tuple[FittedCamera, float]:
    """The best model, and its median error in degrees."""
    shapes, seen, sizes = (
        np.array([getattr(found, name) for found in sightings]) for name in ("shape", "centre", "size")
    )
    for shape, name in ((TRIANGLE, "triangle"), (RECTANGLE, "rectangle")):
        if np.count_nonzero(shapes == shape) < LEAST_SIGHTINGS:
            raise UserError(
                f"the camera never had a clear, whole view of the {name}; check the light, focus and exposure"
            )
    times, corners = np.array([survey.frames[found.frame][0] for found in sightings]), target_corners(arena)[shapes]
    x, y, turns = survey.places(times)
    dx, dy = corners[:, :, 0].mean(axis=1) - x, corners[:, 0, 1] - y
    eye_mm = arena.robot.eye_height_mm * arena.scale
    true_sizes = np.sqrt(np.prod(arena.scene.target_mm) * np.where(shapes == TRIANGLE, 0.5, 1)) * arena.scale
    focal = float(np.median(sizes / true_sizes * np.hypot(dx, dy)))

    def attempt(turn_sign: int, flip: bool, spin: int, rotation: float) -> tuple[float, FittedCamera]:
        def model(values: Any) -> FittedCamera:
            zoom, tilt, roll, facing, delay_s, rise = values
            optics = Optics(focal * math.exp(zoom), tilt, roll, flip, spin)
            return FittedCamera(optics, wrap_deg(math.degrees(facing)), delay_s, eye_mm * (1 + rise), turn_sign)

        def errors(values: Any) -> Any:
            guess = model(values)
            return np.nan_to_num(_centres(guess.project(corners, survey.places(times - guess.delay_s))) - seen, nan=1e3)

        facing = np.angle(np.exp(1j * (np.radians(turns) + turn_sign * np.arctan2(dx, dy))).sum())
        error, values = _minimise(errors, [0, 0, rotation, facing, 0.05, 0])
        return math.degrees(error / focal), model(values)

    starts = itertools.product((1, -1), (False, True), SPINS.values(), (0.0, 2.1, 4.2))
    error_deg, best = min((attempt(*start) for start in starts), key=lambda result: result[0])
    if best.turn_sign < 0 and error_deg < WORST_ERROR_DEG:
        raise UserError(
            "either the triangle is not on the left, or axes.heading turns clockwise and needs its sign changed"
        )
    if error_deg > WORST_ERROR_DEG:
        raise UserError(
            f"no camera explains what was seen (the best is {error_deg:.1f}° out); "
            "check [targets], axes.degrees_per_unit, and the directions of the axes"
        )
    return best, error_deg
