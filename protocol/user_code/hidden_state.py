"""Refuse code whose result a seed can't repeat: other sources of randomness, clocks, and memory between trials."""

import ast
import dis
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

from protocol.support.errors import UserError
from protocol.user_code.blame import error_at
from protocol.user_code.captures import captures, home_of, nested_code

_RANDOM = ("random", "_random", "numpy.random", "secrets", "uuid")
_OUTSIDE = ("time", "datetime", "_datetime", "os", "posix", "nt")
_TELLTALE_NAMES = {"random", "secrets", "uuid", "urandom", "getpid", "time", "datetime"}


def _is_from(value: Any, modules: tuple[str, ...]) -> bool:
    homes = home_of(value), home_of(getattr(value, "__self__", None))
    return any(f"{home}.".startswith(f"{module}.") for home in homes for module in modules)


def _faults(function: FunctionType, for_randomness: str) -> Iterator[tuple[int | None, str]]:
    defaults = [
        ("a default argument", value, function.__code__.co_firstlineno) for value in function.__defaults__ or ()
    ]
    captured = [(".".join(names), value, line) for names, value, line in captures(function)]
    for name, value, line in [*captured, *defaults]:
        if _is_from(value, _RANDOM):
            yield line, f"{name} ignores the seed, so no run could be repeated; {for_randomness}"
        elif _is_from(value, _OUTSIDE) or name.endswith("objmode"):
            yield line, f"{name} reaches outside the trial, so no run could be repeated; count steps to tell the time"
    for code in nested_code(function.__code__):
        for each in dis.get_instructions(code):
            is_enclosing = each.opname == "STORE_DEREF" and each.argval in function.__code__.co_freevars
            if each.opname == "STORE_GLOBAL" or is_enclosing:
                line = each.positions.lineno if each.positions else None
                yield line, f"{each.argval} would carry over from one trial to the next; keep it in the state"


def refuse_hidden_state(function: FunctionType, for_randomness: str) -> None:
    """Raise at a line that no seed could repeat. `for_randomness` says where random numbers should come from."""
    for line, reason in _faults(function, for_randomness):
        raise error_at(function.__code__.co_filename, line, reason)


def _mentions(node: ast.AST) -> set[str]:
    dotted = [getattr(node, field, None) for field in ("id", "attr", "name", "module")]
    return {word for name in dotted if isinstance(name, str) for word in name.split(".")}


def _brings_in_chance(node: ast.AST) -> bool:
    """An import, or an attribute such as `np.random`. A mere variable called `time` is harmless."""
    if isinstance(node, ast.Attribute):
        return node.attr in _TELLTALE_NAMES - {"time"}
    return isinstance(node, ast.alias | ast.ImportFrom) and bool(_mentions(node) & _TELLTALE_NAMES)


def chance_in(texts: Mapping[str, bytes]) -> UserError | None:
    """The error for files whose constants differ from load to load, or None if they use neither chance nor clocks."""
    for path, text in texts.items():
        nodes = [node for node in ast.walk(ast.parse(text)) if _mentions(node) & _TELLTALE_NAMES]
        uses = [node for node in nodes if isinstance(node, ast.expr)]
        if any(map(_brings_in_chance, nodes)):
            reason = "a constant differs each time that the file is run, so no run could be repeated"
            line = min(getattr(node, "lineno", 0) for node in uses or nodes)
            return error_at(path, line, f"{reason}; draw it from a seeded generator, as np.random.default_rng(0)")
    return None
