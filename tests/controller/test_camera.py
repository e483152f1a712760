"""From a frame to the genome's pixels, and calibration against rigs whose truth is known."""

import math
import re
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from controller.calibration.result import work_out
from controller.calibration.survey import Survey
from controller.rig.rig_file import CameraSettings
from controller.vision.camera import Camera
from controller.vision.retina import Retina
from protocol.support.errors import UserError
from sim.rig import render
from tests.support.common import FINDERS
from tests.support.live_rig import wait_for
from tests.support.virtual_time import TUNED_PLOTTER, Bench, run

CORNERS = [(0, 0), (0, 39), (39, 0), (19, 20)]


def read(image, heading=math.pi / 2, pixels=CORNERS, **camera):
    settings = CameraSettings(**{"source": "0", "fov_deg": 39, "levels": (0, 250)} | camera)
    return Retina(settings, 39, pixels, image).read(image, heading)


@pytest.fixture
def image():
    """Ten frame pixels to each of the genome's. The top left one is striped."""
    cells = np.zeros((40, 40), np.uint8)
    cells[0, 0], cells[0, 39], cells[39, 0], cells[19, 20] = 200, 50, 150, 255
    frame = np.kron(cells, np.ones((10, 10), np.uint8))
    frame[:10, :10:2] = 0
    return frame


EXPECTED = pytest.approx([0.4, 0.2, 0.6, 29 / 30], abs=1e-3)


def test_each_pixel_is_averaged_over_its_area(image):
    assert read(image) == EXPECTED
    assert read(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)) == EXPECTED
    assert read(image, levels=(100, 200))[:3] == pytest.approx([0, 0, 0.5])


def test_crop_lens_flip_and_rotation(image):
    assert read(np.pad(image, ((7, 1), (30, 0))), crop=(30, 7, 400, 400)) == EXPECTED
    assert read(np.pad(image, 200), fov_deg=2 * math.degrees(math.atan(2 * math.tan(math.radians(19.5))))) == EXPECTED
    assert read(image[:, ::-1].copy(), flip=True) == EXPECTED
    assert read(np.rot90(image).copy(), rotation_deg=90) == EXPECTED
    assert read(np.rot90(image[:, ::-1]).copy(), math.pi, flip=True, rotates="anticlockwise") == EXPECTED
    assert read(np.rot90(image, -1).copy(), math.pi, rotates="clockwise") == EXPECTED


def test_a_lens_that_is_too_narrow_is_noticed(image):
    assert not Retina(CameraSettings(source="0", fov_deg=30), 39, CORNERS, image).fits


def test_a_video_file_plays_to_its_end_no_faster_than_it_was_shot(tmp_path):
    path = tmp_path / "my vidéo.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 20, (64, 48))
    for grey in range(0, 220, 20):
        writer.write(np.full((48, 64, 3), grey, np.uint8))
    writer.release()
    began = time.monotonic()
    with closing(Camera(CameraSettings(source=str(path)))) as camera:
        assert "end of its file" in wait_for(lambda: camera.trouble)
    assert camera.frame.image.mean() == pytest.approx(200, abs=3)
    assert camera.frame.arrived_at - began >= 0.5


def calibrate(bench, **changes):
    bench.file["camera"] = {"source": "uncalibrated"}
    session, survey = bench.session(FINDERS[0], **changes), Survey()
    run(session.run(survey.take))
    return work_out(session.arena, FINDERS[0], survey)


def test_calibration_finds_a_wide_tilted_lens():
    found = calibrate(Bench("plotter", settings=TUNED_PLOTTER))
    camera = found.changes["camera"]
    assert (camera["flip"], camera["rotates"]) == (False, "no")
    assert [camera[key] for key in ("fov_deg", "tilt_deg", "rotation_deg")] == pytest.approx([70, 3, 0], abs=0.3)
    assert 13 / 15 * camera["levels"][1] > render.EXPOSURE * render.OTHER_WALLS * render.BRIGHTEST
    assert 14 / 15 * camera["levels"][1] < render.EXPOSURE * render.PAPER * render.DIMMEST
    assert len(found.notes) == 3
    assert cv2.imdecode(np.frombuffer(found.picture, np.uint8), cv2.IMREAD_COLOR).shape[1] > 1000


def test_calibration_finds_a_mirror_its_zero_a_long_delay_and_a_wrong_height():
    found = calibrate(Bench(tilt_deg=-2.0, camera_delay_s=0.25, eye_height_mm=130.0), axes={"heading_zero": 11})
    camera = found.changes["camera"]
    assert (camera["flip"], camera["rotates"]) == (True, "anticlockwise")
    assert (abs(camera["rotation_deg"]), camera["tilt_deg"]) == pytest.approx((180, -2), abs=0.3)
    assert found.changes["axes"]["facing_deg"] == pytest.approx(-120, abs=0.3)
    assert (camera["delay_s"], found.command_to_image_s) == pytest.approx((0.25, 0.25 + 0.11 + 0.015), abs=0.02)
    assert int(re.match(r"Raise the targets by (\d+) mm", found.notes[3])[1]) == pytest.approx(20, abs=1)
    assert "more delay than the genome was evolved for" in found.notes[4]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"axes": {"heading": "-Z"}}, "turns clockwise"),
        # The file agrees with the board, but both are wrong about the machine.
        ({"axes": {"degrees_per_unit": 7, "steps_per_turn": 4571}}, "no camera explains"),
    ],
)
def test_calibration_refuses_what_it_cannot_explain(changes, cause):
    with pytest.raises(UserError, match=cause):
        calibrate(Bench(), **changes)
