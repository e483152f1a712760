"""Where everything goes in the pictures of the arena, in the scene's millimetres. Pages and figures only paint it."""

import cmath
from typing import NamedTuple, Self

from pydantic import BaseModel

from evolver.drawing.geometry import Geometry, as_pairs
from protocol.genome import Genome
from protocol.networks.wiring import IMAGE, pixel_pitch
from protocol.scene import Robot, Scene
from protocol.telemetry.messages import SIDES, Pose

SQUASH = 1 / 3  # seen from above, the targets are drawn lying flat behind their wall, at this share of their height
NEAREST_MM = 1.0  # a corner that is any nearer than this, or behind the camera, is drawn as if it were this far ahead


class Targets(NamedTuple):
    """Where the two targets stand in one trial."""

    triangle: Pose
    rectangle: Pose


class Stage(BaseModel, defer_build=True):
    """The parts of a genome that a picture of the arena needs."""

    robot: Robot
    scene: Scene

    @classmethod
    def of(cls, genome: Genome) -> Self:
        """Take them from one of the gantry's genomes."""
        assert genome.robot
        assert genome.scene
        return cls(robot=genome.robot, scene=genome.scene)

    def _corners(self, targets: Targets) -> list[list[complex]]:
        """Return each target's corners on its wall, as x + height × i."""
        width, height = self.scene.target_mm
        left, right, up = -width / 2, width / 2, height * 1j
        return [
            [targets.triangle.x + corner for corner in (left, right, up)],
            [targets.rectangle.x + corner for corner in (left, right, right + up, left + up)],
        ]

    def target_layout(self, targets: Targets) -> Geometry:
        """Return the targets as seen from above, and the circle in which the triangle counts as reached."""
        wall = targets.triangle.y

        def lying_flat(corners: list[complex]) -> list[list[float]]:
            return as_pairs(*(complex(corner.real, wall + corner.imag * SQUASH) for corner in corners))

        triangle, rectangle = self._corners(targets)
        goal = [targets.triangle.x, wall, self.robot.radius_mm + self.scene.reach_mm]
        return {"triangle": lying_flat(triangle), "rectangle": lying_flat(rectangle), "goal": goal}

    def target_outlines(self, targets: Targets, x: float, y: float, heading: float) -> list[list[list[float]]]:
        """Return the targets that are in view from a pose, in pixels from the image's bottom left corner."""
        pitch = pixel_pitch(self.robot.fov_deg)
        outlines = []
        for corners in self._corners(targets):
            points = []
            is_ahead = False
            for corner in corners:
                seen = complex(corner.real - x, targets.triangle.y - y) * cmath.rect(1, -heading)  # ahead + left × i
                is_ahead |= seen.real > NEAREST_MM
                mm_per_pixel = max(seen.real, NEAREST_MM) * pitch
                column = IMAGE / 2 - seen.imag / mm_per_pixel
                height = IMAGE / 2 + (corner.imag - self.robot.eye_height_mm) / mm_per_pixel
                points.append([round(column, 1), round(height, 1)])
            columns = [column for column, _ in points]
            if is_ahead and min(columns) < IMAGE and max(columns) > 0:
                outlines.append(points)
        return outlines

    def geometry(self, places: tuple[Pose, Pose] | None = None) -> Geometry:
        """Return the arena. Given the left and right targets' places, it has a layout for the triangle on each side."""
        layouts = {}
        if places:
            left, right = places
            orders = (Targets(triangle=left, rectangle=right), Targets(triangle=right, rectangle=left))
            layouts = {side: self.target_layout(targets) for side, targets in zip(SIDES, orders, strict=True)}
        _, target_height = self.scene.target_mm
        return {
            "size": self.scene.arena_mm,
            "headroom": target_height * SQUASH,
            "radius": self.robot.radius_mm,
            "fov_deg": self.robot.fov_deg,
            "layouts": layouts,
        }
