"""A camera that is plugged into this computer."""

import math
import os
import stat
import sys
from collections.abc import Callable
from pathlib import Path

import cv2

from controller.vision.video.capture import MJPEG, codec, read_to_the_end
from controller.vision.video.reader import CannotOpen, Pictures
from protocol.rig.rig_file import CameraSettings

MANUAL_EXPOSURE = 1  # V4L2's value
NO_SUCH_CONTROL = -1
FULL_RATE = 29.0  # frames/s; OpenCV asks every device for 30


def is_device(source: str) -> bool:
    """Return whether the source names a device, even one that isn't there. A file in /dev/shm is not one."""
    if source.isdecimal():
        return True
    try:
        return stat.S_ISCHR(Path(source).stat().st_mode)
    except (OSError, ValueError):
        return source.startswith("/dev/")


def _why_it_wont_open(source: str) -> str:
    path = f"/dev/video{int(source)}" if source.isdecimal() else source
    if sys.platform != "linux":
        return "there is no such camera, or this program may not use it"
    if not os.access(path, os.F_OK):
        return "there is no such device; is it plugged in?"
    if not os.access(path, os.R_OK | os.W_OK):
        return "permission denied; add yourself to the group `video`, and log in again"
    return "another program is using it, or it isn't a camera"


def _size(capture: cv2.VideoCapture) -> tuple[float, float]:
    return capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)


def _ask_for_size(capture: cv2.VideoCapture, size: tuple[float, float]) -> None:
    width, height = size
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)


def _choose_format(capture: cv2.VideoCapture, size: tuple[int, int] | None) -> None:
    """OpenCV picks uncompressed frames. They are the best, but USB carries large ones slowly or not at all."""
    if size:
        _ask_for_size(capture, size)
    wanted = size or _size(capture)
    if _size(capture) != wanted or capture.get(cv2.CAP_PROP_FPS) < FULL_RATE:
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*MJPEG))
        _ask_for_size(capture, wanted)


def _fix_exposure(capture: cv2.VideoCapture, wanted: float) -> str | None:
    """Set the exposure, and say what went wrong. Only reading it back shows that, since drivers refuse silently."""
    capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, MANUAL_EXPOSURE)
    capture.set(cv2.CAP_PROP_EXPOSURE, wanted)
    exposure = capture.get(cv2.CAP_PROP_EXPOSURE)
    # A device with no automatic exposure is manual already.
    if exposure < 0 or capture.get(cv2.CAP_PROP_AUTO_EXPOSURE) not in (MANUAL_EXPOSURE, NO_SUCH_CONTROL):
        return "camera.exposure could not be set, so the camera may adjust itself; keep the lighting steady"
    if not math.isclose(exposure, wanted, rel_tol=0.05, abs_tol=0.5):
        return f"camera.exposure is {wanted:g}, but the camera took {exposure:g}"
    return None


def device_pictures(settings: CameraSettings, note: Callable[[str], None]) -> Pictures:
    """Read a device. If its exposure can't be set, `note` is told before the first picture."""
    source = settings.source
    capture = cv2.VideoCapture(int(source)) if source.isdecimal() else cv2.VideoCapture(source, cv2.CAP_V4L2)
    try:
        if not capture.isOpened():
            raise CannotOpen(_why_it_wont_open(source))
        _choose_format(capture, settings.size)
        gives_jpegs = codec(capture) == MJPEG and capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        if settings.exposure is not None:
            capture.grab()  # some cameras forget their exposure as they start to stream
            problem = _fix_exposure(capture, settings.exposure)
            if problem:
                note(problem)
        yield from read_to_the_end(capture, gives_jpegs=gives_jpegs)
    finally:
        capture.release()
