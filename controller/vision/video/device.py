"""A camera that is plugged into this computer."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from controller.vision.video.capture import MJPEG, codec, read_to_the_end
from controller.vision.video.controls import fix_exposure, held_steady, longest_good_exposure, steadiness_problems
from controller.vision.video.reader import CannotOpen, Pictures
from protocol.rig.rig_file import CameraSettings
from protocol.system.devices import HAS_VIDEO_FILES

USB_CAMERAS = Path("/dev/v4l/by-id")
FULL_RATE = 29.0  # frames/s; OpenCV asks every device for 30


def is_device(source: str) -> bool:
    """Return whether the source names a device, even one that isn't there. A file in /dev/shm is not one."""
    if source.isdecimal():
        return True
    try:
        return stat.S_ISCHR(Path(source).stat().st_mode)
    except (OSError, ValueError):
        return source.startswith("/dev/")


def usb_cameras() -> list[str]:
    """List the USB cameras that Linux knows, by names that survive replugging. None of them is opened."""
    return sorted(map(str, USB_CAMERAS.glob("*-video-index0")))  # a camera's other nodes carry no pictures


def _why_it_wont_open(source: str) -> str:
    path = f"/dev/video{int(source)}" if source.isdecimal() else source
    if not HAS_VIDEO_FILES:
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


@contextmanager
def _opened(settings: CameraSettings) -> Iterator[tuple[cv2.VideoCapture, Pictures]]:
    """Open a device that adjusts neither its focus nor its colours. Give the block its controls and its pictures."""
    source = settings.source
    capture = cv2.VideoCapture(int(source)) if source.isdecimal() else cv2.VideoCapture(source, cv2.CAP_V4L2)
    try:
        if not capture.isOpened():
            raise CannotOpen(_why_it_wont_open(source))
        _choose_format(capture, settings.size)
        gives_jpegs = codec(capture) == MJPEG and capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        capture.grab()  # some cameras forget their controls as they start to stream
        with held_steady(capture):
            yield capture, read_to_the_end(capture, gives_jpegs=gives_jpegs)
    finally:
        capture.release()


def device_pictures(settings: CameraSettings, note: Callable[[str], None]) -> Pictures:
    """Read a device. `note` is told of each control that it didn't take, before the first picture."""
    with _opened(settings) as (capture, pictures):
        problems = steadiness_problems(capture)
        if settings.exposure is not None:
            problems += fix_exposure(capture, settings.exposure)
        for problem in problems:
            note(problem)
        yield from pictures


def find_exposure(settings: CameraSettings) -> float | None:
    """Return a fixed exposure that suits what a device sees now, or None if it can't be given one."""
    try:
        with _opened(settings) as (capture, pictures):
            return longest_good_exposure(capture, pictures)
    except CannotOpen:
        return None
