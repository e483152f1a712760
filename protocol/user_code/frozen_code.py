"""Private copies of a user's functions, which keep the values that they captured when their file was loaded.

Numba reads those values only when it compiles, and remembers what it compiled for each function. Without the
copies, a value that changed in between would be cached under the wrong key, and one that changed later be missed.
"""

import copy
import inspect
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from protocol.maths import portable
from protocol.user_code.captures import captures, closed_over, is_users, jitted_function, public_values


def _module_like(module: ModuleType) -> ModuleType:
    twin = ModuleType(module.__name__)
    vars(twin).update(vars(module))
    return twin


class Freezer:
    """A freezer makes the copies for one file. They belong to `module_name`, and compiled code may call them."""

    def __init__(self, module_name: str) -> None:
        self._module_name = module_name
        self._copies: dict[int, Any] = {}
        self._originals: list[Any] = []  # kept, so that no other value can take one's id
        self._declared: list[tuple[Any, Any]] = []  # each `njit` copy that has signatures, and those signatures

    def freeze(self, value: Any) -> Any:
        """Return a copy of the value that nothing else can change, or the value itself if it needs none."""
        if id(value) not in self._copies:
            self._originals.append(value)
            self._copies[id(value)] = self._copy(value)
        return self._copies[id(value)]

    def _copy(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            array = value.copy(order="K")
            array.flags.writeable = False  # as it is when compiled
            return array
        if isinstance(value, np.void):
            return copy.copy(value)
        if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_fields")):
            return tuple.__new__(type(value), map(self.freeze, value))
        if not is_users(value):
            return value
        if isinstance(value, ModuleType):
            twin = _module_like(value)
            self._copies[id(value)] = twin  # before it is filled, since it may lead back to itself
            vars(twin).update({name: self.freeze(item) for name, item in public_values(value).items()})
            return twin
        if inspect.isfunction(value):
            twin_function = portable(self._blank(value))
            self._copies[id(value)] = twin_function
            self._fill(twin_function, value)
            return twin_function
        inner = jitted_function(value)
        return self._jitted(value, inner) if inner and hasattr(value, "py_func") else value

    def _jitted(self, jitted: Any, inner: FunctionType) -> Any:
        """Copy an `njit` function. The copy has no cache, which could be stale, and releases the GIL for Ctrl-C."""
        function = self._blank(inner)
        options = jitted.targetoptions | {"nogil": True, "boundscheck": True}
        twin = type(jitted)(function, locals=jitted.locals, targetoptions=options)
        self._copies[id(jitted)] = twin
        self._fill(function, inner)
        if not jitted._can_compile:
            self._declared.append((twin, jitted.nopython_signatures))
        return twin

    def compile_declared(self) -> None:
        """Give the copies of `njit` functions the signatures that they were declared with."""
        for jitted, signatures in self._declared:
            for signature in signatures:
                jitted.compile(signature)
            jitted.disable_compile()

    def _blank(self, function: FunctionType) -> FunctionType:
        """Return a copy that is yet to be filled. It comes first, since a function may capture itself."""
        names = function.__globals__ | {"__name__": self._module_name}
        cells = tuple(CellType() for _ in function.__code__.co_freevars)
        defaults = self.freeze(function.__defaults__)
        twin = FunctionType(function.__code__, names, function.__name__, defaults, cells)
        twin.__kwdefaults__ = function.__kwdefaults__
        return twin

    def _fill(self, twin: FunctionType, function: FunctionType) -> None:
        """Give a blank copy its own frozen copy of each value that the function captures."""
        enclosing = closed_over(function)
        for capture in captures(function):
            scope = enclosing if capture.names[0] in enclosing else twin.__globals__
            self._put(scope, capture.names, capture.value)
        for name, cell in zip(twin.__code__.co_freevars, twin.__closure__ or (), strict=True):
            if name in enclosing:
                cell.cell_contents = enclosing[name]

    def _put(self, scope: dict[str, Any], names: tuple[str, ...], value: Any) -> None:
        """Set a dotted name to a frozen value, with a copy of each of the user's modules on the way."""
        first = names[0]
        rest = names[1:]
        if not rest:
            scope[first] = self.freeze(value)
        elif first in scope and is_users(scope[first]):
            scope[first] = _module_like(scope[first])
            self._put(vars(scope[first]), rest, value)
