"""Which firmware the virtual rig should imitate."""

from protocol.scene import Robot

# Past these speeds, an 8-bit board can't make the steps.
ARDUINO_MM_S = 300.0
ARDUINO_RAD_S = 45.0


def firmware_for(robot: Robot) -> str:
    """Return the virtual rig's name for the plainest firmware that keeps up with this robot."""
    is_within_an_arduino = robot.speed_mm_s <= ARDUINO_MM_S and robot.turn_rad_s <= ARDUINO_RAD_S
    return "grbl" if is_within_an_arduino else "grblhal"
