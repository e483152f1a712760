"""What a virtual rig is made of. Lengths are in mm from the near left corner of the travel."""

from dataclasses import dataclass, field, replace

DEGREES_PER_UNIT = 10.0  # of the Z axis, which turns the mirror or the camera
SWITCH_CLEARANCE_MM = 5.0  # between the usable travel and each end of an axis

FACTORY_SETTINGS: dict[int, float] = {
    0: 10, 1: 25, 2: 0, 3: 0, 4: 0, 5: 0, 6: 0, 10: 1, 11: 0.01, 12: 0.002, 13: 0, 20: 0, 21: 0, 22: 0, 23: 0,
    24: 25.0, 25: 500.0, 26: 250, 27: 1.0, 30: 1000, 31: 0, 32: 0, 100: 250.0, 101: 250.0, 102: 250.0,
    110: 500.0, 111: 500.0, 112: 500.0, 120: 10.0, 121: 10.0, 122: 10.0, 130: 200.0, 131: 200.0, 132: 200.0,
}  # fmt: skip


@dataclass(frozen=True)
class Dialect:
    """Where the three firmwares differ."""

    banner: str
    identity: tuple[str, ...]
    receive_bytes: int
    line_length: int
    blocks: int
    reboots_on_open: bool = False
    clamps_jogs: bool = False  # at a soft limit, rather than refuse them
    cancel_drops_lines: bool = False
    hidden_settings: frozenset[int] = frozenset()


DIALECTS = {
    "grbl": Dialect("Grbl 1.1h ['$' for help]", ("[VER:1.1h.20190830:]", "[OPT:V,15,128]"), 128, 79, 15, True),
    "grblhal": Dialect(
        "GrblHAL 1.1f ['$' or '$HELP' for help]",
        ("[VER:1.1f.20240402:]", "[FIRMWARE:grblHAL]"),
        1024,
        256,
        100,
        cancel_drops_lines=True,
    ),
    "fluidnc": Dialect(
        "Grbl 3.9 [FluidNC v3.9.1 (noradio) '$' for help]",
        ("[VER:3.9 FluidNC v3.9.1:]", "[MSG: Machine: virtual]"),
        256,
        254,
        15,
        clamps_jogs=True,
        hidden_settings=frozenset({0, 1, 2, 3, 4, 5, 6, 11, 12, 24, 25, 26, 27, 31}),
    ),
}


@dataclass(frozen=True)
class Machine:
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
    firmware: str = "grbl"
    boot_s: float = 1.0
    camera_delay_s: float = 0.03

    @property
    def settings(self) -> dict[int, float]:
        width, depth = (length + 2 * SWITCH_CLEARANCE_MM for length in self.travel_mm)
        return FACTORY_SETTINGS | {130: width, 131: depth} | self.changed_settings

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
            1: 255, 10: 3, 11: 0.5, 21: 1, 22: 1, 25: 6000.0,
            110: 12000.0, 111: 12000.0, 112: 3000.0, 120: 1000.0, 121: 1000.0, 122: 500.0,
        },
    ),
    # A pen plotter with a webcam on a third motor, whose settings nobody has touched yet.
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
