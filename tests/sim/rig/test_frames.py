"""Each flaw of the camera, the room and the build is in the frames, at the size that plain geometry gives."""

import math
from dataclasses import replace

import numpy as np
import pytest

from sim.rig.conditions import AutoExposure, Lighting, LooseSheet, OrdinaryRoom, Webcam, Workmanship
from sim.rig.render import Renderer
from sim.rig.rig import VirtualRig
from sim.rig.view.lens import Projection
from tests.support.rooms import BLACK_ROOM, ROWS

LEVEL = replace(ROWS["dark-box"], tilt_deg=0.0)
FOCAL = 160 / math.tan(math.radians(35))
FULL_GREY = 215 * 1.32  # of a perfect reflector
PAPER_GREY = 0.8 * FULL_GREY
CARD_GREY = 0.06 * FULL_GREY
FRAME_S = 1 / 30
DISTANCE_MM = 200
BEFORE_RECTANGLE = (289.0, 422.0 - DISTANCE_MM, 0.0)
MIDDLE = (200.0, 200.0, 0.0)
FACING_AWAY = (200.0, 200.0, 180.0)


def picture(place, **changes):
    return Renderer(replace(LEVEL, **changes), seed=0).frame(*place).astype(float)


def passing(place, velocity, **changes):
    """Return the frame that a rig sends as it passes a place."""
    rig = VirtualRig(replace(LEVEL, **changes), {}, seed=0)
    rig.frame(tuple(np.subtract(place, np.multiply(velocity, FRAME_S))), FRAME_S)
    return rig.frame(place, FRAME_S).astype(float)


def paper_shares(frame):
    """Return the share of each pixel that paper covers, with the noise removed from the pure ones."""
    shares = (frame - CARD_GREY) / (PAPER_GREY - CARD_GREY)
    return np.where(abs(shares - 0.5) > 0.45, shares.round(), shares)


def middle_of_paper(frame):
    """Return how far right of the frame's middle, and above it, the paper's centroid is."""
    shares = paper_shares(frame)
    rows, columns = np.indices(frame.shape)
    return np.average(columns, weights=shares) - 159.5, 119.5 - np.average(rows, weights=shares)


def grey_ahead(frame):
    return frame[112:120, 156:164].mean()


def test_a_target_has_its_true_size_and_place():
    frame = picture(BEFORE_RECTANGLE)
    pixels_per_mm = FOCAL / DISTANCE_MM
    assert paper_shares(frame)[120].sum() == pytest.approx(59 * pixels_per_mm, abs=0.8)
    assert paper_shares(frame)[:, 160].sum() == pytest.approx(67 * pixels_per_mm, abs=0.8)
    assert middle_of_paper(frame) == pytest.approx((0, 0.5 * pixels_per_mm), abs=0.25)


@pytest.mark.parametrize("k1", [0.0, -0.15, 0.03])
def test_a_straight_edge_bends_as_the_distortion_says(k1):
    """The top of a very wide target runs across the frame."""
    frame = picture(BEFORE_RECTANGLE, webcam=Webcam(distortion=k1), target_mm=(2000.0, 113.0))
    up = (113 - 33) / DISTANCE_MM
    for right in (0.0, 0.3, -0.65):
        scale = FOCAL * (1 + k1 * (right**2 + up**2))
        column = round(159.5 + right * scale)
        assert paper_shares(frame)[:120, column].sum() == pytest.approx(up * scale, abs=0.6)


def test_a_wide_lens_with_strong_distortion_never_folds_its_picture():
    projection = Projection(100.0, -0.25)
    rays = projection.grid(320, 240)
    diagonal = rays[range(120, 240), range(200, 320)]
    assert (np.diff(np.linalg.norm(diagonal, axis=1)) > 0).all()
    assert projection.pixels(rays[-1, -1]) == pytest.approx([159.5, 119.5], abs=0.01)


def test_gamma_lifts_the_greys():
    frame = picture(BEFORE_RECTANGLE, webcam=Webcam(gamma=2.2))
    assert grey_ahead(frame) == pytest.approx(255 * (PAPER_GREY / 255) ** (1 / 2.2), abs=1)
    assert frame[:20].mean() == pytest.approx(255 * (CARD_GREY / 255) ** (1 / 2.2), abs=1)


def test_vignetting_follows_the_cube_of_the_cosine():
    frame = picture(FACING_AWAY, webcam=Webcam(vignetting=3.0), room=OrdinaryRoom(table=0.6))
    corner_angle = math.atan(math.hypot(156, 116) / FOCAL)
    assert frame[:8, :8].mean() / grey_ahead(frame) == pytest.approx(math.cos(corner_angle) ** 3, abs=0.01)


@pytest.mark.parametrize("velocity", [(0, 0, 90), (DISTANCE_MM * math.pi / 2, 0, 0)])
def test_blur_is_as_long_as_the_motion_and_does_not_move_the_picture(velocity):
    frame = passing(BEFORE_RECTANGLE, velocity, webcam=Webcam(blur_s=1 / 30))
    shares = paper_shares(frame)[110:130].mean(axis=0)
    # Over each of two even ramps, share × (1 - share) has a mean of 1/6.
    ramp_pixels = 3 * (shares * (1 - shares)).sum()
    assert ramp_pixels == pytest.approx(FOCAL * math.pi / 2 / 30, rel=0.06)
    assert middle_of_paper(frame)[0] == pytest.approx(0, abs=0.25)


