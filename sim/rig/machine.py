"""What a virtual rig is made of. Lengths are in mm from the near left corner of the travel."""

import math
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from sim.rig.codes import SettingNumber
from sim.rig.conditions import SPOTLIT, AutoExposure, Lighting, OrdinaryRoom, Webcam, Workmanship

RigPlace: TypeAlias = tuple[float, float, float]  # x, y, and degrees anticlockwise from facing the targets

DEGREES_PER_UNIT = 10.0  # of the Z axis, which turns the mirror or the camera
SWITCH_CLEARANCE_MM = 5.0  # between the usable travel and each end of an axis
STEPS_PER_UNIT = (80.0, 80.0, 88.889)  # what the motors and belts really do, whatever the board believes
STEPS_PER_TURN = 3200
CAM_DEG = (10.0, 30.0)  # the heading's switch is pressed between these angles, in every turn


@dataclass(frozen=True)
class Machine:
    """A machine is the mechanics, the camera and the targets, and the ways in which its board is not as new."""

    travel_mm: tuple[float, float]
    start: RigPlace
    switches: bool  # whether it has limit switches, and so can home
    mirror: bool  # a fixed camera over a turning mirror, rather than a camera that turns
    lens_deg: float  # across the frame, were there no distortion
    tilt_deg: float  # upwards
    eye_height_mm: float  # above where the targets' bases should be
    target_mm: tuple[float, float]  # base and height
    target_x_mm: tuple[float, float]  # of the left one and the right one, as their builder noted them
    target_y_mm: float
    changed_settings: dict[int, float] = field(default_factory=dict)
    reports_everything: bool = False  # whether its reports have been set up, which each firmware does differently
    firmware: str = "grbl"
    boot_s: float = 1.0
    camera_delay_s: float = 0.03  # from the middle of a frame's exposure until it arrives
    webcam: Webcam = field(default_factory=Webcam)
    auto_exposure: AutoExposure | None = None
    room: OrdinaryRoom | None = None  # without one, the machine stands in a grey box
    light: Lighting = SPOTLIT
    build: Workmanship = field(default_factory=Workmanship)

    @property
    def true_target_x_mm(self) -> tuple[float, float]:
        """Return where the middles of the left and the right target really are."""
        left, right = self.target_x_mm
        left_shift, right_shift = self.build.targets_shifted_mm
        return left + left_shift, right + right_shift

    def lens_from_axis(self, turn_deg: float) -> tuple[float, float]:
        """Return how far the lens is from the heading's axis, along x and y, at this turn."""
        right, ahead = self.build.lens_offset_mm
        cosine = math.cos(math.radians(turn_deg))
        sine = math.sin(math.radians(turn_deg))
        return right * cosine - ahead * sine, right * sine + ahead * cosine

    @property
    def settings(self) -> dict[int, float]:
        """Return the settings that the machine's builder has changed, by Grbl's numbers."""
        settings = {}
        for axis, count in enumerate(STEPS_PER_UNIT):
            settings[SettingNumber.STEPS_PER_MM + axis] = count
        for axis, length in enumerate(self.travel_mm):
            settings[SettingNumber.MAX_TRAVEL + axis] = length + 2 * SWITCH_CLEARANCE_MM
        return settings | self.changed_settings

    def with_settings(self, settings: dict[int, float]) -> "Machine":
        """Return the same machine with these settings changed too."""
        return replace(self, changed_settings=self.changed_settings | settings)


def _for_each_axis(first: SettingNumber, *values: float) -> dict[int, float]:
    """Return a setting's values for X, Y and any Z, by their numbers."""
    return {first + axis: value for axis, value in enumerate(values)}


MACHINES = {
    # After the Sussex gantry: full size, homed, with a mirror, and set up properly.
    "gantry": Machine(
        travel_mm=(1350.0, 850.0),
        start=(1330.0, 830.0, -10.0),
        switches=True,
        mirror=True,
        lens_deg=56.0,
        tilt_deg=0.0,
        eye_height_mm=110.0,
        target_mm=(200.0, 225.0),
        target_x_mm=(375.0, 975.0),
        target_y_mm=925.0,
        changed_settings={
            SettingNumber.STEP_IDLE_DELAY: 255,  # which keeps the motors holding at rest
            SettingNumber.JUNCTION_DEVIATION: 0.5,
            SettingNumber.HOMING: 1,
            SettingNumber.HOMING_SPEED: 6000.0,
            **_for_each_axis(SettingNumber.MAX_RATE, 12000.0, 12000.0, 3000.0),
            **_for_each_axis(SettingNumber.ACCELERATION, 1000.0, 1000.0, 500.0),
        },
        reports_everything=True,
    ),
    # A pen plotter with a webcam on a third motor, whose speeds nobody has tuned yet.
    "plotter": Machine(
        travel_mm=(400.0, 400.0),
        start=(60.0, 40.0, 24.0),
        switches=False,
        mirror=False,
        lens_deg=70.0,
        tilt_deg=3.0,
        eye_height_mm=33.0,
        target_mm=(59.0, 67.0),
        target_x_mm=(111.0, 289.0),
        target_y_mm=422.0,
        changed_settings={
            **_for_each_axis(SettingNumber.MAX_RATE, 5000.0, 5000.0),
            **_for_each_axis(SettingNumber.ACCELERATION, 500.0, 500.0),
        },
    ),
}
