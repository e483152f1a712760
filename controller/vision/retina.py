"""Read the few pixels that a genome uses, each averaged over its area of the frame."""

import cmath
import math
from collections.abc import Sequence

import cv2
from cv2.typing import MatLike

from controller.support.fault import Fault
from controller.vision.optics import Optics
from protocol.networks.wiring import CENTRE, pixel_pitch
from protocol.rig.rig_file import CameraSettings

# A saturated pixel reads as typical simulated paper. The simulation never gives exactly 1, which would
# pass a threshold that evolution has only ever seen shut.
BRIGHTEST = 29 / 30
TOO_NARROW = "the genome's pixels fall outside the frame; check camera.fov_deg, or use a wider lens"
# Each colour has this share in a grey level.
BLUE = 0.114
GREEN = 0.587
RED = 0.299


def crop_of(camera: CameraSettings, image: MatLike) -> MatLike:
    """Return the part of a frame that `camera.crop` names, or raise `Fault` if it doesn't fit."""
    height, width = image.shape[:2]
    left, top, across, down = camera.crop or (0, 0, width, height)
    if left + across > width or top + down > height or across == 0 or down == 0:
        raise Fault(f"camera.crop doesn't fit in the {width} × {height} frame")
    return image[top : top + down, left : left + across]


def as_grey(image: MatLike) -> MatLike:
    """Return a grey image for one that is grey or BGR."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


class Retina:
    """It reads a genome's pixels from frames. `fits` says whether they lie within the frame at every heading."""

    def __init__(
        self, camera: CameraSettings, fov_deg: float, pixels: Sequence[tuple[int, int]], image: MatLike
    ) -> None:
        """`pixels` are (row, column) in the genome's 40 × 40 view, which is `fov_deg` wide. `image` is any frame."""
        self._camera = camera
        self._shape = image.shape
        height, width = crop_of(camera, image).shape[:2]
        self._optics = Optics.of(camera, width)
        pitch = pixel_pitch(fov_deg)
        self._side = max(1, round(pitch * self._optics.focal))
        self._middle = complex(width - self._side, height - self._side) / 2
        rays = [((column - CENTRE) * pitch, (CENTRE - row) * pitch) for row, column in pixels]
        self._offsets = [complex(self._optics.upright(right, up)) for right, up in rays]
        headings_deg = range(360) if self._optics.spin else [0]
        self.fits = all(
            0 <= left <= width - side and 0 <= top <= height - side
            for heading_deg in headings_deg
            for left, top, side in self.boxes(math.radians(heading_deg))
        )

    def boxes(self, heading: float) -> list[tuple[int, int, int]]:
        """Return the left, top and side of each pixel's square in the cropped frame."""
        turn = cmath.rect(1, self._optics.angle(heading))
        corners = (self._middle + (offset * turn).conjugate() for offset in self._offsets)
        return [(round(corner.real), round(corner.imag), self._side) for corner in corners]

    def read(self, image: MatLike, heading: float) -> list[float]:
        """Return each pixel's brightness, from 0 to `BRIGHTEST`. Raise `Fault` for a frame of another size."""
        if image.shape != self._shape:
            raise Fault("the camera changed its frame size")
        image = crop_of(self._camera, image)
        black, white = self._camera.levels
        values = []
        for left, top, side in self.boxes(heading):
            square = image[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
            mean = cv2.mean(square)
            grey = mean[0] if image.ndim == 2 else BLUE * mean[0] + GREEN * mean[1] + RED * mean[2]
            brightness = (grey - black) / (white - black)
            values.append(min(max(brightness, 0.0), BRIGHTEST))
        return values
