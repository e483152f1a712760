"""What varies from one gantry trial to the next, and the rules that the compiled world reads."""

import math
from typing import Annotated, Any

from numpy.typing import NDArray
from pydantic import Field

from protocol.networks.wiring import pixel_pitch
from protocol.scene import MOST_TRIAL_TICKS, TRIAL_TICKS, Robot, Scene
from protocol.support.settings import Number, SettingsSection, Span, Whole
from sim.worlds.rules import as_rules

MAX_FLICKERS = 8

Share = Annotated[Number, Field(ge=0, le=1)]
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


def _around(middle: float, error: float) -> tuple[float, float]:
    return middle - error, middle + error


def _scaled(span: tuple[float, float], factor: float) -> tuple[float, float]:
    return span[0] * factor, span[1] * factor


def gantry_rules(robot: Robot, scene: Scene, trial: TrialSettings) -> NDArray[Any]:
    """Return the settings as the record that the compiled world reads, in millimetres, radians and ticks."""
    tick_s = 1 / robot.tick_hz
    unused_flickers = (0.0,) * (MAX_FLICKERS - len(trial.flicker))
    return as_rules(
        ticks=trial.ticks,
        width=scene.arena_mm[0],
        depth=scene.arena_mm[1],
        radius=robot.radius_mm,
        reach=robot.radius_mm + scene.reach_mm,
        left_x=scene.target_x_mm[0],
        right_x=scene.target_x_mm[1],
        half_base=_scaled(trial.target_scale, scene.target_mm[0] / 2),
        height=_scaled(trial.target_scale, scene.target_mm[1]),
        start_x=scene.start_x_mm,
        start_y=scene.start_y_mm,
        eye=_around(robot.eye_height_mm, trial.eye_error_mm),
        aim=_around(0.0, trial.aim_error_rad),
        pixel=pixel_pitch(robot.fov_deg),
        speed=_scaled(trial.speed_scale, robot.speed_mm_s * tick_s),
        turn=_scaled(trial.turn_scale, robot.turn_rad_s * tick_s),
        speed_drift=_around(0.0, trial.speed_drift_mm_s * tick_s),
        turn_drift=_around(0.0, trial.turn_drift_rad_s * tick_s),
        momentum=trial.momentum_ticks,
        delay=robot.delay_ticks,
        first_tap=math.floor(robot.delay_ticks[0]),  # the delay mixes the demands of this many ticks ago
        last_tap=math.ceil(robot.delay_ticks[1]),  # up to this many
        white=trial.white,
        background=trial.background,
        hide_within=0.0,  # for analysis: the targets vanish once only this share of the way is left
        glare=int(trial.glare),
        wall_height=trial.wall_height_mm,
        flicker_count=len(trial.flicker),
        flicker=trial.flicker + unused_flickers,
    )
