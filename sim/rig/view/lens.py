"""Where the camera points, and where its lens puts each ray."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sim.rig.machine import Machine

Coordinates: TypeAlias = NDArray[np.float64]  # x, y and perhaps z, along the last axis

WIDTH = 320
HEIGHT = 240
UP = np.array([0.0, 0.0, 1.0])
NEAREST_TO_WALL_MM = 0.1  # a lens that touches the wall still sees it
# One term of barrel distortion would fold a wide picture back on itself, which no real lens does. So the
# picture is squeezed towards its rim by no more than this.
LEAST_STRETCH = 0.5
WIDEST_TANGENT = 60.0  # of a ray's angle from the axis
TABLE_ROWS = 2000


def _unrolled_axes(machine: Machine, turn_deg: float) -> Coordinates:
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


def camera_axes(machine: Machine, turn_deg: float) -> Coordinates:
    """Return the directions in the room of the image's right, down and forward."""
    roll = math.radians(machine.build.roll_deg)
    cosine = math.cos(roll)
    sine = math.sin(roll)
    rolling = np.array([(cosine, sine, 0), (-sine, cosine, 0), (0, 0, 1)])
    return np.asarray(rolling @ _unrolled_axes(machine, turn_deg))


def eye_position(machine: Machine, x_mm: float, y_mm: float, turn_deg: float) -> Coordinates:
    """Return where the lens is when the carriage is at this place."""
    across, along = machine.lens_from_axis(turn_deg)
    eye_y = min(y_mm + along, machine.target_y_mm - NEAREST_TO_WALL_MM)
    return np.array([x_mm + across, eye_y, machine.eye_height_mm])


def _cell_middles(count: int) -> NDArray[np.float64]:
    """Return the middles of `count` equal cells that span -0.5 to 0.5."""
    return (np.arange(count) + 0.5) / count - 0.5


class Projection:
    """A projection maps rays to pixels and back. A ray is given by how far it goes right and down, for 1 forward."""

    def __init__(self, lens_deg: float, distortion: float) -> None:
        """`lens_deg` is the angle that the frame's width would span with no distortion."""
        self.focal_pixels = WIDTH / 2 / math.tan(math.radians(lens_deg / 2))
        self._distortion = distortion
        self._straight_from = math.sqrt((LEAST_STRETCH - 1) / (3 * distortion)) if distortion < 0 else math.inf
        # These two tabulate the distortion, in order to undo it.
        self._tangents = np.tan(np.linspace(0, math.atan(WIDEST_TANGENT), TABLE_ROWS))
        self._radii = self._radius(self._tangents)
        self.corner_tangent = float(self._tangent(np.hypot(WIDTH / 2, HEIGHT / 2)))

    def _radius(self, tangents: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return how many pixels from the frame's middle the rays at these tangents from the axis fall."""
        curved = np.minimum(tangents, self._straight_from)
        bent = curved * (1 + self._distortion * curved * curved) + LEAST_STRETCH * (tangents - curved)
        return self.focal_pixels * bent

    def _tangent(self, radii: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.interp(radii, self._radii, self._tangents))

    def pixels(self, rays: Coordinates) -> Coordinates:
        """Return how far right of the frame's middle, and below it, each ray falls."""
        tangents = np.hypot(rays[..., :1], rays[..., 1:]) + 1e-12  # so that the axis itself can be divided by
        return np.asarray(rays * (self._radius(tangents) / tangents))

    def grid(self, columns: int, rows: int) -> Coordinates:
        """Divide the frame into an even number of columns, and rows. Return the ray through each cell's middle."""
        pixels = np.stack(np.meshgrid(_cell_middles(columns) * WIDTH, _cell_middles(rows) * HEIGHT), axis=-1)
        radii = np.linalg.norm(pixels, axis=-1, keepdims=True)
        return np.asarray(pixels * self._tangent(radii) / radii)
