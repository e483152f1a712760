"""How C and Python spell each operation."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Binding(IntEnum):
    """How tightly an expression holds together. One that is too loose for its place gets brackets."""

    ANY = 0
    COMPARISON = 1
    SUM = 2
    PRODUCT = 3
    SIGN = 4
    ATOM = 5


class Form(NamedTuple):
    """An operation's spelling, how tightly that binds, and how tightly each operand must."""

    template: str
    binding: Binding
    operands: tuple[Binding, ...] = (Binding.ANY,) * 3


class Language(NamedTuple):
    """In a template, `prefix` begins the file's own names, and `detail` is the symbol's."""

    forms: dict[str, Form]
    literal: Callable[[np.float32], str]
    template_file: str


ANY, COMPARISON, SUM, PRODUCT, SIGN, ATOM = Binding

_SHARED = {
    "given": Form("{detail}", ATOM),
    "negative": Form("-{0}", SIGN, (ATOM,)),
    **{sign: Form(f"{{0}} {sign} {{1}}", COMPARISON, (SUM, SUM)) for sign in ("<", "<=", ">", ">=")},
}

C = Language(
    forms=_SHARED
    | {
        "remembered": Form("state->{detail}", ATOM),
        "+": Form("{0} + {1}", SUM, (SUM, PRODUCT)),
        "-": Form("{0} - {1}", SUM, (SUM, PRODUCT)),
        "*": Form("{0} * {1}", PRODUCT, (PRODUCT, SIGN)),
        "/": Form("{0} / {1}", PRODUCT, (PRODUCT, SIGN)),
        "and": Form("{0} && {1}", ANY, (COMPARISON, COMPARISON)),
        "or": Form("{0} || {1}", ANY, (COMPARISON, COMPARISON)),
        "not": Form("!{0}", SIGN, (ATOM,)),
        "where": Form("{0} ? {1} : {2}", ANY, (COMPARISON, SUM, SUM)),
        "abs": Form("{prefix}_abs({0})", ATOM),
        "sqrt": Form("{prefix}_sqrt({0})", ATOM),
        "call": Form("{prefix}_{detail}({all})", ATOM),
        "lookup": Form("{prefix}_{detail}[(int){0}]", ATOM, (ATOM,)),
    },
    literal=lambda value: f"{value!s}f",
    template_file="brain.h.jinja",
)

# Python computes in float64. Rounding each result to float32, which `f` does, gives float32's own answer.
PYTHON = Language(
    forms=_SHARED
    | {
        "remembered": Form("self.{detail}", ATOM),
        "+": Form("f({0} + {1})", ATOM, (SIGN, SIGN)),
        "-": Form("f({0} - {1})", ATOM, (SIGN, SIGN)),
        "*": Form("f({0} * {1})", ATOM, (SIGN, SIGN)),
        "/": Form("divide({0}, {1})", ATOM),
        "and": Form("{0} and {1}", ANY, (COMPARISON, COMPARISON)),
        "or": Form("{0} or {1}", ANY, (COMPARISON, COMPARISON)),
        "not": Form("not {0}", ANY, (COMPARISON,)),
        "where": Form("{1} if {0} else {2}", ANY, (COMPARISON, SUM, SUM)),
        "abs": Form("abs({0})", ATOM),
        "sqrt": Form("root({0})", ATOM),
        "call": Form("{detail}({all})", ATOM),
        "lookup": Form("{detail}[int({0})]", ATOM),
    },
    literal=lambda value: str(value) if float(str(value)) == float(value) else f"f({value!s})",
    template_file="brain.py.jinja",
)

LANGUAGES = {".h": C, ".py": PYTHON}
