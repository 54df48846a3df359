"""Sixteen fp32 numbers as one Numba value.

A loop over a sentence is too short for a compiler to vectorise by itself, and NumPy has no bf16.
LLVM maps these values onto whichever vector registers the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import models, overload, register_model

LANES = 16

intrinsic: Callable[..., Any] = numba_intrinsic  # callers leave out the first argument

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FUSE = ("contract",)  # a product and a sum may become one instruction


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES = _LanesType()


def _llvm(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, values, fastmath=flags)


def _all(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, _stored(context, kind).as_pointer())


def _stored(context: Any, kind: Any) -> Any:
    return ir.VectorType(context.get_data_type(kind.dtype), LANES)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """From a flat index of a contiguous array of fp32, or of bf16 seen as uint16."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args)
        values = builder.load(address, align=1, typ=_stored(context, array))
        if array.dtype == types.uint16:
            bits = builder.shl(builder.zext(values, _INTEGERS), _all(_INTEGERS, 16))
            return builder.bitcast(bits, _FLOATS)
        return values

    return _LANES(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Into fp32, uint8 or bf16, rounding to the nearest value."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values, stored = args[2], _stored(context, array)
        if array.dtype == types.uint16:
            bits, half = builder.bitcast(values, _INTEGERS), _all(_INTEGERS, 16)
            odd = builder.and_(builder.lshr(bits, half), _all(_INTEGERS, 1))
            bits = builder.add(builder.add(bits, odd), _all(_INTEGERS, 0x7FFF))
            values = builder.trunc(builder.lshr(bits, half), stored)
        elif array.dtype == types.uint8:
            rounded = builder.fptosi(_llvm(builder, "rint", _FLOATS, values), _INTEGERS)
            values = builder.trunc(rounded, stored)
        builder.store(values, _address(context, builder, array, *args[:2]), align=1)

    return types.void(array, types.intp, _LANES), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for a line of memory that will soon be read. Any index is harmless."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
        values = address, *map(ir.IntType(32), (0, 3, 1))  # to read, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), values
        )

    return types.void(array, types.intp), build


def _operation(signature: Any, emit: Callable[..., Any]) -> Any:
    """An operation of one or two arguments, from a function that emits its instructions."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return emit(builder, *args)

    if len(signature.args) == 1:
        return intrinsic(lambda _, a: (signature, build))
    return intrinsic(lambda _, a, b: (signature, build))


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_all(_FLOATS, 0), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _all(_INTEGERS, 0))


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _any_above(builder: Any, a: Any, limit: Any) -> Any:
    above = builder.bitcast(builder.fcmp_ordered(">", a, _splat(builder, limit)), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", above, above.type(0))


def _exp(builder: Any, x: Any) -> Any:
    """exp(n ln 2 + r) = 2^n × Taylor(r), for x up to 88. It is 0 below -88, and keeps a NaN."""
    x = _maximum(builder, _all(_FLOATS, -88.0), x)
    n = _llvm(builder, "rint", _FLOATS, builder.fmul(x, _all(_FLOATS, 1 / math.log(2))))
    rest = builder.fsub(x, builder.fmul(n, _all(_FLOATS, math.log(2)), flags=_FUSE), flags=_FUSE)
    series = _all(_FLOATS, 1 / math.factorial(6))
    for power in reversed(range(6)):
        series = builder.fmul(series, rest, flags=_FUSE)
        series = builder.fadd(series, _all(_FLOATS, 1 / math.factorial(power)), flags=_FUSE)
    exponent = builder.add(builder.fptosi(n, _INTEGERS), _all(_INTEGERS, 127))
    power_of_two = builder.bitcast(builder.shl(exponent, _all(_INTEGERS, 23)), _FLOATS)
    return builder.fmul(series, power_of_two)


def _total(builder: Any, a: Any) -> Any:
    zero = ir.FloatType()(-0.0)
    return _llvm(builder, "vector.reduce.fadd", zero.type, zero, a, flags=("reassoc",))


splat = _operation(_LANES(types.float32), _splat)
counting_from = _operation(
    _LANES(types.float32),
    lambda builder, a: builder.fadd(_splat(builder, a), ir.Constant(_FLOATS, list(range(LANES)))),
)
maximum = _operation(_LANES(_LANES, _LANES), _maximum)
exp = _operation(_LANES(_LANES), _exp)
total = _operation(types.float32(_LANES), _total)
largest = _operation(
    types.float32(_LANES),
    lambda builder, a: _llvm(builder, "vector.reduce.fmax", a.type.element, a),
)
any_above = _operation(types.boolean(_LANES, types.float32), _any_above)


def _arithmetic(instruction: str, *symbols: Any) -> None:
    apply = _operation(
        _LANES(_LANES, _LANES),
        lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE),
    )
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub)
_arithmetic("fmul", operator.mul)
_arithmetic("fdiv", operator.truediv)
