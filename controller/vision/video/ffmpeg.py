"""Video files and compressed streams, decoded by the FFmpeg that comes with OpenCV."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from controller.vision.video.backlog import without_backlog
from controller.vision.video.capture import MJPEG, codec, read_to_the_end
from controller.vision.video.reader import KEYFRAME_WAIT_S, CannotOpen, Pictures, Trouble
from protocol.system import loops
from protocol.system.devices import set_for_ffmpeg

NOT_A_VIDEO = "it isn't a video in any format that FFmpeg knows"
NO_PICTURE = f"sent no whole picture in {KEYFRAME_WAIT_S:g} s; if its keyframes are further apart, bring them closer"
LARGEST_SEARCH_BYTES = 64 * 2**20  # for the first keyframe: 20 s at 25 Mbit/s
UNDECODED = -1  # the value of CAP_PROP_FORMAT that asks for packets
PREDICTED_FRAMES = (ord("P"), ord("B"))

OPTIONS_VARIABLE = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
USERS_OPTIONS = os.environ.get(OPTIONS_VARIABLE)


def _options(*, wait_for_keyframe: bool) -> str:
    study_microseconds = round(KEYFRAME_WAIT_S * 1e6) if wait_for_keyframe else 1
    options = [
        "rtsp_flags;prefer_tcp",  # OpenCV's default, which any other option displaces
        "fpsprobesize;0",
        # OpenCV learns the frame size only while opening, and a stream may give it only with a keyframe.
        f"analyzeduration;{study_microseconds}",
        f"probesize;{LARGEST_SEARCH_BYTES}",
        USERS_OPTIONS,  # last, so that they win
    ]
    return "|".join(option for option in options if option)


@contextmanager
def _opened(source: str, why_not: Callable[[], str], *, wait_for_keyframe: bool) -> Iterator[cv2.VideoCapture]:
    set_for_ffmpeg(OPTIONS_VARIABLE, _options(wait_for_keyframe=wait_for_keyframe))
    timeout_ms = round(1000 * (KEYFRAME_WAIT_S + 1))
    parameters = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, timeout_ms),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms),  # one read may last until the first keyframe
        *(cv2.CAP_PROP_N_THREADS, 1),  # each further thread holds back a frame
    ]
    began = loops.now()
    capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, parameters)
    try:
        if capture.isOpened() and capture.get(cv2.CAP_PROP_FRAME_WIDTH) > 0:
            yield capture
        elif capture.isOpened():
            raise Trouble(NO_PICTURE)
        else:
            has_timed_out = loops.now() - began >= KEYFRAME_WAIT_S
            cause = why_not()  # it raises if the connection is refused, which on Windows FFmpeg only waits out
            raise Trouble(NO_PICTURE) if has_timed_out else CannotOpen(cause)
    finally:
        capture.release()


def _whole_pictures(capture: cv2.VideoCapture) -> Pictures:
    """Before a keyframe, most decoders paint the changes on grey."""
    gives_jpegs = codec(capture) == MJPEG and capture.set(cv2.CAP_PROP_FORMAT, UNDECODED)
    # H.264's decoder holds such frames back itself, and its streams may refresh by strips with no keyframe at all.
    is_whole = gives_jpegs or codec(capture) == "H264"
    for picture in read_to_the_end(capture, gives_jpegs=gives_jpegs):
        if picture is not None and capture.get(cv2.CAP_PROP_FRAME_TYPE) not in PREDICTED_FRAMES:
            is_whole = True
        yield picture if is_whole else None


def stream_pictures(source: str, why_not: Callable[[], str], *, is_flash: bool) -> Pictures:
    """Read a live stream, from its first whole and fresh picture. `why_not` explains a failure to open it.

    Flash video (RTMP and FLV) gives its frame size at once, but FFmpeg would study it for as long as it may.
    """
    with _opened(source, why_not, wait_for_keyframe=not is_flash) as capture:
        yield from without_backlog(_whole_pictures(capture), capture.get(cv2.CAP_PROP_FPS))


def _why_the_file_wont_open(path: str) -> str:
    if not os.access(path, os.F_OK):
        return "there is no such file, and a stream's address would begin like http:// or rtsp://"
    if Path(path).is_dir():
        return "it is a folder"
    return NOT_A_VIDEO if os.access(path, os.R_OK) else "permission denied"


def file_pictures(path: str) -> Pictures:
    """Play a video file once, at its own rate."""
    with _opened(path, lambda: _why_the_file_wont_open(path), wait_for_keyframe=True) as capture:
        period_s = 1 / max(capture.get(cv2.CAP_PROP_FPS), 1)
        due = loops.now()
        for picture in _whole_pictures(capture):
            if picture is not None:
                time.sleep(max(0.0, due - loops.now()))
                due += period_s
            yield picture
    raise Trouble("reached the end of its file")
