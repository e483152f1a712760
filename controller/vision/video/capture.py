"""Reading from an open `cv2.VideoCapture`, which gives the same answer for a bad frame as for the end."""

import time

import cv2
from cv2.typing import MatLike

from controller.vision.video.jpeg import decode_jpeg, split_jpegs
from controller.vision.video.reader import Pictures

MJPEG = "MJPG"
# A source that has ended fails at once and for ever, so this notices it in a quarter of a second.
FAILURES_AT_THE_END = 25
RETRY_S = 0.01


def codec(capture: cv2.VideoCapture) -> str:
    """Return the four letters that name the format of its frames, in capitals."""
    code = int(capture.get(cv2.CAP_PROP_FOURCC)) % 2**32
    return code.to_bytes(4, "little").decode("latin-1").upper()


def _next(capture: cv2.VideoCapture) -> MatLike | None:
    try:
        _, frame = capture.read()
    except cv2.error:
        return None
    return frame


def _from_packet(packet: MatLike) -> MatLike | None:
    jpeg = next(split_jpegs([packet.tobytes()]), None)
    return decode_jpeg(jpeg) if jpeg else None


def read_to_the_end(capture: cv2.VideoCapture, *, gives_jpegs: bool) -> Pictures:
    """Yield every frame, with None for a bad one. `gives_jpegs` says that the capture leaves its frames undecoded."""
    failures = 0
    while failures < FAILURES_AT_THE_END:
        frame = _next(capture)
        if frame is None:
            failures += 1
            time.sleep(RETRY_S)
            yield None
        else:
            failures = 0
            yield _from_packet(frame) if gives_jpegs else frame
