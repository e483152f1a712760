"""Whether the frames are bright, dark and sharp enough to show anything."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from controller.calibration.refusal import Mark, Refusal, square_at, to_offsets

EVERY = 3  # it is enough to look at every third frame
LEAST_RANGE = 20  # grey levels, between the darkest and the brightest of a frame that shows something
WASHED_OUT = 220  # even saturated paper hardly stands out from a card as bright as this
SHARPEST_PERCENT = 10  # of the frames; the rest may be blurred by turning, or be too near
SOBEL_GAIN = 8
BLURRED_EDGE = 0.045  # of the frame's width
MARK_REACH = 0.08  # of the frame's width


class Edge(NamedTuple):
    """The steepest edge of a frame. Its width is the share of the frame's that it takes to go from dark to bright."""

    width: float
    frame: int
    at: complex


def _middle_grey(image: MatLike) -> float:
    height, width = image.shape
    return float(np.median(np.asarray(image)[height // 3 : 2 * height // 3, width // 3 : 2 * width // 3]))


def _steepest_edge(frame: int, image: MatLike) -> Edge:
    smooth = cv2.GaussianBlur(image, (3, 3), 0)
    steepness = cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))
    _, steepest, _, at = cv2.minMaxLoc(steepness)
    darkest, brightest, _, _ = cv2.minMaxLoc(smooth)
    _, width = image.shape
    pixels = (brightest - darkest) * SOBEL_GAIN / steepest
    return Edge(pixels / width, frame, complex(to_offsets(np.array(at), image.shape)[0]))


def check_visibility(images: Sequence[MatLike]) -> float:
    """Return the width of a sharp edge, in pixels. Raise a `Refusal` if nobody could make out the targets."""
    frames = np.arange(0, len(images), EVERY)
    darkest, brightest = np.transpose([cv2.minMaxLoc(cv2.blur(images[frame], (9, 9)))[:2] for frame in frames.tolist()])
    ranges = brightest - darkest
    clearest = int(frames[ranges.argmax()])
    # Near the wall, the card fills the middle of the frame.
    card = min(_middle_grey(images[frame]) for frame in frames.tolist())
    if card > WASHED_OUT:
        raise Refusal(
            f"the picture is overexposed: even the card is grey {card:.0f} of 255; lower camera.exposure",
            clearest,
        )
    if ranges.max() < LEAST_RANGE:
        raise Refusal(
            f"the camera sees nothing: its brightest grey is {brightest.max():.0f} of 255; "
            "uncover the lens, switch on the light, or raise camera.exposure",
            clearest,
        )
    edges = sorted(_steepest_edge(int(frame), images[frame]) for frame in frames[ranges > ranges.max() / 2])
    edge = edges[len(edges) * SHARPEST_PERCENT // 100]
    _, width = images[0].shape
    if edge.width > BLURRED_EDGE:
        raise Refusal(
            f"the picture is out of focus: a sharp edge spreads over {edge.width:.0%} of its width; "
            "focus the lens on the targets, and clean it",
            edge.frame,
            [Mark(square_at(edge.at, MARK_REACH * width), "blurred")],
        )
    return float(edge.width * width)
