"""The gantry world's own rule for what a pixel sees, applied to NumPy arrays of poses."""

from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from protocol.networks.wiring import CENTRE, pixel_pitch
from protocol.scene import Robot, Scene
from sim.worlds.gantry.world import meets_target

Numbers: TypeAlias = float | NDArray[Any]  # arrays are broadcast against one another


class TargetView(NamedTuple):
    """A view has targets of the usual size, seen by a camera with no errors."""

    robot: Robot
    scene: Scene
    triangle: Numbers  # the x of its middle
    rectangle: Numbers  # the x of its middle
    wall: float  # the y of the wall that they stand against

    def sees_white(self, x: Numbers, y: Numbers, heading: Numbers, row: Numbers, column: Numbers) -> NDArray[np.bool_]:
        """Return whether the pixel at this row and column sees a target from this pose."""
        base, height = self.scene.target_mm
        # These stand in for the world's records, with only the fields that `meets_target` reads.
        rules = SimpleNamespace(depth=self.wall)
        draws: Any = SimpleNamespace(
            triangle=self.triangle,
            rectangle=self.rectangle,
            half_base=base / 2,
            height=height,
            eye=self.robot.eye_height_mm,
        )
        body: Any = SimpleNamespace(x=x, y=y, cosine=np.cos(heading), sine=np.sin(heading))
        pitch = pixel_pitch(self.robot.fov_deg)
        right = (column - CENTRE) * pitch
        up = (CENTRE - row) * pitch
        with np.errstate(divide="ignore", invalid="ignore"):  # a ray may run parallel to the wall
            return np.asarray(meets_target(rules, draws, body, right, up))
