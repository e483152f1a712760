"""Whole camera frames of the arena, under spotlights that switch at random."""

import math
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from sim.rig.machine import Machine

Coordinates: TypeAlias = NDArray[np.float64]  # x, y and z along the last axis

WIDTH = 320
HEIGHT = 240
FULL_SCALE = 255  # the highest grey level
OVERSAMPLING = 2
SUBPIXEL_BITS = 4
# The light varies slowly, so it is worked out on a coarse grid.
LIGHT_COLUMNS = 32
LIGHT_ROWS = 24

# The shares of the light that surfaces reflect.
PAPER = 0.9
BACK_WALL = 0.3
OTHER_WALLS = 0.36
FLOOR = 0.2

# The light at any point varies by up to 100%.
DIMMEST = 1.0
BRIGHTEST = 2.0
SPOTS_ACROSS = 4
SPOTS_ALONG = 3
SPOT_RADII_ACROSS = 5  # the arena is this many times as wide as a spot's radius
FEWEST_SWITCHES_PER_S = 0.2
MOST_SWITCHES_PER_S = 5

EXPOSURE = 215.0  # the grey level of a perfect reflector in the dimmest light
SENSOR_NOISE = 2.0  # its standard deviation, in grey levels
# The grey level to call white, so that the walls stay under 13/15 of it and the paper over 14/15.
_BETWEEN_WALLS_AND_PAPER = 0.9
WHITE_LEVEL = EXPOSURE * (PAPER * DIMMEST + OTHER_WALLS * BRIGHTEST) / 2 / _BETWEEN_WALLS_AND_PAPER

WALL_HEIGHT_IN_TARGETS = 100  # so high that the camera never sees over a wall
UP = np.array([0.0, 0.0, 1.0])


class _Surface(NamedTuple):
    reflectance: float
    corners: list[tuple[float, float, float]]


def _camera_axes(machine: Machine, turn_deg: float) -> Coordinates:
    """Return the directions in the room of the image's right, down and forward."""
    heading = math.radians(90 + turn_deg)  # with no turn, the camera looks along y
    tilt = math.radians(machine.tilt_deg)
    ahead = np.array([math.cos(heading), math.sin(heading), 0.0])
    if machine.mirror:
        # The camera looks straight down, at a mirror near 45°. Tilting the mirror tilts the view twice as far.
        slope = math.pi / 4 + tilt / 2
        normal = ahead * math.cos(slope) + UP * math.sin(slope)
        looking_down = np.diag([1.0, -1.0, -1.0])
        return np.asarray(looking_down - 2 * np.outer(looking_down @ normal, normal))
    right = np.array([ahead[1], -ahead[0], 0.0])
    down = ahead * math.sin(tilt) - UP * math.cos(tilt)
    forward = ahead * math.cos(tilt) + UP * math.sin(tilt)
    return np.array([right, down, forward])


def _clip(corners: list[Coordinates], normal: Coordinates) -> list[Coordinates]:
    """Return the part of a polygon that is on the positive side of a plane through the camera."""
    heights = [float(corner @ normal) for corner in corners]
    kept = []
    for index, corner in enumerate(corners):
        height = heights[index]
        previous = corners[index - 1]
        previous_height = heights[index - 1]
        if (previous_height > 0) != (height > 0):
            share_to_plane = previous_height / (previous_height - height)
            kept.append(previous + (corner - previous) * share_to_plane)
        if height > 0:
            kept.append(corner)
    return kept


def _cell_middles(count: int) -> NDArray[np.float64]:
    """Return the middles of `count` equal cells that span -0.5 to 0.5."""
    return (np.arange(count) + 0.5) / count - 0.5


class Spotlights:
    """A grid of spotlights covers the room between two corners. Each switches at random, at a rate of its own."""

    def __init__(self, low: Coordinates, high: Coordinates, rng: np.random.Generator) -> None:
        self._rng = rng
        self._radius = (high[0] - low[0]) / SPOT_RADII_ACROSS
        across = np.linspace(low[0], high[0], SPOTS_ACROSS)
        along = np.linspace(low[1], high[1], SPOTS_ALONG)
        self._spots = np.array([(x, y) for x in across for y in along])
        log_rates = rng.uniform(math.log(FEWEST_SWITCHES_PER_S), math.log(MOST_SWITCHES_PER_S), len(self._spots))
        self._switches_per_s = np.exp(log_rates)
        self._lit = rng.random(len(self._spots)) < 0.5

    def advance(self, seconds: float) -> None:
        """Let time pass, in which any light may switch."""
        switch_chances = 1 - np.exp(-self._switches_per_s * seconds)
        self._lit ^= self._rng.random(len(self._spots)) < switch_chances

    def at(self, points: Coordinates) -> NDArray[np.float64]:
        """Return the light at each point, from DIMMEST to BRIGHTEST."""
        dx = points[:, 0, None] - self._spots[self._lit, 0]
        dy = points[:, 1, None] - self._spots[self._lit, 1]
        from_each_spot = np.exp(-(dx * dx + dy * dy) / self._radius**2)
        return np.asarray(np.minimum(DIMMEST + from_each_spot.sum(axis=1), BRIGHTEST))


