"""Real streams on loopback, as cameras send them and as they go wrong."""

import base64
import hashlib
import itertools
import os
import socket
import subprocess
import sys
import threading
from contextlib import closing
from types import SimpleNamespace
from urllib.request import parse_http_list, parse_keqv_list

import cv2
import pytest

from controller.vision import camera as camera_module
from controller.vision.camera import Camera, following
from protocol.rig.rig_file import CameraSettings
from tests.support.common import on_linux
from tests.support.live_rig import wait_for
from tests.support.streams import (
    BOUNDARY,
    FRAME_S,
    MULTIPART,
    SECOND_KEYFRAME,
    Server,
    clip,
    http_head,
    jpeg,
    mjpeg,
    noisy_jpeg,
    number_in,
    part,
    picture,
    streaming,
)

END = b"\xff\xd9"


@pytest.fixture
def watch(monkeypatch):
    """Open a source, and return the number of every picture that it gives until there are enough."""
    seen = []

    def record(last, image, now):
        seen.append(number_in(image))
        return following(last, image, now)

    def watch(source, enough=lambda seen: len(seen) >= 3):
        with closing(Camera(CameraSettings(source=source))) as camera:
            wait_for(lambda: camera.trouble or enough(seen))
            assert enough(seen), camera.trouble
        return seen

    monkeypatch.setattr(camera_module, "following", record)
    return watch


def trouble_with(source):
    with closing(Camera(CameraSettings(source=source))) as camera:
        return wait_for(lambda: camera.trouble)


def good_jpegs():
    return map(noisy_jpeg, itertools.count())


