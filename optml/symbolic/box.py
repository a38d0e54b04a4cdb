"""Recognises a dual that is the standard form, which kernels and the native engine can solve:

    maximise    D = pᵀβ − ½ βᵀ(K + constant)β − ½ Σ ridge·β²
    subject to  lo ≤ β ≤ hi,   Σ β = sums[G] over each of at most two groups G

β is scaled so that the primal's vector is Σ βᵢxᵢ. A group's multiplier b[G] makes the residual p − (K + constant)β − b.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from optml.core.errors import InputError
from optml.symbolic import algebra
from optml.symbolic.algebra import (
    FEATURES,
    IDENTITY,
    POINTS,
    Entry,
    Expr,
    expand,
    free_indices,
    gradient,
    holds,
    name_of,
    substitute,
    total,
)
from optml.symbolic.binding import bind
from optml.symbolic.decision import SQUARED_NORM
from optml.symbolic.formulas import POINT
from optml.symbolic.lagrange import Dual
from optml.symbolic.squares import coefficient_of
from optml.symbolic.values import Array, Values

_ROW, _OTHER_ROW, _FEATURE = algebra.free_index(POINTS), algebra.free_index(POINTS, 1), algebra.free_index(FEATURES)
_DIAGONAL = Entry(sp.Symbol("diagonal", nonnegative=True), _ROW)
_INTERCEPTS = sp.symbols("intercept_0 intercept_1", real=True)
Cell = tuple[int, int]  # a family of multipliers, and a label


class _Obstacle(Exception):
    """Why a dual is not the standard form."""


@dataclass(frozen=True)
class _Grouping:
    """The sums that are kept as equations, as groups. `check` is ≥ 0 if an inequality was treated rightly."""

    groups: Mapping[Cell, int]
    sums: tuple[Expr, ...]
    scalars: Mapping[Expr, Expr]
    check: Expr


@dataclass(frozen=True)
class BoxForm:
    """A dual in the standard form, in symbols. `evaluate` gives its numbers.

    `vector` names the primal unknown that is Σ βᵢxᵢ, and `multipliers` the dual's one or two families.
    """

    dual: Dual
    vector: str
    betas: tuple[Expr, ...]
    from_beta: Mapping[Expr, Expr]
    p: tuple[Expr, ...]
    ridge: tuple[Expr, ...]
    bounds: tuple[tuple[int, Expr, Expr], ...]  # a family, and a and k of a·β + k ≥ 0
    constant: Expr
    scale: Expr
    offset: Expr
    tight: _Grouping
    loose: _Grouping | None

    @property
    def multipliers(self) -> tuple[str, ...]:
        return self.dual.statement.unknown_names

    @cached_property
    def needs_diagonal(self) -> bool:
        """Whether p holds K(xᵢ, xᵢ), as it does for a ball."""
        return any(holds(part, [_DIAGONAL]) for part in (*self.p, self.offset))

    @property
    def has_inequality(self) -> bool:
        """If so, solve with `tight=False`; where that answer's `inequality` is negative, solve with `tight=True`."""
        return self.loose is not None

    def evaluate(
        self,
        y: ArrayLike | None,
        parameters: Mapping[str, Any] | None,
        n: int,
        weights: ArrayLike | None = None,
        diagonal: ArrayLike | None = None,
        *,
        exact: bool = False,
        tight: bool = True,
    ) -> "Box":
        """The numbers for n rows, as floats or, if `exact`, as Fractions. An open bound is ±inf in both."""
        values = bind(self.dual.primal, None, y, parameters, weights, exact=exact, lengths={POINTS: n})
        values = replace(values, letters={**values.letters, name_of(_DIAGONAL): diagonal})
        grouping = self.tight if tight or self.loose is None else self.loose
        try:
            box = self._on(values, grouping)
        except ZeroDivisionError:
            box = None
        if (
            box is None
            or box.scale == 0
            or not np.isfinite(np.concatenate([box.p, box.ridge, [box.scale, box.constant]]).astype(float)).all()
        ):
            raise InputError("The dual divides by a parameter that is 0. Give it a positive value.")
        return box

    def _on(self, values: Values, grouping: _Grouping) -> "Box":
        n, families = values.lengths[POINTS], range(len(self.betas))
        copies = values(sp.S.One, [_ROW]) if values.weights is None else values.weights
        lo, hi = ([np.full(n, end, dtype=copies.dtype) for _ in families] for end in (-math.inf, math.inf))
        for family, factor, shift in self.bounds:
            slope, level = values(factor, [_ROW]), values(shift, [_ROW])
            edge = -level / np.where(slope == 0, 1, slope) * copies + 0
            lo[family] = np.where(slope > 0, np.maximum(lo[family], edge), lo[family])
            hi[family] = np.where(slope < 0, np.minimum(hi[family], edge), hi[family])
        is_positive = (
            values(self.dual.primal.data[-1]) > 0 if self.dual.primal.target == "classes" else np.ones(n, bool)
        )
        return Box(
            form=self,
            grouping=grouping,
            values=values,
            rows=np.tile(np.arange(n), len(families)),
            p=np.concatenate([values(part, [_ROW]) for part in self.p]),
            lo=np.concatenate(lo),
            hi=np.concatenate(hi),
            ridge=np.concatenate([values(part, [_ROW]) / copies for part in self.ridge]),
            groups=np.concatenate(
                [np.where(is_positive, grouping.groups[f, 1], grouping.groups[f, -1]) for f in families]
            ),
            sums=np.array([values(part).item() for part in grouping.sums], dtype=copies.dtype),
            constant=values(self.constant).item(),
            scale=values(self.scale).item(),
            offset=values(self.offset).item(),
        )


