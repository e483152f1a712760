"""When a camera stops a run, what `check` says of it first, and the settings that a device didn't take."""

import asyncio
import itertools
import time
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from controller.support.fault import Fault
from controller.trials.series import TrialSeries
from controller.vision.camera import Camera, following
from controller.vision.camera_checks import camera_findings, camera_notes, first_frame, require_live_picture
from controller.vision.video.device import find_exposure
from protocol.rig.arena import Arena
from protocol.rig.rig_file import CameraSettings, RigFile
from protocol.support.errors import UserError
from tests.support.common import FINDERS
from tests.support.live_rig import wait_for
from tests.support.streams import HEIGHT, WIDTH, jpeg, mjpeg, noisy_jpeg, number_in, picture
from tests.support.virtual_time import Bench, run

SHAPE = (240, 320)
DARK = np.zeros(SHAPE, np.uint8)


def dark_but(rows, columns):
    image = DARK.copy()
    image[rows, columns] = 255
    return image


BLANKS = {
    "dark": DARK,
    "saturated": np.full((*SHAPE, 3), 255, np.uint8),
    "a plain coloured wall": np.full((*SHAPE, 3), (40, 90, 200), np.uint8),
    "a shaded wall": np.tile(np.linspace(60, 140, SHAPE[1]).astype(np.uint8), (SHAPE[0], 1)),
    "dark with hot pixels": dark_but([50, 100], [75, 200]),
}
DETAILED = {
    "a small target in the dark": dark_but(slice(100, 125), slice(100, 125)),
    "a plain wall with noise": np.random.default_rng(0).normal(90, 2, SHAPE).astype(np.uint8),
}


def hold(images, seconds, moving_for_s=lambda now: now):
    """Show a run these images in turn, ten a second."""
    camera = SimpleNamespace(frame=None, trouble=None)
    for now, image in zip(np.arange(0, seconds, 0.1), itertools.cycle(images)):
        camera.frame = following(camera.frame, image, now)
        require_live_picture(camera, now, moving_for_s(now))


@pytest.mark.parametrize("name", BLANKS)
def test_a_blank_view_may_stay_the_same_while_the_gantry_moves_but_not_for_ever(name):
    hold([BLANKS[name]], 29)
    with pytest.raises(Fault, match="frozen or blind"):
        hold([BLANKS[name]], 31)


def test_only_motion_counts_against_a_blank_view_and_rests_do_not_excuse_it():
    def one_second_in_four(now):
        return max(0.0, now % 4 - 3)

    hold([DARK], 110, one_second_in_four)
    with pytest.raises(Fault, match="frozen or blind"):
        hold([DARK], 140, one_second_in_four)


def test_any_change_shows_that_a_camera_is_alive():
    hold([DARK] * 200 + [picture(1)], 100)
    flicker = picture(5).copy()
    flicker[1, 1] += 1
    hold([picture(5), flicker], 2)


@pytest.mark.parametrize("name", DETAILED)
def test_a_picture_with_any_detail_must_change_while_the_gantry_moves(name):
    hold([DETAILED[name]], 5, lambda now: 0.0)
    with pytest.raises(Fault, match=r"frozen: the same picture for 0\.5 s"):
        hold([DETAILED[name]], 0.8)


def underexposed(bench):
    """As a short fixed exposure sees the arena: nothing but the paper."""
    expose = bench.rig.renderer.frame
    bench.rig.renderer.frame = lambda *place: cv2.threshold(expose(*place), 175, 0, cv2.THRESH_TOZERO)[1]
    return bench


def test_a_trial_runs_in_an_arena_with_black_walls():
    trials = TrialSeries(FINDERS[0], 1, 1)
    run(underexposed(Bench()).session(FINDERS[0]).run(trials.run))
    assert len(trials.results) == 1


def test_a_long_wait_for_the_first_picture_is_explained_and_then_given_up():
    said = []
    with pytest.raises(UserError, match="no whole picture in 20 s"):
        run(first_frame(SimpleNamespace(frame=None, trouble=None), said.append))
    assert len(said) == 1


def test_a_first_picture_may_take_as_long_as_a_keyframe():
    camera = SimpleNamespace(frame=None, trouble=None)

    async def wait():
        asyncio.get_running_loop().call_later(17, setattr, camera, "frame", following(None, DARK, 17))
        return await first_frame(camera)

    assert run(wait()).arrived_at == 17


