"""Numba types that hold one trial in each lane of an LLVM vector, and their operators.

LLVM maps the vectors onto AVX-512, AVX2 or NEON alike. A scalar that meets a vector is rounded to the
lanes' type first, just as NumPy rounds a Python number that meets an `np.float32`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from protocol import maths

WIDTH = 16
INT32 = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype = dtype

    def unify(self, context: Any, other: Any) -> Any:
        """A variable that starts as a number may go on as a vector."""
        return self if isinstance(other, types.Number) else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


FLOATS, BITS, MASK = Lanes(types.float32), Lanes(types.uint32), Lanes(types.boolean)
VECTORS = {
    FLOATS: ir.VectorType(ir.FloatType(), WIDTH),
    BITS: ir.VectorType(INT32, WIDTH),
    MASK: ir.VectorType(ir.IntType(1), WIDTH),
}


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, VECTORS[lanes])


@lower_cast(types.Number, Lanes)
def _broadcast(context: Any, builder: Any, source: Any, lanes: Lanes, value: Any) -> Any:
    vector = VECTORS[lanes]
    first = builder.insert_element(vector(None), context.cast(builder, value, source, lanes.dtype), INT32(0))
    return builder.shuffle_vector(first, first, VECTORS[BITS](None))


def define(function: Any, *forms: tuple[tuple[Any, ...], Any, Callable[..., Any]]) -> None:
    """Compile `function` for vectors. Each form is (argument types, result type, emit(builder, *values)).

    A number may stand for any vector argument, so long as one argument is a vector.
    """

    def find(given: tuple[Any, ...]) -> Any:
        for form in forms if any(isinstance(kind, Lanes) for kind in given) else ():
            if len(form[0]) == len(given) and all(
                kind == wanted or isinstance(kind, types.Number) for kind, wanted in zip(given, form[0], strict=True)
            ):
                return form
        return None

    def result(*given: Any) -> Any:
        form = find(tuple(given))
        return form and form[1](*form[0])

    typers = {1: lambda a: result(a), 2: lambda a, b: result(a, b), 3: lambda a, b, c: result(a, b, c)}
    arity = len(forms[0][0])
    type_callable(function)(lambda context: typers[arity])

    @lower_builtin(function, *[Lanes] * arity)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return find(signature.args)[2](builder, *values)


def _call(name: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        signature = ir.FunctionType(value.type, [value.type])
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f32")
        return builder.call(function, [value])

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _compiled_only(name: str, doc: str) -> Callable[..., Any]:
    def function(*values: Any) -> Any:
        raise TypeError(f"{name} works on vectors, in compiled code only")

    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


nearest_whole = _compiled_only("nearest_whole", "Round to the nearest whole number.")
to_floats = _compiled_only("to_floats", "The value of bits below 2**31.")
to_bits = _compiled_only("to_bits", "The bits of whole numbers below 2**31.")
where_fields = _compiled_only("where_fields", "`where`, for every field of two namedtuples of vectors.")
any_lane = _compiled_only("any_lane", "Whether a mask holds in any lane.")

_Build = ir.IRBuilder
_TWO_FLOATS, _TWO_BITS, _TWO_MASKS = (FLOATS, FLOATS), (BITS, BITS), (MASK, MASK)

define(operator.add, (_TWO_FLOATS, FLOATS, _Build.fadd), (_TWO_BITS, BITS, _Build.add))
define(operator.sub, (_TWO_FLOATS, FLOATS, _Build.fsub))
define(operator.mul, (_TWO_FLOATS, FLOATS, _Build.fmul), (_TWO_BITS, BITS, _Build.mul))
define(operator.truediv, (_TWO_FLOATS, FLOATS, _Build.fdiv))
define(operator.neg, ((FLOATS,), FLOATS, _Build.fneg))
define(operator.and_, (_TWO_MASKS, MASK, _Build.and_), (_TWO_BITS, BITS, _Build.and_))
define(operator.or_, (_TWO_MASKS, MASK, _Build.or_))
define(operator.xor, (_TWO_BITS, BITS, _Build.xor))
define(operator.rshift, (_TWO_BITS, BITS, _Build.lshr))
define(operator.invert, ((MASK,), MASK, _Build.not_))
for _operator, _symbol in {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="}.items():
    define(_operator, (_TWO_FLOATS, MASK, _comparison(_symbol)))
define(abs, ((FLOATS,), FLOATS, _call("fabs")))
define(maths.sqrt, ((FLOATS,), FLOATS, _call("sqrt")))
define(nearest_whole, ((FLOATS,), FLOATS, _call("rint")))
define(to_floats, ((BITS,), FLOATS, lambda builder, bits: builder.sitofp(bits, VECTORS[FLOATS])))
define(to_bits, ((FLOATS,), BITS, lambda builder, floats: builder.fptosi(floats, VECTORS[BITS])))
define(maths.where, ((MASK, FLOATS, FLOATS), FLOATS, _Build.select))


def _any(builder: Any, mask: Any) -> Any:
    packed = builder.bitcast(mask, ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", packed, packed.type(0))


define(any_lane, ((MASK,), types.boolean, _any))

type_callable(maths.following)(lambda context: lambda place: types.uint32(types.uint32))


@lower_builtin(maths.following, types.uint32)
def _following(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = builder.add(values[0], INT32(1))
    return builder.asm(ir.FunctionType(INT32, [INT32]), "", "=r,0", [place], side_effect=False)


type_callable(maths.lookup)(lambda context: lambda table, position: FLOATS if position == FLOATS else None)


@lower_builtin(maths.lookup, types.UniTuple, Lanes)
def _lookup(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    # LLVM knows this lane-by-lane pattern, and turns it into one permute where the processor has one.
    table = result = VECTORS[FLOATS](None)
    for place, entry in enumerate(cgutils.unpack_tuple(builder, values[0])):
        entry = context.cast(builder, entry, signature.args[0].dtype, types.float32)
        table = builder.insert_element(table, entry, INT32(place))
    places = builder.fptosi(values[1], VECTORS[BITS])
    for lane in map(INT32, range(WIDTH)):
        entry = builder.extract_element(table, builder.extract_element(places, lane))
        result = builder.insert_element(result, entry, lane)
    return result


type_callable(where_fields)(lambda context: lambda mask, first, second: first if first == second else None)


@lower_builtin(where_fields, Lanes, types.NamedUniTuple, types.NamedUniTuple)
def _where_fields(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pairs = zip(*(cgutils.unpack_tuple(builder, fields) for fields in values[1:]), strict=True)
    return context.make_tuple(builder, signature.return_type, [builder.select(values[0], *pair) for pair in pairs])
