"""A camera on the network.

HTTP and plain TCP are received here, and their first bytes decide who decodes them. That takes one connection,
which is all that many servers allow. Every other protocol is left to FFmpeg.
"""

import http.client
import io
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import SplitResult

from controller.vision.video.connection import open_http, open_tcp, parse_address, why_it_wont_open
from controller.vision.video.ffmpeg import NOT_A_VIDEO, stream_pictures
from controller.vision.video.jpeg import START, decode_jpeg, split_jpegs
from controller.vision.video.reader import CannotOpen, Pictures, Trouble
from protocol.system.devices import channel_to_ffmpeg

CHUNK_BYTES = 2**16
TELLING_BYTES = 16  # so many show what kind of stream it is
IDLE_S = 0.1  # how often a silent stream lets its reader be closed
MJPEG_OPENINGS = (START, b"--", b"content-")  # a picture, a boundary, or a part's headers
BROKEN = (OSError, http.client.HTTPException)  # a connection that breaks has ended, like one that is closed


class _Incoming:
    """The bytes of a connection. They are received in a thread of their own, which closes it when it is done."""

    def __init__(self, link: io.BufferedIOBase) -> None:
        self._link = link
        self._is_wanted = True
        self.head = b""
        with suppress(*BROKEN):
            self.head = link.read(TELLING_BYTES)

    def _chunks(self) -> Iterator[bytes]:
        yield self.head
        with suppress(*BROKEN):
            while self._is_wanted and (chunk := self._link.read1(CHUNK_BYTES)):
                yield chunk

    @contextmanager
    def given_to(self, receive: Callable[[Iterator[bytes]], None]) -> Iterator[None]:
        """Feed `receive` until the block ends."""

        def run() -> None:
            with self._link:
                receive(self._chunks())

        threading.Thread(target=run, name="camera link", daemon=True).start()
        try:
            yield
        finally:
            self._is_wanted = False


def _newest_jpegs(incoming: _Incoming) -> Pictures:
    """A computer that can't decode every frame skips some."""
    received: queue.SimpleQueue[bytes | Trouble | None] = queue.SimpleQueue()

    def receive(chunks: Iterator[bytes]) -> None:
        try:
            for jpeg in split_jpegs(chunks):
                received.put(jpeg)
            received.put(None)
        except Trouble as trouble:
            received.put(trouble)

    with incoming.given_to(receive):
        while True:
            try:
                newest = received.get(timeout=IDLE_S)
            except queue.Empty:
                yield None
                continue
            while not received.empty():
                newest = received.get()
            if newest is None:
                return
            if isinstance(newest, Trouble):
                raise newest
            yield decode_jpeg(newest)


def _through_ffmpeg(incoming: _Incoming) -> Pictures:
    def forward(chunks: Iterator[bytes]) -> None:
        with suppress(OSError), open_writer() as writer:
            for chunk in chunks:
                writer.write(chunk)
                writer.flush()

    is_flash = incoming.head.startswith(b"FLV")
    with channel_to_ffmpeg() as (address, open_writer), incoming.given_to(forward):
        yield from stream_pictures(address, lambda: NOT_A_VIDEO, is_flash=is_flash)


def _refusal(head: bytes) -> str | None:
    """Say why a stream that begins like this is of no use, if it is."""
    if not head:
        return "it took the connection, but sent nothing"
    if head.startswith(b"#EXTM3U"):
        return "it is an HLS playlist, which runs seconds behind; use the camera's RTSP or MJPEG address"
    if head.lstrip().startswith(b"<"):
        return "it is a web page, not a video; use the stream's own address, which on an ESP32-CAM ends in :81/stream"
    return None


def _received_pictures(link: io.BufferedIOBase, media_type: str = "") -> Pictures:
    incoming = _Incoming(link)
    if cause := _refusal(incoming.head):
        link.close()
        raise CannotOpen(cause)
    if media_type.startswith("multipart/") or incoming.head.lstrip().lower().startswith(MJPEG_OPENINGS):
        return _newest_jpegs(incoming)
    return _through_ffmpeg(incoming)


def _http_pictures(address: SplitResult) -> Pictures:
    response = open_http(address)
    media_type = response.headers.get_content_type()
    if media_type.startswith("image/") and response.length:
        response.close()
        raise CannotOpen("it is one still picture, not a video; use the stream's address")
    return _received_pictures(response, media_type)


def network_pictures(url: str) -> Pictures:
    """Read the stream at a URL."""
    address = parse_address(url)
    if address.scheme in ("http", "https"):
        yield from _http_pictures(address)
    elif address.scheme == "tcp" and not address.query:  # a query holds options for FFmpeg, such as `listen`
        yield from _received_pictures(open_tcp(address))
    else:
        yield from stream_pictures(url, lambda: why_it_wont_open(address), is_flash=address.scheme.startswith("rtmp"))
