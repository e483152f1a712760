"""Scores as text, whatever their size."""

import math

DIGITS = 4


def decimals_for(size: float, digits: int = DIGITS) -> int:
    """Return how many decimals show this many digits of a number of this size."""
    if not (size and math.isfinite(size)):
        return 0
    return max(0, digits - 1 - math.floor(math.log10(abs(size))))


def in_own_units(*values: float, digits: int = DIGITS) -> list[str]:
    """Write numbers that belong together, all to the decimals that suit the largest."""
    decimals = decimals_for(max((abs(value) for value in values if math.isfinite(value)), default=0.0), digits)
    return [f"{value:z,.{decimals}f}" for value in values]


def with_interval(mean: float, low: float, high: float) -> str:
    """Write a mean score in its task's own units, with its interval."""
    return "{} (95% interval {} to {})".format(*in_own_units(mean, low, high))
