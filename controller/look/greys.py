"""How bright the paper and the card are in a picture, and what to do about it."""

from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

SEARCH_WIDTH = 160  # pixels; a picture is shrunk to this before it is searched
THRESHOLDS = (24, 40, 64, 96, 128, 160, 200)
LEAST_AREA = 30  # pixels of the shrunk picture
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

    paper: int | None = None
    card: int | None = None


def _paper_and_card(grey: MatLike, patch: MatLike) -> tuple[int, int] | None:
    inside = grey[cv2.erode(patch, BLUR) > 0]
    around = grey[cv2.dilate(patch, SURROUND) > cv2.dilate(patch, BLUR)]
    if not (inside.size and around.size):
        return None
    paper = round(float(np.median(inside.astype(float))))
    card = round(float(np.median(around.astype(float))))
    is_on_card = np.percentile(around.astype(float), SURROUND_PERCENTILE) < LIGHTEST_SURROUND * paper
    return (paper, card) if is_on_card and paper - card >= LEAST_CONTRAST else None


def find_greys(grey: MatLike) -> Greys | None:
    """Measure the plainest bright patch that has dark all round it. Walls and windows run out of the picture."""
    shrink = min(1.0, SEARCH_WIDTH / grey.shape[1])
    height, width = [max(1, round(side * shrink)) for side in grey.shape]
    grey = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    best = None
    best_weight = 0
    for threshold in THRESHOLDS:
        count, labels, boxes, _ = cv2.connectedComponentsWithStats((grey > threshold).astype(np.uint8))
        largest_first = 1 + np.argsort(-boxes[1:count, cv2.CC_STAT_AREA])
        for label in largest_first[:MOST_PATCHES]:
            left, top, across, down, area = map(int, boxes[label])
            is_enclosed = left > 0 and top > 0 and left + across < width and top + down < height
            if not is_enclosed or area < LEAST_AREA:
                continue
            found = _paper_and_card(grey, (labels == label).astype(np.uint8))
            if not found:
                continue
            paper, card = found
            if area * (paper - card) > best_weight:
                best = Greys(paper, card)
                best_weight = area * (paper - card)
    return best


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
    paper, card = greys
    if paper is None:
        return ["No paper has been found yet. Show a whole target with dark all round it, or click on one."]
    advice = []
    if paper >= SATURATED:
        advice.append("The paper is saturated, so it looks larger than it is. Shorten the exposure, or dim the light.")
    elif paper < DIM:
        advice.append("The paper is dim. Lengthen the exposure, or add light.")
    if paper < white:
        advice.append("The paper is under the calibrated white level. Put the light back, or calibrate again.")
    if card is not None and card > LIGHTEST_CARD * paper:
        advice.append("The card is too light beside the paper. Use blacker card, or move a lamp that glares on it.")
    return advice
