"""The genome's scene, scaled by one factor to fit a rig, with its targets beyond the far end of the travel."""

import math
import random
from typing import NamedTuple

from protocol.rig.rig_file import Axes, RigFile
from protocol.scene import Robot, Scene
from protocol.support.errors import UserError
from protocol.telemetry.messages import SIDES, Pose, Side

HASTE = 2  # between trials, the heading turns this many times as fast as the genome's
ROUNDING = 1e-9


class Place(NamedTuple):
    """A place on the rig is in real millimetres from the corner, and degrees anticlockwise from the heading's zero."""

    x_mm: float
    y_mm: float
    turn_deg: float

    def __str__(self) -> str:
        return f"x {self.x_mm:.0f} mm, y {self.y_mm:.0f} mm, turn {self.turn_deg:.0f}°"

    @property
    def point(self) -> tuple[float, float]:
        """This is the place without its turn."""
        return self.x_mm, self.y_mm

    def towards(self, other: "Place", share: float) -> "Place":
        """Return the place that lies this share of the way to another."""
        return Place(
            self.x_mm + (other.x_mm - self.x_mm) * share,
            self.y_mm + (other.y_mm - self.y_mm) * share,
            self.turn_deg + (other.turn_deg - self.turn_deg) * share,
        )


class Box(NamedTuple):
    """A box holds all the places between two."""

    low: Place
    high: Place

    def clamp(self, place: Place) -> Place:
        """Return the nearest place within the box."""
        return Place(
            min(max(place.x_mm, self.low.x_mm), self.high.x_mm),
            min(max(place.y_mm, self.low.y_mm), self.high.y_mm),
            min(max(place.turn_deg, self.low.turn_deg), self.high.turn_deg),
        )


def wrap_deg(angle: float) -> float:
    """Return the same direction as an angle from -180 up to 180."""
    return (angle + 180) % 360 - 180


def _scale(axes: Axes, robot: Robot, scene: Scene) -> float:
    width, depth = scene.arena_mm
    across, ahead = axes.travel_mm
    # Only the robot's centre travels, and it stays a radius from each wall.
    largest = min(across / (width - 2 * robot.radius_mm), ahead / (depth - 2 * robot.radius_mm))
    scale = axes.scale or min(1.0, largest)
    if scale > largest * (1 + ROUNDING):
        most = math.floor(largest * 1000) / 1000
        raise UserError(f"axes.scale = {scale:g} doesn't fit the travel; the most is {most}")
    return scale


class Arena:
    """A scene on a rig. `travel` bounds every move, and `walls` bounds the robot in a trial."""

    def __init__(self, rig: RigFile, robot: Robot, scene: Scene) -> None:
        self.rig = rig
        self.robot = robot
        self.scene = scene
        self.scale = _scale(rig.axes, robot, scene)

        width, depth = scene.arena_mm
        across, ahead = rig.axes.travel_mm
        radius = robot.radius_mm
        self._origin_x = (across - width * self.scale) / 2
        wall_gap_mm = max(radius * self.scale, rig.axes.clearance_mm or 0.0)
        self._origin_y = ahead + wall_gap_mm - depth * self.scale

        limit = rig.axes.turn_limit_deg
        self.travel = Box(Place(0.0, 0.0, -limit), Place(across, ahead, limit))
        near_left = Place(*self.point(radius, radius), -limit)
        far_right = Place(*self.point(width - radius, depth - radius), limit)
        self.walls = Box(self.travel.clamp(near_left), self.travel.clamp(far_right))

        base, height = scene.target_mm
        self.target_size_mm = (base * self.scale, height * self.scale)
        self.eye_height_mm = robot.eye_height_mm * self.scale
        self.speed_mm_s = robot.speed_mm_s * self.scale
        self.turn_deg_s = math.degrees(robot.turn_rad_s)
        self.fastest_turn_deg_s = HASTE * self.turn_deg_s

    def __str__(self) -> str:
        return f"scale {self.scale:.3g}, {self.speed_mm_s:.0f} mm/s"

    def slow_to(self, top_speed_mm_s: float, top_turn_deg_s: float) -> None:
        """Ask a slow rig only for what it can do. Asking for more would fill its queue, and add delay as well."""
        self.speed_mm_s = min(self.speed_mm_s, top_speed_mm_s)
        self.turn_deg_s = min(self.turn_deg_s, top_turn_deg_s)
        self.fastest_turn_deg_s = min(HASTE * self.turn_deg_s, top_turn_deg_s)

    def point(self, x: float, y: float) -> tuple[float, float]:
        """Return where a point of the scene is on the rig."""
        return self._origin_x + x * self.scale, self._origin_y + y * self.scale

    def heading(self, turn_deg: float) -> float:
        """Return the scene's heading for a turn of the rig, in radians anticlockwise from the x axis."""
        return math.radians(90 + turn_deg - self.rig.axes.facing_deg)

    def pose(self, place: Place) -> Pose:
        """Return where a place on the rig is in the scene."""
        x = (place.x_mm - self._origin_x) / self.scale
        y = (place.y_mm - self._origin_y) / self.scale
        return Pose(x=x, y=y, heading=self.heading(place.turn_deg))

    def random_start(self, rng: random.Random) -> Place:
        """Draw the start of a trial. It is within half a turn of the heading's zero, which unwinds a cable."""
        x = rng.uniform(*self.scene.start_x_mm)
        y = rng.uniform(*self.scene.start_y_mm)
        return Place(*self.point(x, y), rng.uniform(-180, 180))

    @property
    def ideal_targets(self) -> tuple[tuple[float, float], float]:
        """These are the left and right x, and the y, that the genome expects on average."""
        left_span, right_span = self.scene.target_x_mm
        _, depth = self.scene.arena_mm
        left, y = self.point(sum(left_span) / 2, depth)
        right, _ = self.point(sum(right_span) / 2, depth)
        return (left, right), y

    def triangle(self, side: Side) -> tuple[float, float] | None:
        """Return where the target on this side stands, or None if the rig file doesn't say."""
        targets = self.rig.targets
        return (targets.x_mm[SIDES.index(side)], targets.y_mm) if targets else None

    def has_reached(self, place: Place, side: Side) -> bool:
        """Return whether a robot in this place has reached the target on this side."""
        triangle = self.triangle(side)
        reach = (self.robot.radius_mm + self.scene.reach_mm) * self.scale
        return triangle is not None and math.dist(place.point, triangle) < reach
