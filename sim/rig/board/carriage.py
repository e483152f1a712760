"""Where the machine really is, which is not always where its board believes."""

import math

from sim.rig.board.planner import Vector
from sim.rig.machine import CAM_DEG, DEGREES_PER_UNIT, STEPS_PER_UNIT, SWITCH_CLEARANCE_MM, Machine


class Carriage:
    """It follows the motors' steps, until it meets the frame."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        x, y, degrees = machine.start
        self.position: Vector = (x, y, degrees / DEGREES_PER_UNIT)
        self.odometer_mm = 0.0

    def step(self, steps: Vector) -> bool:
        """Turn each motor. Return whether the frame got in the way."""
        x, y, z = (old + count / scale for old, count, scale in zip(self.position, steps, STEPS_PER_UNIT, strict=True))
        inside = [
            min(max(value, -SWITCH_CLEARANCE_MM), travel + SWITCH_CLEARANCE_MM)
            for value, travel in zip((x, y), self._machine.travel_mm, strict=True)
        ]
        self.odometer_mm += math.dist(inside, self.position[:2])
        self.position = (*inside, z)
        return inside != [x, y]

    def pressed_switches(self) -> set[str]:
        """The letters of the axes whose switches it is on."""
        if not self._machine.switches:
            return set()
        pressed = {
            letter
            for letter, value, travel in zip("XY", self.position, self._machine.travel_mm, strict=False)
            if not -SWITCH_CLEARANCE_MM < value < travel + SWITCH_CLEARANCE_MM
        }
        if CAM_DEG[0] <= self.position[2] * DEGREES_PER_UNIT % 360 <= CAM_DEG[1]:
            pressed.add("Z")
        return pressed

    def steps_to_home(self, pull_off: float) -> Vector:
        """X and Y home to their far ends, and the heading to the next place where it faces the targets."""
        x, y = (
            travel + SWITCH_CLEARANCE_MM - pull_off - value
            for travel, value in zip(self._machine.travel_mm, self.position, strict=False)
        )
        z = -self.position[2] % (360 / DEGREES_PER_UNIT)
        return tuple(units * scale for units, scale in zip((x, y, z), STEPS_PER_UNIT, strict=True))
