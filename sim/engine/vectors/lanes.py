"""Numba types that hold one trial in each lane of an LLVM vector, and their operators.

LLVM maps the vectors onto AVX-512, AVX2 or NEON alike. A scalar that meets a vector is rounded to the
lanes' type first, just as NumPy rounds a Python number that meets an `np.float32`.

Numba learns a function in two parts. A *typer* gives the type of its result, or None for arguments that it doesn't
take. A *lowering* writes its LLVM instructions.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typeconv import Conversion
from numba.core.typing import Context, Signature
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from protocol import maths
from sim import vector_maths

WIDTH = 16  # the lanes in a vector
HALF = WIDTH // 2
LANE_BYTES = 4
INT32 = ir.IntType(32)

Typer = Callable[..., Any]
Emitter = Callable[..., ir.Value]  # it takes an IRBuilder, and then the value of each argument


def _stands_for_vector(given: types.Type) -> bool:
    return isinstance(given, types.Number) or given == types.NestedArray(types.float32, (WIDTH,))


class Lanes(types.Type):  # type: ignore[misc]
    """This is numba's type for a vector of WIDTH numbers."""

    def __init__(self, dtype: types.Type) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype = dtype

    def unify(self, context: Context, other: types.Type) -> "Lanes | None":
        """Let a variable that starts as a number go on as a vector."""
        return self if isinstance(other, types.Number) else None

    def can_convert_from(self, context: Context, other: types.Type) -> "Conversion | None":
        """Let a number, or a record's field with a value for each lane, be passed where a vector is wanted."""
        return Conversion.safe if _stands_for_vector(other) else None


FLOATS = Lanes(types.float32)
BITS = Lanes(types.uint32)
MASK = Lanes(types.boolean)
LLVM_TYPES = {
    FLOATS: ir.VectorType(ir.FloatType(), WIDTH),
    BITS: ir.VectorType(INT32, WIDTH),
    MASK: ir.VectorType(ir.IntType(1), WIDTH),
}


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, LLVM_TYPES[lanes])


@lower_cast(types.Number, Lanes)
def _broadcast(
    context: BaseContext, builder: ir.IRBuilder, source: types.Type, lanes: Lanes, value: ir.Value
) -> ir.Value:
    """Copy a number into every lane."""
    number = context.cast(builder, value, source, lanes.dtype)
    zeros = LLVM_TYPES[lanes](None)
    in_first_lane = builder.insert_element(zeros, number, INT32(0))
    always_first_lane = LLVM_TYPES[BITS](None)
    return builder.shuffle_vector(in_first_lane, in_first_lane, always_first_lane)


@lower_cast(types.NestedArray, Lanes)
def _load_field(
    context: BaseContext, builder: ir.IRBuilder, source: types.Type, lanes: Lanes, value: ir.Value
) -> ir.Value:
    """Load a record's field that has a value for each lane."""
    data = context.make_array(source)(context, builder, value).data
    vector_type = LLVM_TYPES[lanes]
    return builder.load(builder.bitcast(data, vector_type.as_pointer()), align=LANE_BYTES, typ=vector_type)


class _Overload(NamedTuple):
    """An overload is what a function does for one choice of argument types."""

    arguments: tuple[Lanes, ...]
    result: types.Type
    emit: Emitter

    def accepts(self, given: Sequence[types.Type]) -> bool:
        """Return whether the types fit. A number may stand for any vector, so long as one argument is a vector."""
        if len(given) != len(self.arguments):
            return False
        if not any(isinstance(argument, Lanes) for argument in given):
            return False
        pairs = zip(given, self.arguments, strict=True)
        return all(argument == wanted or _stands_for_vector(argument) for argument, wanted in pairs)


