"""Vectors of float64 or float32 lanes for compiled loops, with +, −, × and ÷. A number counts for every lane.

numba's own vectoriser cannot keep a tile of sums in registers, and calls `exp` once for each number. LLVM splits
the vectors made here over whatever registers the processor has, so the same code runs everywhere. Each operation is
given twice: in numpy, which says what it means and serves a loop that runs uncompiled, and as LLVM instructions.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Vector: TypeAlias = np.ndarray
Position: TypeAlias = int | np.int64

# A vector fills four registers, so that a chain of dependent steps still keeps the processor busy. WIDTH is its number
# of float64 lanes. ABREAST vectors of sums fit in the registers, with room to spare.
WIDTH, ABREAST = (32, 4) if config.CPU_NAME is None and binding.get_host_cpu_features().get("avx512f") else (16, 2)
MAX_TAG = 2047
_CACHE_LINE = 64  # bytes
_IN_ORDER = ("contract",)  # an explicit flag keeps numba from allowing these sums to be reordered

# For lanes of each size in bits: the degree at which the series of 2ᵗ is exact to rounding, and the t below which
# 2ᵗ counts as 0. That keeps subnormal numbers, which are slow, out of the products that follow.
_DEGREE = {64: 11, 32: 5}
_LEAST_POWER = {64: -200.0, 32: -60.0}
_FRACTION_BITS = {64: 52, 32: 23}


def scratch(size: int, dtype: Any, zeroed: bool = True) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    array = (np.zeros if zeroed else np.empty)(size + _CACHE_LINE, dtype)
    start = -array.__array_interface__["data"][0] % _CACHE_LINE // array.itemsize
    return array[start : start + size]


class _VectorType(types.Type):
    def __init__(self, lane: types.Float) -> None:
        self.lane, self.bits, self.count = lane, lane.bitwidth, WIDTH * 64 // lane.bitwidth
        super().__init__(f"optml.vector({lane})")

    @property
    def floats(self) -> ir.VectorType:
        return ir.VectorType(ir.DoubleType() if self.bits == 64 else ir.FloatType(), self.count)

    @property
    def words(self) -> ir.VectorType:
        return ir.VectorType(ir.IntType(self.bits), self.count)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, kind.floats)


class _Emitter:
    """Writes the instructions of one call. Its `kind` of vector is that of the first vector or array it was given."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.types, self.values = context, builder, signature.args, values
        self.kind = _kind_among(signature.args)

    def vector(self, position: int) -> Any:
        if isinstance(self.types[position], _VectorType):
            return self.values[position]
        return self.repeated(self.number(position, self.kind.lane))

    def number(self, position: int, wanted: types.Type) -> Any:
        return self.context.cast(self.builder, self.values[position], self.types[position], wanted)

    def repeated(self, number: Any) -> Any:
        empty = ir.VectorType(number.type, self.kind.count)(ir.Undefined)
        first = self.builder.insert_element(empty, number, ir.IntType(32)(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), self.kind.count)(None))

    def constant(self, value: float) -> Any:
        return self.repeated(self.kind.floats.element(value))

    def whole(self, value: int) -> Any:
        return self.repeated(self.kind.words.element(value))

    def address(self) -> Any:
        """Of the entry at position `values[1]` of the array `values[0]`."""
        data = self.context.make_array(self.types[0])(self.context, self.builder, self.values[0]).data
        return self.builder.bitcast(self.builder.gep(data, [self.number(1, types.intp)]), self.kind.floats.as_pointer())

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        name = f"llvm.{name}.v{self.kind.count}f{self.kind.bits}"
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments, fastmath=("nnan",))

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self.call("fmuladd", self.kind.floats, a, b, c)

    def largest(self) -> Any:
        return self.call("vector.reduce.fmax", self.kind.floats.element, self.vector(0))


def _kind_among(arguments: Any) -> _VectorType:
    first = next(each for each in arguments if isinstance(each, _VectorType | types.Array))
    return first if isinstance(first, _VectorType) else _VectorType(first.dtype)


def _compiles(function: Callable[..., Any], result: types.Type | None = None) -> Callable[..., None]:
    """Registers the instructions for a function of this file. Its result is a vector, unless another type is named."""

    def register(emit: Callable[[_Emitter], Any]) -> None:
        def typer(first: Any, second: Any = None, third: Any = None) -> Any:
            return _kind_among([first]) if result is None else result

        type_callable(function)(lambda context: typer)
        lower_builtin(function, types.VarArg(types.Any))(lambda *call: emit(_Emitter(*call)))

    return register


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    def typer(a: Any, b: Any) -> Any:
        return next((each for each in (a, b) if isinstance(each, _VectorType)), None)

    def emit(*call: Any) -> Any:
        code = _Emitter(*call)
        return getattr(code.builder, instruction)(code.vector(0), code.vector(1), flags=_IN_ORDER)

    type_callable(symbol)(lambda context: typer)
    for operands in (_VectorType, _VectorType), (_VectorType, types.Float), (types.Float, _VectorType):
        lower_builtin(symbol, *operands)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def lanes(array: np.ndarray) -> int:
    """How many of this array's entries make a vector."""
    return WIDTH * 8 // array.itemsize


@_compiles(lanes, types.intp)
def _lanes(code: _Emitter) -> Any:
    return code.context.get_constant(types.intp, code.kind.count)


def filled(array: np.ndarray, value: float) -> Vector:
    """A vector of this array's kind, with the value in every lane."""
    return np.full(lanes(array), value, array.dtype)


@_compiles(filled)
def _filled(code: _Emitter) -> Any:
    return code.vector(1)


