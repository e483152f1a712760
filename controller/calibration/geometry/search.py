"""Find rough cameras from which to start a fit. Only triangles are used, since they have a top."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from controller.calibration.geometry.errors import (
    DEGREE,
    Group,
    thinned,
    wrap,
)
from controller.calibration.geometry.guess import DRIVING, Geometry, Guess
from controller.calibration.geometry.shapes import TRIANGLE, Sighting
from controller.vision.optics import SPINS

FIRST_LENSES_DEG = (25, 35, 45, 57, 70, 85, 105)
FIRST_DELAYS_S = (0.05, 0.2, 0.4, 0.7)
USUAL_DELAY_S = 0.1
FIRST_ROTATIONS = 30
MOST_CAMERAS = 3
MOST_SEARCHED = 90  # triangles
LEAST_APART = 0.04  # of the frame's width
STILL_WITHIN = 0.2  # of a triangle's height
MOST_UNEVEN_BASE = 0.4  # of its height, for a triangle to count as upright
SAME_FACING = 12 * DEGREE


class StartSearch:
    """A search for starts, among the whole triangles of one survey. There must be at least one."""

    def __init__(self, geometry: Geometry, triangles: Sequence[Sighting]) -> None:
        self._geometry = geometry
        # A drive gives many frames at one heading, and whatever is in them would outvote the rest.
        turning = [found for found in triangles if geometry.viewpoint_of[found.frame] != DRIVING]
        self.triangles = Group(geometry, TRIANGLE, thinned(turning or triangles, MOST_SEARCHED))
        viewpoints = geometry.viewpoint_of[self.triangles.frames]
        centres = self.triangles.corners.mean(axis=1, keepdims=True)
        _, width = geometry.shape
        # Only two sightings from one viewpoint, in different parts of the frame, can tell one camera from another.
        self._is_telling = (viewpoints == viewpoints.T) & (np.abs(centres - centres.T) > LEAST_APART * width)
        self._cameras: dict[float, list[Guess]] = {}  # by the gain of the turn

    def _wandering(self, guess: Guess) -> float:
        """Return how much the triangle seems to move while the camera turns on the spot, and to lean."""
        triangles = self.triangles
        rays = self._geometry.rays(guess, triangles.frames, triangles.corners)
        bearings = rays.bearing.mean(axis=1)
        lowest, second, top = np.arctan(np.sort(rays.slope)).T
        distances = np.hypot(wrap(bearings - bearings[:, None]), top - top[:, None])
        # Dividing by the triangle's height keeps a long lens, which shrinks every angle, from seeming better.
        height = top - lowest
        closeness = 1 / (1 + (distances / height / STILL_WITHIN) ** 2)
        uprightness = 1 - (second - lowest) / height
        return -float(np.sum(closeness * uprightness * self._is_telling))

    def _rough_cameras(self, turn_gain: float) -> list[Guess]:
        """Return cameras through which triangles stand still, the best first. Where they stand doesn't matter."""
        if turn_gain in self._cameras:
            return self._cameras[turn_gain]
        _, width = self._geometry.shape
        focals = [width / 2 / math.tan(math.radians(lens_deg / 2)) for lens_deg in FIRST_LENSES_DEG]
        usual = Guess(focal=focals[len(focals) // 2], delay_s=USUAL_DELAY_S, turn_gain=turn_gain)
        upright = []
        for spin, flip in itertools.product(SPINS.values(), (False, True)):
            rotations = np.linspace(0, math.tau, FIRST_ROTATIONS, endpoint=False).tolist()
            guesses = [replace(usual, spin=spin, flip=flip, rotation=rotation) for rotation in rotations]
            upright.append(min(guesses, key=self._wandering))
        cameras = []
        for guess in sorted(upright, key=self._wandering)[:MOST_CAMERAS]:
            lenses = itertools.product(focals, FIRST_DELAYS_S)
            guesses = [replace(guess, focal=focal, delay_s=delay_s) for focal, delay_s in lenses]
            cameras.append(min(guesses, key=self._wandering))
        self._cameras[turn_gain] = sorted(cameras, key=self._wandering)
        return self._cameras[turn_gain]

    def starts(self, supposed: Guess, cameras: int, facings: int) -> Iterator[Guess]:
        """Add each of the best rough cameras to a guess at the rig, facing each way that many triangles suggest."""
        for camera in self._rough_cameras(supposed.turn_gain)[:cameras]:
            parts = {name: getattr(camera, name) for name in ("focal", "flip", "spin", "rotation", "delay_s")}
            guess = replace(supposed, **parts)
            suggested = self.triangles.corner_errors(guess)[:, 1]
            is_alike = np.abs(wrap(suggested - suggested[:, None])) < SAME_FACING
            is_left = np.ones(len(suggested), bool)
            for _ in range(facings):
                if is_left.any():
                    best = np.argmax((is_alike & is_left).sum(axis=1) * is_left)
                    yield replace(guess, facing=float(suggested[best]))
                    is_left &= ~is_alike[best]

    def is_upright(self, triangles: Group) -> NDArray[np.bool_]:
        """Return which triangles stand the same way up as most."""
        rays = self._geometry.rays(self._rough_cameras(1.0)[0], triangles.frames, triangles.corners)
        lowest, second, top = np.sort(rays.slope).T
        return np.asarray(second - lowest < MOST_UNEVEN_BASE * (top - lowest))
