"""`controller look` shows what a trial would see and do, with no board, to nobody but its own page."""

import http.client
import json
import re
import threading
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from controller.look.greys import Greys, advice_on, find_greys, sharpness
from controller.look.server import open_server
from controller.look.viewer import Viewer
from controller.vision.camera import following
from controller.vision.retina import Retina
from protocol.motion import wheels
from protocol.networks.kind import sensor_pixels
from protocol.networks.machinery.plain import PlainNetwork
from protocol.rig.rig_file import CameraSettings
from protocol.support.errors import UserError
from protocol.support.own_origin import HEADERS
from tests.support.browser import PHONE, chromium, colours, watched_page
from tests.support.common import FINDER_PATHS, FINDERS, ON_WINDOWS, ROOT
from tests.support.streams import jpeg, mjpeg
from tests.support.terminal import CTRL_C, Terminal

GENOME = FINDERS[0]


def room(paper=200, card=30, shift=0):
    """Draw a triangle on card, before a wall that is brighter than the paper, with a window in it."""
    image = np.full((240, 320), 215, np.uint8)
    image[:60, 250:] = 255
    image[40:220, 30:240] = card
    return cv2.fillPoly(image, [np.array([[100, 170], [200, 170], [150, 60]]) + np.array([shift, 0])], paper)


class Sitting:
    """A viewer, and the camera that it reads."""

    def __init__(self, genome=GENOME, **settings):
        self.now = 0.0
        self.camera = SimpleNamespace(frame=following(None, room(), 0.0), trouble=None, notes=[])
        self.settings = CameraSettings(source="0", **settings)
        self.viewer = Viewer(self.camera, self.settings, genome, GENOME.robot)

    def see(self, image):
        """Tick a second later, on this image if there is one, and return the view."""
        self.now += 1
        if image is not None:
            self.camera.frame = following(self.camera.frame, image, self.now)
        self.viewer.tick(self.now)
        return self.viewer.view()


@pytest.mark.parametrize(
    ("paper", "card", "advice"), [(200, 30, ""), (255, 60, "saturated"), (60, 10, "dim"), (150, 95, "too light")]
)
def test_paper_is_told_from_a_brighter_wall_and_judged(paper, card, advice):
    greys = find_greys(room(paper, card))
    assert greys == Greys(paper, card, paper)
    assert [advice in line for line in advice_on(greys, white=0)] == ([True] if advice else [])


def test_the_dimmer_target_sets_the_level_and_neither_a_speck_nor_card_in_the_dark_does():
    image = np.pad(room(paper=255, card=45, shift=-50)[40:220, 30:240], 30, constant_values=5)
    image[70:150, 170:220] = 140
    image[180:194, 200:214] = 90
    greys = find_greys(image)
    assert greys == Greys(140, 45, 255)
    assert "saturated" in advice_on(greys, white=0)[0]


def test_nothing_is_paper_in_a_room_without_a_target_and_blur_lowers_sharpness():
    assert find_greys(room(paper=30)) is None
    assert find_greys(np.random.default_rng(0).integers(0, 30, (240, 320), np.uint8)) is None
    assert sharpness(cv2.GaussianBlur(room(), (9, 9), 3)) < sharpness(room()) / 2


def test_it_reads_and_steps_as_a_trial_does_and_starts_afresh_when_reset():
    sitting = Sitting(levels=(0, 180), fov_deg=55, tilt_deg=2)
    network = PlainNetwork(GENOME.kind, GENOME.network())
    retina = Retina(sitting.settings, GENOME.robot.fov_deg, list(sensor_pixels(network.network).values()), room())
    commands = set()
    for _ in range(2):
        for shift in range(-60, 40, 5):
            brain = sitting.see(room(shift=shift))["brain"]
            readings = retina.read(room(shift=shift), np.pi / 2)
            assert [pixel["reads"] for pixel in brain["pixels"]] == readings
            assert brain["wheels"] == wheels(network.step(readings).output)
            commands.add(brain["wheels"])
        assert brain["ticks"] == 20
        sitting.viewer.reset_network()
        network.reset()
    assert len(commands) > 1