def findings(source, **camera):
    """What stops a run, and what is only noted."""
    rig = RigFile(board={"port": "none"}, axes={"travel_mm": (300, 300)}, camera={"source": source, **camera})
    found = asyncio.run(camera_findings(Arena(rig, FINDERS[0].robot, FINDERS[0].scene), FINDERS[0]))
    return [" ".join(one.problem for one in found if one.stops_a_run == stops) for stops in (True, False)]


@pytest.mark.parametrize(
    ("images", "period_s", "note"),
    [([DARK], 0.03, "blank"), ([picture(5)], 0.03, "never changed"), ([picture(1), picture(2)], 0.15, "under 10")],
)
def test_check_passes_a_camera_that_a_run_could_use(images, period_s, note):
    with mjpeg(itertools.cycle(map(jpeg, images)), period_s=period_s) as server:
        wrong, noted = findings(server.url)
    assert wrong == ""
    assert note in noted


def test_check_finds_a_stream_that_stalls():
    with mjpeg(map(noisy_jpeg, range(12)), stall=True) as server:
        assert "stale" in findings(server.url)[0]


def test_check_finds_a_stream_of_bad_jpegs():
    jpegs = itertools.chain(map(noisy_jpeg, range(8)), itertools.repeat(noisy_jpeg(9)[:2000]))
    with mjpeg(jpegs) as server:
        assert "stale" in findings(server.url)[0]


def test_check_finds_a_stream_that_changes_its_size():
    with mjpeg(itertools.cycle([noisy_jpeg(1)] * 5 + [jpeg(DARK)] * 5)) as server:
        assert "changed its frame size" in findings(server.url)[0]


def test_check_mentions_the_settings_that_a_stream_cannot_take():
    with mjpeg(map(noisy_jpeg, itertools.count())) as server:
        wrong, noted = findings(server.url, exposure=150, size=(640, 480))
    assert wrong == ""
    assert "camera.exposure has no effect on a stream" in noted
    assert f"camera.size is 640 × 480, but the camera gives {WIDTH} × {HEIGHT}" in noted


YUYV = cv2.VideoWriter.fourcc(*"YUYV")
MJPG = cv2.VideoWriter.fourcc(*"MJPG")
SMALL = (WIDTH, HEIGHT)
LARGE = (2 * WIDTH, 2 * HEIGHT)


class Webcam:
    """OpenCV's view of a V4L2 device, which takes the nearest that it has to any request, and says nothing."""

    def __init__(self, rates=None, exposures=(3, 2047), automatic=True, jpegs=None, switches=-1):
        self._rates = rates or {YUYV: {SMALL: 30, LARGE: 5}, MJPG: {SMALL: 30, LARGE: 30}}
        self._exposures = exposures
        self._can_be_manual = automatic != "always"
        self._jpegs = jpegs or map(noisy_jpeg, itertools.count())
        self._asked = {
            cv2.CAP_PROP_FOURCC: YUYV,
            cv2.CAP_PROP_FRAME_WIDTH: WIDTH,
            cv2.CAP_PROP_FRAME_HEIGHT: HEIGHT,
            cv2.CAP_PROP_CONVERT_RGB: 1,
            cv2.CAP_PROP_AUTO_EXPOSURE: 3 if automatic else -1,
            cv2.CAP_PROP_EXPOSURE: 156 if exposures else -1,
            cv2.CAP_PROP_AUTOFOCUS: switches,
            cv2.CAP_PROP_AUTO_WB: switches,
            cv2.CAP_PROP_FOCUS: 40,
        }

    def isOpened(self):
        return True

    def release(self):
        pass

    def set(self, name, value):
        automatic = self._asked[cv2.CAP_PROP_AUTO_EXPOSURE]
        if name == cv2.CAP_PROP_AUTO_EXPOSURE and (automatic == -1 or not self._can_be_manual):
            return False
        if name == cv2.CAP_PROP_EXPOSURE:
            if automatic == 3 or not self._exposures:
                return False
            value = int(np.clip(value, *self._exposures))
        if name != cv2.CAP_PROP_FOURCC or value in self._rates:
            self._asked[name] = value
        return True

    def get(self, name):
        rates = self._rates[self._asked[cv2.CAP_PROP_FOURCC]]
        size = min(rates, key=lambda size: abs(size[0] - self._asked[cv2.CAP_PROP_FRAME_WIDTH]))
        mode = {cv2.CAP_PROP_FRAME_WIDTH: size[0], cv2.CAP_PROP_FRAME_HEIGHT: size[1], cv2.CAP_PROP_FPS: rates[size]}
        return float((self._asked | mode)[name])

    def grab(self):
        return True

    def read(self):
        time.sleep(0.005)
        data = np.frombuffer(next(self._jpegs, b""), np.uint8)
        if not data.size:
            return False, None
        if not self._asked[cv2.CAP_PROP_CONVERT_RGB]:
            return True, data[None]
        size = int(self.get(cv2.CAP_PROP_FRAME_WIDTH)), int(self.get(cv2.CAP_PROP_FRAME_HEIGHT))
        return True, cv2.resize(cv2.imdecode(data, cv2.IMREAD_COLOR), size)


