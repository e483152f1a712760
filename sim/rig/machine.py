"""What a virtual rig is made of. Lengths are in mm from the near left corner of the travel."""

from dataclasses import dataclass, field, replace

DEGREES_PER_UNIT = 10.0  # of the Z axis, which turns the mirror or the camera
SWITCH_CLEARANCE_MM = 5.0  # between the usable travel and each end of an axis
STEPS_PER_UNIT = (80.0, 80.0, 88.889)  # what the motors and belts really do, whatever the board believes
STEPS_PER_TURN = 3200
CAM_DEG = (10.0, 30.0)  # the heading's switch is pressed between these angles, in every turn


@dataclass(frozen=True)
class Machine:
    """The mechanics, the camera and the targets, and how the board differs from one that is new."""

    travel_mm: tuple[float, float]
    start: tuple[float, float, float]  # x, y, and degrees anticlockwise from facing the targets
    switches: bool
    mirror: bool  # a fixed camera over a turning mirror, rather than a camera that turns
    lens_deg: float
    tilt_deg: float  # upwards
    eye_height_mm: float
    target_mm: tuple[float, float]
    target_x_mm: tuple[float, float]
    target_y_mm: float
    changed_settings: dict[int, float] = field(default_factory=dict)
    reports_everything: bool = False  # whether its reports have been set up, which each firmware does differently
    firmware: str = "grbl"
    boot_s: float = 1.0
    camera_delay_s: float = 0.03

    @property
    def settings(self) -> dict[int, float]:
        """Those that its builder has changed, by Grbl's numbers."""
        width, depth = (length + 2 * SWITCH_CLEARANCE_MM for length in self.travel_mm)
        steps = {100 + axis: count for axis, count in enumerate(STEPS_PER_UNIT)}
        return steps | {130: width, 131: depth} | self.changed_settings

    def with_settings(self, settings: dict[int, float]) -> "Machine":
        return replace(self, changed_settings=self.changed_settings | settings)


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
            1: 255, 11: 0.5, 22: 1, 25: 6000.0,
            110: 12000.0, 111: 12000.0, 112: 3000.0, 120: 1000.0, 121: 1000.0, 122: 500.0,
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
        changed_settings={110: 5000.0, 111: 5000.0, 120: 500.0, 121: 500.0},
    ),
}  # fmt: skip