def _define(function: Callable[..., Any], *overloads: _Overload) -> None:
    """Teach numba what `function` means for vectors."""
    argument_count = len(overloads[0].arguments)

    def signature_for(*given: types.Type) -> "Signature | None":
        for overload in overloads:
            if overload.accepts(given):
                return overload.result(*overload.arguments)
        return None

    # Numba reads a typer's parameters, so the typer must name exactly as many as the function takes.
    typers: dict[int, Typer] = {
        1: lambda only: signature_for(only),
        2: lambda first, second: signature_for(first, second),
        3: lambda first, second, third: signature_for(first, second, third),
    }
    type_callable(function)(lambda context: typers[argument_count])

    @lower_builtin(function, *[Lanes] * argument_count)
    def lower(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        chosen = next(overload for overload in overloads if overload.accepts(signature.args))
        return chosen.emit(builder, *values)


def _on_two(lanes: Lanes, emit: Emitter) -> _Overload:
    """Return the overload of an operator that makes one vector from two of the same type."""
    return _Overload((lanes, lanes), lanes, emit)


def _comparison(symbol: str) -> _Overload:
    """Return the overload of a comparison, which is false in any lane that holds a NaN."""

    def emit(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
        return builder.fcmp_ordered(symbol, left, right)

    return _Overload((FLOATS, FLOATS), MASK, emit)


def _llvm_function(name: str) -> _Overload:
    """Return an overload that calls one of LLVM's own functions of a vector of floats."""

    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        signature = ir.FunctionType(value.type, [value.type])
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f32")
        return builder.call(function, [value])

    return _Overload((FLOATS,), FLOATS, emit)


def fenced(builder: ir.IRBuilder, floats: ir.Value) -> ir.Value:
    """Return the same floats, but hide from LLVM how they were made. It costs no instruction."""
    return _llvm_function("arithmetic.fence").emit(builder, floats)


def _emit_to_floats(builder: ir.IRBuilder, bits: ir.Value) -> ir.Value:
    return builder.sitofp(bits, LLVM_TYPES[FLOATS])


def _emit_to_bits(builder: ir.IRBuilder, floats: ir.Value) -> ir.Value:
    return builder.fptosi(floats, LLVM_TYPES[BITS])


def _emit_any_lane(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    packed = builder.bitcast(mask, ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", packed, packed.type(0))


_define(operator.add, _on_two(FLOATS, ir.IRBuilder.fadd), _on_two(BITS, ir.IRBuilder.add))
_define(operator.sub, _on_two(FLOATS, ir.IRBuilder.fsub))
_define(operator.mul, _on_two(FLOATS, ir.IRBuilder.fmul), _on_two(BITS, ir.IRBuilder.mul))
_define(operator.truediv, _on_two(FLOATS, ir.IRBuilder.fdiv))
_define(operator.neg, _Overload((FLOATS,), FLOATS, ir.IRBuilder.fneg))
_define(operator.and_, _on_two(MASK, ir.IRBuilder.and_), _on_two(BITS, ir.IRBuilder.and_))
_define(operator.or_, _on_two(MASK, ir.IRBuilder.or_))
_define(operator.xor, _on_two(BITS, ir.IRBuilder.xor))
_define(operator.rshift, _on_two(BITS, ir.IRBuilder.lshr))
_define(operator.invert, _Overload((MASK,), MASK, ir.IRBuilder.not_))
_define(operator.lt, _comparison("<"))
_define(operator.le, _comparison("<="))
_define(operator.gt, _comparison(">"))
_define(operator.ge, _comparison(">="))
_define(abs, _llvm_function("fabs"))
_define(maths.sqrt, _llvm_function("sqrt"))
_define(maths.where, _Overload((MASK, FLOATS, FLOATS), FLOATS, ir.IRBuilder.select))
_define(vector_maths.nearest_whole, _llvm_function("rint"))
_define(vector_maths.to_floats, _Overload((BITS,), FLOATS, _emit_to_floats))
_define(vector_maths.to_bits, _Overload((FLOATS,), BITS, _emit_to_bits))
_define(vector_maths.any_lane, _Overload((MASK,), types.boolean, _emit_any_lane))


@type_callable(maths.following)
def _type_following(context: Context) -> Typer:
    return lambda place: types.uint32(types.uint32)


@lower_builtin(maths.following, types.uint32)
def _lower_following(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
) -> ir.Value:
    place = builder.add(values[0], INT32(1))
    # The assembly is empty, and hands its register back unchanged. LLVM can't see through it to count the loop.
    return builder.asm(ir.FunctionType(INT32, [INT32]), "", "=r,0", [place], side_effect=False)


@type_callable(maths.lookup)
def _type_lookup(context: Context) -> Typer:
    return lambda table, position: FLOATS if position == FLOATS else None


def _halves(builder: ir.IRBuilder, vector: ir.Value) -> list[ir.Value]:
    lane_numbers = ir.VectorType(INT32, HALF)
    picks = [lane_numbers(list(range(first, first + HALF))) for first in (0, HALF)]
    return [builder.shuffle_vector(vector, vector, pick) for pick in picks]


def _permute_in_halves(builder: ir.IRBuilder, table: ir.Value, places: ir.Value) -> ir.Value:
    """Look up with AVX2, whose permute has eight lanes. Left to itself, LLVM would load each lane from memory."""
    low_table, high_table = _halves(builder, table)
    whole_numbers = ir.VectorType(INT32, HALF)
    signature = ir.FunctionType(low_table.type, [low_table.type, whole_numbers])
    permute = cgutils.get_or_insert_function(builder.module, signature, "llvm.x86.avx2.permps")
    found = []
    for half in _halves(builder, places):
        is_high = builder.icmp_signed(">=", half, whole_numbers([HALF] * HALF))
        from_low = builder.call(permute, [low_table, half])
        from_high = builder.call(permute, [high_table, half])
        found.append(builder.select(is_high, from_high, from_low))
    return builder.shuffle_vector(*found, LLVM_TYPES[BITS](list(range(WIDTH))))


@lower_builtin(maths.lookup, types.UniTuple, Lanes)
def _lower_lookup(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
) -> ir.Value:
    entries, positions = values
    entry_type = signature.args[0].dtype
    table = LLVM_TYPES[FLOATS](None)
    for place, entry in enumerate(cgutils.unpack_tuple(builder, entries)):
        as_float = context.cast(builder, entry, entry_type, types.float32)
        table = builder.insert_element(table, as_float, INT32(place))
    places = _emit_to_bits(builder, positions)
    features = context.codegen().magic_tuple()[-1].split(",")
    if "+avx2" in features and "+avx512f" not in features:
        return _permute_in_halves(builder, table, places)
    # LLVM knows this lane-by-lane pattern, and turns it into one permute where the processor has one.
    result = LLVM_TYPES[FLOATS](None)
    for lane in map(INT32, range(WIDTH)):
        found = builder.extract_element(table, builder.extract_element(places, lane))
        result = builder.insert_element(result, found, lane)
    return result


@type_callable(vector_maths.where_fields)
def _type_where_fields(context: Context) -> Typer:
    return lambda condition, if_true, if_false: if_true if if_true == if_false else None


@lower_builtin(vector_maths.where_fields, Lanes, types.NamedUniTuple, types.NamedUniTuple)
def _lower_where_fields(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
) -> ir.Value:
    condition, if_true, if_false = values
    true_fields = cgutils.unpack_tuple(builder, if_true)
    false_fields = cgutils.unpack_tuple(builder, if_false)
    chosen = [builder.select(condition, *pair) for pair in zip(true_fields, false_fields, strict=True)]
    return context.make_tuple(builder, signature.return_type, chosen)
