"""Finds a statement's decision function: w·x + b, or R − ‖x − c‖² for a ball."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp

from optml.symbolic import algebra
from optml.symbolic.algebra import FEATURES, POINTS, Entry, Expr, expand, free_indices, holds, letter_of, name_of
from optml.symbolic.formulas import POINT
from optml.symbolic.lagrange import Dual
from optml.symbolic.squares import coefficient_of
from optml.symbolic.values import Array, Values

_NEW = sp.Symbol("x_new", real=True)
_FEATURE = algebra.free_index(FEATURES)
SQUARED_NORM = sp.Symbol("squared_norm", nonnegative=True)


@dataclass(frozen=True)
class Decision:
    """f(x) for a new point. For classes its sign is the label, and without a target it is ≥ 0 for an inlier.

    Where `vector` names an unknown v, f(x) = linear·(v·x) + square·(x·x) + offset, and `coefficients` gives the three.
    `edges` are the values of f, or of f − t, at which a point's constraint begins to bind: ±1, ±ρ or ±ε.
    """

    text: str
    expression: Expr
    vector: str | None
    parts: tuple[Expr, ...]
    edges: tuple[Expr, ...]

    def coefficients(
        self, letters: Mapping[str, Any], squared_norm: Any = None, exact: bool = False
    ) -> tuple[Any, ...]:
        """(linear, square, offset), from the parameters and the scalar unknowns by name. A ball also needs ‖v‖²."""
        values = Values({**letters, SQUARED_NORM.name: squared_norm}, {}, Fraction if exact else float)
        return tuple(values(part).item() for part in self.parts)

    def band(self, letters: Mapping[str, Any], exact: bool = False) -> tuple[Any, Any] | None:
        """The lower and the upper edge of the margins or the tube, if there are any."""
        values = Values(letters, {}, Fraction if exact else float)
        known = [edge for edge in self.edges if {letter.name for letter in edge.free_symbols} <= letters.keys()]
        found = [values(edge).item() for edge in known]
        return (min(found), max(found)) if len(set(found)) == 2 else None

    def factors(self, unknowns: Sequence[Expr], letters: Mapping[str, Any]) -> dict[str, Fraction] | None:
        """The k of f = Σ k·(u·x) + Σ k·s over vectors u and scalars s, by name. None if f is not of that shape."""
        rest, factors = self.expression, {}
        for unknown in unknowns:
            if algebra.dimensions_of(unknown) == (FEATURES,):
                term = expand(algebra.total(unknown * Entry(_NEW, _FEATURE), [_FEATURE]))
            else:
                term = unknown
            factor = coefficient_of(self.expression, term, [_NEW, *unknowns])
            if factor != 0 and not factor.atoms(algebra.Index, algebra.Size):
                rest, factors[name_of(unknown)] = rest - factor * term, Values(letters, {}, Fraction)(factor).item()
        return factors if algebra.is_zero(rest) else None

    def __call__(self, X: Any, letters: Mapping[str, Any]) -> Array:
        """f on each row of X, from the parameters and unknowns by name, and the training "x" and "y" if needed."""
        if self.vector is not None:
            vector = np.asarray(letters[self.vector], dtype=float)
            linear, square, offset = self.coefficients(letters, vector @ vector)
            squares = (
                (X.multiply(X) if hasattr(X, "multiply") else np.square(X)) @ np.ones(len(vector)) if square else 0
            )
            return np.asarray(linear * (X @ vector) + square * squares + offset)
        row = algebra.free_index("new")
        on_rows = algebra.substitute(self.expression, {Entry(_NEW, _FEATURE): Entry(_NEW, row, _FEATURE)})
        lengths = {"new": np.shape(X)[0], FEATURES: np.shape(X)[1]}
        for entry in self.expression.atoms(Entry):
            if name_of(entry) in letters:
                lengths |= dict(zip(algebra.dimensions_of(entry), np.shape(letters[name_of(entry)]), strict=True))
        return np.array(Values({**letters, _NEW.name: X}, lengths)(on_rows, [row]))


def decision_function(dual: Dual) -> Decision | None:
    """What every constraint and loss has in common that holds a point. None if they have no such part."""
    primal, cases = dual.primal, list(_cases(dual))
    if not cases:
        return None
    moving = sp.Add(*(term for term in sp.Add.make_args(cases[0]) if holds(term, [_NEW])))
    leading = sp.Add.make_args(moving)[0]
    common, scaled = None, []
    for case in cases:
        scale = coefficient_of(case, leading, [_NEW, *dual.rewritten.unknowns])
        terms = set(sp.Add.make_args(expand(case / scale))) if scale != 0 else set()
        scaled.append(sp.Add(*terms))
        common = terms if common is None else common & terms
    kept = [term for term in common or () if not free_indices(term)]
    expression = sp.Add(*(term for term in kept if primal.target is None or holds(term, [_NEW, *primal.unknowns])))
    if not holds(expression, [_NEW]) or not holds(expression, primal.unknowns):
        return None
    edges = _edges([expand(expression - case) for case in scaled], dual)
    return Decision(_text(dual, expression), expression, *_in_dot_products(expression, dual), edges)


def _edges(levels: list[Expr], dual: Dual) -> tuple[Expr, ...]:
    """What f is compared with, less the slacks and the target. There are none if that differs from point to point."""
    own = [entry for entry in (*dual.rewritten.unknowns, *dual.primal.data[1:]) if algebra.indices_of(entry)]
    edges = {sp.Add(*(term for term in sp.Add.make_args(level) if not holds(term, own))) for level in levels}
    return () if any(edge.atoms(algebra.Index) for edge in edges) else tuple(edges)


def follows_shifts(dual: Dual, vector: str) -> bool:
    """Whether moving all points and this unknown alike changes nothing, as for the centre of a ball."""
    primal, shift = dual.primal, Entry(sp.Symbol("x_shift", real=True), _FEATURE)
    centre = Entry(letter_of(primal.unknowns[primal.unknown_names.index(vector)]), _FEATURE)
    point = Entry(POINT, algebra.free_index(POINTS), _FEATURE)
    changes = {centre: centre + shift, point: point + shift}
    parts = [dual.rewritten.objective, *map(algebra.surplus, dual.rewritten.constraints)]
    return all(algebra.is_zero(algebra.substitute(part, changes) - part) for part in parts)


def _cases(dual: Dual) -> Iterator[Expr]:
    """Each constraint on a point, for each label, turned so that it rises with f."""
    row = algebra.free_index(POINTS)
    carried = dual.primal.data[1:]
    for constraint in (dual.rewritten if dual.primal.target else dual.primal).constraints or dual.rewritten.constraints:
        slack = expand(algebra.surplus(constraint))
        if free_indices(slack) != (row,):
            continue
        points = [entry for entry in slack.atoms(Entry) if letter_of(entry) == POINT and entry.args[1] == row]
        slack = expand(slack.xreplace({point: Entry(_NEW, point.args[2]) for point in points}))
        added = coefficient_of(slack, carried[0], [_NEW, *carried, *dual.rewritten.unknowns]) if carried else 0
        is_multiplied = any(holds(term, [_NEW]) and holds(term, carried) for term in sp.Add.make_args(slack))
        if added != 0 and not is_multiplied:  # a residual such as tᵢ − f
            slack = expand(-slack / added)
        elif constraint.rel_op == "==" and all(
            t.could_extract_minus_sign() for t in sp.Add.make_args(slack) if holds(t, [_NEW])
        ):
            slack = -slack
        for sign in (1, -1) if is_multiplied else (None,):
            case = slack if sign is None else expand(sign * slack.xreplace({carried[0]: sp.Integer(sign)}))
            if holds(case, [_NEW]):
                yield case


def _in_dot_products(expression: Expr, dual: Dual) -> tuple[str | None, tuple[Expr, ...]]:
    point = Entry(_NEW, _FEATURE)
    vectors = [u for u in dual.primal.unknowns if algebra.dimensions_of(u) == (FEATURES,) and holds(expression, [u])]
    if len(vectors) != 1:
        return None, ()
    products = [
        expand(algebra.total(product, [_FEATURE])) for product in (vectors[0] * point, point**2, vectors[0] ** 2)
    ]
    linear, square, norm = (coefficient_of(expression, product, [point, vectors[0]]) for product in products)
    offset = expand(expression - linear * products[0] - square * products[1] - norm * products[2])
    if offset.atoms(algebra.Index):
        return None, ()
    return name_of(vectors[0]), (linear, square, offset + norm * SQUARED_NORM)


def _text(dual: Dual, expression: Expr) -> str:
    name, parts = _in_dot_products(expression, dual)
    if name is not None and parts[1] != 0:
        centre = next(unknown for unknown in dual.primal.unknowns if name_of(unknown) == name)
        distance = parts[1] * algebra.total((Entry(_NEW, _FEATURE) - centre) ** 2, [_FEATURE])
        if not (rest := expand(expression - distance)).atoms(algebra.Index):
            expression = rest + distance
    return dual.notation().write(expression.xreplace({_NEW: POINT}))
