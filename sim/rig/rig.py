"""The board, the camera and their faults, with no I/O and no clock."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim.rig.board.dialects import DIALECTS
from sim.rig.codes import AlarmNumber, SettingNumber
from sim.rig.faults import INPUTS
from sim.rig.machine import DEGREES_PER_UNIT, STEPS_PER_TURN, SWITCH_CLEARANCE_MM, Machine, RigPlace
from sim.rig.render import FrameState, Renderer

LOST_CHARACTERS = 0.03  # the share that the garble fault drops
REBOOT_SPEED_UP = 10  # the reset fault reboots the board this many times as fast as opening its port does
MIRROR_TURN_LIMIT_DEG = 3600.0
CABLE_TURN_LIMIT_DEG = 720.0  # a camera that turns winds up its cable


@dataclass
class LatentImage:
    """A latent image is a frame that has been exposed. It is drawn only if its pixels are asked for."""

    renderer: Renderer
    place: RigPlace
    state: FrameState

    @cached_property
    def pixels(self) -> NDArray[np.uint8]:
        """These are the frame's grey levels."""
        return self.renderer.frame(*self.place, self.state)


def _white_level(machine: Machine) -> float:
    """Return the grey level to call white, for a camera that faces the targets from the middle of the travel."""
    width, depth = machine.travel_mm
    renderer = Renderer(machine, seed=0)
    renderer.settle((width / 2, depth / 2, 0.0))
    return renderer.white_level()


class VirtualRig:
    """A virtual rig joins a board to the camera that it moves, and lets faults strike them."""

    def __init__(self, machine: Machine, faults: dict[str, float], seed: int) -> None:
        """`faults` gives the seconds of jogging after which each one strikes."""
        self.machine = machine
        self._pending_faults = dict(faults)
        self.firmware = DIALECTS[machine.firmware](machine)
        self.renderer = Renderer(machine, seed)
        self.firmware.homing_fails = "homing" in faults
        self.faults: set[str] = set()  # those that have struck
        self._rng = np.random.default_rng(seed)
        self._latest: LatentImage | None = None

    @property
    def place(self) -> RigPlace:
        """Return where the carriage really is: its x and y in mm, and its turn in degrees."""
        x, y, z = self.firmware.carriage.position
        return x, y, z * DEGREES_PER_UNIT

    def _strike(self, fault: str) -> None:
        self.faults.add(fault)
        if fault == "reset":
            self.firmware.power_on(self.machine.boot_s / REBOOT_SPEED_UP)
        elif fault == "bumper":
            self.firmware.alarm(AlarmNumber.HARD_LIMIT)
        elif fault in INPUTS:
            self.firmware.pressed.add(INPUTS[fault])

    def advance(self, seconds: float) -> bytes:
        """Let time pass, and return what the board sent meanwhile."""
        for fault, due_s in list(self._pending_faults.items()):
            if self.firmware.jogged_s >= due_s:
                del self._pending_faults[fault]
                self._strike(fault)
        self.firmware.race_next_jog = "run-race" in self.faults
        self.firmware.advance(seconds)
        replies = b"" if "port-mute" in self.faults else bytes(self.firmware.output)
        self.firmware.output.clear()
        if "garble" in self.faults:
            return bytes(byte for byte in replies if self._rng.random() > LOST_CHARACTERS)
        return replies

    def expose(self, place: RigPlace, seconds: float) -> LatentImage | None:
        """Return the frame that the camera sends from this place, `seconds` after its last, if it sends one."""
        if self.faults & {"camera-stall", "camera-unplug"}:
            return None
        if self._latest is None:
            self.renderer.settle(place)
        elif "camera-freeze" in self.faults:
            return self._latest
        last_place = self._latest.place if self._latest else place
        x_speed, y_speed, turn_speed = (np.subtract(place, last_place) / seconds).tolist()
        self.renderer.advance(seconds, place)
        self._latest = LatentImage(self.renderer, place, self.renderer.frame_state((x_speed, y_speed, turn_speed)))
        return self._latest

    def frame(self, place: RigPlace, seconds: float) -> NDArray[np.uint8] | None:
        """Expose a frame, and return its pixels at once."""
        latent = self.expose(place, seconds)
        return latent.pixels if latent else None

    def truth(self) -> dict[str, Any]:
        """Return what someone standing beside the rig would see."""
        x, y, turn = self.place
        return {
            "version": 1,
            "x_mm": x,
            "y_mm": y,
            "turn_deg": turn,
            "state": self.firmware.state,
            "moving": self.firmware.planner.moving,
            "odometer_mm": self.firmware.carriage.odometer_mm,
            "crashed": self.firmware.crashed,
            "triangle": self.renderer.triangle_side,
            "faults": sorted(self.faults),
        }

    def rig_file(self, port: str, url: str) -> dict[str, Any]:
        """Return the controller's settings for this rig, as a perfect calibration would find them."""
        machine = self.machine
        axes = {
            "travel_mm": list(machine.travel_mm),
            "homing": machine.switches,
            "degrees_per_unit": DEGREES_PER_UNIT,
            "steps_per_turn": STEPS_PER_TURN,
            "turn_limit_deg": MIRROR_TURN_LIMIT_DEG if machine.mirror else CABLE_TURN_LIMIT_DEG,
        }
        if machine.switches:
            switch_mm = self.firmware.home + self.firmware.settings[SettingNumber.PULL_OFF]
            axes["corner"] = [switch_mm - SWITCH_CLEARANCE_MM - travel for travel in machine.travel_mm]
            axes["heading_zero"] = self.firmware.home
        mirror_deg = 180.0 if machine.mirror else 0.0
        return {
            "version": 2,
            "board": {"port": port},
            "axes": axes,
            "camera": {
                "source": f"{url}/camera.mjpg",
                "fov_deg": machine.lens_deg,
                "distortion": machine.webcam.distortion,
                "tilt_deg": machine.tilt_deg,
                "flip": machine.mirror,
                "rotation_deg": math.remainder(mirror_deg + machine.build.roll_deg, 360),
                "rotates": "anticlockwise" if machine.mirror else "no",
                "levels": [0.0, round(_white_level(machine), 1)],
                "delay_s": machine.camera_delay_s,
            },
            "telemetry": {"name": "virtual"},
            "targets": {"x_mm": list(machine.target_x_mm), "y_mm": machine.target_y_mm, "swap_url": f"{url}/triangle"},
        }
