"""Where the machine really is, which is not always where its board believes."""

import math

from sim.rig.board.planner import Vector
from sim.rig.machine import CAM_DEG, DEGREES_PER_UNIT, STEPS_PER_UNIT, SWITCH_CLEARANCE_MM, Machine

FULL_TURN_DEG = 360


def _inside_frame(place_mm: float, travel_mm: float) -> float:
    """Return the nearest place on an axis that the frame allows."""
    return min(max(place_mm, -SWITCH_CLEARANCE_MM), travel_mm + SWITCH_CLEARANCE_MM)


def _is_at_an_end(place_mm: float, travel_mm: float) -> bool:
    return not -SWITCH_CLEARANCE_MM < place_mm < travel_mm + SWITCH_CLEARANCE_MM


class Carriage:
    """The carriage follows the motors' steps, until it meets the frame, or its lens meets the targets' wall."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        x, y, degrees = machine.start
        self.position: Vector = (x, y, degrees / DEGREES_PER_UNIT)
        self.odometer_mm = 0.0
        self._lens_may_touch_mm = machine.target_y_mm - math.hypot(*machine.build.lens_offset_mm)

    def step(self, steps: Vector) -> bool:
        """Turn each motor. Return whether anything got in the way."""
        old_x, old_y, old_z = self.position
        wanted_x = old_x + steps[0] / STEPS_PER_UNIT[0]
        wanted_y = old_y + steps[1] / STEPS_PER_UNIT[1]
        z = old_z + steps[2] / STEPS_PER_UNIT[2]
        width, depth = self._machine.travel_mm
        x = _inside_frame(wanted_x, width)
        y = _inside_frame(wanted_y, depth)
        if y > self._lens_may_touch_mm:
            _, lens_ahead = self._machine.lens_from_axis(z * DEGREES_PER_UNIT)
            y = min(y, self._machine.target_y_mm - lens_ahead)
        self.odometer_mm += math.hypot(x - old_x, y - old_y)
        self.position = (x, y, z)
        return (x, y) != (wanted_x, wanted_y)

    def pressed_switches(self) -> set[str]:
        """Return the letters of the axes whose switches the carriage is on."""
        if not self._machine.switches:
            return set()
        x, y, z = self.position
        width, depth = self._machine.travel_mm
        pressed = set()
        if _is_at_an_end(x, width):
            pressed.add("X")
        if _is_at_an_end(y, depth):
            pressed.add("Y")
        if CAM_DEG[0] <= z * DEGREES_PER_UNIT % FULL_TURN_DEG <= CAM_DEG[1]:
            pressed.add("Z")
        return pressed

    def steps_to_home(self, pull_off: float) -> Vector:
        """Return each motor's steps to home. X and Y go to their far ends, and Z on until it faces the targets."""
        x, y, z = self.position
        width, depth = self._machine.travel_mm
        distances = (
            width + SWITCH_CLEARANCE_MM - pull_off - x,
            depth + SWITCH_CLEARANCE_MM - pull_off - y,
            -z % (FULL_TURN_DEG / DEGREES_PER_UNIT),
        )
        return tuple(units * steps_per_unit for units, steps_per_unit in zip(distances, STEPS_PER_UNIT, strict=True))