@dataclass(frozen=True)
class Box:
    """The standard form's numbers. Variable k belongs to the data row rows[k]; without sums, `groups` is all 0.

    The optimal value of the primal and of the dual is offset + scale·D.
    """

    form: BoxForm
    grouping: _Grouping
    values: Values
    rows: Array
    p: Array
    lo: Array
    hi: Array
    ridge: Array
    groups: Array
    sums: Array
    constant: Any
    scale: Any
    offset: Any

    def _at(self, beta: ArrayLike, b: Sequence[Any] | Array = (), squared_norm: Any = None) -> Values:
        parts = np.split(np.asarray(beta), len(self.form.betas))
        copies = 1 if self.values.weights is None else self.values.weights
        letters = {
            name_of(entry): part / copies if self.values.weights is not None else part
            for entry, part in zip(self.form.betas, parts, strict=True)
        }
        letters |= {symbol.name: value for symbol, value in zip(_INTERCEPTS, b, strict=False)}
        return replace(self.values, letters={**self.values.letters, **letters, SQUARED_NORM.name: squared_norm})

    def multipliers(self, beta: ArrayLike) -> dict[str, Array]:
        """The dual's own unknowns by name. As in `to_cvxpy`, a weighted row has one multiplier for all its copies."""
        values, copies = self._at(beta), 1 if self.values.weights is None else self.values.weights
        return {
            name_of(multiplier): values(value, [_ROW]) * copies for multiplier, value in self.form.from_beta.items()
        }

    def beta_for(self, alpha: Array) -> Array:
        """β from the dual's own multipliers, laid end to end. Each is affine in its own β."""
        ends = (np.full(len(self.p), self.values.number(Fraction(k))) for k in (0, 1))
        at_zero, at_one = (np.concatenate([*self.multipliers(beta).values()]) for beta in ends)
        return (alpha - at_zero) / (at_one - at_zero)

    def unknowns(self, beta: ArrayLike, b: Sequence[Any] | Array, squared_norm: Any = None) -> dict[str, Any]:
        """The primal's scalar unknowns by name. A ball needs the vector's `squared_norm`, which is βᵀKβ."""
        values = self._at(beta, b, squared_norm)
        return {name_of(unknown): values(value).item() for unknown, value in self.grouping.scalars.items()}

    def inequality(self, beta: ArrayLike, b: Sequence[Any] | Array) -> Any:
        """Not negative if this answer solves the dual: the multiplier of a tight inequality, or a loose one's slack."""
        return self._at(beta, b)(self.grouping.check).item()


def box_form(dual: Dual) -> BoxForm | None:
    """The dual as the standard form, or None. `why_no_box_form` then gives the reason."""
    found = _recognised(dual)
    return found if isinstance(found, BoxForm) else None


def why_no_box_form(dual: Dual) -> str | None:
    found = _recognised(dual)
    return found if isinstance(found, str) else None


@lru_cache(256)
def _recognised(dual: Dual) -> BoxForm | str:
    try:
        return _box_form(dual)
    except _Obstacle as obstacle:
        return str(obstacle)


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise _Obstacle(reason)