class Renderer:
    """The renderer draws what a machine's camera sees. Set `triangle_side` to "left" or "right" to swap the targets."""

    def __init__(self, machine: Machine, seed: int) -> None:
        self.machine = machine
        self.triangle_side = "left"
        self._rng = np.random.default_rng(seed)
        # The room is a box between two corners. Every wall is as far from the travel as the targets are.
        width, depth = machine.travel_mm
        margin = machine.target_y_mm - depth
        wall_height = WALL_HEIGHT_IN_TARGETS * machine.target_mm[1]
        self._low = np.array([-margin, -margin, 0.0])
        self._high = np.array([width + margin, machine.target_y_mm, wall_height])
        self.lights = Spotlights(self._low, self._high, self._rng)
        focal = WIDTH / 2 / math.tan(math.radians(machine.lens_deg / 2))
        self._focal_pixels = focal
        columns = _cell_middles(LIGHT_COLUMNS) * WIDTH
        rows = _cell_middles(LIGHT_ROWS) * HEIGHT
        self._light_rays = np.array([(column, row, focal) for row in rows for column in columns])
        # These are the normals of four planes that enclose the view, with some to spare.
        self._view_planes = np.array([(focal, 0, WIDTH), (-focal, 0, WIDTH), (0, focal, WIDTH), (0, -focal, WIDTH)])
        # Fresh noise is slow to make, so each frame takes a random band of this.
        self._noise = self._rng.normal(0, SENSOR_NOISE, (2 * HEIGHT, WIDTH)).astype(np.float32)

    def _surfaces(self) -> list[_Surface]:
        """Return all but the plain walls, in the order in which to paint them."""
        left, near, _ = self._low
        right, far, top = self._high
        base, height = self.machine.target_mm
        half_base = base / 2
        triangle, rectangle = self.machine.target_x_mm
        if self.triangle_side != "left":
            triangle, rectangle = rectangle, triangle

        def upright(start: float, end: float, tall: float) -> list[tuple[float, float, float]]:
            return [(start, far, 0), (end, far, 0), (end, far, tall), (start, far, tall)]

        return [
            _Surface(FLOOR, [(left, near, 0), (right, near, 0), (right, far, 0), (left, far, 0)]),
            _Surface(BACK_WALL, upright(left, right, top)),
            _Surface(PAPER, upright(rectangle - half_base, rectangle + half_base, height)),
            _Surface(PAPER, [(triangle - half_base, far, 0), (triangle + half_base, far, 0), (triangle, far, height)]),
        ]

    def _reflectance(self, eye: Coordinates, axes: Coordinates) -> cv2.typing.MatLike:
        """Return the reflectance of what each pixel sees, from 0 to FULL_SCALE."""
        canvas = np.full((HEIGHT * OVERSAMPLING, WIDTH * OVERSAMPLING), round(OTHER_WALLS * FULL_SCALE), np.uint8)
        middle = (np.array([WIDTH, HEIGHT]) * OVERSAMPLING - 1) / 2
        for surface in self._surfaces():
            corners = list((np.array(surface.corners) - eye) @ axes.T)
            for normal in self._view_planes:
                corners = _clip(corners, normal)
            if len(corners) >= 3:
                points = np.array(corners)
                sideways = points[:, :2]
                forward = points[:, 2:]
                pixels = sideways / forward * self._focal_pixels * OVERSAMPLING + middle
                fixed_point = np.round(pixels * 2**SUBPIXEL_BITS).astype(np.int32)
                cv2.fillConvexPoly(canvas, fixed_point, round(surface.reflectance * FULL_SCALE), shift=SUBPIXEL_BITS)
        return cv2.resize(canvas, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)

    def _light(self, eye: Coordinates, axes: Coordinates) -> cv2.typing.MatLike:
        """Return the factor that turns each pixel's reflectance into its grey level."""
        rays = self._light_rays @ axes + 1e-9  # so that no ray is parallel to a side of the room
        sides_ahead = np.where(rays > 0, self._high, self._low)
        lengths = ((sides_ahead - eye) / rays).min(axis=1, keepdims=True)
        coarse = self.lights.at(eye + lengths * rays).reshape(LIGHT_ROWS, LIGHT_COLUMNS)
        return cv2.resize(np.float32(EXPOSURE / FULL_SCALE) * coarse.astype(np.float32), (WIDTH, HEIGHT))

    def frame(self, x_mm: float, y_mm: float, turn_deg: float) -> NDArray[np.uint8]:
        """Return the grey picture that the camera takes from this place."""
        eye = np.array([x_mm, y_mm, self.machine.eye_height_mm])
        axes = _camera_axes(self.machine, turn_deg)
        first_row = self._rng.integers(HEIGHT)
        noise = self._noise[first_row : first_row + HEIGHT]
        grey = self._reflectance(eye, axes) * self._light(eye, axes) + noise
        return np.asarray(cv2.convertScaleAbs(grey), np.uint8)