FRAMINGS = {
    "the boundary after each frame": lambda data: part(data) + BOUNDARY,
    "an empty line before the first boundary": lambda data: BOUNDARY + part(data),
    "no headers": lambda data: BOUNDARY + b"\r\n" + data,
    "another media type": lambda data: BOUNDARY + part(data).replace(b"image/jpeg", b"image/jpg"),
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_mjpeg_is_read_however_it_is_framed(watch, framing):
    """Only three frames come, so a reader that studies the stream at length never starts."""
    frames = [FRAMINGS[framing](noisy_jpeg(number)) for number in range(3)]
    with streaming(frames, MULTIPART, chunked=True, stall=True) as server:
        assert set(watch(server.url, lambda seen: 2 in seen)) <= {0, 1, 2}


def test_bare_jpegs_over_tcp_are_read_from_the_first(watch):
    with streaming([noisy_jpeg(7)], stall=True) as server:
        assert watch(server.url, len) == [7]


BAD_JPEGS = {
    "empty": lambda data: b"",
    "not a JPEG": lambda data: b"Camera capture failed",
    "cut in its headers": lambda data: data[:50],
    "cut in its picture": lambda data: data[: len(data) // 2],
    "cut and then ended": lambda data: data[: len(data) // 2] + END,
    "missing its middle": lambda data: data[: len(data) // 3] + data[-len(data) // 3 :],
    "missing its start": lambda data: data[len(data) // 2 :],
}


@pytest.mark.parametrize("kind", BAD_JPEGS)
def test_a_bad_jpeg_is_skipped_even_if_it_is_the_first(watch, capfd, kind):
    bad = BAD_JPEGS[kind](noisy_jpeg(999))
    with mjpeg([bad, noisy_jpeg(1), bad, bad, noisy_jpeg(2)], stall=True) as server:
        assert set(watch(server.url, lambda seen: 2 in seen)) <= {1, 2}
    assert capfd.readouterr().err == ""


def test_a_bad_jpeg_in_a_file_is_skipped(watch, tmp_path):
    spoilt = [spoil(noisy_jpeg(999)) for spoil in BAD_JPEGS.values()]
    jpegs = [noisy_jpeg(1), *filter(None, spoilt), noisy_jpeg(2), noisy_jpeg(3)]
    path = tmp_path / "saved.mjpg"
    path.write_bytes(b"".join(BOUNDARY.lstrip() + part(data) + b"\r\n" for data in jpegs))
    assert watch(str(path), lambda seen: 3 in seen) == [1, 2, 3]


def test_odd_but_whole_jpegs_are_read_in_pieces_of_any_size():
    from controller.vision.video.jpeg import decode_jpeg, split_jpegs

    thumbnail = b"Exif\0\0" + jpeg(picture(999)[::8, ::8])
    jpegs = [
        b"\xff\xd8\xff\xe1" + (len(thumbnail) + 2).to_bytes(2) + thumbnail + noisy_jpeg(0)[2:],
        jpeg(picture(1), cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
        jpeg(picture(2), cv2.IMWRITE_JPEG_RST_INTERVAL, 2),
        noisy_jpeg(3).removesuffix(END) + bytes(40) + END,
        b"\xff\xd8\xff\xff" + noisy_jpeg(4)[2:],
    ]
    stream = (BOUNDARY + noisy_jpeg(999)[:700] + BOUNDARY).join(jpegs)
    for size in (1, 2, 3, 1000, len(stream)):
        assert list(split_jpegs(stream[start : start + size] for start in range(0, len(stream), size))) == jpegs
    assert [number_in(decode_jpeg(data)) for data in jpegs] == [0, 1, 2, 3, 4]


def test_a_jpeg_without_end_is_refused():
    endless = itertools.chain([noisy_jpeg(0).removesuffix(END)], itertools.repeat(bytes(2**20), 20))
    with streaming(endless, MULTIPART, period_s=0) as server:
        assert "a JPEG of over 16 MB" in trouble_with(server.url)


def test_jpegs_that_arrive_while_one_is_handled_are_skipped(monkeypatch):
    seen = []
    is_held = threading.Event()
    may_go_on = threading.Event()

    def hold(last, image, now):
        seen.append(number_in(image))
        is_held.set()
        may_go_on.wait(30)
        return following(last, image, now)

    def jpegs():
        for number in range(100):
            yield noisy_jpeg(number)
            if number == 1:
                is_held.wait(5)
        may_go_on.set()

    monkeypatch.setattr(camera_module, "following", hold)
    with mjpeg(jpegs(), period_s=0.002, stall=True) as server, closing(Camera(CameraSettings(source=server.url))):
        wait_for(lambda: 99 in seen)
    assert len(seen) < 90


def joined_late(name):
    """Nearly twelve seconds of video with no keyframe come at once, to save time, and then the rest as it was shot."""
    frames = clip(name)
    return [b"".join(frames[10:SECOND_KEYFRAME]), *frames[SECOND_KEYFRAME:]]


@pytest.mark.parametrize(("name", "media_type"), [("h264", None), ("h264", "video/mp2t"), ("mpeg4", None)])
def test_a_stream_joined_between_keyframes_starts_with_a_whole_picture(watch, name, media_type):
    with streaming(joined_late(name), media_type) as server:
        seen = watch(server.url)
    assert None not in seen
    assert min(seen) >= SECOND_KEYFRAME


def test_grey_pictures_are_held_back_while_the_keyframe_is_awaited(watch):
    with streaming(clip("mpeg4")[SECOND_KEYFRAME - 25 :], "video/mp2t") as server:
        assert None not in watch(server.url)


def test_a_file_that_begins_between_keyframes_starts_with_a_whole_picture(watch, tmp_path):
    path = tmp_path / "cut.ts"
    path.write_bytes(b"".join(clip("mpeg4")[SECOND_KEYFRAME - 10 :]))
    assert watch(str(path))[0] == SECOND_KEYFRAME


def test_a_stream_that_refreshes_in_strips_needs_no_keyframe(watch):
    frames = clip("h264-in-strips")
    with streaming([b"".join(frames[31:85]), *frames[85:]]) as server:
        assert None not in watch(server.url)


def test_h264_over_udp_is_joined_between_keyframes(watch):
    with socket.socket(type=socket.SOCK_DGRAM) as spare:
        spare.bind(("127.0.0.1", 0))
        address = spare.getsockname()
    finished = threading.Event()

    def send():
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            for frame in itertools.cycle(clip("h264")[SECOND_KEYFRAME - 40 : SECOND_KEYFRAME + 30]):
                link.sendto(frame, address)
                if finished.wait(FRAME_S):
                    return

    threading.Thread(target=send, daemon=True).start()
    try:
        assert None not in watch("udp://{0}:{1}?localaddr={0}".format(*address))
    finally:
        finished.set()


def test_video_that_piled_up_before_the_join_is_never_shown(watch):
    frames = clip("h264")
    with streaming([b"".join(frames[:60]), *frames[60:]]) as server:
        assert min(watch(server.url)) >= 55


class Clock:
    """Stands in for the clocks, and gives pictures that take a chosen time to wait for and to decode."""

    wall_s = work_s = 0.0

    def now(self):
        return self.wall_s

    def thread_time(self):
        return self.work_s

    def pictures(self, *stretches):
        numbers = itertools.count()
        for count, wait_s, decode_s in stretches:
            for _ in range(count):
                self.wall_s += wait_s + decode_s
                self.work_s += decode_s
                yield next(numbers)


@pytest.fixture
def shown(monkeypatch):
    from controller.vision.video import backlog

    def shown(*stretches):
        clock = Clock()
        monkeypatch.setattr(backlog, "time", clock)
        monkeypatch.setattr(backlog, "loops", clock)
        return [number for number in backlog.without_backlog(clock.pictures(*stretches), 30) if number is not None]

    return shown


def test_a_long_backlog_is_worked_off_and_a_stream_faster_than_it_claims_is_still_shown(shown):
    assert 400 <= shown((400, 0, 0.01), (100, 0.023, 0.01))[0] <= 415
    assert shown((1000, 0.008, 0.002))[-1] == 999


def test_a_stream_that_takes_too_long_to_decode_is_given_up(shown):
    from controller.vision.video.reader import Trouble

    assert shown((300, 0.008, 0.025), (20, 0, 0.05), (300, 0.008, 0.025))[-1] == 619
    with pytest.raises(Trouble, match="falls behind"):
        shown((300, 0.008, 0.025), (60, 0, 0.05))


@pytest.mark.parametrize("name", ["mjpeg", "h264"])
def test_the_end_of_a_stream_is_reported(name):
    frames = good_jpegs() if name == "mjpeg" else clip(name)
    has_begun = threading.Event()
    with streaming(itertools.takewhile(lambda _: not has_begun.is_set(), frames)) as server:
        camera = Camera(CameraSettings(source=server.url))
        wait_for(lambda: camera.frame)
        has_begun.set()
        assert "its stream ended" in wait_for(lambda: camera.trouble)


def test_a_source_that_has_ended_is_not_read_in_a_spin(monkeypatch):
    from controller.vision.video import capture

    pauses = []
    monkeypatch.setattr(capture, "time", SimpleNamespace(sleep=pauses.append))
    assert set(capture.read_to_the_end(cv2.VideoCapture(), gives_jpegs=False)) == {None}
    assert 0.1 < sum(pauses) < 0.5


def test_a_stream_with_no_keyframe_says_so():
    with streaming([b"".join(clip("h264")[10:SECOND_KEYFRAME])]) as server:
        assert "keyframe" in trouble_with(server.url)


def answering(answer):
    def serve(server, link):
        link.recv(4096)
        link.sendall(answer)

    return Server(serve, connections=9)


STILL = noisy_jpeg(0)
REFUSALS = {
    "needs a login": ("http://", http_head("text/plain", "401 No", 'WWW-Authenticate: Basic realm="a"')),
    "refused the login": ("http://me:secret@", http_head("text/plain", "401 No", 'WWW-Authenticate: Basic realm="a"')),
    "a kind of login": ("http://me:secret@", http_head("text/plain", "401 No", 'WWW-Authenticate: Bearer realm="a"')),
    "no stream at that path": ("http://", http_head("text/plain", "404 Not Found")),
    "error 503": ("http://", http_head("text/plain", "503 Busy")),
    "a web page": ("http://", http_head("text/html") + b"\n<!doctype html><title>Camera</title>"),
    "one still picture": ("http://", http_head("image/jpeg", "200 OK", f"Content-Length: {len(STILL)}") + STILL),
    "HLS": ("http://", http_head("application/vnd.apple.mpegurl") + b"#EXTM3U\n#EXT-X-VERSION:3\n"),
    "isn't a video": ("http://", http_head("application/json") + b'{"framesize": 5, "quality": 10}'),
    "sent nothing": ("http://", http_head(MULTIPART)),
    "doesn't speak HTTP on": ("http://", b"RTSP/1.0 400 Bad Request\r\n\r\n"),
    "doesn't speak HTTPS": ("https://", http_head("text/plain", "400 Bad Request")),
    "hung up": ("http://", b""),
    "USER:PASSWORD@": ("rtsp://", b"RTSP/1.0 401 Unauthorized\r\nCSeq: 1\r\n\r\n"),
    "refused the login, or": ("rtsp://me:secret@", b"RTSP/1.0 401 Unauthorized\r\nCSeq: 1\r\n\r\n"),
    "has no stream": ("rtsp://", b"RTSP/1.0 404 Not Found\r\nCSeq: 1\r\n\r\n"),
    "doesn't speak RTSP": ("rtsp://", http_head("text/plain", "400 Bad Request")),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_an_address_that_cannot_be_opened_is_explained(capfd, cause):
    prefix, answer = REFUSALS[cause]
    with answering(answer) as server:
        trouble = trouble_with(f"{prefix}{server.address}/live?key=secret")
    assert "cannot be opened" in trouble
    assert cause in trouble
    assert "secret" not in trouble
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("scheme", ["http", "tcp", "rtsp", "rtmp"])
def test_a_refused_connection_is_explained(scheme):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "connection was refused" in trouble_with(f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("http://127.0.0.1:99999/", "address isn't valid"),
        ("rtsp://[::1/live", "address isn't valid"),
        ("tcp://127.0.0.1", "lacks a port"),
        ("rtsp:///live", "lacks a host"),
        ("missing.avi", "no such file"),
        (".", "a folder"),
        ("notes.avi", "isn't a video"),
        pytest.param("/dev/video9999", "no such device", marks=on_linux),
        pytest.param("9999", "no such device", marks=on_linux),
        pytest.param("/dev/null", "isn't a camera", marks=on_linux),
    ],
)
def test_a_source_that_cannot_be_opened_is_explained(tmp_path, monkeypatch, source, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.avi").write_text("Not a video.")
    assert cause in trouble_with(source)


@on_linux
def test_a_device_that_may_not_be_used_is_explained(monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode == os.F_OK)  # the tests may run as root
    assert "permission denied; add yourself to the group" in trouble_with("/dev/null")


def md5(*words):
    return hashlib.md5(":".join(words).encode()).hexdigest()


def is_basic_login(login):
    return base64.b64decode(login) == b"me:p@ss/word"


def is_digest_login(login):
    sent = parse_keqv_list(parse_http_list(login))
    return sent["response"] == md5(md5("me", "camera", "p@ss/word"), "once", md5("GET", sent["uri"]))


@pytest.mark.parametrize(("scheme", "is_right"), [("Basic", is_basic_login), ("Digest", is_digest_login)])
def test_a_login_is_given_when_it_is_asked_for(watch, scheme, is_right):
    def serve(server, link):
        login = link.recv(4096).decode().partition(f"Authorization: {scheme} ")[2].partition("\r\n")[0]
        if login and is_right(login):
            link.sendall(http_head(MULTIPART))
            server.play(link.sendall, (part(data) + BOUNDARY for data in good_jpegs()))
        else:
            link.sendall(http_head("text/plain", "401 No", f'WWW-Authenticate: {scheme} realm="camera", nonce="once"'))

    with Server(serve, connections=2) as server:
        assert None not in watch(f"http://me:p@ss%2Fword@{server.address}/my stream?size=2")


def run_camera(source, until, **environment):
    """In a process of its own, which has loaded OpenCV first, as the controller may."""
    program = f"""
import time, cv2
from controller.vision.camera import Camera
from protocol.rig.rig_file import CameraSettings
camera = Camera(CameraSettings(source={source!r}))
while not ({until}):
    time.sleep(0.01)
camera.close()
"""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("OPENCV")}
    return subprocess.run([sys.executable, "-c", program], env=clean | environment, capture_output=True, timeout=60)


@pytest.mark.parametrize("environment", [{}, {"OPENCV_FFMPEG_CAPTURE_OPTIONS": "user_agent;mine"}])
def test_rtsp_asks_for_tcp_and_keeps_its_address_off_stderr(environment):
    description = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
    requests = []

    def serve(server, link):
        while request := link.recv(4096).decode():
            requests.append(request)
            status = "461 Unsupported Transport" if request.startswith("SETUP") else "200 OK"
            body = description if request.startswith("DESCRIBE") else ""
            number = request.partition("CSeq: ")[2].split()[0]
            link.sendall(f"RTSP/1.0 {status}\r\nCSeq: {number}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
            if request.startswith("SETUP"):
                return

    with Server(serve) as server:
        ran = run_camera(f"rtsp://me:secret@{server.address}/live", "camera.trouble", **environment)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")
    assert "Transport: RTP/AVP/TCP" in requests[-1]
    assert ("User-Agent: mine" in requests[0]) == bool(environment)
