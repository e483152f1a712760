"""Calibration against rigs whose truth is known."""

import tomllib
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tomlkit

from controller.calibration.picture import GREEN, PANEL_HEIGHT
from controller.calibration.result import NotCalibrated, work_out
from controller.calibration.survey import viewpoints
from controller.commands import calibrate as command
from protocol.rig.arena import wrap_deg
from protocol.rig.rig_file import load_rig
from protocol.support.errors import UserError
from sim.rig import render
from sim.rig.conditions import Lighting, OrdinaryRoom
from sim.rig.machine import MACHINES
from sim.rig.view import scenery
from tests.support.calibrating import aim_error_deg, misreadings, quick_survey, survey_of
from tests.support.common import FINDERS
from tests.support.rooms import ROWS, pixel_of
from tests.support.virtual_time import Bench, run

COMMENT = "# Mind the cat.\n"


def decoded(picture):
    return cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)


def gap_of(found):
    _, white = found.changes["camera"]["levels"]
    return 13 / 15 * white, 14 / 15 * white


@pytest.fixture
def rig_file_for(tmp_path, monkeypatch):
    """Return a function that puts the command on a bench, and returns an uncalibrated rig file of version 1."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "run_loop", run)

    def prepare(bench):
        bench.file["camera"] = {"source": "uncalibrated"}
        monkeypatch.setattr(command, "Session", lambda *_: bench.session(FINDERS[0]))
        path = tmp_path / "rig.toml"
        path.write_text(COMMENT + tomlkit.dumps({"version": 1} | bench.file))
        return path

    return prepare


def test_a_slow_and_careless_build_in_a_room_is_calibrated_and_saved(rig_file_for):
    machine = ROWS["everything"].with_settings({122: 100.0})
    bench = Bench(machine)
    path = rig_file_for(bench)
    command.calibrate(path, None)

    assert COMMENT in path.read_text()
    saved = tomllib.loads(path.read_text())
    assert saved["version"] == 2
    del saved["camera"]["source"]
    assert aim_error_deg(machine, saved) < 0.5
    assert misreadings(machine, bench.session(FINDERS[0]).arena, saved) == (0, 0)
    measured = load_rig(path).measured
    assert (*measured.lens_offset_mm, measured.eye_height_mm) == pytest.approx((15, 0, 23), abs=1)
    assert measured.target_mm == pytest.approx((59, 67), abs=1)
    assert (measured.speed_mm_s, measured.turn_deg_s) == (75, 50)  # as its accelerations allow
    assert all(270 < abs(x - 200) < 300 for x in measured.card_x_mm)  # the card reaches 297 mm to each side
    bottom, top = measured.card_z_mm
    assert (bottom, top > 120) == (pytest.approx(-25, abs=6), True)
    assert min(measured.white_walls, measured.white_floor) > 0.9
    assert not measured.auto_exposure
    picture = decoded(path.with_name("rig-view.png").read_bytes())
    assert (picture[:PANEL_HEIGHT] == GREEN).all(axis=2).any()


def test_a_mirror_its_zero_and_a_long_delay_are_found_under_switching_lights():
    machine = replace(MACHINES["gantry"], tilt_deg=-2.0, camera_delay_s=0.25, eye_height_mm=130.0)
    arena, survey = survey_of(machine, axes={"heading_zero": 11})
    found = work_out(arena, FINDERS[0], survey)
    camera = found.changes["camera"]
    measured = found.changes["measured"]
    assert (camera["flip"], camera["rotates"]) == (True, "anticlockwise")
    assert (abs(camera["rotation_deg"]), camera["tilt_deg"], camera["fov_deg"]) == pytest.approx((180, -2, 56), abs=0.3)
    assert found.changes["axes"]["facing_deg"] == pytest.approx(-120, abs=0.3)
    whole_delay_s = found.changes["measured"]["command_to_image_s"]
    assert (camera["delay_s"], whole_delay_s) == pytest.approx((0.25, 0.25 + 0.11 + 0.015), abs=0.02)
    assert measured["eye_height_mm"] == pytest.approx(130, abs=1)
    assert (measured["white_walls"], measured["white_floor"], measured["auto_exposure"]) == (0, 0, False)
    under, over = gap_of(found)
    assert under > render.EXPOSURE * scenery.OTHER_WALLS * 2  # the spotlights double the light
    assert over < render.EXPOSURE * scenery.PAPER
    assert survey.shots[-1].arrived_at - survey.shots[0].arrived_at < 60
    assert all(arena.walls.clamp(view.start) == view.start for view in viewpoints(arena))


def calibrated(machine, **options):
    arena, survey = quick_survey(machine, **options)
    return arena, work_out(arena, FINDERS[0], survey)


def test_automatic_exposure_is_noticed_and_the_walls_of_a_dark_box_stay_dark():
    machine = ROWS["webcam-auto-exposure"]
    _, found = calibrated(machine)
    assert found.changes["measured"]["auto_exposure"]
    assert any("set camera.exposure" in note for note in found.notes)
    renderer = render.Renderer(machine, seed=0)
    renderer.settle((200, 200, 180))
    under, _ = gap_of(found)
    assert cv2.blur(renderer.frame(200, 200, 180), (4, 4)).max() < under


def test_a_level_over_the_whole_room_is_preferred_if_there_is_a_sound_one():
    def white_walls(reflectance):
        room = OrdinaryRoom(walls=reflectance, table=0.1)
        _, found = calibrated(replace(ROWS["room-webcam"], room=room, light=Lighting(brightness=1.0)))
        return found.changes["measured"]["white_walls"]

    assert white_walls(0.4) == 0
    assert white_walls(0.6) > 0.9


def test_a_lamp_behind_the_robot_is_counted():
    def with_lamp(image, place):
        if abs(place[2]) % 360 == 180:
            image[60:100, 140:180] = 255
        return image

    _, found = calibrated(ROWS["dark-box"], retouch=with_lamp, within_deg=181)
    assert 0 < found.changes["measured"]["white_walls"] < 0.02
    assert "all else 255" in " ".join(found.notes)


def test_triangles_on_their_heads_do_not_outvote_the_target():
    machine = replace(ROWS["dark-box-webcam"], lens_deg=90.0)

    def with_bunting(image, place):
        for x in (-1500, 200, 1900):
            corners = [(x - 350, 3000, 1800), (x + 350, 3000, 1800), (x, 3000, 1100)]
            aside_deg = np.degrees(np.arctan2(place[0] - x, 3000)) - wrap_deg(place[2])
            if abs(aside_deg) < 50 and place[1] < 300:  # from nearer, the card hides it
                points = np.round([pixel_of(machine, place, corner) for corner in corners]).astype(np.int32)
                cv2.fillConvexPoly(image, points, 230)
        return image

    _, found = calibrated(machine, retouch=with_bunting)
    assert aim_error_deg(machine, found.changes) < 0.7


def test_a_refusal_saves_its_picture_and_leaves_the_rig_file(rig_file_for, monkeypatch, capsys):
    machine = replace(ROWS["room-webcam"], room=OrdinaryRoom(card_mm=(250, 90), walls=0.8))
    path = rig_file_for(Bench(machine))
    before = path.read_bytes()
    _, survey = quick_survey(machine)
    monkeypatch.setattr(command, "_take_survey", lambda *_: survey)
    with pytest.raises(NotCalibrated) as refusal:
        command.calibrate(path, None)
    assert path.read_bytes() == before
    assert path.with_name("rig-view.png").read_bytes() == refusal.value.picture
    assert "with a distortion of -0.1" in capsys.readouterr().out


def test_a_survey_that_a_fault_cuts_short_still_saves_a_picture(rig_file_for, capsys):
    path = rig_file_for(Bench(faults={"camera-stall": 9.0}))
    before = path.read_bytes()
    with pytest.raises(UserError, match=r"camera is stale.*The gantry has stopped"):
        command.calibrate(path, None)
    assert path.read_bytes() == before
    assert decoded(path.with_name("rig-view.png").read_bytes()).shape[0] > PANEL_HEIGHT
    assert "cut short" in capsys.readouterr().out
