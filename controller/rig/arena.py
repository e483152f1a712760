"""The genome's scene, scaled by one factor to fit a rig, with its targets beyond the far end of the travel."""

import math
import random
from typing import NamedTuple

from controller.rig.rig_file import RigFile
from protocol.scene import Robot, Scene
from protocol.support.errors import UserError
from protocol.telemetry.messages import SIDES, Pose, Side


class Place(NamedTuple):
    """On the rig: real millimetres from the corner, and degrees anticlockwise from the heading's zero."""

    x_mm: float
    y_mm: float
    turn_deg: float

    def __str__(self) -> str:
        return f"x {self.x_mm:.0f} mm, y {self.y_mm:.0f} mm, turn {self.turn_deg:.0f}°"


class Box(NamedTuple):
    low: Place
    high: Place

    def clamp(self, place: Place) -> Place:
        return Place(*(min(max(value, low), high) for value, low, high in zip(place, *self, strict=True)))


def wrap_deg(angle: float) -> float:
    return (angle + 180) % 360 - 180


class Arena:
    def __init__(self, rig: RigFile, robot: Robot, scene: Scene) -> None:
        self.rig, self.robot, self.scene = rig, robot, scene
        (width, depth), travel, limit = scene.arena_mm, rig.axes.travel_mm, rig.axes.turn_limit_deg
        # Only the robot's centre travels, and it stays a radius from each wall.
        roam = width - 2 * robot.radius_mm, depth - 2 * robot.radius_mm
        largest = min(travel[0] / roam[0], travel[1] / roam[1])
        self.scale = rig.axes.scale or min(1.0, largest)
        if self.scale > largest * (1 + 1e-9):
            raise UserError(
                f"axes.scale = {self.scale:g} doesn't fit the travel; the most is {math.floor(largest * 1000) / 1000}"
            )
        self._origin = (travel[0] - width * self.scale) / 2, travel[1] - (depth - robot.radius_mm) * self.scale
        self.travel = Box(Place(0.0, 0.0, -limit), Place(*travel, limit))
        near_left = self.point(robot.radius_mm, robot.radius_mm)
        far_right = self.point(width - robot.radius_mm, depth - robot.radius_mm)
        self.walls = Box(self.travel.clamp(Place(*near_left, -limit)), self.travel.clamp(Place(*far_right, limit)))
        self.speed_mm_s, self.turn_deg_s = robot.speed_mm_s * self.scale, math.degrees(robot.turn_rad_s)
        self.fastest_turn_deg_s = 2 * self.turn_deg_s  # between trials

    def __str__(self) -> str:
        return f"scale {self.scale:.3g}, {self.speed_mm_s:.0f} mm/s"

    def point(self, x: float, y: float) -> tuple[float, float]:
        """Where a point of the scene is on the rig."""
        return self._origin[0] + x * self.scale, self._origin[1] + y * self.scale

    def heading(self, turn_deg: float) -> float:
        return math.radians(90 + turn_deg - self.rig.axes.facing_deg)

    def pose(self, place: Place) -> Pose:
        x, y = (place.x_mm - self._origin[0]) / self.scale, (place.y_mm - self._origin[1]) / self.scale
        return Pose(x=x, y=y, heading=self.heading(place.turn_deg))

    def random_start(self, rng: random.Random) -> Place:
        """Within half a turn of the heading's zero, which unwinds a cable."""
        x, y = rng.uniform(*self.scene.start_x_mm), rng.uniform(*self.scene.start_y_mm)
        return Place(*self.point(x, y), rng.uniform(-180, 180))

    @property
    def ideal_targets(self) -> tuple[tuple[float, float], float]:
        """The left and right x, and the y, that the genome expects on average."""
        (left, y), (right, _) = (self.point(sum(span) / 2, self.scene.arena_mm[1]) for span in self.scene.target_x_mm)
        return (left, right), y

    def triangle(self, side: Side) -> tuple[float, float] | None:
        targets = self.rig.targets
        return (targets.x_mm[SIDES.index(side)], targets.y_mm) if targets else None

    def has_reached(self, place: Place, side: Side) -> bool:
        triangle = self.triangle(side)
        reach = (self.robot.radius_mm + self.scene.reach_mm) * self.scale
        return triangle is not None and math.dist(place[:2], triangle) < reach
