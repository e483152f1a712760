"""Trigonometry for vectors."""

import math

from protocol.maths import Real, portable
from sim.engine.lanes import nearest_whole


@portable
def cosine_and_sine(angle: Real) -> tuple[Real, Real]:
    """Within 2e-6, from polynomials for half the angle."""
    turns = angle * (0.5 / math.pi)
    turns = turns - nearest_whole(turns)
    square = turns * turns
    sine = (((-0.55460407 * square + 2.5418853) * square - 5.1671411) * square + 3.1415820) * turns
    cosine = (((0.21968810 * square - 1.3318759) * square + 4.0584113) * square - 4.9347928) * square + 1.0
    twice = sine + sine
    return 1.0 - twice * sine, twice * cosine
