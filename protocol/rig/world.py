"""The world that a calibrated rig amounts to, as settings to evolve for."""

import math
from typing import Any

from protocol.rig.rig_file import Measured, RigFile, TargetSettings
from protocol.scene import MAX_DELAY_TICKS, TRIAL_TICKS, Robot, Scene
from protocol.trial import TrialSettings

USUAL_ROBOT = Robot()
USUAL_SCENE = Scene()

# What is allowed for, round what was measured. Lengths are in the scene's millimetres, where a target's base is 200.
TARGET_SLACK_MM = 50.0
EYE_SLACK_MM = 15.0
LENS_SLACK_MM = 20.0
CARD_SLACK = 0.1  # of its reach
WHITE_SLACK = 0.4  # of all directions, since the light changes from day to day
SEEN_WHITE_FROM = 0.01  # a smaller share than this is a stray glint
TARGET_SCALE = (0.95, 1.1)  # blur and glare make white paper look larger
CRISP_CHANCE = 0.4
RATE_SHARE = 0.97  # a little under what the machine can do, so that the controller finds it fast enough
# A range of delays reaches the larger of these to each side of the estimate.
DELAY_SHARE = 0.15
DELAY_TICKS = 0.75


def delay_in_ticks(delay_s: float, robot: Robot, trial: TrialSettings) -> float:
    """Return a rig's lag as the simulation's delay. Its momentum m is already m - 1 ticks late, on average."""
    lag_of_momentum = sum(trial.momentum_ticks) / 2 - 1
    return delay_s * robot.tick_hz - lag_of_momentum


def delays_around(delay_s: float, robot: Robot, trial: TrialSettings) -> list[float]:
    """Return the `robot.delay_ticks` with which to evolve for a rig that has this lag."""
    ticks = delay_in_ticks(delay_s, robot, trial)
    reach = max(DELAY_SHARE * ticks, DELAY_TICKS)
    return [round(min(max(end, 0), MAX_DELAY_TICKS), 2) for end in (ticks - reach, ticks + reach)]


def _around(middle: float, slack: float) -> list[float]:
    return [round(middle - slack, 1), round(middle + slack, 1)]


def _reaches(*seen: float) -> list[float]:
    """Return a range of the card's reach that holds those that were seen."""
    return [round(max(min(seen), 0) * (1 - CARD_SLACK)), round(max(*seen, 0) * (1 + CARD_SLACK))]


def _white_shares(seen: float, is_dark_box: bool) -> list[float]:
    if is_dark_box:
        return [0.0, 0.0]
    return [round(max(seen - WHITE_SLACK, 0), 2), round(min(seen + WHITE_SLACK, 1), 2)]


def is_dark_box(measured: Measured) -> bool:
    """Say whether nothing but the paper read white."""
    return max(measured.white_walls, measured.white_floor) < SEEN_WHITE_FROM


def _within(span: list[float], least: float, most: float) -> list[float]:
    return [round(min(max(end, least), most), 1) for end in span]


class RigWorld:
    """A rig in the scene's millimetres, which are real ones divided by `scale`."""

    def __init__(self, rig: RigFile, targets: TargetSettings, measured: Measured) -> None:
        self._targets = targets
        self._measured = measured
        self._turn_limit_deg = rig.axes.turn_limit_deg
        across, ahead = rig.axes.travel_mm
        base, _ = measured.target_mm
        usual_base, _ = USUAL_SCENE.target_mm
        self.scale = rig.axes.scale or min(1.0, base / usual_base)
        # The robot's centre can come just this near to the targets' wall, so that is its radius.
        self._radius = round((targets.y_mm - ahead) / self.scale, 1)
        # Rounded down, so that the controller finds room for the arena at this very scale.
        self._width = math.floor(across / self.scale) + 2 * self._radius
        self._depth = math.floor(ahead / self.scale) + 2 * self._radius

    def _x(self, real_x_mm: float) -> float:
        return self._radius + real_x_mm / self.scale

    def settings(self, robot: Robot, trial: TrialSettings) -> dict[str, Any]:
        """Return the sections that describe the rig, to lay over those of a robot and its trials."""
        changed_robot = self._robot(robot, trial)
        slowness = max(
            USUAL_ROBOT.speed_mm_s / changed_robot["speed_mm_s"], USUAL_ROBOT.turn_rad_s / changed_robot["turn_rad_s"]
        )
        ticks = math.ceil(TRIAL_TICKS * slowness * robot.tick_hz / USUAL_ROBOT.tick_hz)
        return {"robot": changed_robot, "scene": self._scene(), "trial": self._trial() | {"ticks": ticks}}

    def _robot(self, robot: Robot, trial: TrialSettings) -> dict[str, Any]:
        measured = self._measured
        top_speed = RATE_SHARE * measured.speed_mm_s / self.scale
        top_turn = RATE_SHARE * math.radians(measured.turn_deg_s)
        return {
            "speed_mm_s": min(robot.speed_mm_s, round(top_speed, 1)),
            "turn_rad_s": min(robot.turn_rad_s, round(top_turn, 3)),
            "delay_ticks": delays_around(measured.command_to_image_s, robot, trial),
            "eye_height_mm": round(measured.eye_height_mm / self.scale, 1),
            "radius_mm": self._radius,
        }

    def _scene(self) -> dict[str, Any]:
        """The robot starts as far from the targets as usual, where the travel allows that."""
        usual_width, usual_depth = USUAL_SCENE.arena_mm
        left, right = map(self._x, self._targets.x_mm)
        base, height = [round(length / self.scale, 1) for length in self._measured.target_mm]
        slack = min(TARGET_SLACK_MM, math.floor((right - left - base) / 2))
        start_x = [(left + right) / 2 + x - usual_width / 2 for x in USUAL_SCENE.start_x_mm]
        start_y = [self._depth + y - usual_depth for y in USUAL_SCENE.start_y_mm]
        inside = self._radius + TARGET_SLACK_MM
        return {
            "arena_mm": [self._width, self._depth],
            "target_mm": [base, height],
            "target_x_mm": [_within(_around(x, slack), 0, self._width) for x in (left, right)],
            "start_x_mm": _within(start_x, inside, self._width - inside),
            "start_y_mm": _within(start_y, inside, self._depth - inside),
        }

    def _trial(self) -> dict[str, Any]:
        measured = self._measured
        lens_right, lens_ahead = measured.lens_offset_mm
        card_left, card_right = map(self._x, measured.card_x_mm)
        card_bottom, card_top = measured.card_z_mm
        middle = self._width / 2
        is_dark = is_dark_box(measured)
        return {
            "room": True,
            "crisp_chance": CRISP_CHANCE,
            "turn_limit_deg": self._turn_limit_deg,
            "eye_error_mm": EYE_SLACK_MM,
            "target_scale": list(TARGET_SCALE),
            "lens_right_mm": _around(lens_right / self.scale, LENS_SLACK_MM),
            "lens_ahead_mm": _around(lens_ahead / self.scale, LENS_SLACK_MM),
            "card_beside_mm": _reaches(middle - card_left, card_right - middle),
            "card_above_mm": _reaches(card_top / self.scale),
            "card_below_mm": _reaches(-card_bottom / self.scale),
            "white_walls": _white_shares(measured.white_walls, is_dark),
            "white_floor": _white_shares(measured.white_floor, is_dark),
            "patch_chance": 0.0 if is_dark else TrialSettings().patch_chance,
        }
