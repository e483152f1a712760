"""Calibration against rigs whose truth is known."""

import re

import cv2
import numpy as np
import pytest

from controller.calibration.result import work_out
from controller.calibration.survey import Survey
from protocol.support.errors import UserError
from sim.rig import render
from tests.support.common import FINDERS
from tests.support.virtual_time import TUNED_PLOTTER, Bench, run


def calibrate(bench, **changes):
    bench.file["camera"] = {"source": "uncalibrated"}
    session = bench.session(FINDERS[0], **changes)
    survey = Survey()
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
