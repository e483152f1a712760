"""Where a direction seen by the robot falls in the camera's frame."""

import math
from typing import Any, NamedTuple

from controller.rig.rig_file import CameraSettings

SPINS = {"no": 0, "anticlockwise": 1, "clockwise": -1}


class Optics(NamedTuple):
    """A pinhole camera. Angles are in radians."""

    focal: float  # in pixels
    tilt: float
    rotation: float
    flip: bool
    spin: int

    @classmethod
    def of(cls, camera: CameraSettings, width: int) -> "Optics":
        focal = width / 2 / math.tan(math.radians(camera.fov_deg / 2))
        tilt, rotation = math.radians(camera.tilt_deg), math.radians(camera.rotation_deg)
        return cls(focal, tilt, rotation, camera.flip, SPINS[camera.rotates])

    def upright(self, right: Any, up: Any) -> Any:
        """The ray (1 forward, `right`, `up`), as a complex offset in pixels from the centre, before its rotation."""
        cosine, sine = math.cos(self.tilt), math.sin(self.tilt)
        return self.focal * ((-right if self.flip else right) + 1j * (up * cosine - sine)) / (cosine + up * sine)

    def angle(self, heading: Any) -> Any:
        """How far the image is rotated anticlockwise at this heading."""
        return self.rotation + self.spin * (heading - math.pi / 2)
