"""Frames from OpenCV. A thread keeps only the newest, since a stream that is read slowly falls seconds behind."""

import os
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

# Read by OpenCV as it loads: its own complaints would bury our one line, and FFmpeg would buffer seconds of video.
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "analyzeduration;1|fpsprobesize;0")
import cv2

from controller.rig_file import CameraSettings
from protocol.errors import without_password

OPEN_TIMEOUT_MS, READ_TIMEOUT_MS = 5000, 2000
MANUAL_EXPOSURE = 1  # V4L2's value


class Frame(NamedTuple):
    image: Any  # grey or BGR
    arrived_at: float
    changed_at: float  # some back ends repeat the last frame after an unplug


class FrameSource(Protocol):
    frame: Frame | None
    trouble: str | None  # why no more frames will come

    def close(self) -> None: ...


def following(last: Frame | None, image: Any, now: float) -> Frame:
    repeated = last is not None and np.array_equal(image[::5, ::5], last.image[::5, ::5])
    return Frame(image, now, last.changed_at if last and repeated else now)


def _open(settings: CameraSettings) -> cv2.VideoCapture:
    source = settings.source
    if not (source.isdecimal() or source.startswith("/dev/")):
        options = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, OPEN_TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, READ_TIMEOUT_MS]
        # Each further decoding thread holds back a frame.
        return cv2.VideoCapture(source, cv2.CAP_FFMPEG, [*options, cv2.CAP_PROP_N_THREADS, 1])
    capture = cv2.VideoCapture(int(source)) if source.isdecimal() else cv2.VideoCapture(source, cv2.CAP_V4L2)
    if settings.size:
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.size[1])
    if settings.exposure is not None:
        capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, MANUAL_EXPOSURE)
        capture.set(cv2.CAP_PROP_EXPOSURE, settings.exposure)
    return capture


class Camera:
    def __init__(self, settings: CameraSettings) -> None:
        self.frame: Frame | None = None
        self.trouble: str | None = None
        self._settings, self._closing = settings, threading.Event()
        cv2.setNumThreads(1)
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        name = without_password(self._settings.source)
        try:
            self.trouble = f"the camera {name} {self._read()}"
        except (cv2.error, OverflowError) as error:
            self.trouble = f"the camera {name} failed: {type(error).__name__}"

    def _read(self) -> str:
        capture = _open(self._settings)
        if not capture.isOpened():
            return "cannot be opened"
        # A file decodes as fast as it can, so it is paced here.
        is_file = "://" not in self._settings.source and Path(self._settings.source).is_file()
        period_s = 1 / max(capture.get(cv2.CAP_PROP_FPS), 1) if is_file else 0.0
        due = time.monotonic()
        try:
            while not self._closing.wait(max(0.0, due - time.monotonic())):
                found, image = capture.read()
                if not found:
                    return "reached the end of its file" if is_file else "was unplugged, or its stream ended"
                self.frame = following(self.frame, image, time.monotonic())
                due += period_s
            return "was closed"
        finally:
            capture.release()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(READ_TIMEOUT_MS / 1000 + 0.5)
