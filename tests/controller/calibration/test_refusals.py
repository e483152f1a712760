"""Each mistake in a set-up is named, and marked in the picture."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from controller.calibration.picture import PANEL_HEIGHT, RED
from controller.calibration.result import NotCalibrated, work_out
from sim.rig.conditions import AutoExposure, Lighting, OrdinaryRoom, Webcam, Workmanship
from tests.support.calibrating import quick_survey
from tests.support.common import FINDERS
from tests.support.rooms import ROWS, pixel_of

RIG = replace(ROWS["room-webcam-window"], webcam=Webcam(distortion=-0.15, gamma=2.2))
LEFT, RIGHT = RIG.target_x_mm
CARD_GREY = 80
DIM_BOX = replace(ROWS["dark-box-webcam"], light=Lighting(brightness=0.4))
BLACK_TABLE = OrdinaryRoom(table=0.01)
SMALL_CARD = OrdinaryRoom(card_mm=(250, 90), walls=0.8)


def moving(truly):
    return {"machine": RIG, "truly": truly}


def built(**changes):
    return {"machine": replace(RIG, **changes), "noted": RIG}


def retouched(retouch):
    return {"machine": RIG, "retouch": retouch}


def painted(image, place, left, right, top, grey, bottom=-5):
    """Return a frame with a part of the targets' wall painted over."""
    y = RIG.target_y_mm
    corners = [(left, y, bottom), (right, y, bottom), (right, y, top), (left, y, top)]
    heading = np.radians(90 + place[2])
    if all((x - place[0]) * np.cos(heading) + (y - place[1]) * np.sin(heading) > 10 for x in (left, right)):
        points = [pixel_of(RIG, place, corner) for corner in corners]
        cv2.fillConvexPoly(image, np.round(points).astype(np.int32), grey)
    return image


def hiding(x):
    return retouched(lambda image, place: painted(image, place, x - 45, x + 45, 85, CARD_GREY))


def with_high_rectangle(image, place):
    painted(image, place, RIGHT - 35, RIGHT + 35, 75, CARD_GREY)
    return painted(image, place, RIGHT - 29.5, RIGHT + 29.5, 67 + 20, 240, bottom=20)


def shining(image, place):
    """A lamp behind the camera is mirrored in the part of the card that is straight ahead."""
    x, y, _ = place
    return painted(image, place, x - 10, x + 10, 50, 250) if y < 250 and x < 230 else image


def gaining_at_the_wall(image, place):
    _, y, turn = place
    nearness = np.cos(np.radians(turn)) ** 4 if y > 300 else 0
    return cv2.convertScaleAbs(image, alpha=1 + 2 * nearness)


def wobbling(x, y, turn):
    return x, y, turn + 12 * np.sin(x + y + turn)


# Each has the words that name it, and whether there is a place in the frame to mark in red.
MISTAKES = {
    "covered lens": (built(light=Lighting(brightness=0.001)), "sees nothing.*uncover the lens", False),
    "washed out": (built(room=BLACK_TABLE, light=Lighting(30)), "overexposed.*lower camera.exposure", False),
    "out of focus": (retouched(lambda image, _: cv2.blur(image, (25, 25))), "out of focus", True),
    "no triangle": (hiding(LEFT), "never saw the triangle", False),
    "no rectangle": (hiding(RIGHT), "never saw the rectangle", True),
    "cut off": (built(tilt_deg=-23.0), "triangle is cut off", True),
    "swapped": (built(target_x_mm=(RIGHT, LEFT)), "targets are swapped", True),
    "small print": (built(target_mm=(47.0, 53.0)), r"measure about 4[678] × 5[234] mm, not 59 × 67", True),
    "misplaced": (built(build=Workmanship(targets_shifted_mm=(30, 30))), r"near x_mm = \[14[012], 3(1[89]|20)\]", True),
    "not level": (retouched(with_high_rectangle), "not level: their bases are (19|20|21) mm apart", True),
    "heading reversed": (moving(lambda x, y, turn: (x, y, -turn)), 'set axes.heading = "-Z"', False),
    "heading slightly out": (moving(lambda x, y, turn: (x, y, 1.03 * turn)), "heading turns 1.03 times", False),
    "wrong microsteps": (moving(lambda x, y, turn: (x, y, 2 * turn)), "heading turns 2 times", False),
    "x reversed": (moving(lambda x, y, turn: (400 - x, y, turn)), 'x runs the wrong way; set axes.x = "-X"', True),
    "y reversed": (moving(lambda x, y, turn: (x, 400 - y, turn)), 'y runs the wrong way; set axes.y = "-Y"', True),
    "both reversed": (moving(lambda x, y, turn: (400 - x, 400 - y, turn)), "both run the wrong way", True),
    "x and y swapped": (moving(lambda x, y, turn: (y, x, turn)), 'set axes.x = "Y" and axes.y = "X"', True),
    "wrong steps": (moving(lambda x, y, turn: (0.8 * x, 0.8 * y, turn)), r"x moves 0\.(79|80|81) times", True),
    "CoreXY": (moving(lambda x, y, turn: ((x + y) / 2, 200 + (x - y) / 2, turn)), "diagonally", True),
    "loose heading": (moving(wobbling), "slips or wobbles", False),
    "narrow lens": (built(lens_deg=42.0, tilt_deg=0.0), "too narrow for the genome's view", True),
    "small card": (built(room=SMALL_CARD), "card is too small", True),
    "small card, automatic": (built(room=SMALL_CARD, auto_exposure=AutoExposure()), "card is too small", True),
    "overexposed card": (built(room=BLACK_TABLE, light=Lighting(14.2, slope=0.2)), "card is overexposed", True),
    "wild exposure": ({"machine": DIM_BOX, "retouch": gaining_at_the_wall}, "makes the card as bright", True),
    "glossy card": (retouched(shining), "card is glossy", True),
    "deep shadow": (built(light=Lighting(on_targets=(1, 0.13), slope=-0.9)), "rectangle is in shadow", True),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_refusal_names_its_cause(mistake):
    set_up, cause, is_marked = MISTAKES[mistake]
    arena, survey = quick_survey(**set_up)
    with pytest.raises(NotCalibrated, match=cause) as refusal:
        work_out(arena, None if mistake == "narrow lens" else FINDERS[0], survey)
    picture = cv2.imdecode(np.frombuffer(refusal.value.picture, np.uint8), cv2.IMREAD_COLOR)
    assert (picture[:PANEL_HEIGHT] == RED).all(axis=2).any() or not is_marked