def test_a_rolling_shutter_slants_an_upright_edge():
    """A turn to the left moves the scene to the right, and lower rows are exposed later."""
    shares = paper_shares(passing(BEFORE_RECTANGLE, (0, 0, 180), webcam=Webcam(rolling_shutter_s=0.025)))
    rows = np.arange(90, 150)
    middles = [np.average(np.arange(320), weights=shares[row]) for row in rows]
    slant, middle = np.polyfit(rows - 119.5, middles, 1)
    assert slant == pytest.approx(FOCAL * math.pi * 0.025 / 240, rel=0.05)
    assert middle == pytest.approx(159.5, abs=0.25)


def test_auto_exposure_finds_mid_grey_after_a_lag():
    room = OrdinaryRoom(card=0.15, table=0.6, card_mm=(2000.0, 2000.0), table_drop_mm=500.0)
    rig = VirtualRig(replace(LEVEL, room=room, auto_exposure=AutoExposure()), {}, seed=0)
    assert rig.frame((200.0, 400.0, 0.0), FRAME_S).mean() == pytest.approx(118, abs=2)
    means = [rig.frame(FACING_AWAY, FRAME_S).mean() for _ in range(90)]
    assert means[0] == 255
    assert means[-1] == pytest.approx(118, abs=2)
    settled_s = FRAME_S * np.argmax(np.array(means) < 118 * 1.2)
    assert 0.5 < settled_s < 1.2


@pytest.mark.parametrize(("brightness", "gain"), [(1.0, 2.0), (30.0, 0.5)])
def test_auto_exposure_runs_out_of_gain(brightness, gain):
    machine = replace(LEVEL, light=Lighting(brightness=brightness), auto_exposure=AutoExposure(most_gain=2.0))
    frame = VirtualRig(machine, {}, seed=0).frame(FACING_AWAY, FRAME_S)
    assert frame.mean() == pytest.approx(0.06 * 215 * brightness * gain, abs=1)


def test_each_surface_of_the_room_has_its_reflectance():
    room = OrdinaryRoom(window_deg=90.0, cupboard_deg=-90.0, sheets=(LooseSheet(0.0, -300.0, hangs_at_mm=0.0),))
    turns = {0: 0.06, 90: 4.0, -90: 0.85, -160: 0.6, 158: 0.8}
    for turn_deg, reflectance in turns.items():
        frame = picture((200.0, 200.0, turn_deg), room=room, light=Lighting(brightness=0.25))
        assert grey_ahead(frame) == pytest.approx(reflectance * 215 * 0.25, abs=1)
        assert frame[-8:].mean() == pytest.approx(0.35 * 215 * 0.25, abs=1)


def test_the_card_is_a_sheet_of_a2():
    is_card = picture((200.0, -578.0, 0.0), room=OrdinaryRoom()) < 55
    assert is_card[60].sum() == pytest.approx(FOCAL * 0.594, abs=1.5)
    assert is_card[:, 160].sum() == pytest.approx(FOCAL * 0.420, abs=1.5)


def test_a_sheet_lies_on_the_table():
    frame = picture(FACING_AWAY, room=replace(BLACK_ROOM, sheets=(LooseSheet(200.0, -50.0, (100.0, 100.0)),)))
    assert paper_shares(frame)[:, 160].sum() == pytest.approx(FOCAL * 48 * (1 / 200 - 1 / 300), abs=0.8)


def test_light_can_be_uneven():
    light = Lighting(on_targets=(1.0, 0.5), on_table=2.0)
    frame = picture(BEFORE_RECTANGLE, room=OrdinaryRoom(), light=light)
    assert grey_ahead(frame) == pytest.approx(PAPER_GREY / 2, abs=1)
    assert frame[-8:].mean() == pytest.approx(2 * 0.35 * FULL_GREY, abs=1)
    assert grey_ahead(picture((111.0, 222.0, 0.0), light=light)) == pytest.approx(PAPER_GREY, abs=1)
    sloping = picture(BEFORE_RECTANGLE, light=Lighting(slope=-0.4))
    assert grey_ahead(sloping) == pytest.approx(PAPER_GREY * (1 - 0.4 * math.tanh(89 / 200)), abs=1.5)


@pytest.mark.parametrize(
    ("build", "right", "up"),
    [
        (Workmanship(lens_offset_mm=(15.0, 0.0)), -15 / 200, 0.5 / 200),
        (Workmanship(lens_offset_mm=(15.0, 50.0)), -15 / 150, 0.5 / 150),
        (Workmanship(targets_raised_mm=10.0), 0, 10.5 / 200),
        (Workmanship(targets_raised_mm=-20.0), 0, -19.5 / 200),
        (Workmanship(targets_shifted_mm=(0.0, 4.0)), 4 / 200, 0.5 / 200),
        (Workmanship(targets_raised_mm=10.0, roll_deg=90.0), -10.5 / 200, 0),
    ],
)
def test_a_careless_build_moves_the_target_in_the_frame(build, right, up):
    frame = picture(BEFORE_RECTANGLE, build=build)
    assert middle_of_paper(frame) == pytest.approx((FOCAL * right, FOCAL * up), abs=0.3)


def test_a_lens_off_the_axis_turns_with_the_heading():
    offset = picture((289.0, 222.0, 30.0), build=Workmanship(lens_offset_mm=(0.0, 20.0)))
    moved = picture((289.0 - 10, 222.0 + 10 * math.sqrt(3), 30.0))
    assert abs(offset - moved).mean() < 0.01
