"""Whole camera frames of the arena, under spotlights that switch at random."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sim.rig.machine import Machine

WIDTH, HEIGHT = 320, 240
OVERSAMPLING, SUBPIXEL_BITS = 2, 4
LIGHT_GRID = (32, 24)

PAPER, BACK_WALL, OTHER_WALLS, FLOOR = 0.9, 0.3, 0.36, 0.2  # shares of the light that they reflect
DIMMEST, BRIGHTEST = 1.0, 2.0  # the light at any point varies by up to 100%
EXPOSURE = 215.0  # the grey level of a perfect reflector in the dimmest light
SENSOR_NOISE = 2.0
# The grey level to call white, so that the walls stay under 13/15 of it and the paper over 14/15.
WHITE_LEVEL = EXPOSURE * (PAPER * DIMMEST + OTHER_WALLS * BRIGHTEST) / 2 / 0.9

UP = np.array([0.0, 0.0, 1.0])


def _camera_axes(machine: Machine, turn_deg: float) -> NDArray[np.float64]:
    """The directions in the room of the image's right, down and forward."""
    heading, tilt = math.radians(90 + turn_deg), math.radians(machine.tilt_deg)
    ahead = np.array([math.cos(heading), math.sin(heading), 0.0])
    if machine.mirror:
        normal = ahead * math.cos(math.pi / 4 + tilt / 2) + UP * math.sin(math.pi / 4 + tilt / 2)
        looking_down = np.diag([1.0, -1.0, -1.0])
        return np.asarray(looking_down - 2 * np.outer(looking_down @ normal, normal))
    forward, right = ahead * math.cos(tilt) + UP * math.sin(tilt), np.array([ahead[1], -ahead[0], 0.0])
    return np.array([right, ahead * math.sin(tilt) - UP * math.cos(tilt), forward])


def _clip(corners: list[Any], plane: NDArray[np.float64]) -> list[Any]:
    """The part of a polygon on the positive side of a plane through the camera."""
    kept, sides = [], [float(corner @ plane) for corner in corners]
    for index, corner in enumerate(corners):
        before, side_before, side = corners[index - 1], sides[index - 1], sides[index]
        if (side_before > 0) != (side > 0):
            kept.append(before + (corner - before) * (side_before / (side_before - side)))
        if side > 0:
            kept.append(corner)
    return kept


class Spotlights:
    def __init__(self, low: Any, high: Any, rng: np.random.Generator) -> None:
        self._rng, self._radius = rng, (high - low)[0] / 5
        self._spots = np.array(
            [(x, y) for x in np.linspace(low[0], high[0], 4) for y in np.linspace(low[1], high[1], 3)]
        )
        self._switches_per_s = np.exp(rng.uniform(math.log(0.2), math.log(5), len(self._spots)))
        self._lit = rng.random(len(self._spots)) < 0.5

    def advance(self, seconds: float) -> None:
        self._lit ^= self._rng.random(len(self._spots)) < 1 - np.exp(-self._switches_per_s * seconds)

    def at(self, points: NDArray[Any]) -> NDArray[Any]:
        x, y = (points[:, axis, None] - self._spots[self._lit, axis] for axis in range(2))
        return np.asarray(np.minimum(DIMMEST + np.exp(-(x * x + y * y) / self._radius**2).sum(axis=1), BRIGHTEST))


class Renderer:
    def __init__(self, machine: Machine, seed: int) -> None:
        self.machine, self.triangle_side = machine, "left"
        self._rng = np.random.default_rng(seed)
        margin = machine.target_y_mm - machine.travel_mm[1]
        self._low = np.array([-margin, -margin, 0.0])
        self._high = np.array([machine.travel_mm[0] + margin, machine.target_y_mm, 100 * machine.target_mm[1]])
        self.lights = Spotlights(self._low, self._high, self._rng)
        self._focal = WIDTH / 2 / math.tan(math.radians(machine.lens_deg / 2))
        across, down = ((np.arange(count) + 0.5) / count - 0.5 for count in LIGHT_GRID)
        self._rays = np.array([(u * WIDTH, v * HEIGHT, self._focal) for v in down for u in across])
        self._frustum = np.array(
            [(x * self._focal, y * self._focal, WIDTH) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))]
        )
        self._noise = self._rng.normal(0, SENSOR_NOISE, (2 * HEIGHT, WIDTH)).astype(np.float32)

    def _surfaces(self) -> list[tuple[float, list[tuple[float, float, float]]]]:
        (left, near, _), (right, far, top) = self._low, self._high
        half, height = self.machine.target_mm[0] / 2, self.machine.target_mm[1]
        triangle, rectangle = self.machine.target_x_mm[:: 1 if self.triangle_side == "left" else -1]

        def upright(start: float, end: float, tall: float) -> list[tuple[float, float, float]]:
            return [(start, far, 0), (end, far, 0), (end, far, tall), (start, far, tall)]

        return [
            (FLOOR, [(left, near, 0), (right, near, 0), (right, far, 0), (left, far, 0)]),
            (BACK_WALL, upright(left, right, top)),
            (PAPER, upright(rectangle - half, rectangle + half, height)),
            (PAPER, [(triangle - half, far, 0), (triangle + half, far, 0), (triangle, far, height)]),
        ]

    def _reflectance(self, eye: NDArray[Any], axes: NDArray[Any]) -> NDArray[Any]:
        size = np.array([WIDTH, HEIGHT]) * OVERSAMPLING
        canvas = np.full(size[::-1], round(OTHER_WALLS * 255), np.uint8)
        for reflectance, corners in self._surfaces():
            seen = list((np.array(corners) - eye) @ axes.T)
            for plane in self._frustum:
                seen = _clip(seen, plane)
            if len(seen) >= 3:
                points = np.array(seen)
                pixels = points[:, :2] / points[:, 2:] * self._focal * OVERSAMPLING + (size - 1) / 2
                fixed = np.round(pixels * 2**SUBPIXEL_BITS).astype(np.int32)
                cv2.fillConvexPoly(canvas, fixed, round(reflectance * 255), shift=SUBPIXEL_BITS)
        return cv2.resize(canvas, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)

    def _light(self, eye: NDArray[Any], axes: NDArray[Any]) -> NDArray[Any]:
        rays = self._rays @ axes + 1e-9
        lengths = ((np.where(rays > 0, self._high, self._low) - eye) / rays).min(axis=1, keepdims=True)
        coarse = self.lights.at(eye + lengths * rays).reshape(LIGHT_GRID[::-1])
        return cv2.resize(np.float32(EXPOSURE / 255) * coarse.astype(np.float32), (WIDTH, HEIGHT))

    def frame(self, x_mm: float, y_mm: float, turn_deg: float) -> NDArray[np.uint8]:
        eye, axes = np.array([x_mm, y_mm, self.machine.eye_height_mm]), _camera_axes(self.machine, turn_deg)
        first = self._rng.integers(HEIGHT)
        grey = self._reflectance(eye, axes) * self._light(eye, axes) + self._noise[first : first + HEIGHT]
        return np.asarray(cv2.convertScaleAbs(grey), np.uint8)
