"""Where a direction seen by the robot falls in the camera's frame."""

import math
from typing import Any, NamedTuple

from protocol.rig.rig_file import CameraSettings

SPINS = {"no": 0, "anticlockwise": 1, "clockwise": -1}


class Optics(NamedTuple):
    """A pinhole camera. Angles are in radians. Its methods take numbers or arrays, and return the same."""

    focal: float  # in pixels
    tilt: float
    rotation: float
    flip: bool
    spin: int  # one of `SPINS`

    @classmethod
    def of(cls, camera: CameraSettings, width: int) -> "Optics":
        """Make the optics of a rig file's camera, whose cropped frames are `width` pixels wide."""
        focal = width / 2 / math.tan(math.radians(camera.fov_deg / 2))
        tilt = math.radians(camera.tilt_deg)
        rotation = math.radians(camera.rotation_deg)
        return cls(focal, tilt, rotation, camera.flip, SPINS[camera.rotates])

    def upright(self, right: Any, up: Any) -> Any:
        """Return where the ray (1 forward, `right`, `up`) falls, as a complex offset in pixels before rotation."""
        cosine = math.cos(self.tilt)
        sine = math.sin(self.tilt)
        across = -right if self.flip else right
        above = up * cosine - sine
        depth = cosine + up * sine
        return self.focal * (across + 1j * above) / depth

    def angle(self, heading: Any) -> Any:
        """Return how far the image is rotated anticlockwise at this heading."""
        return self.rotation + self.spin * (heading - math.pi / 2)
