"""Stand-ins for numbers, which note down the arithmetic that is done with them.

Whatever is left out or rearranged here gives the same bits for all finite numbers.
"""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(eq=False, repr=False)
class Symbol:
    """A float32 or a truth value that is known only when the brain runs."""

    tape: Tape
    operation: str
    operands: tuple[Symbol, ...] = ()
    detail: Any = None  # a constant's value, an item's place, a table, or the function that is called
    label: str = ""  # a name for readers

    __array_ufunc__ = None  # which makes NumPy's numbers leave their operators to us

    def __bool__(self) -> bool:
        raise TypeError("an `if` can't test a value of the state; choose with `where`")

    def __add__(self, other: Any) -> Symbol:
        return self.tape.add(self, other)

    def __radd__(self, other: Any) -> Symbol:
        return self.tape.add(other, self)

    def __sub__(self, other: Any) -> Symbol:
        return self.tape.note("-", self, other)

    def __rsub__(self, other: Any) -> Symbol:
        return self.tape.note("-", other, self)

    def __mul__(self, other: Any) -> Symbol:
        return self.tape.multiply(other, self)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Symbol:
        return self.tape.note("/", self, other)

    def __rtruediv__(self, other: Any) -> Symbol:
        return self.tape.note("/", other, self)

    def __neg__(self) -> Symbol:
        return self.tape.note("negative", self)

    def __abs__(self) -> Symbol:
        return self.tape.note("abs", self)

    def _compared(self, sign: str, other: Any) -> Symbol | np.bool_:
        if not isinstance(other, Symbol) and np.isinf(other):
            return np.bool_(_COMPARISONS[sign](0.0, other))
        return self.tape.note(sign, self, other)

    def __lt__(self, other: Any) -> Symbol | np.bool_:
        return self._compared("<", other)

    def __le__(self, other: Any) -> Symbol | np.bool_:
        return self._compared("<=", other)

    def __gt__(self, other: Any) -> Symbol | np.bool_:
        return self._compared(">", other)

    def __ge__(self, other: Any) -> Symbol | np.bool_:
        return self._compared(">=", other)

    def __and__(self, other: Any) -> Symbol | np.bool_:
        if isinstance(other, Symbol):
            return self.tape.note("and", self, other)
        return self if other else np.False_

    def __or__(self, other: Any) -> Symbol | np.bool_:
        if isinstance(other, Symbol):
            return self.tape.note("or", self, other)
        return np.True_ if other else self

    __rand__ = __and__
    __ror__ = __or__

    def __invert__(self) -> Symbol:
        return self.tape.note("not", self)


def _is_negative_constant(symbol: Symbol) -> bool:
    return symbol.operation == "constant" and symbol.detail < 0


class Tape:
    """The symbols of one function, in the order in which they were made. The same sum twice is one symbol."""

    def __init__(self) -> None:
        self._made: dict[object, Symbol] = {}

    @property
    def symbols(self) -> list[Symbol]:
        """Each comes after its operands."""
        return list(self._made.values())

    def symbol(self, value: Any) -> Symbol:
        """Return the symbol for a number, rounded to float32 as the step would round it."""
        if isinstance(value, Symbol):
            return value
        constant = np.float32(value)
        return self._made.setdefault(constant.tobytes(), Symbol(self, "constant", detail=constant))

    def note(self, operation: str, *operands: Any, detail: Any = None) -> Symbol:
        """Return the symbol for the result of an operation."""
        symbols = tuple(map(self.symbol, operands))
        return self._made.setdefault((operation, symbols, detail), Symbol(self, operation, symbols, detail))

    def array(self, name: str, length: int) -> list[Symbol]:
        """Return the items of an array that the function is given."""
        return [self.note("given", detail=f"{name}[{place}]") for place in range(length)]

    def multiply(self, first: Any, second: Symbol) -> Symbol:
        """Note a product. Most of a GasNet's weights are ±1, and need none."""
        factor = self.symbol(first)
        if factor.operation == "constant" and abs(factor.detail) == 1:
            return second if factor.detail > 0 else -second
        return self.note("*", factor, second) if factor.operation == "constant" else self.note("*", second, factor)

    def add(self, first: Any, second: Any) -> Symbol:
        """Note a sum, or the difference that reads better."""
        term = self.symbol(second)
        if term.operation == "negative":
            return self.note("-", first, *term.operands)
        if _is_negative_constant(term):
            return self.note("-", first, -term.detail)
        if term.operation == "*" and _is_negative_constant(term.operands[0]):
            factor, other = term.operands
            return self.note("-", first, self.multiply(-factor.detail, other))
        return self.note("+", first, term)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Do as `protocol.maths.where` does, when any of the three may be a symbol."""
    if isinstance(condition, Symbol) and condition.tape.symbol(if_true) is not condition.tape.symbol(if_false):
        return condition.tape.note("where", condition, if_true, if_false)
    chosen = if_true if isinstance(condition, Symbol) or condition else if_false
    return chosen if isinstance(chosen, Symbol) else np.float32(chosen)
