"""Find triangles and rectangles that are brighter than what is round them. Some won't be targets."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from controller.calibration.refusal import Offsets, to_offsets

TRIANGLE = 0
RECTANGLE = 1
SHAPES = (TRIANGLE, RECTANGLE)
NAMES = ("triangle", "rectangle")

# Patches are sought in a frame of half the size, at several grey levels between its darkest and its brightest.
LEVELS = 10
DARKEST_LEVEL = 8
LEAST_SIDE = 5  # pixels of the halved frame
LEAST_CONTRAST = 1.1  # times as bright as its surround
LEAST_STEP = 8  # grey levels above its surround
SURROUND = np.ones((7, 7), np.uint8)
MARGIN = 4  # pixels of the halved frame, which hold the surround

# A patch fills these shares of its hull, and of the smallest polygon round it. Blur rounds the corners off.
LEAST_OF_HULL = 0.88
LEAST_OF_TRIANGLE = 0.76
LEAST_OF_QUADRILATERAL = 0.86
OUTLINE_POINTS = 20


class Sighting(NamedTuple):
    """A bright shape in one frame. One that isn't whole touches one edge of the frame."""

    frame: int
    shape: int
    corners: Offsets
    outline: Offsets  # `OUTLINE_POINTS` points, where the grey is half-way between the shape's and its surround's
    is_whole: bool

    @property
    def centre(self) -> complex:
        """This is the middle of its corners."""
        return complex(self.corners.mean())


def _edges_touched(outline: MatLike, image: MatLike) -> int:
    height, width = image.shape
    left, top, across, down = cv2.boundingRect(outline)
    return sum([left == 0, top == 0, left + across == width, top + down == height])


def _polygon_of(outline: MatLike) -> MatLike | None:
    """Return the three or four corners that an outline had before it was blurred, or None if it is another shape."""
    area = cv2.contourArea(outline)
    hull = cv2.convexHull(outline)
    if area == 0 or area < LEAST_OF_HULL * cv2.contourArea(hull):
        return None
    triangle_area, triangle = cv2.minEnclosingTriangle(hull.astype(np.float32))
    if area > LEAST_OF_TRIANGLE * triangle_area:
        return triangle.reshape(-1, 2)
    if len(hull) < 4:
        return None
    corners = cv2.approxPolyN(hull.astype(np.float32), 4).reshape(-1, 2)
    return corners if len(corners) == 4 and area > LEAST_OF_QUADRILATERAL * cv2.contourArea(corners) else None


def _bright_outlines(image: MatLike, level: float, origin: tuple[int, int] = (0, 0)) -> list[MatLike]:
    """Return the outline of every patch above a grey level, even of one that lies in a hole in another."""
    is_bright = np.greater(image, level).view(np.uint8)
    outlines, _ = cv2.findContours(is_bright, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=origin)
    # The outlines of holes run the other way, which gives them a positive area.
    return [line for line in outlines if len(line) > 3 * LEAST_SIDE and cv2.contourArea(line, oriented=True) < 0]


def _patches(halved: MatLike) -> Iterator[MatLike]:
    darkest, brightest, _, _ = cv2.minMaxLoc(halved)
    if brightest < max(darkest, DARKEST_LEVEL) + LEAST_STEP:
        return
    for level in np.geomspace(brightest, max(darkest, DARKEST_LEVEL), LEVELS + 2)[1:-1]:
        for outline in _bright_outlines(halved, level):
            _, _, across, down = cv2.boundingRect(outline)
            if min(across, down) >= LEAST_SIDE and _edges_touched(outline, halved) <= 1:
                yield outline


def _true_outline(image: MatLike, halved: MatLike, patch: MatLike) -> MatLike | None:
    """Return a patch's outline in the whole frame, at its own grey level. Return None if it doesn't stand out."""
    left, top, across, down = cv2.boundingRect(patch)
    right = left + across + MARGIN
    bottom = top + down + MARGIN
    left = max(left - MARGIN, 0)
    top = max(top - MARGIN, 0)
    near = np.asarray(halved[top:bottom, left:right])
    inside = np.zeros_like(near)
    cv2.drawContours(inside, [patch], 0, 1, cv2.FILLED, offset=(-left, -top))
    is_round_it = cv2.dilate(inside, SURROUND) > inside
    paper = float(np.median(near[inside > 0]))
    surround = float(np.median(near[is_round_it]))
    if paper < max(LEAST_CONTRAST * surround, surround + LEAST_STEP):
        return None
    closer = image[2 * top : 2 * bottom, 2 * left : 2 * right]
    outlines = _bright_outlines(closer, (paper + surround) / 2, origin=(2 * left, 2 * top))
    outline = max(outlines, key=len, default=None)
    if outline is None or _edges_touched(outline - (2 * left, 2 * top), closer) > _edges_touched(outline, image):
        return None  # at that level, it runs on into something else
    return outline


def _sightings_in(frame: int, image: MatLike) -> Iterator[Sighting]:
    halved = cv2.pyrDown(image)
    taken: list[MatLike] = []
    for patch in _patches(halved):
        column, row = 2 * patch.mean(axis=(0, 1))
        if any(cv2.pointPolygonTest(outline, (column, row), measureDist=False) > 0 for outline in taken):
            continue
        outline = None if _polygon_of(patch) is None else _true_outline(image, halved, patch)
        corners = None if outline is None else _polygon_of(outline)
        if outline is None or corners is None:
            continue
        taken.append(outline)
        chosen = np.arange(OUTLINE_POINTS) * len(outline) // OUTLINE_POINTS
        yield Sighting(
            frame,
            TRIANGLE if len(corners) == 3 else RECTANGLE,
            to_offsets(corners, image.shape),
            to_offsets(outline[chosen], image.shape),
            is_whole=_edges_touched(outline, image) == 0,
        )


def find_shapes(images: Sequence[MatLike]) -> list[Sighting]:
    """Return all that might be a target. Each is judged against its own surround, so the light may vary."""
    return [found for frame, image in enumerate(images) for found in _sightings_in(frame, image)]
