"""Find whole, bright triangles and rectangles in grey frames."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

TRIANGLE, RECTANGLE = 0, 1
THRESHOLDS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)  # as shares of the brightest grey seen
LEAST_AREA = 0.001  # of the frame


class Sighting(NamedTuple):
    frame: int
    shape: int
    centre: complex  # pixels right of and above the middle of the frame
    size: float  # the root of its area


def _sightings_in(number: int, image: Any, threshold: float) -> Iterator[Sighting]:
    height, width = image.shape
    for outline in cv2.findContours((image > threshold).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, across, down = cv2.boundingRect(outline)
        moments = cv2.moments(outline)
        area, is_whole = moments["m00"], left > 0 and top > 0 and left + across < width and top + down < height
        if not is_whole or area < LEAST_AREA * image.size:
            continue
        corners = cv2.approxPolyDP(outline, 0.04 * cv2.arcLength(outline, True), True)
        if len(corners) in (3, 4) and abs(cv2.contourArea(corners) / area - 1) < 0.15:
            centre = complex(moments["m10"] / area - (width - 1) / 2, (height - 1) / 2 - moments["m01"] / area)
            yield Sighting(number, TRIANGLE if len(corners) == 3 else RECTANGLE, centre, area**0.5)


def find_targets(images: Sequence[Any]) -> list[Sighting]:
    """At the grey level that shows the most of them, since the levels are not known yet."""
    brightest = np.percentile([image.max() for image in images], 95)
    return max(
        (
            [found for number, image in enumerate(images) for found in _sightings_in(number, image, share * brightest)]
            for share in THRESHOLDS
        ),
        key=len,
    )
