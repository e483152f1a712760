"""Find whole, bright triangles and rectangles in grey frames."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

TRIANGLE = 0
RECTANGLE = 1
SHAPE_BY_CORNERS = {3: TRIANGLE, 4: RECTANGLE}
BRIGHTEST_PERCENTILE = 95  # of the frames, so that a flash doesn't count
THRESHOLDS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)  # as shares of the brightest grey seen
LEAST_AREA = 0.001  # of the frame
OUTLINE_TOLERANCE = 0.04  # how far an outline may stray from its polygon, as a share of its length
AREA_TOLERANCE = 0.15


class Sighting(NamedTuple):
    """One target was seen whole in one frame."""

    frame: int
    shape: int
    centre: complex  # pixels right of and above the middle of the frame
    size: float  # the root of its area


def _sightings_in(number: int, image: MatLike, threshold: float) -> Iterator[Sighting]:
    height, width = image.shape
    is_bright = (image > threshold).view(np.uint8)
    outlines, _ = cv2.findContours(is_bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for outline in outlines:
        left, top, across, down = cv2.boundingRect(outline)
        moments = cv2.moments(outline)
        area = moments["m00"]
        is_whole = left > 0 and top > 0 and left + across < width and top + down < height
        if not is_whole or area < LEAST_AREA * image.size:
            continue
        corners = cv2.approxPolyDP(outline, OUTLINE_TOLERANCE * cv2.arcLength(outline, closed=True), closed=True)
        if len(corners) in SHAPE_BY_CORNERS and abs(cv2.contourArea(corners) / area - 1) < AREA_TOLERANCE:
            right = moments["m10"] / area - (width - 1) / 2
            up = (height - 1) / 2 - moments["m01"] / area
            yield Sighting(number, SHAPE_BY_CORNERS[len(corners)], complex(right, up), area**0.5)


def _sightings_above(images: Sequence[MatLike], threshold: float) -> list[Sighting]:
    return [found for number, image in enumerate(images) for found in _sightings_in(number, image, threshold)]


def find_targets(images: Sequence[MatLike]) -> list[Sighting]:
    """Find the targets at the grey level that shows the most of them, since the levels are not known yet."""
    brightest = float(np.percentile([image.max() for image in images], BRIGHTEST_PERCENTILE))
    attempts = [_sightings_above(images, share * brightest) for share in THRESHOLDS]
    return max(attempts, key=len)
