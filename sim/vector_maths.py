"""Functions that only compiled code can call, because they work on whole vectors of trials.

This module names them, and `sim.engine.vectors.lanes` gives them their machine code.
Called from Python, they raise TypeError.
"""

from typing import Any, TypeVar

from protocol.maths import Mask, Real

Fields = TypeVar("Fields", bound=tuple[Real, ...])


def _compiled_only(name: str) -> TypeError:
    return TypeError(f"{name} works on vectors, in compiled code only")


def nearest_whole(value: Real) -> Real:
    """Round each lane to the nearest whole number."""
    raise _compiled_only("nearest_whole")


def to_floats(bits: Any) -> Real:
    """Convert unsigned integers below 2**31 to floats."""
    raise _compiled_only("to_floats")


def to_bits(value: Real) -> Any:
    """Convert floats that hold whole numbers below 2**31 to unsigned integers."""
    raise _compiled_only("to_bits")


def where_fields(condition: Mask, if_true: Fields, if_false: Fields) -> Fields:
    """Apply `where` to every field of two named tuples of vectors."""
    raise _compiled_only("where_fields")


def any_lane(condition: Mask) -> bool:
    """Return whether the condition holds in at least one lane."""
    raise _compiled_only("any_lane")
