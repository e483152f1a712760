"""Where a direction seen by the robot falls in the camera's frame."""

import math
from typing import Any, NamedTuple

import numpy as np

from protocol.rig.rig_file import CameraSettings

SPINS = {"no": 0, "anticlockwise": 1, "clockwise": -1}
LEAST_SQUEEZE = 0.05  # keeps the corners of a very distorted frame at a finite angle


class Optics(NamedTuple):
    """A camera with radial distortion. Angles are in radians. Its methods take numbers or arrays, and return the same.

    What the lens puts r focal lengths from the middle, a pinhole would put at r / (1 + distortion × r²). This is the
    division model, which can be inverted exactly. Near the middle, `distortion` is the same as OpenCV's k1.
    """

    focal: float  # in pixels
    tilt: float
    rotation: float
    flip: bool
    spin: int  # one of `SPINS`
    distortion: float

    @classmethod
    def of(cls, camera: CameraSettings, width: int) -> "Optics":
        """Make the optics of a rig file's camera, whose cropped frames are `width` pixels wide."""
        focal = width / 2 / math.tan(math.radians(camera.fov_deg / 2))
        tilt = math.radians(camera.tilt_deg)
        rotation = math.radians(camera.rotation_deg)
        return cls(focal, tilt, rotation, camera.flip, SPINS[camera.rotates], camera.distortion)

    def upright(self, right: Any, up: Any) -> Any:
        """Return where the ray (1 forward, `right`, `up`) falls, as a complex offset in pixels before rotation."""
        cosine = math.cos(self.tilt)
        sine = math.sin(self.tilt)
        across = -right if self.flip else right
        above = up * cosine - sine
        depth = cosine + up * sine
        pinhole = (across + 1j * above) / depth
        root = np.sqrt(np.maximum(1 - 4 * self.distortion * abs(pinhole) ** 2, 0))
        return self.focal * pinhole * 2 / (1 + root)

    def ray(self, offset: Any) -> tuple[Any, Any]:
        """Return the `right` and `up` of the ray that falls at an offset. This undoes `upright`."""
        distorted = offset / self.focal
        pinhole = distorted / np.maximum(1 + self.distortion * abs(distorted) ** 2, LEAST_SQUEEZE)
        cosine = math.cos(self.tilt)
        sine = math.sin(self.tilt)
        forward = cosine - pinhole.imag * sine
        right = -pinhole.real if self.flip else pinhole.real
        return right / forward, (sine + pinhole.imag * cosine) / forward

    def angle(self, heading: Any) -> Any:
        """Return how far the image is rotated anticlockwise at this heading."""
        return self.rotation + self.spin * (heading - math.pi / 2)
