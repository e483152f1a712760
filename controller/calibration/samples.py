"""What the genome's pixels would have read all through a survey, and what each of them was looking at."""

import math
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from controller.calibration.geometry.guess import Geometry, Guess
from controller.calibration.geometry.shapes import SHAPES
from controller.calibration.refusal import to_points
from protocol.networks.wiring import IMAGE, pixel_pitch

EVERY = 2  # it is enough to take every other pixel of the genome's, since the view keeps moving
WIDER = 1.35  # times the genome's view, since from further back it sees more of the card
# So near to a target's edge, a pixel is neither paper nor card.
EDGE_PIXELS = 1.25  # of the genome's
EDGE_TURN_S = 0.03
SHALLOWEST_DEG = 20
# The card must reach this far beside the targets and above them, in their bases. It needn't reach below them.
CARD_BESIDE = 0.25
CARD_ABOVE = 0.15
CARD_CELL = 0.1  # the wall is mapped in squares of this side

Mask: TypeAlias = NDArray[np.bool_]


class Samples:
    """Each array has a row for each frame, and a column for each of a grid of pixels that are fixed in the frame."""

    def __init__(self, geometry: Geometry, guess: Guess, edge_width: float) -> None:
        """`edge_width` is the blur of a sharp edge, in the frame's pixels."""
        self.geometry = geometry
        self.guess = guess
        optics = guess.optics
        pitch = pixel_pitch(geometry.arena.robot.fov_deg)
        reach = round(WIDER * IMAGE / 2)
        steps = np.arange(-reach, reach + 1, EVERY)
        grid = (steps + 1j * steps[:, None]).ravel()
        grid = grid[np.abs(grid) <= reach]
        offsets = optics.upright(grid.real * pitch, grid.imag * pitch) * np.exp(1j * optics.rotation)
        is_in_frame = geometry.is_in_frame(offsets)
        self.offsets = offsets[is_in_frame]
        self.is_in_view = np.abs(grid[is_in_frame]) <= IMAGE / 2

        side = max(1, round(pitch * guess.focal))
        columns, rows = np.round(to_points(self.offsets, geometry.shape)).astype(int).T
        self.grey = np.array([np.asarray(cv2.blur(image, (side, side)))[rows, columns] for image in geometry.images])
        frames = geometry.frames[:, None]
        self.rays = geometry.rays(guess, frames, self.offsets)
        self.wall = geometry.on_wall(guess, self.rays)

        # From a shallow angle, a small error of aim is a large one along the wall.
        self.faces_wall = self.wall.sine > math.sin(math.radians(SHALLOWEST_DEG))
        margin = EDGE_PIXELS * pitch + edge_width / guess.focal / 2
        smear = (EDGE_TURN_S + max(guess.smear_s, 0)) * geometry.turn_rates(guess, frames)
        self.is_on = []  # for each target
        self.is_clear = np.ones_like(self.faces_wall)  # of both targets
        for shape in SHAPES:
            self.is_on.append(self.faces_wall & (geometry.beyond_edge(guess, shape, self.wall, -smear) < -margin))
            self.is_clear &= geometry.beyond_edge(guess, shape, self.wall, smear) > margin
        self.is_paper = np.any(self.is_on, axis=0)

        base, _ = geometry.arena.target_size_mm
        self.cell_mm = CARD_CELL * base
        corners = np.concatenate([geometry.corners(guess, shape) for shape in SHAPES])
        self.card_left = float(corners.real.min() - CARD_BESIDE * base)
        self.card_right = float(corners.real.max() + CARD_BESIDE * base)
        self.card_top = float(corners.imag.max() + CARD_ABOVE * base)
        blur_mm = margin * self.wall.run
        sideways_mm = (margin + smear) * self.wall.run / self.wall.sine
        is_between = (self.wall.x > self.card_left + sideways_mm) & (self.wall.x < self.card_right - sideways_mm)
        is_level = (self.wall.z > max(guess.rectangle_rise, 0) + blur_mm) & (self.wall.z < self.card_top - blur_mm)
        self.is_card = self.faces_wall & self.is_clear & is_between & is_level

    def cells_of(self, chosen: Mask) -> NDArray[np.intp]:
        """Return a number for each chosen sample, which it shares with those that look at the same square of wall."""
        cells = np.round(self.wall.x[chosen] / self.cell_mm) + 1j * np.round(self.wall.z[chosen] / self.cell_mm)
        _, numbers = np.unique(cells, return_inverse=True)
        return numbers
