"""Memory for vectors. `rows[i]` is one aligned load or store, with no bounds or sign check."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sim.engine.lanes import BITS, FLOATS, VECTORS

_VECTOR_BYTES = 64


class Rows(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Rows")


ROWS = Rows()


@register_model(Rows)
class _RowsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, rows: Rows) -> None:
        super().__init__(manager, rows, VECTORS[FLOATS].as_pointer())


def _row(builder: Any, rows: Any, index: Any) -> Any:
    return builder.gep(rows, [index], inbounds=True, source_etype=VECTORS[FLOATS])


@type_callable(operator.getitem)
def _type_get(context: Any) -> Any:
    return lambda rows, index: FLOATS(ROWS, types.intp) if rows == ROWS else None


@lower_builtin(operator.getitem, Rows, types.Integer)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_row(builder, *values), align=_VECTOR_BYTES, typ=VECTORS[FLOATS])


@type_callable(operator.setitem)
def _type_set(context: Any) -> Any:
    return lambda rows, index, value: types.none(ROWS, types.intp, FLOATS) if rows == ROWS else None


@lower_builtin(operator.setitem, Rows, types.Integer, FLOATS)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _row(builder, *values[:2]), align=_VECTOR_BYTES)
    return context.get_dummy_value()


@intrinsic(prefer_literal=True)
def stack_rows(typing: Any, count: Any) -> Any:
    """`count` uninitialised rows that last until the calling function returns."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            rows = builder.alloca(VECTORS[FLOATS], size=count.literal_value)
        rows.align = _VECTOR_BYTES
        return rows

    return (ROWS(count), emit) if isinstance(count, types.IntegerLiteral) else None


@intrinsic
def rows_from(typing: Any, rows: Any, start: Any) -> Any:
    """`rows[start:]`."""
    return ROWS(ROWS, types.intp), lambda context, builder, signature, values: _row(builder, *values)


@intrinsic
def view(typing: Any, rows: Any, count: Any, dtype: Any) -> Any:
    """The same memory as an array of `count` scalars or records, for scalar code."""
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
        size, data = cgutils.intp_t(context.get_abi_sizeof(item)), builder.bitcast(values[0], item.as_pointer())
        context.populate_array(array, data=data, shape=[values[1]], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(ROWS, types.intp, dtype), emit


def _first_lanes(context: Any, builder: Any, kind: Any, array: Any, lanes: Any) -> Any:
    return builder.bitcast(context.make_array(kind)(context, builder, array).data, VECTORS[lanes].as_pointer())


@intrinsic
def load(typing: Any, array: Any) -> Any:
    """The first WIDTH items of a contiguous float32 or uint32 array."""
    lanes = {types.float32: FLOATS, types.uint32: BITS}[array.dtype]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _first_lanes(context, builder, array, values[0], lanes)
        return builder.load(pointer, align=4, typ=VECTORS[lanes])

    return lanes(array), emit


@intrinsic
def store(typing: Any, array: Any, value: Any) -> Any:
    """Overwrite the first WIDTH items of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[1], _first_lanes(context, builder, array, values[0], FLOATS), align=4)

    return types.none(array, FLOATS), emit


@intrinsic
def claim(typing: Any, counter: Any) -> Any:
    """Return `counter[0]` and add one to it, in one step that no other thread can split."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", data, cgutils.intp_t(1), "monotonic")

    return types.intp(counter), emit
