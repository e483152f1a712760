"""Cameras on loopback, whose pictures carry their own numbers.

`python -m tests.support.streams` makes the stored clips again, with the `ffmpeg` program.
"""

import gzip
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

WIDTH = 160
HEIGHT = 96
BITS = 10
FRAME_S = 1 / 30
CLIPS = Path(__file__).parents[1] / "data" / "clips"
CLIP_FRAMES = 500
SECOND_KEYFRAME = 360  # which is 12 s after the first
H264 = "-c:v libx264 -tune zerolatency -sc_threshold 0"
ENCODINGS = {
    "h264": f"{H264} -g {SECOND_KEYFRAME}",
    "h264-in-strips": f"{H264} -g 30 -intra-refresh 1",
    "mpeg4": f"-c:v mpeg4 -q:v 4 -g {SECOND_KEYFRAME} -sc_threshold 1000000000",
}
PACKET_BYTES = 188
VIDEO_PID = 256
PID_BITS = 0x1FFF
STARTS_A_UNIT = 0x40
BOUNDARY = b"\r\n--123456789000000000000987654321\r\n"
MULTIPART = f"multipart/x-mixed-replace;boundary={BOUNDARY.strip()[2:].decode()}"


def picture(number):
    """Draw the number in binary, as stripes from top to bottom."""
    stripes = np.array([230 if number >> bit & 1 else 20 for bit in range(BITS)], np.uint8)
    return np.kron(stripes, np.ones((HEIGHT, WIDTH // BITS), np.uint8))


def number_in(image):
    """Return the number of a picture, or None if any part of it is wrong."""
    grey = image if image.ndim == 2 else image[..., 1]
    number = sum(int(level > 128) << bit for bit, level in enumerate(grey[0, WIDTH // BITS // 2 :: WIDTH // BITS]))
    return number if cv2.absdiff(np.ascontiguousarray(grey), picture(number)).max() < 60 else None


def jpeg(image, *options):
    """Encode an image. `options` are OpenCV's."""
    return cv2.imencode(".jpg", image, options)[1].tobytes()


def noisy_jpeg(number):
    """Noise makes the picture's own bytes far outnumber its headers."""
    return jpeg(picture(number) + np.random.default_rng(number).integers(0, 16, (HEIGHT, WIDTH), np.uint8))


def part(data):
    """Put the headers of a multipart stream before a JPEG."""
    return b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(data) + data


def clip(name):
    """Return a stored MPEG-TS clip, in one piece for each frame."""
    data = gzip.decompress((CLIPS / f"{name}.ts.gz").read_bytes())
    frames = [b""]
    for start in range(0, len(data), PACKET_BYTES):
        packet = data[start : start + PACKET_BYTES]
        begins_a_frame = packet[1] & STARTS_A_UNIT and int.from_bytes(packet[1:3]) & PID_BITS == VIDEO_PID
        if begins_a_frame:
            frames.append(b"")
        frames[-1] += packet
    tables, first, *rest = frames
    return [tables + first, *rest]


def http_head(media_type, status="200 OK", *headers):
    """Return the start of an HTTP response."""
    return "\r\n".join([f"HTTP/1.1 {status}", f"Content-Type: {media_type}", *headers, "", ""]).encode()


class Server:
    """It gives each of a few connections to `serve(server, link)`, and refuses any more."""

    def __init__(self, serve, connections=1):
        self.finished = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.02)
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._thread = threading.Thread(target=self._run, args=(serve, connections), daemon=True)
        self._thread.start()

    def _run(self, serve, connections):
        while connections and not self.finished.is_set():
            with suppress(OSError), self._listener.accept()[0] as link:
                link.settimeout(30)
                connections -= 1
                if not connections:
                    self._listener.close()
                serve(self, link)
        self._listener.close()

    def play(self, send, pieces, period_s=FRAME_S):
        """Send a piece every period, until the server is closed."""
        for piece in pieces:
            send(piece)
            if self.finished.wait(period_s):
                return

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.finished.set()
        self._thread.join()


def streaming(pieces, media_type=None, *, chunked=False, period_s=FRAME_S, stall=False):
    """Start a server of one stream: over HTTP if it has a media type, and over plain TCP if not."""

    def serve(server, link):
        if media_type:
            link.recv(4096)
            headers = ["Transfer-Encoding: chunked"] if chunked else []
            link.sendall(http_head(media_type, "200 OK", *headers))
        framed = (b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces) if chunked else pieces
        server.play(link.sendall, framed, period_s)
        if stall:
            server.finished.wait()

    server = Server(serve)
    server.url = f"http://{server.address}/stream" if media_type else f"tcp://{server.address}"
    return server


def mjpeg(jpegs, **options):
    """Start a server of these JPEGs, framed as most cameras frame them."""
    return streaming((BOUNDARY.lstrip() + part(data) + b"\r\n" for data in jpegs), MULTIPART, **options)


def make_clips():
    """Encode the stored clips."""
    CLIPS.mkdir(exist_ok=True)
    raw = b"".join(picture(number).tobytes() for number in range(CLIP_FRAMES))
    for name, encoding in ENCODINGS.items():
        source = f"-f rawvideo -pix_fmt gray -s {WIDTH}x{HEIGHT} -r 30 -i -"
        command = f"ffmpeg -v error {source} -pix_fmt yuv420p {encoding} -f mpegts -"
        made = subprocess.run(command.split(), input=raw, stdout=subprocess.PIPE, check=True)
        (CLIPS / f"{name}.ts.gz").write_bytes(gzip.compress(made.stdout, mtime=0))


if __name__ == "__main__":
    make_clips()
