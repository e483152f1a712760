"""Whole camera frames: the scenery under its light, as the sensor reports it."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from sim.rig.machine import Machine, RigPlace
from sim.rig.view.exposure import GainControl
from sim.rig.view.lens import HEIGHT, WIDTH, Projection, camera_axes, eye_position
from sim.rig.view.light import BRIGHTEST, DIMMEST, Lamps
from sim.rig.view.painter import WHITE, Painter
from sim.rig.view.scenery import OTHER_WALLS, PAPER

FULL_SCALE = 255  # the highest grey level
EXPOSURE = 215.0  # the grey level of a perfect reflector in the dimmest light, before any gain or gamma
SENSOR_NOISE = 2.0  # its standard deviation, in grey levels, which grows as the root of any gain above 1
# The light varies slowly, so it is worked out on a coarse grid. Auto-exposure meters on another.
LIGHT_GRID = (32, 24)
METERING_GRID = (80, 60)
AT_REST = (0.0, 0.0, 0.0)

# In the box, the white level keeps the walls under 13/15 of it and the paper over 14/15.
BETWEEN_WALLS_AND_PAPER = 0.9
# In a room, walls may be as bright as paper, so the white level is just this share of the dimmest paper.
UNDER_THE_PAPER = 0.8
USED_VIEW_DEG = 20.0  # how far from the axis a genome looks
SETTLING_S = 3.0


class FrameState(NamedTuple):
    """This holds all that a frame depends on but the camera's place, so that the frame can be drawn later."""

    velocity: RigPlace  # per second
    triangle_side: str
    lit: NDArray[np.bool_]  # which spotlights are on
    gain: float
    noise_row: int


class Renderer:
    """The renderer draws what a machine's camera sees. Set `triangle_side` to "left" or "right" to swap the targets."""

    def __init__(self, machine: Machine, seed: int) -> None:
        self.machine = machine
        self.triangle_side = "left"
        self._rng = np.random.default_rng(seed)
        self._lamps = Lamps(machine, self._rng)
        webcam = machine.webcam
        self._gain_control = GainControl(machine.auto_exposure, webcam.gamma) if machine.auto_exposure else None
        projection = Projection(machine.lens_deg, webcam.distortion)
        self._painter = Painter(machine, projection)
        light_rays = projection.grid(*LIGHT_GRID).reshape(-1, 2)
        self._light_rays = np.column_stack([light_rays, np.ones(len(light_rays))])
        # For each size of picture, this turns a painted value into a share of the sensor's full scale.
        self._sensitivity = {}
        for size in ((WIDTH, HEIGHT), METERING_GRID):
            tangents = np.linalg.norm(projection.grid(*size), axis=-1)
            self._sensitivity[size] = (self._response(tangents) / WHITE).astype(np.float32)
        # Fresh noise is slow to make, so each frame takes a random band of this.
        self._noise = self._rng.normal(0, SENSOR_NOISE, (2 * HEIGHT, WIDTH)).astype(np.float32)

    @property
    def gain(self) -> float:
        """This is what auto-exposure multiplies the light by at present."""
        return self._gain_control.gain if self._gain_control else 1.0

    def _response(self, tangents: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the share of full scale that a perfect reflector gives, at these tangents from the axis."""
        vignetting = np.cos(np.arctan(tangents)) ** self.machine.webcam.vignetting
        return np.asarray(EXPOSURE / FULL_SCALE * self.machine.light.brightness * vignetting)

    def _signal(self, painted: MatLike, place: RigPlace, lit: NDArray[np.bool_], gain: float) -> MatLike:
        """Return each pixel's grey level as a share of full scale, before noise and saturation."""
        height, width = painted.shape
        signal = cv2.multiply(painted, self._sensitivity[width, height], scale=gain, dtype=cv2.CV_32F)
        if not self._lamps.is_even:
            rays = self._light_rays @ camera_axes(self.machine, place[2])
            coarse = self._lamps.along(eye_position(self.machine, *place), rays, lit)
            columns, rows = LIGHT_GRID
            light = cv2.resize(coarse.reshape(rows, columns).astype(np.float32), (width, height))
            signal = cv2.multiply(signal, light)
        return cv2.pow(signal, 1 / self.machine.webcam.gamma)

    def _mean_grey(self, place: RigPlace) -> float:
        painted = self._painter.still(place, self.triangle_side, METERING_GRID)
        signal = self._signal(painted, place, self._lamps.lit, self.gain)
        return FULL_SCALE * float(np.minimum(signal, 1).mean())

    def advance(self, seconds: float, place: RigPlace) -> None:
        """Let time pass for the lights and for auto-exposure, which now looks from this place."""
        self._lamps.advance(seconds)
        if self._gain_control:
            self._gain_control.advance(seconds, lambda: self._mean_grey(place))

    def settle(self, place: RigPlace) -> None:
        """Let auto-exposure get used to the view from this place."""
        if self._gain_control:
            steps = 30
            for _ in range(steps):
                self.advance(SETTLING_S / steps, place)

    def frame_state(self, velocity: RigPlace = AT_REST) -> FrameState:
        """Return the state of a frame taken now, by a camera with this velocity."""
        return FrameState(velocity, self.triangle_side, self._lamps.lit, self.gain, int(self._rng.integers(HEIGHT)))

    def frame(self, x_mm: float, y_mm: float, turn_deg: float, state: FrameState | None = None) -> NDArray[np.uint8]:
        """Return the grey picture that the camera takes from this place: by default now, and at rest."""
        state = state or self.frame_state()
        place = (x_mm, y_mm, turn_deg)
        painted = self._painter.moving(place, state.velocity, state.triangle_side)
        signal = self._signal(painted, place, state.lit, state.gain)
        noise = self._noise[state.noise_row : state.noise_row + HEIGHT]
        noise_gain = math.sqrt(max(state.gain, 1.0))
        return np.asarray(cv2.addWeighted(signal, FULL_SCALE, noise, noise_gain, 0, dtype=cv2.CV_8U), np.uint8)

    def _grey(self, shade: float, off_axis_deg: float) -> float:
        """Return the grey level of a surface with this reflectance times light, as if nothing saturated."""
        response = float(self._response(np.tan(np.radians(off_axis_deg))))
        return float(FULL_SCALE * (shade * response * self.gain) ** (1 / self.machine.webcam.gamma))

    def white_level(self) -> float:
        """Return the best grey level to call white, at the present gain."""
        machine = self.machine
        on_targets = self._lamps.sloping(np.array(machine.true_target_x_mm)) * machine.light.on_targets
        paper = machine.room.paper if machine.room else PAPER
        dimmest_paper = min(self._grey(paper * on_targets.min(), USED_VIEW_DEG), FULL_SCALE)
        if machine.room:
            return UNDER_THE_PAPER * dimmest_paper
        most_light = DIMMEST + machine.light.spotlights * (BRIGHTEST - DIMMEST)
        brightest_wall = min(self._grey(OTHER_WALLS * most_light, 0.0), dimmest_paper)
        return (dimmest_paper + brightest_wall) / 2 / BETWEEN_WALLS_AND_PAPER
