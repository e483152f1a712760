"""What varies from one of the gantry's simulated trials to the next. The genome file carries these settings."""

from typing import Annotated

from pydantic import Field

from protocol.scene import MOST_TRIAL_TICKS, TRIAL_TICKS, Offset
from protocol.support.settings import Number, SettingsSection, Span, Whole

MAX_FLICKERS = 8

Share = Annotated[Number, Field(ge=0, le=1)]
Shift = Annotated[Number, Field(ge=-100_000, le=100_000)]
Factor = Annotated[Number, Field(ge=0.05, le=20)]


class TrialSettings(SettingsSection):
    """These settings say how long a trial lasts, and the ranges from which its errors and its light are drawn."""

    ticks: Whole = Field(TRIAL_TICKS, ge=1, le=MOST_TRIAL_TICKS, description="A trial lasts at most this many ticks.")
    target_scale: Span[Factor] = Field(
        (0.95, 1.05), description="Each trial scales the targets' base and height by factors in this range."
    )
    eye_error_mm: Number = Field(10.0, ge=0, le=10_000, description="The camera's height is wrong by up to this much.")
    aim_error_rad: Number = Field(
        0.0175, ge=0, le=0.5, description="The camera points up to this far off, sideways and vertically."
    )
    speed_scale: Span[Factor] = Field((0.9, 1.1), description="Each trial scales the speed by a factor in this range.")
    turn_scale: Span[Factor] = Field(
        (0.9, 1.1), description="Each trial scales the turn rate by a factor in this range."
    )
    speed_drift_mm_s: Number = Field(
        5.0, ge=0, le=1000, description="The robot drifts forwards or backwards at up to this speed, even at rest."
    )
    turn_drift_rad_s: Number = Field(
        0.1, ge=0, le=10, description="The robot turns by itself at up to this rate, even at rest."
    )
    momentum_ticks: Span[Annotated[Number, Field(ge=1, le=1000)]] = Field(
        (1.0, 2.0),
        description="A trial draws m from this range. Each tick, speed and turn move 1/m of the way to the demand.",
    )
    crisp_chance: Share = Field(
        0.0, description="The share of trials with the least momentum and a delay of whole ticks, as steppers can give."
    )
    white: Span[Share] = Field((14 / 15, 1.0), description="A pixel on a target reads a value in this range.")
    background: Span[Share] = Field(
        (0.0, 13 / 15), description="Any other pixel reads a value in this range. Most trials use only a part of it."
    )
    glare: bool = Field(
        False, description="If true, the floor and the ceiling read anything from 0 to 1, white included."
    )
    wall_height_mm: Number = Field(
        300.0,
        ge=1,
        le=100_000,
        description="The walls end and the ceiling starts at this height. Only `glare` uses it.",
    )
    flicker: tuple[Share, ...] = Field(
        (0.0, 0.05, 0.3),
        min_length=1,
        max_length=MAX_FLICKERS,
        description="Each trial takes one of these as the chance, at each tick, that a pixel's light changes.",
    )
    room: bool = Field(
        False, description="If true, only a card round the targets is sure to be dark, and the settings below apply."
    )
    card_beside_mm: Span[Offset] = Field(
        (750.0, 1100.0), description="How far the card reaches to each side of the middle of the wall."
    )
    card_above_mm: Span[Offset] = Field((450.0, 1200.0), description="How far it reaches above the targets' bases.")
    card_below_mm: Span[Offset] = Field((0.0, 80.0), description="How far it reaches below them, down to the floor.")
    white_walls: Span[Share] = Field(
        (0.0, 1.0), description="The share of all directions in which the room's walls read white."
    )
    white_floor: Span[Share] = Field((0.0, 1.0), description="The share of all directions in which its floor does.")
    patch_chance: Share = Field(
        0.5, description="The chance of a patch, such as a window, that reads the other way from the wall round it."
    )
    turn_limit_deg: Number = Field(
        720.0, ge=270, le=100_000, description="A trial ends if the camera's cable is twisted this far either way."
    )
    lens_right_mm: Span[Shift] = Field(
        (-55.0, 55.0), description="How far the lens is to the right of the robot's middle."
    )
    lens_ahead_mm: Span[Shift] = Field((-55.0, 55.0), description="How far it is ahead of the robot's middle.")
