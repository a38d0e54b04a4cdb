"""Writes a general formula out on given values, as explicit formulas with exact coefficients."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from optml.symbolic import algebra
from optml.symbolic.algebra import Entry, Expr, free_indices, name_of
from optml.symbolic.spelling import MARKS
from optml.symbolic.values import Array, Values

At = Mapping[Expr, int]  # a value for each index, from 0


def _fast(fraction: Fraction | int) -> fmpq:
    return fmpq(int(fraction.numerator), int(fraction.denominator))


@dataclass(frozen=True)
class GivenPoints:
    """Exact points X, their labels ±1 or targets y, and parameters by name. One without a value stays a letter.

    A plain program has neither X nor y.
    """

    X: Array | None
    y: Array | None
    parameters: Mapping[str, Any]
    lengths: Mapping[str, int]
    _tables: dict[Expr, Array] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def _values(self) -> Values:
        given = {"x": self.X, "y": self.y, "t": self.y, **self.parameters}
        letters = {name: np.frompyfunc(_fast, 1, 1)(value) for name, value in given.items() if value is not None}
        return Values(letters, self.lengths, _fast)

    def write_out(self, formula: Expr) -> list[Expr]:
        """The formula once for each value of its free indices. The entries of α are named α₁, α₂ and so on."""
        indices = sorted(free_indices(formula), key=lambda index: index.is_hidden)
        return [algebra.on_both_sides(partial(self._at, at=at), formula) for at in self._choices(indices, {})]

    def _choices(self, indices: Sequence[Expr], at: At) -> Iterator[At]:
        for choice in product(*(range(self.lengths[index.dimension]) for index in indices)):
            yield {**at, **dict(zip(indices, choice, strict=True))}

    def _is_known(self, factor: Expr) -> bool:
        base = factor.base if factor.is_Pow and factor.exp.is_Integer and factor.exp > 0 else factor
        is_letter = isinstance(base, Entry) or (base.is_Symbol and name_of(base) in self.parameters)
        return is_letter and (name_of(base) in self._values.letters or algebra.letter_of(base) == algebra.IDENTITY)

    def _looked_up(self, known: Expr, at: At) -> Expr:
        if known not in self._tables:
            exact = np.frompyfunc(lambda cell: sp.Rational(int(fmpq(cell).p), int(fmpq(cell).q)), 1, 1)
            self._tables[known] = np.asarray(exact(self._values(known)), dtype=object)
        return self._tables[known][tuple(at[index] for index in free_indices(known))]

    def _at(self, formula: Expr, at: At) -> Expr:
        if isinstance(formula, algebra.Size):
            return sp.Integer(next(n for name, n in self.lengths.items() if algebra.size(name) == formula))
        if self._is_known(formula):
            return self._looked_up(formula, at)
        if isinstance(formula, Entry):
            return _member(algebra.letter_of(formula), tuple(at[index] + 1 for index in algebra.indices_of(formula)))
        if formula.is_Atom:
            return formula
        if isinstance(formula, algebra.Binder):
            return self._bound(formula, at)
        parts = [self._at(part, at) for part in formula.args]
        if formula.is_Mul and any(
            isinstance(part, algebra.Total) and not part.bound[0].is_hidden for part in formula.args
        ):
            return sp.Add(*(sp.Mul(*terms) for terms in product(*map(sp.Add.make_args, parts))))  # onto each term
        return formula.func(*parts)

    def _bound(self, binder: Expr, at: At) -> Expr:
        if isinstance(binder, algebra.Total):
            factors = sp.Mul.make_args(binder.body)
            rest = [factor for factor in factors if not self._is_known(factor)]
            outer = [index for index in binder.bound if any(index in free_indices(factor) for factor in rest)]
            known = algebra.Total(binder.body / sp.Mul(*rest), *(index for index in binder.bound if index not in outer))
            choices = self._choices(outer, at)
            return sp.Add(*(sp.Mul(self._looked_up(known, c), *(self._at(f, c) for f in rest)) for c in choices))
        cells = [self._at(binder.body, choice) for choice in self._choices(binder.bound, at)]
        if isinstance(binder, algebra.Inverse):
            length = self.lengths[binder.bound[0].dimension]
            return sp.Matrix(length, length, cells).inv()[at[binder.args[3]], at[binder.args[4]]]
        if isinstance(binder, algebra.Largest):
            return algebra.Maximum(*cells)
        sizes = list(map(algebra.absolute, cells))
        if binder.order.is_infinite:
            return algebra.Maximum(*sizes)
        return sp.Add(*(size**binder.order for size in sizes)) ** (1 / binder.order)


@sp.cacheit
def _member(letter: Expr, numbers: tuple[int, ...]) -> Expr:
    stem = letter.name.rstrip(MARKS)
    tag = ("," if "_" in stem else "_") + ",".join(map(str, numbers))
    return sp.Symbol(stem + tag + letter.name[len(stem) :], real=True)
