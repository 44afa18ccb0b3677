"""A vector of 16 floats for kernels. LLVM lowers it to whatever the CPU has.

Numba's own vectoriser is five times slower on Gaussians, because it sums across lanes.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from asr.base.kernel import inline_kernel

LANES = 16
Lanes = Any

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_LN2 = math.log(2)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [row])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Read a row of a contiguous float32[rows, LANES] array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments), align=4)

    return _lanes(array, row), emit


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Write a row of a contiguous float32[rows, LANES] array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _row(context, builder, signature, arguments), align=4)

    return types.void(array, row, _lanes), emit


@intrinsic
def broadcast(_: Any, number: Any) -> Any:
    """A vector with the same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.cast(builder, arguments[0], signature.args[0], types.float32)
        first = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INTEGERS(None))

    return _lanes(number), emit


def _binary(emit: Callable[..., Any]) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda _c, builder, _s, values: emit(builder, *values)

    return intrinsic(typed)


def _overload(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    lower_builtin(operation, _lanes, _lanes)(
        lambda _c, builder, _s, values: getattr(builder, instruction)(*values, flags=["contract"])
    )


_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")
_overload(operator.truediv, "fdiv")
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def _split_power(_: Any, x: Any) -> Any:
    """For -126 <= x <= 0: 2 to the whole part of x, and the rest of x, in (-1, 0]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = builder.fptosi(arguments[0], _INTEGERS)
        bits = builder.shl(builder.add(whole, _INTEGERS(127)), _INTEGERS(23))
        rest = builder.fsub(arguments[0], builder.sitofp(whole, _FLOATS))
        return cgutils.pack_array(builder, [builder.bitcast(bits, _FLOATS), rest])

    return types.UniTuple(_lanes, 2)(_lanes), emit


@intrinsic
def _split_float(_: Any, x: Any) -> Any:
    """For positive x: its binary exponent, and its mantissa, in [1, 2)."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _INTEGERS)
        exponent = builder.sub(builder.lshr(bits, _INTEGERS(23)), _INTEGERS(127))
        mantissa = builder.or_(builder.and_(bits, _INTEGERS(0x7FFFFF)), _INTEGERS(127 << 23))
        parts = [builder.sitofp(exponent, _FLOATS), builder.bitcast(mantissa, _FLOATS)]
        return cgutils.pack_array(builder, parts)

    return types.UniTuple(_lanes, 2)(_lanes), emit


@inline_kernel
def exp(x: Lanes) -> Lanes:
    """The exponential of each lane, for x <= 0, to five digits.

    It is never below about 2 ** -60, so that products stay normal floats.
    """
    power, rest = _split_power(maximum(x * broadcast(1 / _LN2), broadcast(-60.0)))
    y = (rest + broadcast(0.5)) * broadcast(_LN2)
    series = (y * broadcast(1 / 120) + broadcast(1 / 24)) * y + broadcast(1 / 6)
    series = ((series * y + broadcast(0.5)) * y + broadcast(1.0)) * y + broadcast(1.0)
    return series * power * broadcast(0.5**0.5)


@inline_kernel
def log(x: Lanes) -> Lanes:
    """The natural logarithm of each lane, for x > 0."""
    exponent, mantissa = _split_float(x)
    y = (mantissa - broadcast(2**0.5)) / (mantissa + broadcast(2**0.5))
    series = ((y * y * broadcast(2 / 5) + broadcast(2 / 3)) * y * y + broadcast(2.0)) * y
    return series + (exponent + broadcast(0.5)) * broadcast(_LN2)