@pytest.fixture
def plug_in(monkeypatch):
    def plug_in(webcam, **settings):
        monkeypatch.setattr(cv2, "VideoCapture", lambda *_: webcam)
        return closing(Camera(CameraSettings(source="0", **settings)))

    return plug_in


@pytest.mark.parametrize(
    ("webcam", "settings", "note"),
    [
        ({}, {"exposure": 150, "size": SMALL}, None),
        ({"automatic": False}, {"exposure": 150}, None),
        ({"automatic": "always"}, {"exposure": 156}, "camera.exposure could not be set"),
        ({"exposures": None}, {"exposure": 150}, "camera.exposure could not be set"),
        ({}, {"exposure": 5000}, "camera.exposure is 5000, but the camera took 2047"),
        ({"rates": {YUYV: {SMALL: 30}}}, {"size": LARGE}, "camera.size is 320 × 192, but the camera gives 160 × 96"),
    ],
)
def test_a_setting_that_a_device_did_not_take_is_noted(plug_in, webcam, settings, note):
    with plug_in(Webcam(**webcam), **settings) as camera:
        wait_for(lambda: camera.frame)
        notes = camera_notes(camera)
    assert [found.problem.partition(", so")[0] for found in notes] == ([note] if note else [])
    assert not any(found.stops_a_run for found in notes)


@pytest.mark.parametrize(
    ("rates", "size", "chosen"),
    [(None, SMALL, YUYV), (None, LARGE, MJPG), ({YUYV: {SMALL: 30}, MJPG: {LARGE: 30}}, LARGE, MJPG)],
)
def test_a_device_sends_jpegs_only_if_it_is_too_slow_or_small_without(plug_in, rates, size, chosen):
    webcam = Webcam(rates)
    with plug_in(webcam, size=size) as camera:
        wait_for(lambda: camera.frame)
    assert webcam.get(cv2.CAP_PROP_FOURCC) == chosen


def test_a_device_adjusts_nothing_while_it_is_open_and_all_again_afterwards(plug_in):
    webcam = Webcam(switches=1)
    controls = (cv2.CAP_PROP_AUTOFOCUS, cv2.CAP_PROP_AUTO_WB, cv2.CAP_PROP_AUTO_EXPOSURE)
    with plug_in(webcam, exposure=150) as camera:
        wait_for(lambda: camera.frame)
        assert list(map(webcam.get, controls)) == [0, 0, 1]
        assert (webcam.get(cv2.CAP_PROP_FOCUS), camera.notes) == (0, [])
    wait_for(lambda: camera.trouble)
    assert list(map(webcam.get, controls)) == [1, 1, 3]


@pytest.mark.parametrize(
    ("light", "automatic", "found"), [(0.1, True, 300), (2.5, True, 70), (500, True, 3), (1, "always", None)]
)
def test_the_exposure_that_is_found_is_the_longest_that_leaves_room(monkeypatch, light, automatic, found):
    def exposed():
        while True:
            yield jpeg(np.full((HEIGHT, WIDTH), min(255, light * webcam.get(cv2.CAP_PROP_EXPOSURE)), np.uint8))

    webcam = Webcam(automatic=automatic, jpegs=exposed())
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: webcam)
    assert find_exposure(CameraSettings(source="0")) == found


def test_a_device_survives_bad_frames_but_not_an_unplug(plug_in):
    jpegs = iter([b"", noisy_jpeg(1), b"", b"", noisy_jpeg(2), noisy_jpeg(3)[:2000]])
    with plug_in(Webcam(jpegs=jpegs), size=LARGE) as camera:
        assert "was unplugged" in wait_for(lambda: camera.trouble)
    assert number_in(camera.frame.image) == 2
