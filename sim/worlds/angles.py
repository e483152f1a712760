"""Trigonometry for vectors."""

import math

from protocol.maths import Real, portable
from sim.vector_maths import nearest_whole


@portable
def cosine_and_sine(angle: Real) -> tuple[Real, Real]:
    """Return the cosine and sine of an angle in radians, within 2e-6.

    Two fitted polynomials give them for half the angle, and the double-angle formulas do the rest.
    """
    turns = angle * (0.5 / math.pi)
    turns = turns - nearest_whole(turns)
    square = turns * turns
    half_sine = (((-0.55460407 * square + 2.5418853) * square - 5.1671411) * square + 3.1415820) * turns
    half_cosine = (((0.21968810 * square - 1.3318759) * square + 4.0584113) * square - 4.9347928) * square + 1.0
    twice_half_sine = half_sine + half_sine
    return 1.0 - twice_half_sine * half_sine, twice_half_sine * half_cosine
