"""A camera's newest frame. A thread keeps reading, since a stream that is read slowly falls seconds behind."""

import threading
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from cv2.typing import MatLike

from controller.vision.video.device import device_pictures, is_device
from controller.vision.video.ffmpeg import NOT_A_VIDEO, file_pictures, stream_pictures
from controller.vision.video.network import network_pictures
from controller.vision.video.reader import Pictures, Trouble
from protocol.rig.rig_file import CameraSettings
from protocol.support.errors import address_to_show
from protocol.system import loops

CLOSE_S = 1.0  # a reader that is still waiting after this long is left to end by itself


@dataclass
class Repetition:
    """A run of equal frames, which all share this. Some cameras repeat their last frame once they have failed."""

    counted_until: float
    motion_s: float = 0.0  # how long the view has moved during the run, in all

    def count_motion(self, now: float, moving_for_s: float) -> None:
        """Add the time since the last count for which the view has been moving."""
        self.motion_s += max(0.0, min(moving_for_s, now - self.counted_until))
        self.counted_until = now


class Frame(NamedTuple):
    """One picture. `changed_at` is when the picture last differed from the one before."""

    image: MatLike  # grey or BGR
    arrived_at: float
    changed_at: float
    repetition: Repetition


class FrameSource(Protocol):
    """What a run needs of a camera."""

    frame: Frame | None
    trouble: str | None  # why no more frames will come
    notes: list[str]  # the settings that it didn't take; complete by the first frame

    def close(self) -> None:
        """Let go of the source."""


def following(last: Frame | None, image: MatLike, now: float) -> Frame:
    """Make the frame for an image that has just arrived."""
    if last and np.array_equal(image, last.image):
        return last._replace(arrived_at=now)
    return Frame(image, now, now, Repetition(now))


class Camera:
    """A device, a stream or a video file. It opens in the background, and then sets `frame` or `trouble`."""

    def __init__(self, settings: CameraSettings) -> None:
        self.frame: Frame | None = None
        self.trouble: str | None = None
        self.notes: list[str] = []
        self._settings = settings
        self._closing = threading.Event()
        cv2.setNumThreads(1)
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        try:
            ending = self._read()
        except Trouble as trouble:
            ending = str(trouble)
        except Exception as error:  # its traceback, or its own words, might quote the URL
            ending = f"failed: {type(error).__name__}"
        self.trouble = f"the camera {address_to_show(self._settings.source)} {ending}"

    def _read(self) -> str:
        with closing(self._pictures()) as pictures:
            for image in pictures:
                if self._closing.is_set():
                    return "was closed"
                if image is None:
                    continue
                if not self.frame:
                    self._note_size(image)
                self.frame = following(self.frame, image, loops.now())
        return "was unplugged, or its stream ended" if self.frame else "stopped before its first whole picture"

    def _pictures(self) -> Pictures:
        source = self._settings.source
        if is_device(source):
            return device_pictures(self._settings, self.notes.append)
        if self._settings.exposure is not None:
            self.notes.append("camera.exposure has no effect on a stream or a file; fix it on the camera itself")
        if "://" in source:
            return network_pictures(source)
        if Path(source).is_fifo():
            return stream_pictures(source, lambda: NOT_A_VIDEO, is_flash=False)
        return file_pictures(source)

    def _note_size(self, image: MatLike) -> None:
        height, width = image.shape[:2]
        wanted_width, wanted_height = self._settings.size or (width, height)
        if (wanted_width, wanted_height) != (width, height):
            self.notes.append(
                f"camera.size is {wanted_width} × {wanted_height}, but the camera gives {width} × {height}"
            )

    def close(self) -> None:
        """Let go of the source."""
        self._closing.set()
        self._thread.join(CLOSE_S)
