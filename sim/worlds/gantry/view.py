"""The gantry world's own rule for what a pixel sees, applied to NumPy arrays of poses."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from protocol.networks.wiring import CENTRE, pixel_pitch
from protocol.scene import Robot, Scene
from sim.worlds.gantry.world import meets_target


class View(NamedTuple):
    """Targets of the usual size, centred at these x against a wall at this y."""

    robot: Robot
    scene: Scene
    triangle: Any
    rectangle: Any
    wall: float

    def sees_white(self, x: Any, y: Any, heading: Any, row: Any, column: Any) -> Any:
        base, height = self.scene.target_mm
        draws: Any = SimpleNamespace(
            triangle=self.triangle,
            rectangle=self.rectangle,
            half_base=base / 2,
            height=height,
            eye=self.robot.eye_height_mm,
        )
        body: Any = SimpleNamespace(x=x, y=y, cosine=np.cos(heading), sine=np.sin(heading))
        pitch = pixel_pitch(self.robot.fov_deg)
        with np.errstate(divide="ignore", invalid="ignore"):
            return meets_target(
                SimpleNamespace(depth=self.wall), draws, body, (column - CENTRE) * pitch, (CENTRE - row) * pitch
            )
