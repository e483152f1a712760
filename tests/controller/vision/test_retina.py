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


@pytest.mark.parametrize("distortion", [-0.3, 0.1])
def test_distortion_is_undone(image, distortion):
    focal = 200 / math.tan(math.radians(19.5))
    offsets = np.stack(np.meshgrid(np.arange(500) - 249.5, np.arange(500) - 249.5), axis=-1)
    squared = np.sum((offsets / focal) ** 2, axis=-1, keepdims=True)
    sources = (199.5 + offsets / (1 + distortion * squared)).astype(np.float32)
    distorted = cv2.remap(image, sources, None, cv2.INTER_NEAREST)
    fov_deg = 2 * math.degrees(math.atan(250 / focal))
    assert read(distorted, fov_deg=fov_deg, distortion=distortion) == pytest.approx([0.4, 0.2, 0.6, 29 / 30], abs=0.15)
    assert read(distorted, fov_deg=fov_deg)[2] < 0.3
