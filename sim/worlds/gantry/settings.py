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


class Trial(SettingsSection):
    ticks: Whole = Field(TRIAL_TICKS, ge=1, le=MOST_TRIAL_TICKS, description="The most ticks that a trial may take.")
    target_scale: Span[Factor] = Field((0.95, 1.05), description="Scales the targets' base and height.")
    eye_error_mm: Number = Field(10.0, ge=0, le=10_000, description="The camera's height is off by up to this.")
    aim_error_rad: Number = Field(
        0.0175, ge=0, le=0.5, description="The camera points up to this far off, sideways and vertically."
    )
    speed_scale: Span[Factor] = Field((0.9, 1.1), description="Scales the speed.")
    turn_scale: Span[Factor] = Field((0.9, 1.1), description="Scales the turn rate.")
    speed_drift_mm_s: Number = Field(5.0, ge=0, le=1000, description="Drift of up to this, also at rest.")
    turn_drift_rad_s: Number = Field(0.1, ge=0, le=10, description="Turning of up to this, also at rest.")
    momentum_ticks: Span[Annotated[Number, Field(ge=1, le=1000)]] = Field(
        (1.0, 2.0), description="Each tick, speed and turn move 1/this of the way to the demand."
    )
    white: Span[Share] = Field((14 / 15, 1.0), description="What a pixel on a target reads.")
    background: Span[Share] = Field(
        (0.0, 13 / 15), description="What any other pixel reads. Most trials use only a part of this range."
    )
    glare: bool = Field(
        False, description="Whether the floor and the ceiling read anything from 0 to 1, white included."
    )
    wall_height_mm: Number = Field(300.0, ge=1, le=100_000, description="Where the ceiling starts, for `glare`.")
    flicker: tuple[Share, ...] = Field(
        (0.0, 0.05, 0.3),
        min_length=1,
        max_length=MAX_FLICKERS,
        description="The chance per tick that a pixel's light changes. Each trial takes one of these.",
    )


def _around(middle: float, error: float) -> tuple[float, float]:
    return middle - error, middle + error


def _scaled(span: tuple[float, float], factor: float) -> tuple[float, float]:
    return span[0] * factor, span[1] * factor


def gantry_rules(robot: Robot, scene: Scene, trial: Trial) -> NDArray[Any]:
    """The settings in the simulation's units: millimetres, radians and ticks."""
    tick_s = 1 / robot.tick_hz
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
        first_tap=math.floor(robot.delay_ticks[0]),
        last_tap=math.ceil(robot.delay_ticks[1]),
        white=trial.white,
        background=trial.background,
        hide_within=0.0,  # for analysis: the targets vanish once only this share of the way is left
        glare=int(trial.glare),
        wall_height=trial.wall_height_mm,
        flickers=len(trial.flicker),
        flicker=trial.flicker + (0.0,) * (MAX_FLICKERS - len(trial.flicker)),
    )
