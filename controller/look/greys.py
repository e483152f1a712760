"""How bright the paper and the card are in a picture, and what to do about it."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

SEARCH_WIDTH = 160  # pixels; a picture is shrunk to this before it is searched
THRESHOLDS = (200, 160, 128, 96, 64, 40, 24)  # brightest first, so that paper is found before the card that holds it
LEAST_AREA = 30  # pixels of the shrunk picture
LEAST_SHARE = 0.25  # of the largest patch's area; a smaller one is no target
MOST_PATCHES = 6  # for each threshold, largest first
BLUR = np.ones((3, 3), np.uint8)  # the edge of a patch is neither paper nor card
SURROUND = np.ones((9, 9), np.uint8)
LEAST_CONTRAST = 20  # grey levels
LIGHTEST_SURROUND = 0.7  # of a patch's grey; anything lighter is a wall, and no card
SURROUND_PERCENTILE = 85  # nearly all of it must be dark
SPOT_SHARE = 0.008  # a click reads this share of the picture's width to each side

WHITE_SHARE = 0.8  # of the paper's grey, so that paper still reads white where it is dimmer
SATURATED = 250
DIM = 100
LIGHTEST_CARD = 0.55  # of the paper's grey


class Greys(NamedTuple):
    """These are grey levels from 0 to 255. One that isn't known is None."""

    paper: int | None = None  # of the dimmest target
    card: int | None = None  # round that one
    brightest_paper: int | None = None


class _Patch(NamedTuple):
    paper: int
    card: int
    area: int


def _as_paper(grey: MatLike, region: MatLike) -> _Patch | None:
    inside = grey[cv2.erode(region, BLUR) > 0].astype(float)
    around = grey[cv2.dilate(region, SURROUND) > cv2.dilate(region, BLUR)].astype(float)
    if not (inside.size and around.size):
        return None
    paper = round(float(np.median(inside)))
    card = round(float(np.median(around)))
    is_on_card = np.percentile(around, SURROUND_PERCENTILE) < LIGHTEST_SURROUND * paper
    return _Patch(paper, card, inside.size) if is_on_card and paper - card >= LEAST_CONTRAST else None


def _enclosed_regions(grey: MatLike, threshold: int) -> Iterator[MatLike]:
    """Yield a mask for each large region that is over the threshold. Walls and windows run out of the picture."""
    height, width = grey.shape
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((grey > threshold).astype(np.uint8))
    largest_first = 1 + np.argsort(-boxes[1:, cv2.CC_STAT_AREA])
    for label in largest_first[:MOST_PATCHES]:
        left, top, across, down, area = boxes[label]
        is_enclosed = left > 0 and top > 0 and left + across < width and top + down < height
        if is_enclosed and area >= LEAST_AREA:
            yield (labels == label).astype(np.uint8)


def find_greys(grey: MatLike) -> Greys | None:
    """Measure the bright patches that have dark all round them. Return None if there are none."""
    shrink = min(1.0, SEARCH_WIDTH / grey.shape[1])
    height, width = [max(1, round(side * shrink)) for side in grey.shape]
    grey = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    is_taken = np.zeros(grey.shape, bool)
    patches = []
    for threshold in THRESHOLDS:
        for region in _enclosed_regions(grey, threshold):
            if is_taken[region > 0].any():
                continue
            patch = _as_paper(grey, region)
            if patch:
                patches.append(patch)
                is_taken[region > 0] = True
    if not patches:
        return None
    least_area = LEAST_SHARE * max(patch.area for patch in patches)
    dimmest_first = sorted(patch for patch in patches if patch.area >= least_area)
    return Greys(dimmest_first[0].paper, dimmest_first[0].card, brightest_paper=dimmest_first[-1].paper)


def grey_at(grey: MatLike, across: float, down: float) -> int:
    """Read a small spot, whose place is given as shares of the picture's width and height."""
    height, width = grey.shape
    column = min(int(across * width), width - 1)
    row = min(int(down * height), height - 1)
    reach = max(1, round(SPOT_SHARE * width))
    spot = grey[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]
    return round(cv2.mean(spot)[0])


def sharpness(grey: MatLike) -> int:
    """Return the steepness of the picture's steepest edges, which peaks when they are in focus."""
    steps = np.abs(np.diff(grey[::2].astype(np.int16), axis=1, prepend=grey[::2, :1]))
    steepest_in_each_row = steps.max(axis=1)
    return round(float(np.percentile(steepest_in_each_row, 90)))


def white_for(paper: int) -> float:
    """Return the grey level that should read as white."""
    return max(1.0, round(WHITE_SHARE * paper))


def advice_on(greys: Greys, white: float) -> list[str]:
    """Say what is wrong with the light, if anything. `white` is the level that reads as white."""
    paper, card, brightest_paper = greys
    if paper is None:
        return ["No paper has been found yet. Show a whole target with dark all round it, or click on one."]
    advice = []
    if max(paper, brightest_paper or 0) >= SATURATED:
        advice.append("Some paper is saturated, so it looks larger than it is. Shorten the exposure, or dim the light.")
    elif paper < DIM:
        advice.append("The paper is dim. Lengthen the exposure, or add light.")
    if paper < white:
        advice.append("The paper is under the calibrated white level. Put the light back, or calibrate again.")
    if card is not None and card > LIGHTEST_CARD * paper:
        advice.append("The card is too light beside the paper. Use blacker card, or move a lamp that glares on it.")
    return advice