def _box_form(dual: Dual) -> BoxForm:
    multipliers, write = dual.variables, dual.notation().write
    _require(dual.primal.has_data, "the statement has no data points")
    if dual.kernel_obstacle is not None:
        raise _Obstacle(f"the dual needs the features themselves, in {write(dual.kernel_obstacle)}")
    is_per_point = all(algebra.dimensions_of(multiplier) == (POINTS,) for multiplier in multipliers)
    _require(
        is_per_point and 1 <= len(multipliers) <= 2, "the dual does not have one or two multipliers for each point"
    )
    _require(algebra.degree(dual.objective, multipliers) == 2, "the dual's objective is not quadratic")
    _require(
        all(algebra.degree(algebra.surplus(c), multipliers) == 1 for c in dual.constraints),
        "a constraint of the dual is not linear",
    )

    betas = tuple(Entry(sp.Symbol(f"box_{family}", real=True), _ROW) for family in range(len(multipliers)))
    vector, from_beta = _change_of_variables(dual, betas)
    objective = expand(substitute(dual.objective, from_beta))
    scale, constant, ridge = _curvature(objective, betas)
    at_zero = dict.fromkeys(betas, 0)
    p = tuple(_with_diagonal(substitute(gradient(objective, beta), at_zero) / scale) for beta in betas)
    offset = _with_diagonal(substitute(objective, at_zero))

    bounds, sums = [], []
    for constraint in dual.constraints:
        slack = expand(substitute(algebra.surplus(constraint), from_beta))
        _require(not holds(slack, [POINT]), f"the constraint {write(constraint)} holds the points")
        if not free_indices(slack):
            sums.append((slack, constraint.rel_op == "=="))
            continue
        slopes = [coefficient_of(slack, beta, betas) for beta in betas]
        level = expand(slack - sum(slope * beta for slope, beta in zip(slopes, betas, strict=True)))
        is_bound = slopes.count(0) == len(betas) - 1 or _is_shared_cap(dual, constraint, from_beta)
        _require(
            is_bound and not holds(level, betas), f"the constraint {write(constraint)} is no bound on one multiplier"
        )
        for family, slope in enumerate(slopes):
            bounds += [
                (family, sign * slope, sign * level) for sign in ((1, -1) if constraint.rel_op == "==" else (1,))
            ]
    equations = [slack for slack, is_equation in sums if is_equation]
    inequalities = [slack for slack, is_equation in sums if not is_equation]
    _require(len(sums) <= 2 and len(inequalities) <= 1, "the dual has more than two sums, or two that are inequalities")

    def grouping(kept: list[Expr]) -> _Grouping:
        return _grouping(dual, from_beta, betas, scale, kept, inequalities)

    tight, loose = grouping(equations + inequalities), grouping(equations) if inequalities else None
    return BoxForm(
        dual, name_of(vector), betas, from_beta, p, ridge, tuple(bounds), constant, scale, offset, tight, loose
    )


def _change_of_variables(dual: Dual, betas: Sequence[Expr]) -> tuple[Expr, dict[Expr, Expr]]:
    """The primal's vector, and each multiplier in terms of its share β of that vector's coefficients."""
    steps = [step for step in dual.eliminations if FEATURES in algebra.dimensions_of(step.variable)]
    _require(len(steps) == 1 and steps[0].value is not None, "the multipliers do not give one vector")
    value = expand(substitute(steps[0].value, dual.solved_multipliers))
    share = gradient(value, Entry(POINT, _ROW, _FEATURE))
    is_combination = algebra.is_zero(value - total(share * Entry(POINT, _ROW, _FEATURE), [_ROW]))
    _require(is_combination and not holds(share, [POINT]), "the vector is not a combination of the points")
    factors = [coefficient_of(share, multiplier, dual.variables) for multiplier in dual.variables]
    shift = expand(share - sum(factor * m for factor, m in zip(factors, dual.variables, strict=True)))
    _require(
        all(f.is_nonzero for f in factors) and not holds(shift, dual.variables),
        "a multiplier may have no share in the vector",
    )
    shifted = [betas[0] - shift, *betas[1:]]
    return steps[0].variable, {m: beta / f for m, beta, f in zip(dual.variables, shifted, factors, strict=True)}


def _curvature(objective: Expr, betas: Sequence[Expr]) -> tuple[Expr, Expr, tuple[Expr, ...]]:
    """The scale, the constant beside K, and each family's ridge."""
    kernel = expand(total(Entry(POINT, _ROW, _FEATURE) * Entry(POINT, _OTHER_ROW, _FEATURE), [_FEATURE]))
    same_row = Entry(IDENTITY, _ROW, _OTHER_ROW)
    shared, ridges = set(), []
    for first in betas:
        for second in betas:
            hessian = -gradient(gradient(objective, first), second.xreplace({_ROW: _OTHER_ROW}))
            scale = coefficient_of(hessian, kernel, [POINT])
            _require(scale != 0 and not free_indices(scale), "the dual's quadratic term is not the kernel's")
            ridge = coefficient_of(hessian, same_row, [IDENTITY])
            shared.add((scale, expand((hessian - ridge * same_row) / scale - kernel)))
            _require(first == second or ridge == 0, "the dual's objective multiplies a point's two multipliers")
            ridges += [expand(ridge.xreplace({_OTHER_ROW: _ROW}) / scale)] * (first == second)
    scale, constant = shared.pop()
    _require(
        not shared and not constant.atoms(algebra.Index) and not any(holds(r, [POINT]) for r in ridges),
        "the dual's quadratic term is not the kernel's plus a constant",
    )
    return scale, constant, tuple(ridges)


