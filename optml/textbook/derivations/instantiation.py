"""Writes a general formula out on given points, as explicit polynomials with exact coefficients."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from optml.textbook.derivations.sums import Dot, Expr, i, is_pointwise, is_vector, n, t, w, x, y


@dataclass(frozen=True)
class Points:
    """Exact points, with labels ±1, exact targets or neither. A parameter that has no value stays a letter."""

    X: np.ndarray  # Fractions
    y: np.ndarray | None
    parameters: dict[Expr, Fraction] = field(default_factory=dict)

    @cached_property
    def matrix(self) -> Any:
        return sp.Matrix(self.X.tolist())

    @cached_property
    def gram(self) -> Any:
        return (self.matrix * self.matrix.T).tolist()

    def write_out(self, formula: Expr) -> list[Expr]:
        """The formula once for each point if it has a free i, and once for each coordinate if it is a vector."""
        rows = range(len(self.X)) if is_pointwise(formula) else [None]
        columns = range(self.X.shape[1]) if is_vector(formula) else [None]
        return [self._at(formula, {i: row}, column) for row in rows for column in columns]

    def _at(self, formula: Expr, rows: dict[Expr, Any], column: Any) -> Expr:
        """The formula with each index at one of the `rows`, and each vector replaced by one coordinate."""
        if formula.is_Indexed:
            return self._entry(formula.base, rows[formula.indices[0]], column)
        if formula.is_Atom:
            return self._symbol(formula, column)
        if isinstance(formula, Dot):
            return self._dot(formula, rows)
        if isinstance(formula, sp.Sum):
            indices = formula.variables
            choices = (dict(zip(indices, at, strict=True)) for at in product(range(len(self.X)), repeat=len(indices)))
            return sp.Add(*(self._at(formula.function, rows | choice, column) for choice in choices))
        parts = [self._at(part, rows, column) for part in formula.args]
        if formula.is_Relational:
            return formula.func(*parts, evaluate=False)
        if formula.is_Mul and formula.has(sp.Sum):  # a factor in front of a sum goes onto each of its terms
            return sp.Add(*(sp.Mul(*terms) for terms in product(*map(sp.Add.make_args, parts))))
        return formula.func(*parts)

    def _entry(self, family: Expr, row: int, column: Any) -> Expr:
        if family in (y, t) and self.y is not None:
            return sp.Rational(self.y[row])
        return self.matrix[row, column] if family == x else _member(family, row + 1)

    def _symbol(self, symbol: Expr, column: Any) -> Expr:
        if symbol == w:
            return _member(sp.IndexedBase(w.name), column + 1)
        if symbol in self.parameters:
            return sp.Rational(self.parameters[symbol])
        return sp.Integer(len(self.X)) if symbol == n else symbol

    def _dot(self, dot: Expr, rows: dict[Expr, Any]) -> Expr:
        u, v = dot.args
        if u.is_Indexed and v.is_Indexed:
            return self.gram[rows[u.indices[0]]][rows[v.indices[0]]]
        return sp.Add(*(self._at(u, rows, k) * self._at(v, rows, k) for k in range(self.X.shape[1])))


@sp.cacheit
def _member(family: Expr, number: int) -> Expr:
    return family[number]
