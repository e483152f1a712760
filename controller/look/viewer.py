"""A camera and a genome with no gantry: each tick reads the pixels and steps the network, as in a trial."""

import base64
import math
import random
import threading
from typing import Any, Literal

import cv2
from cv2.typing import MatLike

from controller.look.greys import Greys, advice_on, find_greys, grey_at, sharpness, white_for
from controller.support.fault import Fault
from controller.vision.camera import FrameSource
from controller.vision.camera_checks import STALE_S
from controller.vision.retina import Retina, as_grey, crop_of
from protocol.genome import Genome
from protocol.motion import demand, wheels
from protocol.networks.kind import sensor_pixels
from protocol.networks.machinery.plain import PlainNetwork
from protocol.rig.rig_file import CameraSettings
from protocol.scene import Robot

FACING_THE_TARGETS = math.pi / 2  # the heading, which matters only to an image that turns with it
MEASURE_S = 0.4  # between measurements of the greys
UNCHANGED_S = 3.0
SHOWN_WIDTH = 640  # pixels, at most
JPEG_QUALITY = 75
TOO_NARROW_TO_LOOK = "Some of the genome's pixels fall outside the frame. Check --fov, or use a wider lens."

Surface = Literal["paper", "card"]


def _as_data_url(grey: MatLike) -> str:
    height, width = grey.shape
    if width > SHOWN_WIDTH:
        shown_height = max(1, round(height * SHOWN_WIDTH / width))
        grey = cv2.resize(grey, (SHOWN_WIDTH, shown_height), interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"


def is_calibrated(settings: CameraSettings) -> bool:
    """Return whether a camera's levels have been set."""
    return settings.levels != CameraSettings(source=settings.source).levels


class Viewer:
    """One thread calls `tick`. The page's threads call the other methods."""

    def __init__(self, camera: FrameSource, settings: CameraSettings, genome: Genome | None, robot: Robot) -> None:
        """The camera has given its first frame. Raise `Fault` if the settings don't suit it."""
        assert camera.frame, "a viewer starts after the first frame"
        self.trouble: str | None = None  # why the picture isn't live
        self._camera = camera
        self._settings = settings
        self._is_calibrated = is_calibrated(settings)
        self._robot = robot
        self._network = PlainNetwork(genome.kind, genome.network()) if genome else None
        self._pixels = sensor_pixels(self._network.network) if self._network else {}
        self._rng = random.Random()
        self._lock = threading.Lock()
        self._image = camera.frame.image  # that the last tick read
        self._is_unchanging = False
        self._found = Greys()
        self._clicked = Greys()
        self._measured_at = -math.inf
        self._sharpness = 0
        self._readings = [0.0] * len(self._pixels)
        self._wheels = (0.0, 0.0)
        self._ticks = 0
        self._retina_levels = settings.levels
        self._retina = self._new_retina()

    def _new_retina(self) -> Retina:
        settings = self._settings.model_copy(update={"levels": self._retina_levels})
        return Retina(settings, self._robot.fov_deg, list(self._pixels.values()), self._image)

    def _grey(self) -> MatLike:
        return as_grey(crop_of(self._settings, self._image))

    def _greys(self) -> Greys:
        greys = self._found
        if self._clicked.paper is not None:
            greys = greys._replace(paper=self._clicked.paper, brightest_paper=None)
        if self._clicked.card is not None:
            greys = greys._replace(card=self._clicked.card)
        return greys

    def _levels(self) -> tuple[tuple[float, float], str]:
        """Return the levels to read with, and where they come from."""
        if self._clicked.paper is not None:
            return (0.0, white_for(self._clicked.paper)), "from your click"
        if self._is_calibrated:
            return self._settings.levels, "from the rig file"
        if self._found.paper is not None:
            return (0.0, white_for(self._found.paper)), "from the picture"
        return self._settings.levels, "until paper is found"

    def _measure(self, now: float) -> None:
        if now - self._measured_at >= MEASURE_S:
            self._measured_at = now
            grey = self._grey()
            self._found = find_greys(grey) or self._found  # looking away must not turn the dark into white
            self._sharpness = sharpness(grey)
        levels, _ = self._levels()
        if levels != self._retina_levels:
            self._retina_levels = levels
            self._retina = self._new_retina()

    def _step(self, image: MatLike, now: float) -> None:
        if image.shape != self._image.shape:
            raise Fault("the camera changed its frame size")
        self._image = image
        self._measure(now)
        if self._network:
            self._readings = self._retina.read(image, FACING_THE_TARGETS)
            noise = [self._rng.uniform(-1, 1) for _ in range(self._network.noise_inputs)]
            left, right = wheels(self._network.step(self._readings + noise).output)
            self._wheels = (float(left), float(right))
            self._ticks += 1

    def tick(self, now: float) -> None:
        """Step on the newest frame. Without a live one the network waits, and `trouble` says why."""
        frame = self._camera.frame
        assert frame, "a camera keeps its last frame"
        with self._lock:
            self._is_unchanging = now - frame.changed_at > UNCHANGED_S
            try:
                if self._camera.trouble:
                    raise Fault(self._camera.trouble)
                if now - frame.arrived_at > STALE_S:
                    raise Fault("the camera has stalled")
                self._step(frame.image, now)
            except Fault as fault:
                self.trouble = str(fault)
                self._wheels = (0.0, 0.0)
            else:
                self.trouble = None

    def reset_network(self) -> None:
        """Start the network afresh, as a trial does."""
        with self._lock:
            self._ticks = 0
            if self._network:
                self._network.reset()

    def click(self, surface: Surface, across: float, down: float) -> None:
        """Take the grey at these shares of the picture's width and height as the paper's, or as the card's."""
        with self._lock:
            self._clicked = self._clicked._replace(**{surface: grey_at(self._grey(), across, down)})

    def forget_clicks(self) -> None:
        """Go back to the greys that are found in the picture."""
        with self._lock:
            self._clicked = Greys()

    def _advice(self, white: float) -> list[str]:
        advice = advice_on(self._greys(), white) + self._camera.notes
        if not self._retina.fits:
            advice.append(TOO_NARROW_TO_LOOK)
        if self._is_unchanging and not self.trouble:
            advice.append("The picture isn't changing. Move something in view, to see whether the camera is frozen.")
        return advice

    def _brain(self) -> dict[str, Any]:
        speed, turn = demand(*self._wheels)
        parts = zip(self._pixels, self._retina.boxes(FACING_THE_TARGETS), self._readings, strict=True)
        return {
            "pixels": [{"node": node, "box": box, "reads": reads} for node, box, reads in parts],
            "wheels": self._wheels,
            "speed": speed,
            "turn": turn,
            "ticks": self._ticks,
        }

    def view(self) -> dict[str, Any]:
        """Return all that the page shows of the last tick. Boxes are in the pixels of a frame of `size`."""
        with self._lock:
            grey = self._grey()
            height, width = grey.shape
            (_, white), origin = self._levels()
            view = {
                "trouble": self.trouble,
                "size": (width, height),
                **self._greys()._asdict(),
                "has_clicks": self._clicked != Greys(),
                "white": white,
                "white_origin": origin,
                "sharpness": self._sharpness,
                "advice": self._advice(white),
                "brain": self._brain() if self._network else None,
            }
        return view | {"picture": _as_data_url(grey)}
