"""Arithmetic that gives the same bits interpreted and compiled.

Interpreted, a `Real` is one `np.float32`. Compiled (see `sim.lanes`), it is a vector with one trial in
each lane, which no `if` can test: choose with `where`. Only + - × ÷ are used, since IEEE 754 fixes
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

PORTABLE: list[Callable[..., Any]] = []


def portable(function: Function) -> Function:
    """Mark plain Python that compiled code may call too. The function itself is unchanged."""
    PORTABLE.append(function)
    return function


def record_type(**fields: Any) -> np.dtype[Any]:
    """A dtype whose items have their fields as attributes, both interpreted and compiled."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def where(condition: Mask, if_true: Real, if_false: Real) -> Real:
    return np.float32(if_true if condition else if_false)


def lookup(table: tuple[float, ...], position: Real) -> Real:
    """`table[floor(position)]`, for a position inside a table of at most 16 entries."""
    return np.float32(table[int(position)])


@portable
def clip(value: Real, low: Real, high: Real) -> Real:
    raised = where(value > low, value, low)
    return where(raised < high, raised, high)


@portable
def tanh(value: Real) -> Real:
    """A minimax rational fit: within 1.5e-6 of tanh, and never beyond ±1."""
    x = clip(value, -6.9, 6.9)
    square = x * x
    top = ((0.027749171 * square + 15.935606) * square + 857.5162) * square + 6963.0854
    bottom = ((square + 147.10335) * square + 3178.4597) * square + 6963.1123
    return x * top / bottom
