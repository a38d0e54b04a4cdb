"""A vector of WIDTH doubles for compiled loops, with +, −, × and ÷.

numba's own vectoriser cannot keep a tile of sums in registers, and calls `exp` once for each number. LLVM splits
the vectors made here over whatever registers the processor has, so the same code runs everywhere.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from optml.core.arrays import Floats

# A vector fills four registers, so that a chain of dependent steps still keeps the processor busy. ABREAST vectors of
# sums fit in the registers, with room to spare.
WIDTH, ABREAST = (32, 4) if config.CPU_NAME is None and binding.get_host_cpu_features().get("avx512f") else (16, 2)
MAX_TAG = 2047
SPARE = 8

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_WORDS = ir.VectorType(ir.IntType(64), WIDTH)
_IN_ORDER = ("contract",)  # an explicit flag keeps numba from allowing these sums to be reordered


class _Vector(types.Type):
    pass


_vector = _Vector("optml.core.simd.vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


@njit(inline="always")
def aligned(array: Floats) -> Floats:
    """The array from its first cache line on, so that no vector straddles two. Up to SPARE entries are dropped."""
    return array[-np.int64(array.ctypes.data) % 64 // 8 :]


def _repeat(builder: Any, scalar: Any) -> Any:
    lanes = ir.VectorType(scalar.type, WIDTH)
    first = builder.insert_element(lanes(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _DOUBLES.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, arguments, fastmath=("nnan",))


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The number in every lane."""
    return _vector(types.float64), lambda context, builder, signature, arguments: _repeat(builder, arguments[0])


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """WIDTH entries of a contiguous array, from the flat position `start`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _vector(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """The inverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _vector), emit


def _lanewise(emit: Callable[..., Any]) -> Any:
    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        return _vector(_vector, _vector), lambda context, builder, signature, arguments: emit(builder, *arguments)

    return operation


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    operation = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_IN_ORDER))

    @overload(symbol, jit_options={"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True})
    def on_vectors(a: Any, b: Any) -> Any:
        def apply(a: Any, b: Any) -> Any:
            return operation(a, b)

        return apply if a == b == _vector else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", ir.DoubleType(), arguments[0])

    return types.float64(_vector), emit


@intrinsic
def tagged(typing: Any, vector: Any, start: Any) -> Any:
    """Finite lanes with their positions, from `start`, in their last bits: a maximum then tells where it came from."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positions = builder.or_(_repeat(builder, arguments[1]), _WORDS(list(range(WIDTH))))
        bits = builder.and_(builder.bitcast(arguments[0], _WORDS), _WORDS(~MAX_TAG))
        return builder.bitcast(builder.or_(bits, positions), _DOUBLES)

    return _vector(_vector, types.int64), emit


@intrinsic
def tag_of(typing: Any, value: Any) -> Any:
    """The position that `tagged` wrote into a number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.and_(builder.bitcast(arguments[0], ir.IntType(64)), ir.IntType(64)(MAX_TAG))

    return types.int64(types.float64), emit


@intrinsic
def exp2(typing: Any, vector: Any) -> Any:
    """2ᵗ for t ≤ 1000, to about one unit in the last place; 0 below 2⁻²⁰⁰, which keeps slow subnormals out."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        t, rounder = arguments[0], _DOUBLES(1.5 * 2.0**52)
        shifted = builder.fadd(t, rounder, flags=_IN_ORDER)  # its last bits are t rounded to a whole number
        rest = builder.fsub(t, builder.fsub(shifted, rounder, flags=_IN_ORDER), flags=_IN_ORDER)
        series, *terms = (_DOUBLES(math.log(2) ** k / math.factorial(k)) for k in range(12, -1, -1))
        for term in terms:
            series = _call(builder, "fmuladd", _DOUBLES, series, rest, term)
        exponent = builder.shl(builder.bitcast(shifted, _WORDS), _WORDS(52))
        power = builder.bitcast(builder.add(builder.bitcast(series, _WORDS), exponent), _DOUBLES)
        return builder.select(builder.fcmp_ordered(">", t, _DOUBLES(-200.0)), power, _DOUBLES(0.0))

    return _vector(_vector), emit
