"""Find the camera that best explains where the targets were seen."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from controller.calibration.shapes import RECTANGLE, TRIANGLE, Sighting
from controller.calibration.survey import Floats, Survey
from controller.vision.optics import SPINS, Optics
from protocol.rig.arena import Arena, wrap_deg
from protocol.support.errors import UserError

LEAST_SIGHTINGS = 4  # of each target
WORST_ERROR_DEG = 1.0
OUTLIER_PX = 2.0
UNSEEN_PX = 1e3  # the error of a sighting that a guess puts behind the camera
LEAST_AHEAD = 0.1  # a corner is behind the camera unless this share of its distance lies ahead

MOST_STEPS = 25
NUDGE = 1e-4  # for measuring slopes
LONGEST_STEP = 0.3
SETTLED_STEP = 1e-4

FIRST_ROTATIONS = (0.0, 2.1, 4.2)  # radians; the true one is within a sixth of a turn of one of these
FIRST_DELAY_S = 0.05

Offsets: TypeAlias = NDArray[np.complex128]  # pixels right of and above the middle of the frame


@dataclass(frozen=True)
class FittedCamera:
    """A camera on the gantry, as calibration guesses it."""

    optics: Optics
    facing_deg: float
    delay_s: float
    eye_height_mm: float
    turn_sign: int = 1  # -1 if the heading axis really turns clockwise

    def project(self, corners: Floats, places: Floats) -> Offsets:
        """Return where corners[view, corner, xyz] are seen from places[xyturn, view], with NaN behind the camera."""
        x, y, turn_deg = places[:, :, None]
        heading = np.radians(90 + self.turn_sign * (turn_deg - self.facing_deg))
        dx = corners[..., 0] - x
        dy = corners[..., 1] - y
        dz = corners[..., 2] - self.eye_height_mm
        ahead = dx * np.cos(heading) + dy * np.sin(heading)
        ahead = np.where(ahead > LEAST_AHEAD * np.hypot(dx, dy), ahead, np.nan)
        right = (dx * np.sin(heading) - dy * np.cos(heading)) / ahead
        up = dz / ahead
        with np.errstate(invalid="ignore"):
            offsets: Offsets = self.optics.upright(right, up) * np.exp(1j * self.optics.angle(heading))
        return offsets


def target_corners(arena: Arena) -> Floats:
    """Return corners[shape, corner, xyz], with the triangle on the left. Its apex counts twice."""
    targets = arena.rig.targets
    assert targets, "calibration refuses a rig file without targets"
    base, height = arena.target_size_mm
    y = targets.y_mm

    def outline(middle: float, top: float) -> list[tuple[float, float, float]]:
        return [
            (middle - base / 2, y, 0),
            (middle + base / 2, y, 0),
            (middle + top / 2, y, height),
            (middle - top / 2, y, height),
        ]

    left, right = targets.x_mm
    return np.array([outline(left, top=0), outline(right, top=base)])


def _centres(polygons: Offsets) -> Offsets:
    following = np.roll(polygons, -1, axis=1)
    areas = (polygons.conj() * following).imag
    with np.errstate(invalid="ignore"):
        centres: Offsets = ((polygons + following) * areas).sum(axis=1) / (3 * areas.sum(axis=1))
    return centres


def _minimise(errors_of: Callable[[Floats], Offsets], start: list[float]) -> tuple[float, Floats]:
    """Return the median error and the best values. This is Gauss-Newton, weighted against a few false sightings."""
    values = np.array(start, float)
    nudges = np.eye(len(values)) * NUDGE
    for _ in range(MOST_STEPS):
        errors = errors_of(values)
        slopes = np.transpose([(errors_of(values + nudge) - errors) / NUDGE for nudge in nudges])
        usual_px = max(OUTLIER_PX, np.median(np.abs(errors)))
        weights = 1 / np.hypot(1, np.abs(errors) / usual_px)
        slopes = slopes * weights[:, None]
        misses = errors * weights
        step, *_ = np.linalg.lstsq(np.vstack([slopes.real, slopes.imag]), -np.hstack([misses.real, misses.imag]))
        length = np.abs(step).max()
        values += step / max(1.0, length / LONGEST_STEP)
        if length < SETTLED_STEP:
            break
    return float(np.median(np.abs(errors_of(values)))), values


class _Attempt(NamedTuple):
    error_deg: float
    camera: FittedCamera


class _Evidence:
    """The sightings as arrays, with a rough focal length from their sizes."""

    def __init__(self, arena: Arena, survey: Survey, sightings: list[Sighting]) -> None:
        self._survey = survey
        self._eye_height_mm = arena.eye_height_mm
        shapes = np.array([found.shape for found in sightings])
        self._seen = np.array([found.centre for found in sightings])
        self._times = np.array([survey.shots[found.frame].arrived_at for found in sightings])
        self._corners = target_corners(arena)[shapes]

        x, y, turns_deg = survey.places(self._times)
        dx = self._corners[:, :, 0].mean(axis=1) - x
        dy = self._corners[:, 0, 1] - y
        self._turns = np.radians(turns_deg)
        self._bearings = np.arctan2(dx, dy)

        sizes = np.array([found.size for found in sightings])
        true_areas = np.prod(arena.scene.target_mm) * np.where(shapes == TRIANGLE, 0.5, 1)
        true_sizes = np.sqrt(true_areas) * arena.scale
        self._focal = float(np.median(sizes / true_sizes * np.hypot(dx, dy)))

    def attempt(self, turn_sign: int, flip: bool, spin: int, first_rotation: float) -> _Attempt:
        """Fit a camera with this way of turning, mirroring and spinning."""

        def camera_of(values: Floats) -> FittedCamera:
            zoom, tilt, rotation, facing, delay_s, rise = values
            optics = Optics(self._focal * math.exp(zoom), tilt, rotation, flip, spin)
            return FittedCamera(
                optics, wrap_deg(math.degrees(facing)), delay_s, self._eye_height_mm * (1 + rise), turn_sign
            )

        def errors_of(values: Floats) -> Offsets:
            camera = camera_of(values)
            places = self._survey.places(self._times - camera.delay_s)
            expected = _centres(camera.project(self._corners, places))
            errors: Offsets = np.nan_to_num(expected - self._seen, nan=UNSEEN_PX)
            return errors

        # On average, the camera was looking straight at whatever it saw.
        first_facing = np.angle(np.exp(1j * (self._turns + turn_sign * self._bearings)).sum())
        error_px, values = _minimise(errors_of, [0, 0, first_rotation, first_facing, FIRST_DELAY_S, 0])
        return _Attempt(math.degrees(error_px / self._focal), camera_of(values))


def _require_both_targets(sightings: list[Sighting]) -> None:
    shapes = [found.shape for found in sightings]
    for shape, name in ((TRIANGLE, "triangle"), (RECTANGLE, "rectangle")):
        if shapes.count(shape) < LEAST_SIGHTINGS:
            raise UserError(
                f"the camera never had a clear, whole view of the {name}; check the light, focus and exposure"
            )


def fit_camera(arena: Arena, survey: Survey, sightings: list[Sighting]) -> tuple[FittedCamera, float]:
    """Return the best camera, and its median error in degrees. Raise `UserError` if none will do."""
    _require_both_targets(sightings)
    evidence = _Evidence(arena, survey, sightings)
    turn_signs = (1, -1)
    flips = (False, True)
    starts = itertools.product(turn_signs, flips, SPINS.values(), FIRST_ROTATIONS)
    attempts = [evidence.attempt(*start) for start in starts]
    best = min(attempts, key=lambda attempt: attempt.error_deg)
    if best.camera.turn_sign < 0 and best.error_deg < WORST_ERROR_DEG:
        raise UserError(
            "either the triangle is not on the left, or axes.heading turns clockwise and needs its sign changed"
        )
    if best.error_deg > WORST_ERROR_DEG:
        raise UserError(
            f"no camera explains what was seen (the best is {best.error_deg:.1f}° out); "
            "check [targets], axes.degrees_per_unit, and the directions of the axes"
        )
    return best.camera, best.error_deg
