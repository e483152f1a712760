"""The motion law: from four motor nodes to two wheels, and from the wheels to speed and turn."""

from protocol.maths import Real, Reals, portable, where

MOTORS = 4  # they are the network's first nodes, in this order
RIGHT_FORWARD, LEFT_FORWARD, RIGHT_BACK, LEFT_BACK = range(MOTORS)
MOTOR_NAMES = ("right forward", "left forward", "right back", "left back")


@portable
def _wheel(forward: Real, back: Real) -> Real:
    return where(forward > 0.0, 1.0, 0.0) - where(back > 0.0, 1.0, 0.0)


@portable
def wheels(outputs: Reals) -> tuple[Real, Real]:
    """Return the commands for the left and the right wheel, each -1, 0 or 1."""
    return (
        _wheel(outputs[LEFT_FORWARD], outputs[LEFT_BACK]),
        _wheel(outputs[RIGHT_FORWARD], outputs[RIGHT_BACK]),
    )


@portable
def demand(left: Real, right: Real) -> tuple[Real, Real]:
    """Return the shares of full speed, and of the full anticlockwise turn, that the wheels ask for."""
    return (left + right) * 0.5, (right - left) * 0.5
