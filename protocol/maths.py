"""Arithmetic that gives the same bits interpreted and compiled.

Interpreted, a `Real` is one `np.float32`. Compiled (see `sim.engine.vectors.lanes`), it is a vector with one trial in
each lane, which no `if` can test: choose with `where`. Only + - × ÷ and √ are used, since IEEE 754 fixes
their results and leaves a library's tanh free.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

Real: TypeAlias = Any
Mask: TypeAlias = Any  # the result of comparing Reals
Reals: TypeAlias = Any  # a sequence of Reals
Records: TypeAlias = Any  # a sequence of items with named fields

Function = TypeVar("Function", bound=Callable[..., Any])

PORTABLE: list[Callable[..., Any]] = []  # the marked functions that numba has yet to be told of
BORROWING: set[Callable[..., Any]] = set()


def portable(function: Function) -> Function:
    """Mark plain Python that compiled code may call too. The function itself is unchanged."""
    PORTABLE.append(function)
    return function


def borrowing(function: Function) -> Function:
    """Mark as `portable` a function that neither makes nor returns an array.

    It and its callees then count no references, which would otherwise take over half the time of decoding.
    """
    BORROWING.add(function)
    return portable(function)


def record_type(**fields: Any) -> np.dtype[Any]:
    """Return a dtype whose items have their fields as attributes, both interpreted and compiled."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def where(condition: Mask, if_true: Real, if_false: Real) -> Real:
    """Choose between two values. Compiled, each lane makes its own choice."""
    return np.float32(if_true if condition else if_false)


def lookup(table: tuple[float, ...], position: Real) -> Real:
    """Return `table[floor(position)]`, for a position inside a table of at most 16 entries."""
    return np.float32(table[int(position)])


def following(place: int) -> int:
    """Return `place + 1`. Compiled, it hides a short loop's length from LLVM, whose unrolling would slow it down."""
    return place + 1


def sqrt(value: Real) -> Real:
    """Return the square root."""
    return np.sqrt(np.float32(value))


@portable
def clip(value: Real, low: Real, high: Real) -> Real:
    """Return the value, or the nearer bound if it lies outside them."""
    raised = where(value > low, value, low)
    return where(raised < high, raised, high)


@portable
def tanh(value: Real) -> Real:
    """Return tanh, within 1.5e-6 and never beyond ±1. The coefficients are a minimax rational fit."""
    x = clip(value, -6.9, 6.9)
    square = x * x
    top = ((0.027749171 * square + 15.935606) * square + 857.5162) * square + 6963.0854
    bottom = ((square + 147.10335) * square + 3178.4597) * square + 6963.1123
    return x * top / bottom


@portable
def log(value: Real) -> Real:
    """Return the natural logarithm of a value from 1e-6 to 1, within 2e-5."""
    # The 16th root is near enough to 1 for the series of log(root) = 2 artanh((root - 1) / (root + 1)).
    root = sqrt(sqrt(sqrt(sqrt(value))))
    ratio = (root - 1.0) / (root + 1.0)
    square = ratio * ratio
    series = ((square * (1 / 13) + 1 / 11) * square + 1 / 9) * square + 1 / 7
    series = ((series * square + 1 / 5) * square + 1 / 3) * square + 1.0
    return ratio * series * 32.0


@portable
def exp(value: Real) -> Real:
    """Return e to a power of 0 or below, within 3e-6. It stops falling at -30, well short of the slow floats."""
    # Take the Taylor series of a 32nd of the value, and then square it five times.
    x = where(value > -30.0, value, -30.0) * (1 / 32)
    power = (((((x * (1 / 720) + 1 / 120) * x + 1 / 24) * x + 1 / 6) * x + 0.5) * x + 1.0) * x + 1.0
    for _ in range(5):
        power = power * power
    return power
