"""The shade that each pixel sees, through a lens that distorts and a shutter that takes time.

The lens and the shutter move the surfaces' outlines, and not pixels, which is far cheaper.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from sim.rig.machine import Machine, RigPlace
from sim.rig.view.lens import HEIGHT, WIDTH, Coordinates, Projection, camera_axes, eye_position
from sim.rig.view.scenery import background, surfaces

WHITE = 4096  # a perfect reflector's value on the canvas, which leaves room for a window
BRIGHTEST_VALUE = np.iinfo(np.uint16).max
OVERSAMPLING = 2
SUBPIXEL_BITS = 4
FURTHEST_PIXEL = 4000  # from the frame's middle. It keeps fixed-point numbers from overflowing
VIEW_TO_SPARE = 1.5  # surfaces are cut off this many times as far from the axis as the frame's corner
PIECES_PER_EDGE = 20  # of an edge that may bend
INSTANT_S = 1e-4  # speeds in the picture are measured over this time
# A blurred picture is the mean of several sharp ones.
BLUR_STEP_PIXELS = 2.0
MOST_BLUR_STEPS = 12


class _Outlines(NamedTuple):
    """These are the edges of the surfaces that are in view, one surface after another."""

    points: Coordinates  # from the eye: right, down and forward
    parts: list[tuple[int, slice]]  # each surface's value on the canvas, and which of the points are its own


def _clip(corners: list[list[float]], normal: tuple[float, float, float]) -> list[list[float]]:
    """Return the part of a polygon that is on the positive side of a plane through the camera."""
    right, down, forward = normal
    heights = [x * right + y * down + z * forward for x, y, z in corners]
    if not heights or min(heights) > 0:
        return corners
    kept = []
    for index, corner in enumerate(corners):
        height = heights[index]
        previous_height = heights[index - 1]
        if (previous_height > 0) != (height > 0):
            share_to_plane = previous_height / (previous_height - height)
            ends = zip(corners[index - 1], corner, strict=True)
            kept.append([start + (end - start) * share_to_plane for start, end in ends])
        if height > 0:
            kept.append(corner)
    return kept


def _divide_edges(starts: Coordinates, ends: Coordinates, pieces: int) -> Coordinates:
    """Return points along each edge, which are evenly spaced as the camera sees them."""
    shares = np.arange(pieces)[:, None] / pieces
    start_weights = (1 - shares) / starts[:, None, 2:]
    end_weights = shares / ends[:, None, 2:]
    points = (starts[:, None] * start_weights + ends[:, None] * end_weights) / (start_weights + end_weights)
    return np.asarray(points.reshape(-1, 3))


def _canvas_value(shade: float) -> int:
    return min(round(shade * WHITE), BRIGHTEST_VALUE)


class Painter:
    """The painter gives pictures of a machine's scenery, in which a perfect reflector has the value `WHITE`."""

    def __init__(self, machine: Machine, projection: Projection) -> None:
        self._machine = machine
        self._projection = projection
        self._background = _canvas_value(background(machine))
        self._scenery = {
            side: [(_canvas_value(shade), np.array(corners)) for shade, corners in surfaces(machine, side)]
            for side in ("left", "right")
        }
        reach = VIEW_TO_SPARE * projection.corner_tangent
        # These are the normals of four planes that enclose the view.
        self._view_planes = [(1.0, 0.0, reach), (-1.0, 0.0, reach), (0.0, 1.0, reach), (0.0, -1.0, reach)]
        webcam = machine.webcam
        self._has_slow_shutter = bool(webcam.blur_s or webcam.rolling_shutter_s)
        self._pieces = PIECES_PER_EDGE if webcam.distortion or self._has_slow_shutter else 1

    def _outlines(self, eye: Coordinates, axes: Coordinates, triangle_side: str) -> _Outlines:
        starts: list[list[float]] = []
        ends: list[list[float]] = []
        parts = []
        for value, room_corners in self._scenery[triangle_side]:
            corners = ((room_corners - eye) @ axes.T).tolist()
            for normal in self._view_planes:
                corners = _clip(corners, normal)
            if len(corners) >= 3:
                first = len(starts) * self._pieces
                starts += corners
                ends += [*corners[1:], corners[0]]
                parts.append((value, slice(first, len(starts) * self._pieces)))
        points = _divide_edges(np.reshape(starts, (-1, 3)), np.reshape(ends, (-1, 3)), self._pieces)
        return _Outlines(points, parts)

    def _pixels(self, points: Coordinates) -> Coordinates:
        return self._projection.pixels(points[:, :2] / points[:, 2:])

    def _fill(self, outlines: _Outlines, pixels: Coordinates, size: tuple[int, int]) -> MatLike:
        """Return a sharp picture of this width and height, with the outlines' points at these pixels of the frame."""
        width, height = size
        canvas = np.full((height * OVERSAMPLING, width * OVERSAMPLING), self._background, np.uint16)
        middle = (np.array(size) * OVERSAMPLING - 1) / 2
        on_canvas = pixels.clip(-FURTHEST_PIXEL, FURTHEST_PIXEL) * (OVERSAMPLING * width / WIDTH) + middle
        fixed_point = np.rint(on_canvas * 2**SUBPIXEL_BITS).astype(np.int32)
        for value, part in outlines.parts:
            cv2.fillPoly(canvas, [fixed_point[part]], value, shift=SUBPIXEL_BITS)
        return cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)

    def still(self, place: RigPlace, triangle_side: str, size: tuple[int, int] = (WIDTH, HEIGHT)) -> MatLike:
        """Return the picture from a camera at rest."""
        eye = eye_position(self._machine, *place)
        outlines = self._outlines(eye, camera_axes(self._machine, place[2]), triangle_side)
        return self._fill(outlines, self._pixels(outlines.points), size)

    def moving(self, place: RigPlace, velocity: RigPlace, triangle_side: str) -> MatLike:
        """Return the picture from a camera that passes this place half-way through its middle row's exposure."""
        if not self._has_slow_shutter or not any(velocity):
            return self.still(place, triangle_side)
        machine = self._machine
        eye = eye_position(machine, *place)
        axes = camera_axes(machine, place[2])
        outlines = self._outlines(eye, axes, triangle_side)
        pixels = self._pixels(outlines.points)

        x, y, turn = (start + speed * INSTANT_S for start, speed in zip(place, velocity, strict=True))
        from_next_eye = outlines.points @ axes + eye - eye_position(machine, x, y, turn)
        pixels_per_s = (self._pixels(from_next_eye @ camera_axes(machine, turn).T) - pixels) / INSTANT_S
        row_shares = (pixels[:, 1:] / HEIGHT).clip(-1, 1)
        skewed = pixels + pixels_per_s * row_shares * machine.webcam.rolling_shutter_s

        smears = pixels_per_s * machine.webcam.blur_s
        is_in_frame = (np.abs(pixels) < (WIDTH / 2, HEIGHT / 2)).all(axis=1)
        longest = np.linalg.norm(smears[is_in_frame], axis=1).max(initial=BLUR_STEP_PIXELS)
        steps = min(math.ceil(longest / BLUR_STEP_PIXELS), MOST_BLUR_STEPS)
        total = np.zeros((HEIGHT, WIDTH), np.float32)
        for step in range(steps):
            share = (step + 0.5) / steps - 0.5
            cv2.accumulate(self._fill(outlines, skewed + share * smears, (WIDTH, HEIGHT)), total)
        total /= steps
        return total
