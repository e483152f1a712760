"""A guess at the camera and the rig, and what would follow from it."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from controller.calibration.geometry.shapes import TRIANGLE
from controller.calibration.refusal import Offsets
from controller.calibration.survey import Floats, Survey, viewpoints
from controller.vision.optics import Optics
from protocol.rig.arena import Arena

LEAST_AHEAD = 0.3  # a point is out of sight unless this share of its distance lies ahead
LEAST_SINE = 0.12  # a ray that meets the wall at a shallower angle than this is taken to miss it
AT_VIEWPOINT_MM = 1.0
DRIVING = -1  # in place of a viewpoint's number
RATE_SPAN_S = 0.1


@dataclass(frozen=True)
class Guess:
    """All that calibration can fit. Angles are in radians, and lengths in real millimetres.

    Each default is what a rig has if it was built just as its file says.
    """

    focal: float = 1.0  # in pixels
    flip: bool = False
    spin: int = 0
    rotation: float = 0.0  # of the image, at the heading's zero
    tilt: float = 0.0
    distortion: float = 0.0
    facing: float = 0.0
    delay_s: float = 0.0
    readout_s: float = 0.0  # a rolling shutter exposes the bottom row this long after the top one
    swell: float = 0.0  # blur moves the edges of white paper outwards by this angle
    smear_s: float = 0.0  # and further by the turn of this time

    lens_right: float = 0.0
    lens_ahead: float = 0.0
    lens_rise: float = 0.0  # above the height that the genome expects

    is_swapped: bool = False  # the triangle is on the right
    shift_x: float = 0.0  # of both targets, from their noted places
    shift_y: float = 0.0
    spread: float = 0.0  # each target is this much further from the other
    rectangle_rise: float = 0.0
    triangle_lean: float = 0.0  # anticlockwise, about the middle of its base
    rectangle_lean: float = 0.0
    wide: float = 1.0  # times the size that should have been printed
    tall: float = 1.0

    # The machine really makes these multiples of the moves that it reports.
    turn_gain: float = 1.0
    x_per_x: float = 1.0
    x_per_y: float = 0.0
    y_per_x: float = 0.0
    y_per_y: float = 1.0

    @property
    def optics(self) -> Optics:
        """These are the optics as a rig file has them, with the rotation for facing the targets."""
        rotation = self.rotation + self.spin * self.facing
        return Optics(self.focal, self.tilt, rotation, self.flip, self.spin, self.distortion)


class Lens(NamedTuple):
    """Where the lens was at some moments, and its heading, anticlockwise from the x axis."""

    x: Floats
    y: Floats
    heading: Floats


class Rays(NamedTuple):
    """Lines of sight from the lens. A bearing is measured like a heading, and a slope is a rise over a level run."""

    lens: Lens
    bearing: Floats
    slope: Floats


class OnWall(NamedTuple):
    """Where rays meet the targets' wall. Those that point away from it are put very far along it."""

    x: Floats
    z: Floats  # above the triangle's base
    run: Floats  # the level distance from the lens
    sine: Floats  # of the angle between the ray and the wall, seen from above


