"""Whole pictures from JPEGs, some of which are empty, cut short or wrapped in other bytes.

FFmpeg is no help here: it refuses some cameras' framing, and fills in the rest of a broken picture without a word.
"""

import re
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from cv2.typing import MatLike

from controller.vision.video.reader import Trouble

MARKER = 0xFF
START = b"\xff\xd8"
SCAN = b"\xff\xda"  # the picture itself follows
END = b"\xff\xd9"
PROGRESSIVE = b"\xff\xc2"
START_OR_END = re.compile(b"\xff[\xd8\xd9]")  # neither can occur within a scan
MARKER_BYTES = 2
LENGTH_BYTES = 2  # a header's length follows its marker
LARGEST_MB = 16
READ_AHEAD = bytes(16)  # the decoder looks a few bytes beyond the last that it needs


def _headers_end(data: bytes | bytearray) -> int | None:
    """Find where the headers of the JPEG that begins the data end, or stop making sense. None means more are to come.

    They have to be stepped through, since they may hold a thumbnail with markers of its own.
    """
    position = len(START)
    while position + MARKER_BYTES + LENGTH_BYTES <= len(data):
        if data[position] != MARKER or data.startswith((SCAN, START), position):
            return position
        if data[position + 1] == MARKER:  # padding
            position += 1
        else:
            position += MARKER_BYTES
            position += int.from_bytes(data[position : position + LENGTH_BYTES])
    return None


def _take_jpeg(unread: bytearray, seen: int) -> bytes | None:
    """Remove the first whole JPEG, and whatever precedes it. No JPEG ends within the first `seen` bytes."""
    while (start := unread.find(START)) >= 0:
        del unread[:start]
        scan = _headers_end(unread)
        if scan is None:
            return None
        if unread.startswith(SCAN, scan):
            marker = START_OR_END.search(unread, max(scan, seen - start - 1))
            if not marker:
                return None
            if marker[0] == END:
                jpeg = bytes(unread[: marker.end()])
                del unread[: marker.end()]
                return jpeg
        # This one was cut short, so look for the next.
        del unread[: len(START)]
        seen = 0
    del unread[:-1]  # the last byte may be half a marker
    return None


def split_jpegs(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield each JPEG as its last byte arrives. Its own markers delimit it, so the framing round it doesn't matter."""
    unread = bytearray()
    for chunk in chunks:
        seen = len(unread)
        unread += chunk
        while jpeg := _take_jpeg(unread, seen):
            yield jpeg
            seen = 0
        if len(unread) > LARGEST_MB * 2**20:
            raise Trouble(f"sent a JPEG of over {LARGEST_MB} MB")


def decode_jpeg(jpeg: bytes) -> MatLike | None:
    """Return the picture in a JPEG from `split_jpegs`, or None if part of it is missing."""
    if PROGRESSIVE not in jpeg[: _headers_end(jpeg)]:
        # A decoder that meets the end marker early paints the rest grey, and one that meets it late complains on
        # stderr. Without the marker it fails in the first case, and is quiet in the second.
        jpeg = jpeg.removesuffix(END) + READ_AHEAD
    try:
        return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:  # its headers claim an absurd size
        return None
