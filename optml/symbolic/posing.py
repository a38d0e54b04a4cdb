"""Turns a statement into a cvxpy problem. Numbers stay as they were given, so that an exact solver can read them."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from optml.core.errors import InputError, SizeLimitError
from optml.core.rationals import to_fraction, to_fractions
from optml.symbolic import algebra
from optml.symbolic.algebra import POINTS, Expr, free_indices, name_of
from optml.symbolic.binding import bind, named_parameters
from optml.symbolic.convexity import Piece, Splitter
from optml.symbolic.epigraphs import sole_unknown
from optml.symbolic.statement import Statement
from optml.symbolic.values import Array, Values

_LARGEST_EXACT = 2**53  # float64 holds every whole number below this
_ELEMENTWISE: dict[str, Callable[..., cp.Expression]] = {
    "square": cp.square,
    "max": cp.maximum,
    "size power": lambda u, p: cp.power(cp.abs(u), p),
    "positive power": cp.power,
    "root": cp.power,
    "negative power": cp.power,
    "exp": cp.exp,
    "log": cp.log,
    "softplus": cp.logistic,
    "entropy": lambda u: -cp.entr(u),
    "relative entropy": cp.rel_entr,
    "huber": lambda u, width: cp.huber(u, width) / 2,
}


@dataclass(frozen=True)
class Posed:
    """A cvxpy problem, with its variables by the unknowns' names and its constraints by the statement's.

    `is_exact` is False if given fractions were too long for float64, and were rounded.
    """

    problem: cp.Problem
    variables: dict[str, cp.Variable]
    constraints: dict[str, cp.Constraint]
    is_exact: bool = True


def to_cvxpy(
    statement: Statement,
    X: Any = None,
    y: ArrayLike | None = None,
    parameters: Mapping[str, Any] | None = None,
    weights: ArrayLike | None = None,
) -> Posed:
    """The statement on dense or sparse features, labels ±1 or targets, parameters, and positive row weights."""
    values = bind(statement, X, y, parameters, weights)
    typed = named_parameters(statement, parameters) | {
        name_of(e): X if name_of(e) == "x" else y for e in statement.data
    }
    return pose(statement, values, typed)


def pose(statement: Statement, values: Values, typed: Mapping[str, Any] | None = None) -> Posed:
    """As `to_cvxpy`, on values that are already checked. `typed` may hold them as fractions."""
    poser = _Poser(statement, values, typed or {})
    objective = poser.curved(statement.objective, statement.sign).value
    constraints = {name: poser.constraint(c) for name, c in zip(statement.names, statement.constraints, strict=True)}
    goal = cp.Minimize(objective) if statement.sign > 0 else cp.Maximize(objective)
    return Posed(cp.Problem(goal, list(constraints.values())), poser.variables, constraints, poser.is_exact)


class _Array(NamedTuple):
    """A cvxpy expression, and the index of each of its axes."""

    value: cp.Expression
    axes: tuple[Expr, ...] = ()


def _exactly(cells: Array) -> cp.Expression | None:
    """Fractions as floats that print as them, or as whole numbers over one denominator. None if neither can be."""
    floats = cells.astype(float)
    if np.all(to_fractions(floats, "a constant", cells.ndim) == cells):
        return cp.Constant(floats)
    denominator = 1
    for cell in cells.flat:
        denominator = min(math.lcm(denominator, cell.denominator), _LARGEST_EXACT)
    if denominator * max(1, *map(abs, cells.flat)) >= _LARGEST_EXACT:
        return None
    return cp.Constant(np.asarray(cells * denominator).astype(float)) / denominator


class _Poser:
    def __init__(self, statement: Statement, values: Values, typed: Mapping[str, Any]) -> None:
        self.statement, self.values, self.splitter = statement, values, Splitter.of(statement)
        self.is_exact = True
        self.weights = None if values.weights is None else cp.Constant(values.weights)
        self.variables = {
            name_of(unknown): cp.Variable(self._shape(algebra.indices_of(unknown)), name=name_of(unknown))
            for unknown in statement.unknowns
        }
        self.typed = {name: typed.get(name, value) for name, value in values.letters.items()}
        self.letters = {name: self._given(name, value) for name, value in self.typed.items()} | self.variables
        if statement.is_dual and self.weights is not None:
            for unknown in statement.unknowns:
                entry = self._entry(unknown)
                copies = [_Array(self.weights, (axis,)) for axis in entry.axes if axis.dimension == POINTS]
                self.letters[name_of(unknown)] = reduce(
                    lambda a, b: self._combined(operator.truediv, a, b), copies, entry
                ).value

    def _given(self, name: str, value: Any) -> cp.Expression:
        """Floats stay floats, which are read as they print. Fractions become divisions."""
        floats = self.values.letters[name]
        if hasattr(value, "toarray") or np.asarray(value).dtype.kind in "fiub":
            return cp.Constant(floats)
        return self._constant(to_fractions(np.array(value, dtype=object), name, np.ndim(floats)))

    def _constant(self, fractions: Any) -> cp.Expression:
        cells = np.asarray(fractions, dtype=object)
        exact = _exactly(cells)
        self.is_exact &= exact is not None
        return cp.Constant(cells.astype(float)) if exact is None else exact

    def _shape(self, axes: Sequence[Expr]) -> tuple[int, ...]:
        return tuple(self.values.lengths[axis.dimension] for axis in axes)

    def constraint(self, constraint: Expr) -> cp.Constraint:
        """The multiplier of an inequality or equation is the one that the Lagrangian has for it."""
        axes = tuple(sorted(free_indices(constraint), key=lambda index: index.is_hidden))
        excess = -algebra.surplus(constraint)
        if constraint.rel_op == "==":
            affine = excess if self.splitter.is_affine(excess) else algebra.expand(excess)
            return self._filled(self.affine(affine), axes) == 0
        return self._filled(self.curved(excess, 1), axes) <= 0

    def _filled(self, array: _Array, axes: tuple[Expr, ...]) -> cp.Expression:
        value = self._turned(array, axes)
        return value if value.shape == self._shape(axes) else value + np.zeros(self._shape(axes))

    def _turned(self, array: _Array, axes: Sequence[Expr]) -> cp.Expression:
        """An expression that broadcasts over the axes."""
        if len(axes) > 2:
            raise SizeLimitError("A formula has three indices at once, and cvxpy's arrays have at most two.")
        if not array.axes or array.axes == tuple(axes):
            return array.value
        if len(array.axes) == 2:
            return array.value.T
        return cp.reshape(array.value, (-1, 1) if array.axes[0] == axes[0] else (1, -1), order="C")

    def _combined(self, operation: Callable[..., cp.Expression], *arrays: _Array) -> _Array:
        widest_first = sorted(arrays, key=lambda array: -len(array.axes))
        axes = tuple(dict.fromkeys(axis for array in widest_first for axis in array.axes))
        spread = self._filled if len(axes) == 2 else self._turned
        return _Array(operation(*(spread(array, axes) if array.axes else array.value for array in arrays)), axes)

    def _added(self, arrays: Sequence[_Array]) -> _Array:
        return reduce(lambda a, b: self._combined(operator.add, a, b), arrays) if arrays else _Array(cp.Constant(0))

    def _multiplied(self, arrays: Sequence[_Array]) -> _Array:
        return reduce(lambda a, b: self._combined(cp.multiply, a, b), arrays)

    def affine(self, expression: Expr) -> _Array:
        return self._added([self._term(*term) for term in algebra.terms(expression) if term[0] != 0])

    def _term(self, term: Expr, indices: Sequence[Expr]) -> _Array:
        number, rest = term.as_coeff_Mul()
        above: list[_Array] = []
        below: list[_Array] = []
        for factor in sp.Mul.make_args(rest) if rest != 1 else ():
            base, power = factor.as_base_exp() if factor.is_Pow and factor.exp.is_Integer else (factor, 1)
            if power < 0 and not np.all(self.values(base)):
                raise InputError(f"The statement divides by {self.statement.notation().write(base)}, which is 0.")
            (above if power > 0 else below).extend([self._factor(base)] * abs(int(power)))
        for divisor in [divisor for divisor in below if divisor.axes]:
            above.append(_Array(1 / divisor.value, divisor.axes))
        value, axes = self._contracted(above or [_Array(cp.Constant(1))], indices)
        for divisor in [divisor for divisor in below if not divisor.axes]:
            value = value / divisor.value
        if max(abs(number.p), number.q) >= _LARGEST_EXACT:
            return _Array(float(number) * value, axes)
        value = value if number.p == 1 else -value if number.p == -1 else number.p * value
        return _Array(value if number.q == 1 else value / number.q, axes)

    def _factor(self, factor: Expr) -> _Array:
        if factor == algebra.size(POINTS) and self.weights is not None:
            return _Array(cp.sum(self.weights))
        is_letter = (factor.is_Symbol and not isinstance(factor, algebra.Size)) or isinstance(factor, algebra.Entry)
        if is_letter and algebra.letter_of(factor) != algebra.IDENTITY:
            return self._entry(factor)
        if factor.is_Add or isinstance(factor, algebra.Total):
            return self.affine(factor)
        return _Array(cp.Constant(self._floats(factor)), free_indices(factor))

    def _floats(self, constant: Expr) -> Any:
        try:
            found = np.array(self.values(constant))
        except np.linalg.LinAlgError:
            found = np.array(np.nan)
        if not np.isfinite(found).all():
            raise InputError(f"{self.statement.notation().write(constant)} does not exist for these values.")
        return found

    def _entry(self, entry: Expr) -> _Array:
        value, axes = self.letters[name_of(entry)], algebra.indices_of(entry)
        return _Array(cp.diag(value), axes[:1]) if len(set(axes)) < len(axes) else _Array(value, axes)

    def _contracted(self, factors: Sequence[_Array], indices: Sequence[Expr]) -> _Array:
        """Σ Π factors, one index at a time: always the one that leaves the smallest array."""
        factors, indices = list(factors), list(indices)

        def left_over(index: Expr) -> int:
            return len({axis for factor in factors if index in factor.axes for axis in factor.axes})

        while indices:
            indices.remove(index := min(indices, key=left_over))
            joined = [factor for factor in factors if index in factor.axes]
            if index.dimension == POINTS and self.weights is not None:
                joined.append(_Array(self.weights, (index,)))
            factors = [*(factor for factor in factors if index not in factor.axes), self._summed(joined, index)]
        return self._multiplied(sorted(factors, key=lambda factor: len(factor.axes)))

    def _summed(self, factors: Sequence[_Array], index: Expr) -> _Array:
        groups: dict[frozenset[Expr], list[_Array]] = {}
        for factor in factors:
            groups.setdefault(frozenset(factor.axes), []).append(factor)
        parts = sorted(map(self._multiplied, groups.values()), key=lambda part: len(part.axes))
        if not parts:
            return _Array(cp.Constant(self._shape([index])[0]))
        if len(parts) == 1:
            value, axes = parts[0]
            rest = tuple(axis for axis in axes if axis != index)
            return _Array(cp.sum(value, axis=axes.index(index) if rest else None), rest)
        left, right = parts[-1], self._multiplied(parts[:-1])
        rows, columns = (tuple(axis for axis in part.axes if axis != index) for part in (left, right))
        return _Array(self._turned(left, (*rows, index)) @ self._turned(right, (index, *columns)), rows + columns)

    def curved(self, expression: Expr, curvature: int) -> _Array:
        """An expression that is convex (1) or concave (−1), in a form in which cvxpy sees that it is."""
        affine, pieces = self.splitter.split(expression, curvature)
        parts = [self._piece(piece, curvature) for piece in pieces]
        return self._added(parts + [self.affine(affine)] * (affine != 0))

    def _piece(self, piece: Piece, curvature: int) -> _Array:
        call, sign = piece.call, curvature * piece.call.function.curvature
        if call.kind == "square" and self._is_distance_to_each_point(piece):
            return self.curved(algebra.expand(piece.expression), curvature)
        weight = self._weight(sign * piece.weight)
        if call.kind == "length":
            value = self._contracted([weight, self._length(*call.arguments)], piece.indices)
            return value if sign > 0 else _Array(-value.value, value.axes)
        arguments = [
            self.affine(part)
            if self.splitter.is_affine(part)
            else self.curved(part, self.splitter.needed_curvature(piece, part))
            for part in call.arguments
        ]
        is_whole = (
            set(arguments[0].axes) == set(piece.indices)
            and not weight.axes
            and not arguments[-1].axes * len(arguments[1:])
        )
        is_weighted = self.weights is not None and any(index.dimension == POINTS for index in piece.indices)
        if call.kind in ("square", "ratio") and is_whole and not is_weighted and piece.indices:
            first, *divisor = (argument.value for argument in arguments)
            value, indices = _Array(cp.quad_over_lin(first, *divisor) if divisor else cp.sum_squares(first)), ()
        else:
            value, indices = self._called(piece, arguments), piece.indices
        value = self._contracted([value] if sign * piece.weight == 1 else [weight, value], indices)
        return value if sign > 0 else _Array(-value.value, value.axes)

    def _length(self, squares: Expr) -> _Array:
        """√(Σ weight·u²) is the norm of all the √weight·u."""
        constant, pieces = self.splitter.pieces(squares)
        entries = [self.affine(sp.sqrt(constant)).value]
        for piece in pieces:
            entry = self._filled(self.affine(sp.sqrt(piece.weight) * piece.call.arguments[0]), piece.indices)
            is_weighted = self.values.weights is not None and [index.dimension for index in piece.indices] == [POINTS]
            entries.append(cp.multiply(np.sqrt(np.asarray(self.values.weights)), entry) if is_weighted else entry)
        return _Array(cp.norm(cp.hstack([cp.vec(entry, order="C") for entry in entries])))

    def _is_distance_to_each_point(self, piece: Piece) -> bool:
        """‖xᵢ − c‖² is multiplied out, so that ‖c‖² is one term and the points stay sparse."""
        (argument,) = piece.call.arguments
        found = sole_unknown(argument, self.statement.unknowns) if self.splitter.is_affine(argument) else None
        return found is not None and len(free_indices(argument)) == 2 and len(algebra.indices_of(found[0])) == 1

    def _weight(self, weight: Expr) -> _Array:
        """A weight that is not negative. cvxpy cannot see that of 1 − τ, so such a one is worked out, exactly."""
        array = self.affine(weight)
        if array.value.is_nonneg():
            return array
        exact = {
            name: to_fractions(np.array(self.typed[name], dtype=object), name, np.ndim(self.values.letters[name]))
            for name in self.typed
            if any(letter.name == name for letter in algebra.letters_in(weight))
        }
        counts = None if self.values.weights is None else to_fractions(self.values.weights, "weights", 1)
        found = replace(self.values, letters=exact, number=Fraction, weights=counts)(weight)
        cells = np.frompyfunc(lambda cell: cell if isinstance(cell, Fraction) else to_fraction(float(cell)), 1, 1)(
            found
        )
        return _Array(self._constant(cells), free_indices(weight))

    def _called(self, piece: Piece, arguments: Sequence[_Array]) -> _Array:
        call, (value, axes) = piece.call, arguments[0]
        if call.kind == "form":
            matrix = self._turned(self._factor(call.constants[0]), call.bound)
            return _Array(cp.quad_form(value, cp.psd_wrap(matrix)))
        if call.kind == "ratio":
            return self._combined(_each_ratio, *arguments)
        if any(map(free_indices, call.constants)):
            raise InputError(f"In {self.statement.notation().write(call.expression)}, the constant must be one number.")
        constants = [math.inf if constant.is_infinite else float(self._floats(constant)) for constant in call.constants]
        if call.kind == "max" and call.expression.is_absolute and self.splitter.is_affine(call.arguments[0]):
            return _Array(cp.abs(value), axes)
        if not call.bound:
            return self._combined(lambda *parts: _ELEMENTWISE[call.kind](*parts, *constants), *arguments)
        (index,) = call.bound
        rest = tuple(axis for axis in axes if axis != index)
        value, axis = self._filled(arguments[0], (index, *rest)), 0 if rest else None
        if index.dimension == POINTS and self.values.weights is not None and call.kind != "largest":
            copies = self.values.weights.reshape((-1,) + (1,) * len(rest))
            value = cp.multiply(copies ** (1 / constants[0]), value) if constants else value + np.log(copies)
        if call.kind == "norm":
            return _Array(cp.norm(value, *constants, axis=axis), rest)
        return _Array((cp.max if call.kind == "largest" else cp.log_sum_exp)(value, axis=axis), rest)


def _each_ratio(above: cp.Expression, below: cp.Expression) -> cp.Expression:
    """u²/v for each entry."""
    shape = np.broadcast_shapes(above.shape, below.shape)
    above, below = (cp.vec(part + np.zeros(shape), order="C") for part in (above, below))
    return cp.reshape(cp.hstack([cp.quad_over_lin(above[k], below[k]) for k in range(above.size)]), shape, order="C")
