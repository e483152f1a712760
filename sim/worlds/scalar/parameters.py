"""The values of a task's parameters, which compiled code looks up as it runs, and so need no new compile.

Any of a task's functions may read one, with no argument to carry it. So each thread points to the values that it is
running with, through Python's own C interface for that, which needs no GIL.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

_TOO_EARLY = "a parameter is used as the file loads, so this could not follow its changes; work it out in a function"
_KEY_SYMBOL = "gasnet_parameters_key"  # cached code finds the key by this name, since its address changes

_POINTER = ctypes.c_void_p
_KEY = ctypes.PYFUNCTYPE(_POINTER)(("PyThread_tss_alloc", ctypes.pythonapi))()
ctypes.PYFUNCTYPE(ctypes.c_int, _POINTER)(("PyThread_tss_create", ctypes.pythonapi))(_KEY)
_point_to = ctypes.PYFUNCTYPE(ctypes.c_int, _POINTER, _POINTER)(("PyThread_tss_set", ctypes.pythonapi))
_pointed_to = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_double), _POINTER)(("PyThread_tss_get", ctypes.pythonapi))
binding.add_symbol(_KEY_SYMBOL, _KEY)

_Intrinsic = tuple[Signature, Callable[..., Any]]


def parameter(place: int) -> float:
    """Return the value of the parameter at this place in the task's list."""
    values = _pointed_to(_KEY)
    if not values:
        raise ValueError(_TOO_EARLY)
    return float(values[place])


@contextmanager
def using(values: NDArray[np.float64]) -> Iterator[None]:
    """Have this thread's Python run with these values."""
    _point_to(_KEY, values.ctypes.data)
    try:
        yield
    finally:
        _point_to(_KEY, None)


def _call_with_key(builder: ir.IRBuilder, name: str, result: ir.Type, *others: ir.Value) -> ir.Value:
    module = builder.module
    key = module.globals.get(_KEY_SYMBOL) or ir.GlobalVariable(module, ir.IntType(8), _KEY_SYMBOL)
    arguments = [builder.bitcast(argument, cgutils.voidptr_t) for argument in (key, *others)]
    function = cgutils.get_or_insert_function(
        module, ir.FunctionType(result, [cgutils.voidptr_t] * len(arguments)), name
    )
    return builder.call(function, arguments)


@intrinsic
def use(typing: Context, values: types.Array) -> _Intrinsic:
    """Have this thread's compiled code run with these values, which must outlast it."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]) -> Any:
        data = context.make_array(values)(context, builder, arguments[0]).data
        _call_with_key(builder, "PyThread_tss_set", ir.IntType(32), data)
        return context.get_dummy_value()

    return types.none(values), emit


@intrinsic
def _read(typing: Context, place: types.Integer) -> _Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]) -> Any:
        address = _call_with_key(builder, "PyThread_tss_get", cgutils.voidptr_t)
        with builder.if_then(cgutils.is_null(builder, address), likely=False):
            context.call_conv.return_user_exc(builder, ValueError, (_TOO_EARLY,))
        values = builder.bitcast(address, ir.DoubleType().as_pointer())
        return builder.load(builder.gep(values, arguments))

    return types.float64(types.intp), emit


@overload(parameter, inline="always")
def _compiled_parameter(place):  # type: ignore[no-untyped-def]  # numba wants the same signature as the lambda's
    return lambda place: _read(place)
