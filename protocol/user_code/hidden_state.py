"""Refuse code whose result a seed can't repeat: other sources of randomness, clocks, and memory between trials."""

import ast
import dis
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

from protocol.support.errors import UserError
from protocol.user_code.blame import error_at
from protocol.user_code.captures import captures, home_of, line_of, nested_code

_RANDOM = ("random", "_random", "numpy.random", "secrets", "uuid")
_OUTSIDE = ("time", "datetime", "_datetime", "os", "posix", "nt")
_TELLTALE_NAMES = {"random", "secrets", "uuid", "urandom", "getpid", "time", "datetime"}

_Fault = tuple[int | None, str]  # a line, and what is wrong there


def _is_from(value: Any, modules: tuple[str, ...]) -> bool:
    """Return whether a value, or the object whose method it is, comes from one of these modules or packages."""
    homes = home_of(value), home_of(getattr(value, "__self__", None))
    return any(f"{home}.".startswith(f"{module}.") for home in homes for module in modules)


def _unrepeatable_reads(function: FunctionType, for_randomness: str) -> Iterator[_Fault]:
    reads = [(".".join(capture.names), capture.value, capture.line) for capture in captures(function)]
    for default in function.__defaults__ or ():
        reads.append(("a default argument", default, function.__code__.co_firstlineno))
    for name, value, line in reads:
        if _is_from(value, _RANDOM):
            yield line, f"{name} ignores the seed, so no run could be repeated; {for_randomness}"
        elif _is_from(value, _OUTSIDE) or name.endswith("objmode"):
            yield line, f"{name} reaches outside the trial, so no run could be repeated; count steps to tell the time"


def _lasting_writes(function: FunctionType) -> Iterator[_Fault]:
    for code in nested_code(function.__code__):
        for instruction in dis.get_instructions(code):
            name = instruction.argval
            is_enclosing = instruction.opname == "STORE_DEREF" and name in function.__code__.co_freevars
            if instruction.opname == "STORE_GLOBAL" or is_enclosing:
                yield line_of(instruction), f"{name} would carry over from one trial to the next; keep it in the state"


def refuse_hidden_state(function: FunctionType, for_randomness: str) -> None:
    """Raise at a line that no seed could repeat. `for_randomness` says where random numbers should come from."""
    faults = [*_unrepeatable_reads(function, for_randomness), *_lasting_writes(function)]
    if faults:
        line, reason = faults[0]
        raise error_at(function.__code__.co_filename, line, reason)


def _mentions(node: ast.AST) -> set[str]:
    dotted = [getattr(node, field, None) for field in ("id", "attr", "name", "module")]
    return {word for name in dotted if isinstance(name, str) for word in name.split(".")}


def _brings_in_chance(node: ast.AST) -> bool:
    """Return whether it is a telltale import, or an attribute such as `np.random`. A variable `time` is harmless."""
    if isinstance(node, ast.Attribute):
        return node.attr in _TELLTALE_NAMES - {"time"}
    return isinstance(node, ast.alias | ast.ImportFrom) and bool(_mentions(node) & _TELLTALE_NAMES)


def chance_in(texts: Mapping[str, bytes]) -> UserError | None:
    """Return the error to raise should the files' constants vary, or None if they use neither chance nor clocks."""
    for path, text in texts.items():
        nodes = [node for node in ast.walk(ast.parse(text)) if _mentions(node) & _TELLTALE_NAMES]
        uses = [node for node in nodes if isinstance(node, ast.expr)]
        if any(map(_brings_in_chance, nodes)):
            reason = "a constant differs each time that the file is run, so no run could be repeated"
            line = min(getattr(node, "lineno", 0) for node in uses or nodes)
            return error_at(path, line, f"{reason}; draw it from a seeded generator, as np.random.default_rng(0)")
    return None
