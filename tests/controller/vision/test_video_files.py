"""A video file in place of a camera."""

import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from controller.vision.camera import Camera
from protocol.rig.rig_file import CameraSettings
from tests.support.live_rig import wait_for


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
