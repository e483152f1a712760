"""Memory for vectors. A row holds one vector, and `rows[i]` is one aligned load or store, with no bounds or sign check.

Only compiled code can call these functions, and it leaves out their first parameter. Numba calls each with the
*types* of its arguments, and gets back a signature and a function that writes the LLVM instructions.
"""

import operator
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sim.engine.vectors.lanes import BITS, FLOATS, LANE_BYTES, LLVM_TYPES, WIDTH, Emitter, Lanes, Typer, fenced

ROW_BYTES = WIDTH * LANE_BYTES

_Values = Sequence[ir.Value]
_Intrinsic = tuple[Signature, Emitter]


class Rows(types.Type):  # type: ignore[misc]
    """This is numba's type for a pointer to vectors of floats."""

    def __init__(self) -> None:
        super().__init__("Rows")


ROWS = Rows()


@register_model(Rows)
class _RowsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, rows: Rows) -> None:
        super().__init__(manager, rows, LLVM_TYPES[FLOATS].as_pointer())


def _row_address(builder: ir.IRBuilder, rows: ir.Value, index: ir.Value) -> ir.Value:
    return builder.gep(rows, [index], inbounds=True, source_etype=LLVM_TYPES[FLOATS])


@type_callable(operator.getitem)
def _type_get(context: Context) -> Typer:
    return lambda rows, index: FLOATS(ROWS, types.intp) if rows == ROWS else None


@lower_builtin(operator.getitem, Rows, types.Integer)
def _lower_get(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
    rows, index = values
    return builder.load(_row_address(builder, rows, index), align=ROW_BYTES, typ=LLVM_TYPES[FLOATS])


@type_callable(operator.setitem)
def _type_set(context: Context) -> Typer:
    return lambda rows, index, value: types.none(ROWS, types.intp, FLOATS) if rows == ROWS else None


@lower_builtin(operator.setitem, Rows, types.Integer, FLOATS)
def _lower_set(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
    rows, index, value = values
    # LLVM would make a masked store of `rows[i] = where(c, new, rows[i])`, and with AVX2 those are very slow.
    builder.store(fenced(builder, value), _row_address(builder, rows, index), align=ROW_BYTES)
    return context.get_dummy_value()


@intrinsic(prefer_literal=True)
def stack_rows(typing: Context, count: types.Type) -> _Intrinsic | None:
    """Return `count` uninitialised rows, which last until the calling function returns. `count` must be a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        with builder.goto_entry_block():
            rows = builder.alloca(LLVM_TYPES[FLOATS], size=count.literal_value)
        rows.align = ROW_BYTES
        return rows

    return ROWS(count), emit


@intrinsic
def rows_from(typing: Context, rows: Rows, start: types.Integer) -> _Intrinsic:
    """Return `rows[start:]`, without copying."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        return _row_address(builder, *values)

    return ROWS(ROWS, types.intp), emit


@intrinsic(prefer_literal=True)
def named_blocks(typing: Context, rows: Rows, block_rows: types.Integer, named: types.NamedTupleClass) -> _Intrinsic:
    """Return a tuple of the class `named`, in which each field is the next `block_rows` of the rows."""
    count = len(named.instance_class._fields)
    result = types.NamedUniTuple(ROWS, count, named.instance_class)

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        first, stride, _ = values
        starts = [_row_address(builder, first, builder.mul(stride, stride.type(block))) for block in range(count)]
        return context.make_tuple(builder, result, starts)

    return result(ROWS, types.intp, named), emit


@intrinsic
def view(typing: Context, rows: Rows, count: types.Integer, dtype: types.DTypeSpec) -> _Intrinsic:
    """Return the same memory as an array of `count` scalars or records, for scalar code to use."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        address, length, _ = values
        array = context.make_array(array_type)(context, builder)
        item_type = context.get_data_type(array_type.dtype)
        item_bytes = cgutils.intp_t(context.get_abi_sizeof(item_type))
        data = builder.bitcast(address, item_type.as_pointer())
        # With no `meminfo`, the array owns nothing, and so has no references to count.
        context.populate_array(
            array, data=data, shape=[length], strides=[item_bytes], itemsize=item_bytes, meminfo=None
        )
        return array._getvalue()

    return array_type(ROWS, types.intp, dtype), emit


def _vector_address(
    context: BaseContext, builder: ir.IRBuilder, array_type: types.Array, array: ir.Value, lanes: Lanes
) -> ir.Value:
    """Return the address of an array's first item, as that of a vector."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, LLVM_TYPES[lanes].as_pointer())


@intrinsic
def load(typing: Context, array: types.Array) -> _Intrinsic:
    """Return the first WIDTH items of a contiguous float32 or uint32 array, as a vector."""
    lanes = {types.float32: FLOATS, types.uint32: BITS}[array.dtype]

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        address = _vector_address(context, builder, array, values[0], lanes)
        return builder.load(address, align=LANE_BYTES, typ=LLVM_TYPES[lanes])

    return lanes(array), emit


@intrinsic
def store(typing: Context, array: types.Array, value: Lanes) -> _Intrinsic:
    """Overwrite the first WIDTH items of a contiguous float32 array with a vector."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> None:
        target, vector = values
        address = _vector_address(context, builder, array, target, FLOATS)
        builder.store(vector, address, align=LANE_BYTES)

    return types.none(array, FLOATS), emit


@intrinsic
def claim(typing: Context, counter: types.Array) -> _Intrinsic:
    """Return `counter[0]` and add one to it, in one step that no other thread can split."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        data = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", data, cgutils.intp_t(1), "monotonic")

    return types.intp(counter), emit
