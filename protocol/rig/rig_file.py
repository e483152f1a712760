"""The rig file. Its lengths are real millimetres, from the near left corner of the travel as one faces the targets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from protocol.scene import Length
from protocol.support.settings import Number, Pair, SettingsSection, Whole, read_toml, to_toml, validate
from protocol.trial import Share

VERSION = 2  # which added `camera.distortion`, `axes.clearance_mm` and `[measured]`
LETTERS = "XYZABC"
HEADING = 2  # its index in anything that is given for x, y and the heading

RigCoordinate = Annotated[Number, Field(ge=-100_000, le=100_000)]
Pixels = Annotated[Whole, Field(ge=0, le=16_384)]


def _axis(value: object) -> str:
    name = str(value).strip().upper().removeprefix("+")
    if name.removeprefix("-") not in list(LETTERS):
        raise ValueError(f"should be one of {', '.join(LETTERS)}, with a minus sign if it runs the other way")
    return name


def _sign(axis: str) -> float:
    return -1.0 if axis.startswith("-") else 1.0


def _number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


Axis = Annotated[str, BeforeValidator(_axis)]


class BoardSettings(SettingsSection):
    """`[board]` says how to reach the drive."""

    port: str = Field(min_length=1, description="The port of the {boards} board: serial, or socket://HOST:PORT.")
    baud: Whole = Field(115_200, ge=9600, le=4_000_000, description="Its speed.")


class Axes(SettingsSection):
    """`[axes]` gives the travel, and says which of the machine's axes does what."""

    travel_mm: Pair[Length] = Field(description="[across, towards the targets]. No move ever leaves this rectangle.")
    x: Axis = Field("X", description='The axis that moves right, as one faces the targets; "-X" if it moves left.')
    y: Axis = Field("Y", description="The axis that moves towards the targets.")
    heading: Axis = Field("Z", description="The axis that turns the view anticlockwise, seen from above.")
    degrees_per_unit: Number = Field(10.0, ge=0.1, le=360, description="Of the heading axis. About 10 works best.")
    steps_per_turn: Annotated[Number, Field(ge=1, le=1e8)] | None = Field(
        None, examples=[3200], description="Of the heading: the motor's steps, times its microsteps and any gearing."
    )
    turn_limit_deg: Number = Field(720.0, ge=270, le=100_000, description="How far it may turn each way from its zero.")
    clearance_mm: Annotated[Number, Field(ge=0, le=10_000)] | None = Field(
        None, examples=[45], description="How far the carriage and the camera reach from the heading's axis."
    )
    homing: bool = Field(
        False, description="Whether to find the position with {homing}. If not, you jog to the corner."
    )
    corner: Pair[RigCoordinate] | None = Field(
        None, examples=[[-400.0, -400.0]], description="With homing: the near left corner, on the x and y axes."
    )
    heading_zero: RigCoordinate = Field(
        0.0, description="With homing: the heading axis's position mid-way in its turn."
    )
    facing_deg: Number = Field(
        0.0, ge=-180, le=180, description="The turn from its zero to face the targets. Calibrated."
    )
    scale: Annotated[Number, Field(gt=0, le=10)] | None = Field(
        None,
        examples=[0.25],
        description="Of the genome's lengths and speed. Left out: the largest that fits, up to 1.",
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(set(self.letters)) < 3:
            raise ValueError("x, y and heading should be three different axes")
        if self.homing and self.corner is None:
            raise ValueError("corner is needed when homing = true")
        return self

    @property
    def letters(self) -> tuple[str, ...]:
        """These name the machine's axes for x, y and the heading."""
        return self.x[-1], self.y[-1], self.heading[-1]

    @property
    def indices(self) -> tuple[int, ...]:
        """These number the machine's axes for x, y and the heading, from 0."""
        return tuple(map(LETTERS.index, self.letters))

    @property
    def units(self) -> tuple[float, ...]:
        """These are the machine units in a millimetre along x and y, and for a degree anticlockwise."""
        return _sign(self.x), _sign(self.y), _sign(self.heading) / self.degrees_per_unit

    @property
    def homed_datum(self) -> tuple[float, float, float]:
        """These are the machine coordinates of the corner and of the heading's zero, on a rig that homes."""
        assert self.corner, "a rig file with homing has a corner"
        return *self.corner, self.heading_zero


class CameraSettings(SettingsSection):
    """`[camera]` gives the source, and says how its frames map to the robot's view."""

    source: Annotated[str, BeforeValidator(_number_as_text)] = Field(
        min_length=1, description="A device number or path, a stream URL, or a video file."
    )
    size: Pair[Annotated[Pixels, Field(ge=40)]] | None = Field(
        None, examples=[[640, 480]], description="The frame size to ask a device for."
    )
    exposure: Number | None = Field(
        None, examples=[150], description="A fixed exposure for a device. On Linux its unit is 0.1 ms."
    )
    crop: tuple[Pixels, Pixels, Pixels, Pixels] | None = Field(
        None, examples=[[80, 0, 480, 480]], description="[left, top, width, height], centred on the optical axis."
    )
    fov_deg: Number = Field(
        60.0, ge=1, le=175, description="Across the width of the cropped frame, but for distortion. Calibrated."
    )
    distortion: Number = Field(0.0, ge=-1, le=1, description="Of the lens. Barrel distortion is negative. Calibrated.")
    tilt_deg: Number = Field(0.0, ge=-45, le=45, description="How far above the horizon the camera looks. Calibrated.")
    flip: bool = Field(False, description="Whether the image is mirrored. Calibrated.")
    rotation_deg: Number = Field(
        0.0, ge=-360, le=360, description="Its anticlockwise rotation when facing the targets. Calibrated."
    )
    rotates: Literal["no", "anticlockwise", "clockwise"] = Field(
        "no", description="How the image turns as the heading turns anticlockwise. Calibrated."
    )
    levels: Pair[Annotated[Number, Field(ge=0, le=300)]] = Field(
        (0.0, 255.0), description="The grey levels that read as 0 and 1. Calibrated."
    )
    delay_s: Number = Field(0.05, ge=0, le=2, description="From exposure until the frame arrives. Calibrated.")

    @model_validator(mode="after")
    def _has_contrast(self) -> Self:
        black, white = self.levels
        if white <= black:
            raise ValueError("levels should be [black, white], with white the greater")
        return self


class TargetSettings(SettingsSection):
    """`[targets]` says where the targets stand."""

    x_mm: Pair[RigCoordinate] = Field(description="The middles of the left and the right target.")
    y_mm: RigCoordinate = Field(description="The wall that they stand against.")
    swap_url: str | None = Field(
        None,
        pattern="^https?://",
        description="If a PUT to this URL/left or /right moves the triangle, nobody is asked to.",
    )

    @model_validator(mode="after")
    def _left_comes_first(self) -> Self:
        left, right = self.x_mm
        if left >= right:
            raise ValueError("x_mm should be [left, right]")
        return self


class Measured(SettingsSection):
    """`[measured]` is what calibration found of the rig and its room. `evolver run --rig` evolves for it."""

    target_mm: Pair[Length] = Field(description="The base and the height of the targets that were seen.")
    eye_height_mm: RigCoordinate = Field(description="How far the lens is above the targets' bases.")
    lens_offset_mm: Pair[RigCoordinate] = Field(description="How far the lens is right of the axis, and ahead of it.")
    speed_mm_s: Number = Field(gt=0, le=100_000, description="The fastest that the machine can drive.")
    turn_deg_s: Number = Field(gt=0, le=100_000, description="The fastest that it can turn.")
    command_to_image_s: Number = Field(ge=0, le=60, description="From a command until the network sees its effect.")
    card_x_mm: Pair[RigCoordinate] = Field(description="How far left and right the dark surround was seen to reach.")
    card_z_mm: Pair[RigCoordinate] = Field(description="How far down and up it reached, from the targets' bases.")
    white_walls: Share = Field(description="The share of the room beyond the card that read white.")
    white_floor: Share = Field(description="The share of the floor that read white.")
    auto_exposure: bool = Field(description="Whether the camera changed its own exposure.")


class TelemetrySettings(SettingsSection):
    """`[telemetry]` says where to publish a run."""

    mqtt: str | None = Field(None, examples=["mqtt://robot@laptop.local"], description="The broker to publish to.")
    name: str | None = Field(None, examples=["plotter"], description="The robot's name. Left out: the computer's.")


class RigFile(SettingsSection):
    """The content of a rig file."""

    board: BoardSettings
    axes: Axes
    camera: CameraSettings
    telemetry: TelemetrySettings = Field(default_factory=TelemetrySettings)
    targets: TargetSettings | None = None
    measured: Measured | None = None

    @property
    def swap_url(self) -> str | None:
        """This is the address that moves the targets, if the rig has one."""
        return self.targets.swap_url if self.targets else None


def load_rig(path: Path) -> RigFile:
    """Read a rig file, or raise `UserError` with the first key at fault."""
    return validate(RigFile, read_toml(path, VERSION), path)


def rig_file_text(rig: RigFile, wording: Mapping[str, str]) -> str:
    """Write out a rig file with every key explained. The drive's `wording` fills the {gaps} in the explanations."""
    lines = to_toml(rig, VERSION).split("\n")
    return "\n".join(line.format_map(wording) if line.startswith("#") else line for line in lines)