def load(array: np.ndarray, start: Position) -> Vector:
    """A vector from a contiguous array, from the flat position `start`."""
    return array.reshape(-1)[start : start + lanes(array)].copy()


@_compiles(load)
def _load(code: _Emitter) -> Any:
    return code.builder.load(code.address(), align=code.kind.bits // 8)


def store(array: np.ndarray, start: Position, vector: Vector) -> None:
    """The inverse of `load`."""
    array.reshape(-1)[start : start + lanes(array)] = vector


@_compiles(store, types.none)
def _store(code: _Emitter) -> Any:
    code.builder.store(code.vector(2), code.address(), align=code.kind.bits // 8)
    return code.context.get_dummy_value()


def maximum(a: Vector, b: Vector | float) -> Vector:
    """The larger in each lane, or b where a is NaN."""
    return np.where(a > b, a, b)


@_compiles(maximum)
def _maximum(code: _Emitter) -> Any:
    a, b = code.vector(0), code.vector(1)
    return code.builder.select(code.builder.fcmp_ordered(">", a, b), a, b)


def largest(vector: Vector) -> float:
    """The largest lane."""
    return vector.max()


@_compiles(largest, types.float64)
def _largest(code: _Emitter) -> Any:
    return code.context.cast(code.builder, code.largest(), code.kind.lane, types.float64)


def tagged(vector: Vector, start: int) -> Vector:
    """The lanes with their positions, from `start`, in their last bits. An infinite lane may become NaN."""
    bits = vector.view(f"i{vector.itemsize}")
    return (bits & ~MAX_TAG | np.arange(start, start + len(vector), dtype=bits.dtype)).view(vector.dtype)


@_compiles(tagged)
def _tagged(code: _Emitter) -> Any:
    builder, kind = code.builder, code.kind
    start = code.repeated(code.number(1, types.Integer.from_bitwidth(kind.bits)))
    positions = builder.or_(start, kind.words(list(range(kind.count))))
    bits = builder.and_(builder.bitcast(code.vector(0), kind.words), code.whole(~MAX_TAG))
    return builder.bitcast(builder.or_(bits, positions), kind.floats)


def tag_of_largest(vector: Vector) -> int:
    """The position that `tagged` wrote into the largest lane."""
    return int(vector.max().view(f"i{vector.itemsize}") & MAX_TAG)


@_compiles(tag_of_largest, types.int64)
def _tag_of_largest(code: _Emitter) -> Any:
    word = code.kind.words.element
    tag = code.builder.and_(code.builder.bitcast(code.largest(), word), word(MAX_TAG))
    return code.builder.zext(tag, ir.IntType(64))


def exp2(t: Vector) -> Vector:
    """2ᵗ for t ≤ 100, to within EPS times its size."""
    return np.where(t > _LEAST_POWER[8 * t.itemsize], np.exp2(t), 0)


@_compiles(exp2)
def _exp2(code: _Emitter) -> Any:
    """2ᵗ = 2ⁿ·2ʳ for a whole n and |r| ≤ ½. A series gives 2ʳ, and n is added to its exponent."""
    builder, kind, t = code.builder, code.kind, code.vector(0)
    rounder = code.constant(1.5 * 2.0 ** _FRACTION_BITS[kind.bits])
    shifted = builder.fadd(t, rounder, flags=_IN_ORDER)  # its last bits are n
    r = builder.fsub(t, builder.fsub(shifted, rounder, flags=_IN_ORDER), flags=_IN_ORDER)

    # The odd and the even terms are summed side by side, which halves the chain of dependent steps.
    terms, square = [code.constant(term) for term in _series(_DEGREE[kind.bits])], builder.fmul(r, r, flags=_IN_ORDER)
    odd, even = terms[1::2], terms[2::2]
    for half in odd, even:
        while len(half) > 1:
            half[-2:] = [code.multiply_add(half[-1], square, half[-2])]
    series = code.multiply_add(code.multiply_add(even[0], r, odd[0]), r, terms[0])

    exponent = builder.shl(builder.bitcast(shifted, kind.words), code.whole(_FRACTION_BITS[kind.bits]))
    power = builder.bitcast(builder.add(builder.bitcast(series, kind.words), exponent), kind.floats)
    in_range = builder.fcmp_ordered(">", t, code.constant(_LEAST_POWER[kind.bits]))
    return builder.select(in_range, power, code.constant(0.0))


def _series(degree: int) -> list[float]:
    """The coefficients of 2ʳ on |r| ≤ ½: Taylor's, with the next two terms folded in by Chebyshev's polynomials."""
    terms = np.array([math.log(2) ** k / math.factorial(k) for k in range(degree + 3)])
    for k in degree + 2, degree + 1:  # r·Tₖ₋₁(2r) has no constant term, so 2⁰ stays exactly 1
        chebyshev = np.polynomial.chebyshev.cheb2poly([0] * (k - 1) + [1]) * 2.0 ** np.arange(k)
        terms[1 : k + 1] -= terms[k] / chebyshev[-1] * chebyshev
    return terms[: degree + 1].tolist()


def prefetch(array: np.ndarray, position: Position) -> None:
    """Ask for this entry's cache line ahead of its use. Any position is safe."""


@_compiles(prefetch, types.none)
def _prefetch(code: _Emitter) -> Any:
    data = code.context.make_array(code.types[0])(code.context, code.builder, code.values[0]).data
    address = code.builder.bitcast(code.builder.gep(data, [code.number(1, types.intp)]), cgutils.voidptr_t)
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(code.builder.module, signature, "llvm.prefetch.p0")
    code.builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, keep in every cache, as data
    return code.context.get_dummy_value()