class Geometry:
    """The lines of sight of a survey, under any guess. Arrays of frame numbers broadcast against those of points."""

    def __init__(self, arena: Arena, survey: Survey) -> None:
        assert arena.rig.targets, "calibration refuses a rig file without targets"
        self.arena = arena
        self.targets = arena.rig.targets
        self.images = [shot.image for shot in survey.shots]
        self.shape: tuple[int, ...] = self.images[0].shape
        self.frames = np.arange(len(self.images))
        self._arrivals = np.array([shot.arrived_at for shot in survey.shots])
        self._times, self._x, self._y, turn_deg = np.array(survey.path).T.copy()
        self._turn = np.radians(turn_deg)
        self._middle = (float(self._x.mean()), float(self._y.mean()))

        # Each frame has the number of the viewpoint at which it arrived.
        self.viewpoint_of = np.full(len(self.images), DRIVING)
        x = np.interp(self._arrivals, self._times, self._x)
        y = np.interp(self._arrivals, self._times, self._y)
        for number, view in enumerate(viewpoints(arena)):
            self.viewpoint_of[np.hypot(x - view.start.x_mm, y - view.start.y_mm) < AT_VIEWPOINT_MM] = number

    def eye_height_mm(self, guess: Guess) -> float:
        """Return the height of the lens above the triangle's base."""
        return self.arena.eye_height_mm + guess.lens_rise

    def wall_y(self, guess: Guess) -> float:
        """Return the y of the targets' wall."""
        return self.targets.y_mm + guess.shift_y

    def corners(self, guess: Guess, shape: int) -> Offsets:
        """Return a target's corners on the wall as x + iz, anticlockwise from the left of its base."""
        base, height = self.arena.target_size_mm
        half = guess.wide * base / 2
        top = 1j * guess.tall * height
        left, right = self.targets.x_mm
        is_left = (shape == TRIANGLE) != guess.is_swapped
        middle = guess.shift_x + (left - guess.spread if is_left else right + guess.spread)
        if shape == TRIANGLE:
            return np.asarray(middle + np.array([-half, half, top]) * cmath.rect(1, guess.triangle_lean))
        upright = np.array([-half, half, half + top, top - half])
        return np.asarray(middle + 1j * guess.rectangle_rise + upright * cmath.rect(1, guess.rectangle_lean))

    def turn_rates(self, guess: Guess, frames: ArrayLike) -> Floats:
        """Return how fast the view was turning, either way, as these frames were exposed."""
        moments = self._arrivals[np.asarray(frames)] - guess.delay_s
        before = np.interp(moments - RATE_SPAN_S / 2, self._times, self._turn)
        after = np.interp(moments + RATE_SPAN_S / 2, self._times, self._turn)
        return np.asarray(np.abs(guess.turn_gain * (after - before)) / RATE_SPAN_S)

    def lens(self, guess: Guess, frames: ArrayLike, later_s: ArrayLike = 0.0) -> Lens:
        """Return where the lens was as the middles of these frames were exposed, or a little later."""
        moments = self._arrivals[np.asarray(frames)] - guess.delay_s + np.asarray(later_s)
        middle_x, middle_y = self._middle
        across = np.interp(moments, self._times, self._x) - middle_x
        along = np.interp(moments, self._times, self._y) - middle_y
        heading = math.pi / 2 + guess.turn_gain * np.interp(moments, self._times, self._turn) - guess.facing
        cosine = np.cos(heading)
        sine = np.sin(heading)
        x = middle_x + guess.x_per_x * across + guess.x_per_y * along
        y = middle_y + guess.y_per_x * across + guess.y_per_y * along
        x += guess.lens_ahead * cosine + guess.lens_right * sine
        y += guess.lens_ahead * sine - guess.lens_right * cosine
        return Lens(x, y, heading)

    def rays(self, guess: Guess, frames: ArrayLike, offsets: Offsets) -> Rays:
        """Return the lines of sight through points of these frames."""
        height, _ = self.shape
        lens = self.lens(guess, frames, later_s=-guess.readout_s * offsets.imag / height)
        optics = guess.optics
        angle = optics.angle(lens.heading) if guess.spin else optics.rotation
        right, up = optics.ray(offsets * np.exp(-1j * angle))
        return Rays(lens, lens.heading - np.arctan(right), up / np.hypot(1, right))

    def rays_to(self, guess: Guess, lens: Lens, points: Offsets) -> Rays:
        """Return the lines of sight to points x + iz of the wall."""
        across = points.real - lens.x
        ahead = self.wall_y(guess) - lens.y
        slope = (points.imag - self.eye_height_mm(guess)) / np.hypot(across, ahead)
        return Rays(lens, np.arctan2(ahead, across), slope)

    def project(self, guess: Guess, frames: ArrayLike, points: Offsets) -> Offsets:
        """Return where points x + iz of the wall fall in these frames, with NaN for those far out of sight."""
        rays = self.rays_to(guess, self.lens(guess, frames), points)
        aside = rays.lens.heading - rays.bearing
        ahead = np.maximum(np.cos(aside), LEAST_AHEAD)
        optics = guess.optics
        upright = optics.upright(np.sin(aside) / ahead, rays.slope / ahead)
        return np.where(ahead > LEAST_AHEAD, upright * np.exp(1j * optics.angle(rays.lens.heading)), np.nan)

    def is_in_frame(self, offsets: Offsets) -> np.typing.NDArray[np.bool_]:
        """Return which of these offsets lie within a frame."""
        height, width = self.shape
        return (np.abs(offsets.real) < width / 2 - 1) & (np.abs(offsets.imag) < height / 2 - 1)

    def on_wall(self, guess: Guess, rays: Rays) -> OnWall:
        """Follow rays to the wall."""
        sine = np.maximum(np.sin(rays.bearing), LEAST_SINE)
        run = np.maximum(self.wall_y(guess) - rays.lens.y, 1.0) / sine
        x = rays.lens.x + run * np.copysign(np.sqrt(1 - sine**2), np.cos(rays.bearing))
        return OnWall(x, self.eye_height_mm(guess) + run * rays.slope, run, sine)

    def beyond_edge(self, guess: Guess, shape: int, wall: OnWall, sideways: ArrayLike) -> Floats:
        """Return the angles by which points lie outside a target, once it is smeared `sideways` by an angle.

        They are negative inside it, and a right angle for rays that miss the wall.
        """
        corners = self.corners(guess, shape)
        sides = np.roll(corners, -1) - corners
        angles = []
        for corner, normal in zip(corners, -1j * sides / np.abs(sides), strict=True):
            distance = (wall.x - corner.real) * normal.real + (wall.z - corner.imag) * normal.imag
            level_part = abs(normal.real) / wall.sine
            angles.append((distance / wall.run - level_part * np.asarray(sideways)) / np.hypot(level_part, normal.imag))
        return np.where(wall.sine > LEAST_SINE, np.max(angles, axis=0), math.pi / 2)
