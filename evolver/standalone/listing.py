"""Spell routines as statements that a person can follow."""

import re
from collections import Counter
from itertools import count
from typing import NamedTuple

import numpy as np

from evolver.standalone.languages import Binding, Language
from evolver.standalone.program import Routine
from evolver.standalone.symbols import Symbol
from protocol.support.errors import UserError

LONGEST_EXPRESSION = 72  # a longer one gets a line of its own, which also spares MicroPython's small stack
TRUTH_OPERATIONS = {"<", "<=", ">", ">=", "and", "or", "not"}


class Statement(NamedTuple):
    """It gives a name to an expression."""

    name: str
    expression: str
    is_truth: bool


class Listing(NamedTuple):
    """A function's statements, then what it remembers under each name, and then what it returns."""

    statements: list[Statement]
    memory: dict[str, str]
    results: list[str]
    arrays: set[str]  # those that it reads


class _Expression(NamedTuple):
    text: str
    binding: Binding

    def within(self, binding: Binding) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class _Names:
    """It makes names that differ. Each ends in a number, so that none is a word of the language."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._numbers = count(1)

    def new(self, wanted: str) -> str:
        name = re.sub(r"\W", "u", wanted, flags=re.ASCII).lstrip("_")
        if not re.search(r"\d$", name):
            name = f"{name or 'part'}{next(self._numbers)}"
        stem = name
        for repeat in count(2):
            if name not in self._taken:
                break
            name = f"{stem}_{repeat}"
        self._taken.add(name)
        return name


class Lister:
    """It lists the routines of one file, and gathers the tables and operations that they use."""

    def __init__(self, language: Language, prefix: str) -> None:
        self._language = language
        self._prefix = prefix
        self._table_names: dict[tuple[float, ...], str] = {}
        self.operations: set[str] = set()

    @property
    def tables(self) -> dict[str, list[str]]:
        """The entries of each table, by its name."""
        return {name: list(map(self.literal, table)) for table, name in self._table_names.items()}

    def literal(self, value: float) -> str:
        """Spell a number as a float32."""
        if not np.isfinite(np.float32(value)):
            raise UserError(f"the network's step holds the number {value}, which can't be exported")
        return self._language.literal(np.float32(value))

    def _detail(self, symbol: Symbol) -> object:
        if symbol.operation == "lookup":
            return self._table_names.setdefault(symbol.detail, f"table_{len(self._table_names) + 1}")
        return symbol.detail.__name__ if symbol.operation == "call" else symbol.detail

    def _expression(self, symbol: Symbol, operands: list[_Expression], detail: object) -> _Expression:
        if symbol.operation == "constant":
            text = self.literal(symbol.detail)
            return _Expression(text, Binding.SIGN if text.startswith("-") else Binding.ATOM)
        self.operations.add(symbol.operation)
        form = self._language.forms[symbol.operation]
        texts = [operand.within(binding) for operand, binding in zip(operands, form.operands, strict=False)]
        text = form.template.format(*texts, all=", ".join(texts), prefix=self._prefix, detail=detail)
        return _Expression(text, form.binding)

    def listing(self, routine: Routine) -> Listing:
        """Give a line to each value that has a label, is used twice, is long, or is to be remembered."""
        uses = Counter(operand for symbol in routine.symbols for operand in symbol.operands)
        uses.update(routine.results)
        memory_names = _Names()
        remembered_as = {symbol: memory_names.new(symbol.detail) for symbol in routine.memory}
        to_remember = set(routine.memory.values())
        names = _Names()
        spelt: dict[Symbol, _Expression] = {}
        statements = []
        for symbol in routine.symbols:
            detail = remembered_as.get(symbol) or self._detail(symbol)
            expression = self._expression(symbol, [spelt[operand] for operand in symbol.operands], detail)
            is_notable = symbol.label or uses[symbol] > 1 or len(expression.text) > LONGEST_EXPRESSION
            # What is remembered must be read before any of it is overwritten.
            is_late = symbol in to_remember or (symbol in routine.results and bool(routine.memory))
            if (symbol.operands and is_notable) or (is_late and symbol.operation != "constant"):
                name = names.new(symbol.label)
                statements.append(Statement(name, expression.text, symbol.operation in TRUTH_OPERATIONS))
                expression = _Expression(name, Binding.ATOM)
            spelt[symbol] = expression
        return Listing(
            statements,
            memory={remembered_as[symbol]: spelt[value].text for symbol, value in routine.memory.items()},
            results=[spelt[result].text for result in routine.results],
            arrays={symbol.detail.partition("[")[0] for symbol in routine.symbols if symbol.operation == "given"},
        )
