"""Writes a quadratic form in index notation as a sum of squares, so that ΣᵢΣⱼ αᵢαⱼ(xᵢ·xⱼ) is seen to be ‖Σ αᵢxᵢ‖²."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy as sp

from optml.symbolic import algebra
from optml.symbolic.algebra import Expr, expand, free_indices, holds, renamed, total

_FIRST_PLACE = 20  # for the indices here, clear of those that formulas have free


@dataclass(frozen=True)
class Metric:
    """How two linear forms are multiplied: summed over `shared` with a `weight`, which may be a matrix over `ends`."""

    weight: Expr
    shared: tuple[Expr, ...]
    ends: tuple[Expr, ...] = ()

    def product(self, left: Expr, right: Expr) -> Expr:
        other = renamed(right, dict([self.ends]) if self.ends else {})
        return total(self.weight * left * other, (*self.shared, *self.ends))


def as_squares(form: Expr, unknowns: Sequence[Expr]) -> tuple[list[tuple[Expr, Expr, Metric]], Expr]:
    """Squares (coefficient, linear form, metric) that add up to a homogeneous quadratic, and what is left over."""
    rest = expand(form)
    halves: dict[Metric, list[Expr]] = defaultdict(list)
    for term, indices in algebra.terms(rest, powers=False):
        if (found := _root(term, indices, unknowns)) and found[1] not in halves[found[0]]:
            halves[found[0]].append(found[1])
    squares = []
    for metric, forms in halves.items():
        matrix = sp.zeros(len(forms))
        for row, left in enumerate(forms):
            for column, right in enumerate(forms[: row + 1]):
                monomial = expand(metric.product(left, right))
                coefficient = coefficient_of(rest, monomial, unknowns)
                rest = expand(rest - coefficient * monomial)
                matrix[row, column] = matrix[column, row] = coefficient / (1 + (row != column))
        for pivot, combination in _factorised(matrix, forms):
            squares.append((pivot, combination, metric))
        rest += sum(matrix[r, c] * metric.product(forms[r], forms[c]) for r, c in matrix.todok())
    return squares, expand(sp.sympify(rest))


def coefficient_of(normal: Expr, monomial: Expr, unknowns: Sequence[Expr]) -> Expr:
    """What multiplies a monomial in a normal form, without holding an unknown."""
    ratios = [term / monomial for term in sp.Add.make_args(normal)]
    return sp.Add(*(ratio for ratio in ratios if not holds(ratio, unknowns)))


def _factorised(matrix: Expr, forms: Sequence[Expr]) -> Iterator[tuple[Expr, Expr]]:
    """Completes one square after another, and takes each out of the matrix."""
    for place in range(len(forms)):
        if (pivot := matrix[place, place]) != 0:
            ratios = (matrix[:, place] / pivot).applyfunc(_cancelled)
            matrix[:, :] = (matrix - pivot * ratios * ratios.T).applyfunc(_cancelled)
            yield pivot, sp.Add(*(ratio * form for ratio, form in zip(ratios, forms, strict=True)))


def _cancelled(value: Expr) -> Expr:
    return value if value.is_Rational else algebra.as_fraction(sp.factor, value)


def _root(term: Expr, indices: Sequence[Expr], unknowns: Sequence[Expr]) -> tuple[Metric, Expr] | None:
    """If the term is a square: its metric and its linear form. It is cut halfway between its two unknowns."""
    factors = [
        factor
        for factor in sp.Mul.make_args(term)
        if holds(factor, unknowns) or set(indices) & set(free_indices(factor))
    ]
    varying = [factor for factor in factors if holds(factor, unknowns)]
    if len(varying) == 1:
        left, right, half = set(), set(), [varying[0].base]
    elif algebra.letter_of(varying[0]) == algebra.letter_of(varying[1]):
        near, far = (_distances(start, factors, indices) for start in varying)
        left = {index for index in near if near[index] < far.get(index, len(factors))}
        right = {index for index in far if far[index] < near.get(index, len(factors))}
        half = [
            factor for factor in factors if left & set(free_indices(factor)) and not right & set(free_indices(factor))
        ]
    else:
        return None
    between = [
        f
        for f in factors
        if f not in varying and bool(left & set(free_indices(f))) == bool(right & set(free_indices(f)))
    ]
    weight = sp.Mul(*between)
    ends = [index for side in (left, right) for index in free_indices(weight) if index in side]
    if len(ends) not in (0, 2) or not half:
        return None
    shared = sorted(set(indices) - left - right, key=lambda index: index.name)
    names = {old: algebra.free_index(old.dimension, _FIRST_PLACE + place) for place, old in enumerate([*shared, *ends])}
    metric = Metric(weight.xreplace(names), tuple(map(names.get, shared)), tuple(map(names.get, ends)))
    return metric, expand(algebra.Total(sp.Mul(*half).xreplace(names), *(left - set(ends))))


def _distances(start: Expr, factors: Sequence[Expr], indices: Sequence[Expr]) -> dict[Expr, int]:
    """How many factors lie between a factor and each summed index that can be reached from it."""
    distances = {index: 0 for index in free_indices(start) if index in indices}
    for steps in range(1, len(indices)):
        touching = [factor for factor in factors if any(index in distances for index in free_indices(factor))]
        distances = {index: steps for f in touching for index in free_indices(f) if index in indices} | distances
    return distances
