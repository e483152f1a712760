"""Read the few pixels that a genome uses, each averaged over its area of the frame."""

import cmath
import math
from collections.abc import Sequence
from typing import Any

import cv2

from controller.rig.rig_file import CameraSettings
from controller.support.fault import Fault
from controller.vision.optics import Optics
from protocol.networks.wiring import CENTRE, pixel_pitch

# A saturated pixel reads as typical simulated paper. The simulation never gives exactly 1, which would
# pass a threshold that evolution has only ever seen shut.
BRIGHTEST = 29 / 30
TOO_NARROW = "the genome's pixels fall outside the frame; check camera.fov_deg, or use a wider lens"
BLUE, GREEN, RED = 0.114, 0.587, 0.299


def crop_of(camera: CameraSettings, image: Any) -> Any:
    height, width = image.shape[:2]
    left, top, across, down = camera.crop or (0, 0, width, height)
    if left + across > width or top + down > height or not across * down:
        raise Fault(f"camera.crop doesn't fit in the {width} × {height} frame")
    return image[top : top + down, left : left + across]


class Retina:
    def __init__(self, camera: CameraSettings, fov_deg: float, pixels: Sequence[tuple[int, int]], image: Any) -> None:
        """`pixels` are (row, column) in the genome's 40 × 40 view, which is `fov_deg` wide."""
        self._camera, self._shape = camera, image.shape
        height, width = crop_of(camera, image).shape[:2]
        self._optics, pitch = Optics.of(camera, width), pixel_pitch(fov_deg)
        self._side = max(1, round(pitch * self._optics.focal))
        self._middle = complex(width - self._side, height - self._side) / 2
        self._offsets = [
            self._optics.upright((column - CENTRE) * pitch, (CENTRE - row) * pitch) for row, column in pixels
        ]
        headings = [math.radians(degrees) for degrees in range(360 if self._optics.spin else 1)]
        self.fits = all(
            0 <= left <= width - self._side and 0 <= top <= height - self._side
            for heading in headings
            for left, top, _ in self.boxes(heading)
        )

    def boxes(self, heading: float) -> list[tuple[int, int, int]]:
        """The left, top and side of each pixel's square in the cropped frame."""
        turn = cmath.rect(1, self._optics.angle(heading))
        corners = (self._middle + (offset * turn).conjugate() for offset in self._offsets)
        return [(round(corner.real), round(corner.imag), self._side) for corner in corners]

    def read(self, image: Any, heading: float) -> list[float]:
        if image.shape != self._shape:
            raise Fault("the camera changed its frame size")
        image, (black, white), values = crop_of(self._camera, image), self._camera.levels, []
        for left, top, side in self.boxes(heading):
            mean = cv2.mean(image[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)])
            grey = mean[0] if image.ndim == 2 else BLUE * mean[0] + GREEN * mean[1] + RED * mean[2]
            values.append(min(max((grey - black) / (white - black), 0.0), BRIGHTEST))
        return values
