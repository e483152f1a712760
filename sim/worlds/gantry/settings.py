"""The gantry's settings, as the rules that its compiled worlds read."""

import math
from typing import Any

from numpy.typing import NDArray

from protocol.networks.wiring import pixel_pitch
from protocol.scene import Robot, Scene
from protocol.trial import MAX_FLICKERS, TrialSettings
from sim.worlds.rules import as_rules


def _around(middle: float, error: float) -> tuple[float, float]:
    return middle - error, middle + error


def _scaled(span: tuple[float, float], factor: float) -> tuple[float, float]:
    return span[0] * factor, span[1] * factor


def gantry_rules(robot: Robot, scene: Scene, trial: TrialSettings) -> NDArray[Any]:
    """Return the settings as the record that the compiled world reads, in millimetres, radians and ticks."""
    tick_s = 1 / robot.tick_hz
    unused_flickers = (0.0,) * (MAX_FLICKERS - len(trial.flicker))
    middle = scene.arena_mm[0] / 2
    narrowest_card, widest_card = trial.card_beside_mm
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
        crisp_chance=trial.crisp_chance,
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
        card_left=(middle - widest_card, middle - narrowest_card),
        card_right=(middle + narrowest_card, middle + widest_card),
        card_top=trial.card_above_mm,
        card_below=trial.card_below_mm,
        white_walls=trial.white_walls,
        white_floor=trial.white_floor,
        patch_chance=trial.patch_chance,
        turn_limit=math.radians(trial.turn_limit_deg),
        lens_right=trial.lens_right_mm,
        lens_ahead=trial.lens_ahead_mm,
    )
