"""Evaluates an expression on arrays, in floats or exactly."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from scipy.sparse import issparse
from scipy.special import xlogy

from optml.core.errors import InputError
from optml.symbolic import algebra
from optml.symbolic.algebra import Expr, free_indices

Array = NDArray[Any]  # of floats, or of exact numbers
_FLOAT_FUNCTIONS = {sp.exp: np.exp, sp.log: np.log, sp.tanh: np.tanh, sp.sin: np.sin, sp.cos: np.cos}


@dataclass(frozen=True)
class Values:
    """An array for each letter, by name, and the length of each dimension.

    `number` makes a constant from a Fraction: `float`, or an exact type. With `weights`, a point counts that often.
    """

    letters: Mapping[str, Any]
    lengths: Mapping[str, int]
    number: Callable[[Fraction], Any] = float
    weights: Array | None = None

    def __call__(self, expression: Expr, axes: Sequence[Expr] | None = None) -> Array:
        """An array with one axis for each free index, or for each of `axes`."""
        axes = free_indices(expression) if axes is None else tuple(axes)
        with np.errstate(all="ignore"):
            found = self._on(expression, axes)
        return np.broadcast_to(found, [self.lengths[index.dimension] for index in axes])

    def including(self, letters: Mapping[str, Any]) -> "Values":
        """With values for more letters."""
        return replace(self, letters={**self.letters, **letters})

    def shape(self, entry: Expr) -> tuple[int, ...]:
        return tuple(self.lengths[dimension] for dimension in algebra.dimensions_of(entry))

    def _array(self, value: Any) -> Array:
        return np.asarray(value, dtype=float if self.number is float else object)

    def _on(self, expression: Expr, axes: tuple[Expr, ...]) -> Array:
        """An array that broadcasts over the axes."""
        if expression.is_Rational:
            return self._array(self.number(Fraction(expression.p, expression.q)))
        if expression.is_Atom and expression.is_number:
            return self._array(expression)
        if isinstance(expression, algebra.Size):
            return self._array(self._size(expression))
        if expression.is_Symbol or isinstance(expression, algebra.Entry):
            return _placed(self._letter(expression), algebra.indices_of(expression), axes)
        if isinstance(expression, algebra.Binder):
            return self._array(self._bound(expression, axes))
        if expression.is_Mul and self.number is float and (logs := [f for f in expression.args if f.func is sp.log]):
            return xlogy(self._on(expression / logs[0], axes), self._on(logs[0].args[0], axes))  # 0 log 0 is 0
        return self._array(self._applied(expression, [self._on(part, axes) for part in expression.args]))

    def _size(self, size: Expr) -> Any:
        if size == algebra.size(algebra.POINTS) and self.weights is not None:
            return self.weights.sum()
        return self.number(Fraction(next(n for name, n in self.lengths.items() if algebra.size(name) == size)))

    def _letter(self, entry: Expr) -> Array:
        if algebra.letter_of(entry) == algebra.IDENTITY:
            return self._array(np.eye(self.lengths[entry.args[1].dimension], dtype=int))
        if algebra.name_of(entry) not in self.letters:
            raise InputError(f"{algebra.name_of(entry)} has no value.")
        value = self.letters[algebra.name_of(entry)]
        return self._array(value.toarray() if issparse(value) else value)

    def _applied(self, expression: Expr, parts: list[Array]) -> Any:
        if expression.is_Add or expression.is_Mul:
            return reduce(np.add if expression.is_Add else np.multiply, parts)
        if isinstance(expression, algebra.Maximum):
            return reduce(np.maximum, parts)
        if isinstance(expression, algebra.Huber):
            within = np.minimum(abs(parts[0]), parts[1])
            return within * (abs(parts[0]) - within / 2)
        if expression.is_Pow and expression.exp.is_Integer:
            return parts[0] ** int(expression.exp)
        if self.number is float:
            return (np.power if expression.is_Pow else _FLOAT_FUNCTIONS[expression.func])(*parts)
        return np.frompyfunc(expression.func, len(parts), 1)(*parts)

    def _bound(self, binder: Expr, axes: tuple[Expr, ...]) -> Any:
        if isinstance(binder, algebra.Inverse):
            matrix = self(binder.body, binder.bound)
            inverse = np.linalg.inv(matrix) if self.number is float else sp.Matrix(matrix.tolist()).inv().tolist()
            return _placed(self._array(inverse), binder.args[3:], axes)
        free = free_indices(binder)
        if isinstance(binder, algebra.Total):
            return _placed(self._contraction(sp.Mul.make_args(binder.body), binder.bound, free), free, axes)
        if isinstance(binder, algebra.Norm) and binder.order.is_finite:
            powers = algebra.Total(algebra.absolute(binder.body) ** binder.order, *binder.bound)
            return self._on(powers ** (1 / binder.order), axes)
        body = self(binder.body, (*free, *binder.bound))
        return _placed(self._array((abs(body) if isinstance(binder, algebra.Norm) else body).max(axis=-1)), free, axes)

    def _contraction(self, factors: Sequence[Expr], bound: Sequence[Expr], free: Sequence[Expr]) -> Array:
        if any(factor.func is sp.log for factor in factors):
            factors = [sp.Mul(*factors)]
        places = {index: place for place, index in enumerate([*free, *bound])}
        operands: list[Any] = []
        for factor in factors:
            operands += [self(factor), [places[index] for index in free_indices(factor)]]
        for index in bound:
            is_weighted = index.dimension == algebra.POINTS and self.weights is not None
            if is_weighted or not any(index in free_indices(factor) for factor in factors):
                operands += [self.weights if is_weighted else self(sp.S.One, [index]), [places[index]]]
        return self._array(np.einsum(*operands, list(range(len(free))), optimize=len(places) > 2))


def _placed(array: Array, indices: Sequence[Expr], axes: Sequence[Expr]) -> Array:
    """An array over `indices`, turned so that it broadcasts over `axes`."""
    if not indices:
        return array
    if len(set(indices)) < len(indices):
        array, indices = array.diagonal(), indices[:1]
    order = sorted(range(len(indices)), key=lambda place: axes.index(indices[place]))
    return array.transpose(order)[tuple(slice(None) if axis in indices else None for axis in axes)]