def _with_diagonal(expression: Expr) -> Expr:
    """With K(xᵢ, xᵢ) as a letter. The points may occur in no other way."""
    terms = []
    for term, indices in algebra.terms(expand(expression), powers=False):
        for factor in sp.Mul.make_args(term):
            if (
                factor.is_Pow
                and factor.exp == 2
                and algebra.letter_of(factor.base) == POINT
                and factor.base.args[2] in indices
            ):
                term = term / factor * _DIAGONAL.xreplace({_ROW: factor.base.args[1]})
                indices = tuple(index for index in indices if index != factor.base.args[2])
        _require(not holds(term, [POINT]), "the dual's linear term holds the points")
        terms.append(algebra.Total(term, *indices))
    return sp.Add(*terms)


def _is_shared_cap(dual: Dual, constraint: Expr, from_beta: Mapping[Expr, Expr]) -> bool:
    """Whether α + α* ≤ C caps each alone, because lowering both always helps and changes nothing else, as in a tube."""
    step = sp.Dummy(positive=True)
    lowered = {multiplier: multiplier - step for multiplier in dual.variables}

    def change(expression: Expr) -> Expr:
        return expand(substitute(expression, lowered) - expression)

    others = [
        c for c in dual.constraints if c != constraint and c not in [algebra.relation(m, ">=") for m in dual.variables]
    ]
    return bool(
        constraint.rel_op == "<="
        and constraint.lhs == sum(dual.variables)
        and dual.statement.nonnegative == dual.variables
        and all(change(algebra.surplus(other)) == 0 for other in others)
        and change(dual.primal.sign * dual.objective).is_positive
    )


def _grouping(
    dual: Dual,
    from_beta: Mapping[Expr, Expr],
    betas: Sequence[Expr],
    scale: Expr,
    kept: Sequence[Expr],
    inequalities: Sequence[Expr],
) -> _Grouping:
    """Variables that every kept sum treats alike form a group. There must be as many groups as sums."""
    cells = [(family, label) for family in range(len(betas)) for label in (1, -1)]
    labels = dual.primal.data[1:] if dual.primal.target == "classes" else ()

    def in_cell(expression: Expr, label: int) -> Expr:
        return expand(expression.xreplace(dict.fromkeys(labels, sp.Integer(label))))

    columns = {(f, label): tuple(in_cell(gradient(slack, betas[f]), label) for slack in kept) for f, label in cells}
    distinct = list(dict.fromkeys(columns.values()))
    groups = {cell: distinct.index(column) for cell, column in columns.items()}
    matrix = sp.Matrix(distinct).T
    is_plain = not kept or (len(distinct) == len(kept) and not matrix.atoms(algebra.Index) and matrix.det() != 0)
    _require(is_plain, "the dual's sums do not split the multipliers into one or two groups")
    sums, check = (), sp.Add(*inequalities)
    if kept:
        levels = [-substitute(slack, dict.fromkeys(betas, 0)) for slack in kept]
        sums = tuple(map(expand, matrix.inv() * sp.Matrix(levels)))
        if inequalities and kept[-1] is inequalities[0]:
            check = expand(-(matrix.T.inv() * sp.Matrix(_INTERCEPTS[: len(kept)]))[-1])

    # Where a multiplier is free its constraint is tight. So the scalars in ∂L/∂β play the part of the group's −b.
    steps = [step for step in dual.eliminations if not algebra.indices_of(step.variable)]
    linear = [step.variable for step in steps if step.value is None]
    _require(all(step.kind in ("linear", "square") for step in steps), "a scalar unknown is inside a function")
    vector = next(u for u in dual.rewritten.unknowns if FEATURES in algebra.dimensions_of(u))
    norm, lagrangian = expand(total(vector**2, [_FEATURE])), substitute(dual.lagrangian, from_beta)
    equations = []
    for family, label in cells:
        slope = gradient(lagrangian, betas[family]).xreplace({norm: SQUARED_NORM})
        scalars = sp.Add(*(term for term in sp.Add.make_args(slope) if holds(term, [*linear, SQUARED_NORM])))
        equations.append(in_cell(scalars, label) + (scale * _INTERCEPTS[groups[family, label]] if kept else 0))
    solved = sp.solve(equations, linear, dict=True) if linear else [{}]
    _require(
        solved and not sp.Tuple(*equations).atoms(algebra.Index),
        "the sums' multipliers do not give the scalar unknowns",
    )
    free = {unknown: 0 for unknown in linear if unknown not in solved[0]}
    values = {unknown: sp.sympify(solved[0].get(unknown, unknown)).subs(free) for unknown in linear}
    for step in reversed(steps):
        if step.value is not None:
            values[step.variable] = substitute(
                substitute(substitute(step.value, dual.solved_multipliers), from_beta), values
            )
    return _Grouping(groups, sums, values, check)