def test_the_white_level_follows_the_paper_until_a_click_and_outlasts_looking_away():
    sitting = Sitting(genome=None)
    assert sitting.see(room(paper=150))["white"] == 120
    assert sitting.see(room(paper=30))["white"] == 120
    sitting.viewer.click("paper", 1.0, 1.0)
    sitting.viewer.click("card", 0.2, 0.5)
    view = sitting.see(room(card=50))
    assert (view["paper"], view["card"], view["white"], view["brain"]) == (215, 30, 172, None)
    sitting.viewer.forget_clicks()
    assert sitting.see(room())["white"] == 160


def test_without_a_live_picture_the_wheels_stop_and_the_page_is_told_why():
    sitting = Sitting()
    assert sitting.see(room())["trouble"] is None
    stalled = sitting.see(None)
    assert (stalled["trouble"], stalled["brain"]["wheels"]) == ("the camera has stalled", (0, 0))
    assert sitting.see(room()[:100])["trouble"] == "the camera changed its frame size"
    assert sitting.see(room())["brain"]["ticks"] == 2


def test_only_its_own_page_is_answered():
    with open_server(0, Sitting().viewer, {}) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        own = f"http://127.0.0.1:{server.port}"

        def status(method, path, **headers):
            connection = http.client.HTTPConnection("127.0.0.1", server.port)
            connection.request(method, path, headers=headers)
            with connection.getresponse() as response:
                response.read()
                assert all(response.headers[name] == value for name, value in HEADERS.items())
                return response.status

        try:
            assert server.server_address[0] == "127.0.0.1"
            assert status("GET", "/state") == status("GET", "/", Host="localhost:9000") == 200
            assert status("POST", "/paper?across=1&down=0", Origin=own) == 200
            assert status("GET", "/state", Host="other.example") == 403
            assert status("POST", "/reset") == status("POST", "/reset", Origin="http://other.example") == 403
            assert status("GET", "/../server.py") == status("GET", "/reset") == 404
            for query in ("", "across=nan&down=0", "across=2&down=0", "across=x&down=0"):
                assert status("POST", f"/paper?{query}", Origin=own) == 400
            with pytest.raises(UserError, match="cannot serve the page" if ON_WINDOWS else "already in use"):
                open_server(server.port, server.viewer, {})
        finally:
            server.shutdown()


def test_the_page_from_start_to_ctrl_c_with_no_board_and_no_password_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    pictures = [jpeg(room(shift=shift)) for shift in (0, 2)]
    with chromium() as browser, mjpeg(pictures * 2000) as camera:
        example = (ROOT / "deploy" / "rig.toml").read_text().replace("/dev/gantry", "no-board")
        source = camera.url.replace("//", "//me:hunter2@")
        Path(tmp_path, "rig.toml").write_text(example.replace("/dev/video0", source))
        with Terminal("look", "--genome", FINDER_PATHS[0], "--http-port", 0, cwd=tmp_path) as terminal:
            terminal.expect("Ctrl-C ends this")
            port = re.search(r"ssh -L (\d+):127.0.0.1:\1 ", terminal.screen)[1]
            page, problems = watched_page(browser, PHONE)
            page.goto(f"http://127.0.0.1:{port}/")
            page.locator("#white-origin", has_text="from the rig file").wait_for()
            picture = page.locator("#picture")
            box = picture.bounding_box()
            picture.click(position={"x": 0.47 * box["width"], "y": 0.6 * box["height"]})
            page.locator("#white-origin", has_text="from your click").wait_for()
            assert page.inner_text("#white") == "160"
            assert min(colours(picture), colours(page.locator("#arrow"))) > 2
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
            camera.finished.set()
            page.locator("#trouble", has_text="its stream ended").wait_for()
            state = page.evaluate("fetch('state').then((response) => response.json())")
            assert not problems
            terminal.type(CTRL_C)
            assert terminal.finish() == 0
    assert "hunter2" not in terminal.screen + json.dumps(state)
    assert f"Next: controller calibrate --rig rig.toml --genome {FINDER_PATHS[0]}" in terminal.screen
