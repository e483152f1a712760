"""Lets a user's task assign a whole array to a field of its state, which numba half supports."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.extending import lower_cast

# Numba asks for the width of the items of an array in a record, and has none for its bool, which it stores in a byte.
types.Boolean.bitwidth = 8


@lower_cast(types.Array, types.NestedArray)
def _as_field(
    context: BaseContext, builder: ir.IRBuilder, given: types.Array, field: types.NestedArray, value: ir.Value
) -> ir.Value:
    """Numba goes on to copy the array's memory as it lies, so refuse one that lies otherwise than the field's."""
    array = context.make_array(given)(context, builder, value)
    lengths = cgutils.unpack_tuple(builder, array.shape)
    strides = cgutils.unpack_tuple(builder, array.strides)
    fits = cgutils.true_bit
    for length, stride, wanted_length, wanted_stride in zip(lengths, strides, field.shape, field.strides, strict=True):
        fits = builder.and_(fits, builder.icmp_signed("==", length, length.type(wanted_length)))
        if wanted_length > 1:
            fits = builder.and_(fits, builder.icmp_signed("==", stride, stride.type(wanted_stride)))
    with builder.if_then(builder.not_(fits), likely=False):
        message = f"an array of the state was given one that is not a plain array of shape {field.shape}"
        context.call_conv.return_user_exc(builder, TypeError, (message,))
    return value
