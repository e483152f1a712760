"""Run a portable function on symbols.

It runs as a copy, which finds stand-ins wherever the original would find `protocol.maths`. So the step that
evolution and the controller run is not touched, and is written nowhere else.
"""

import inspect
from collections.abc import Callable
from functools import lru_cache, partial
from types import CellType, FunctionType, ModuleType
from typing import Any

from evolver.standalone import symbols
from evolver.standalone.symbols import Symbol
from protocol import maths
from protocol.user_code.captures import closed_over, home_of, is_users, jitted_function

# These are written out once, and each may call those before it. Any other function is written out where it is used.
SUBROUTINES = (maths.clip, maths.tanh, maths.log, maths.exp)


def _is_traced(value: Any) -> bool:
    return is_users(value) or home_of(value).partition(".")[0] == "protocol"


class _TracedModule:
    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _stand_in(getattr(self._module, name))


def _stand_in(value: Any) -> Any:
    value = jitted_function(value) or value
    if value is maths.where:
        return symbols.where
    if inspect.isfunction(value) and _is_traced(value):
        return partial(_call, value)
    if isinstance(value, ModuleType) and _is_traced(value):
        return _TracedModule(value)
    return value


@lru_cache(maxsize=256)
def traced(function: Any) -> Callable[..., Any]:
    """Return a copy of the function that takes symbols as well as numbers."""
    code = function.__code__
    enclosing = closed_over(function)
    names = {name: _stand_in(value) for name, value in function.__globals__.items() if not name.startswith("__")}
    cells = tuple(CellType(_stand_in(enclosing.get(name))) for name in code.co_freevars)
    defaults = tuple(map(_stand_in, function.__defaults__ or ()))
    twin = FunctionType(code, names, function.__name__, defaults, cells)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def _call_into_maths(function: FunctionType, arguments: tuple[Any, ...]) -> Any:
    tapes = [argument.tape for argument in arguments if isinstance(argument, Symbol)]
    if not tapes:
        return function(*arguments)
    if function is maths.sqrt:
        return tapes[0].note("sqrt", *arguments)
    if function is maths.lookup:
        table, position = arguments
        return tapes[0].note("lookup", position, detail=tuple(table))
    return tapes[0].note("call", *arguments, detail=function)


def _call(function: FunctionType, *arguments: Any, **named: Any) -> Any:
    """Call a helper, and name its result after it and after any node that it was for."""
    if function in (maths.sqrt, maths.lookup, *SUBROUTINES):
        return _call_into_maths(function, inspect.signature(function).bind(*arguments, **named).args)
    result = traced(function)(*arguments, **named)
    node_ids = [argument.id for argument in arguments if hasattr(argument, "id")]
    if isinstance(result, Symbol) and node_ids and not result.label:
        result.label = f"{function.__name__}_{node_ids[0]}"
    return result
