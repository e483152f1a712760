"""Scores as text, whatever their size."""

import math

DIGITS = 4
PLAIN_SIZES = (1e-9, 1e15)  # beyond these, a score is written with an exponent


def decimals_for(size: float, digits: int = DIGITS) -> int:
    """Return how many decimals show this many digits of a number of this size."""
    if not (size and math.isfinite(size)):
        return 0
    return max(0, digits - 1 - math.floor(math.log10(abs(size))))


def in_own_units(*values: float, digits: int = DIGITS) -> list[str]:
    """Write numbers that belong together, all to the decimals that suit the largest."""
    size = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    if size and not PLAIN_SIZES[0] <= size < PLAIN_SIZES[1]:
        return [f"{value:z.{digits - 1}e}" for value in values]
    decimals = decimals_for(size, digits)
    return [f"{value:z,.{decimals}f}" for value in values]


def with_interval(mean: float, low: float, high: float) -> str:
    """Write a mean score in its task's own units, with its interval."""
    return "{} (95% interval {} to {})".format(*in_own_units(mean, low, high))
