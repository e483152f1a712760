"""What a user's function takes from outside itself, which compiling turns into constants."""

import dis
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

PROJECT = {"protocol", "sim", "evolver", "controller"}
_LIBRARIES = {*PROJECT, *sys.stdlib_module_names, "numpy", "numba", "scipy"}
_READS_NAME = {"LOAD_GLOBAL", "LOAD_DEREF"}
_READS_ATTRIBUTE = {"LOAD_ATTR", "LOAD_METHOD"}


class Capture(NamedTuple):
    """A value that a function reads. The names lead to it through modules, as in ("np", "random", "rand")."""

    names: tuple[str, ...]
    value: Any
    line: int | None


def home_of(value: Any) -> str:
    """Return the name of a module, or of the module that defines a function, a class or an object's class."""
    if isinstance(value, ModuleType):
        return value.__name__
    return str(getattr(value, "__module__", None) or type(value).__module__)


def is_users(value: Any) -> bool:
    """Return whether a value comes from neither Python, this project nor the numerical libraries."""
    return home_of(value).partition(".")[0] not in _LIBRARIES


def jitted_function(value: Any) -> FunctionType | None:
    """Return the Python function inside a value that numba's `njit`, `vectorize` or the like made, or else None."""
    is_numbas = str(type(value).__module__).startswith("numba.")
    inner = getattr(value, "__wrapped__", None) if is_numbas else None
    return inner if inspect.isfunction(inner) else None


def public_values(owner: Any) -> dict[str, Any]:
    """Return the attributes of a module, class or object, without those that Python itself adds."""
    return {name: value for name, value in vars(owner).items() if not name.startswith("__")}


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """Yield the code, and that of every function and comprehension inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def closed_over(function: FunctionType) -> dict[str, Any]:
    """Return the variables of enclosing functions that a closure holds."""
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it was never assigned
            values[name] = cell.cell_contents
    return values


def line_of(instruction: dis.Instruction) -> int | None:
    """Return the line that an instruction was compiled from, if that is known."""
    return instruction.positions.lineno if instruction.positions else None


def _captures_in(code: CodeType, outside: dict[str, dict[str, Any]]) -> Iterator[Capture]:
    """Yield what the code reads. `outside` has, for each instruction that reads a name, the values it can find."""
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for place, first in enumerate(instructions):
        if first.opname not in _READS_NAME or first.argval not in outside[first.opname]:
            continue
        names = [first.argval]
        value = outside[first.opname][first.argval]
        for following in instructions[place + 1 :]:
            reads_module = isinstance(value, ModuleType) and following.opname in _READS_ATTRIBUTE
            if not (reads_module and hasattr(value, following.argval)):
                break
            names.append(following.argval)
            value = getattr(value, following.argval)
        yield Capture(tuple(names), value, line_of(first))


def captures(function: FunctionType) -> list[Capture]:
    """Return each global, enclosing variable and attribute of a module that the function reads, in order of name."""
    in_file = {name: value for name, value in function.__globals__.items() if name not in ("__file__", "__name__")}
    outside = {"LOAD_GLOBAL": in_file, "LOAD_DEREF": closed_over(function)}
    found: dict[tuple[str, ...], Capture] = {}
    for code in nested_code(function.__code__):
        for capture in _captures_in(code, outside):
            found.setdefault(capture.names, capture)
    return [found[names] for names in sorted(found)]
