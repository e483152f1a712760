"""The controls of a camera device. Drivers refuse silently, so only reading a control back shows that it took."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from controller.vision.video.reader import Pictures

# These are V4L2's values.
NO_SUCH_CONTROL = -1
OFF = 0
ON = 1
MANUAL_EXPOSURE = 1
FARTHEST_FOCUS = 0

SWITCHES = {cv2.CAP_PROP_AUTOFOCUS: "autofocus", cv2.CAP_PROP_AUTO_WB: "automatic white balance"}
# In 0.1 ms. A longer one than the first would lower the frame rate.
EXPOSURES = (300, 200, 150, 100, 70, 50, 35, 25, 18, 12, 8, 5, 3, 2, 1)
SETTLING_FRAMES = 8  # those that are already queued have the old exposure
BRIGHT_PERCENTILE = 90  # which leaves out a lamp or a small window
BRIGHT_GREY = 200  # a light wall at this grey leaves paper short of saturation


@contextmanager
def held_steady(capture: cv2.VideoCapture) -> Iterator[None]:
    """Switch autofocus and automatic white balance off for the block.

    A device keeps its controls after it is closed, so all that was automatic is switched on again for the next program.
    """
    before = {control: capture.get(control) for control in (*SWITCHES, cv2.CAP_PROP_AUTO_EXPOSURE)}
    for control in SWITCHES:
        if before[control] == ON:
            capture.set(control, OFF)
    if before[cv2.CAP_PROP_AUTOFOCUS] == ON:
        capture.set(cv2.CAP_PROP_FOCUS, FARTHEST_FOCUS)  # or it would stay wherever it had hunted to
    try:
        yield
    finally:
        for control, value in before.items():
            if value != NO_SUCH_CONTROL and capture.get(control) != value:
                capture.set(control, value)


def steadiness_problems(capture: cv2.VideoCapture) -> list[str]:
    """Name what `held_steady` could not switch off."""
    still_on = [name for control, name in SWITCHES.items() if capture.get(control) == ON]
    return [f"the camera's {name} could not be switched off" for name in still_on]


def _set_exposure(capture: cv2.VideoCapture, wanted: float) -> float | None:
    """Return the exposure that the device took, or None if it may still adjust itself."""
    capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, MANUAL_EXPOSURE)
    capture.set(cv2.CAP_PROP_EXPOSURE, wanted)
    exposure = capture.get(cv2.CAP_PROP_EXPOSURE)
    # A device with no automatic exposure is manual already.
    is_manual = capture.get(cv2.CAP_PROP_AUTO_EXPOSURE) in (MANUAL_EXPOSURE, NO_SUCH_CONTROL)
    return exposure if is_manual and exposure >= 0 else None


def fix_exposure(capture: cv2.VideoCapture, wanted: float) -> list[str]:
    """Set the exposure, and list what went wrong."""
    exposure = _set_exposure(capture, wanted)
    if exposure is None:
        return ["camera.exposure could not be set, so the camera may adjust itself; keep the lighting steady"]
    if not math.isclose(exposure, wanted, rel_tol=0.05, abs_tol=0.5):
        return [f"camera.exposure is {wanted:g}, but the camera took {exposure:g}"]
    return []


def longest_good_exposure(capture: cv2.VideoCapture, pictures: Pictures) -> float | None:
    """Shorten the exposure until the bright parts of the picture have room to spare. Return None if it can't be set."""
    exposure = None
    for wanted in EXPOSURES:
        exposure = _set_exposure(capture, wanted)
        images = [image for image in itertools.islice(pictures, SETTLING_FRAMES) if image is not None]
        if exposure is None or not images:
            return None
        if np.percentile(np.asarray(images[-1], float), BRIGHT_PERCENTILE) <= BRIGHT_GREY:
            break
    return exposure
