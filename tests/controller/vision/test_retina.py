"""From a frame to the genome's pixels."""

import math

import cv2
import numpy as np
import pytest

from controller.vision.retina import Retina
from protocol.rig.rig_file import CameraSettings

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
