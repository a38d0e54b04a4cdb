"""Algebra on sums over i = 1..n for symbolic n, and on dot products in any dimension.

A vector is one sympy symbol. `Dot` is the only product of two vectors, and it knows its own gradient.
"""

from collections import defaultdict
from itertools import permutations, product
from typing import Any, TypeAlias

import sympy as sp

Expr: TypeAlias = Any  # a sympy expression
Term: TypeAlias = tuple[Expr, tuple[Expr, ...]]  # a product, and the indices that it is summed over

n = sp.Symbol("n", integer=True, positive=True)
i, j = sp.symbols("i j", integer=True)
C, nu = sp.symbols("C nu", positive=True)
w, b, rho, epsilon = sp.symbols("w b rho epsilon")
x, y, t, xi = (sp.IndexedBase(name) for name in ("x", "y", "t", "xi"))
MULTIPLIERS = tuple(sp.IndexedBase(name) for name in ("alpha", "mu", "lambda", "beta"))


class Dot(sp.Function):
    """The dot product u·v."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return self.args[2 - argindex]


def total(summand: Expr) -> Expr:
    """Σᵢ over all points."""
    return sp.Sum(summand, (i, 1, n))


def star(family: Expr) -> Expr:
    """α* for α."""
    return sp.IndexedBase(family.name + "*")


def base(symbol: Expr) -> Expr:
    """α for αᵢ; a plain symbol is its own base."""
    return symbol.base if isinstance(symbol, sp.Indexed) else symbol


def is_vector(expression: Expr) -> bool:
    """Whether the expression holds w or a point outside every dot product."""
    return not isinstance(expression, Dot) and (base(expression) in (w, x) or any(map(is_vector, expression.args)))


def is_pointwise(expression: Expr) -> bool:
    """Whether the expression holds i outside every sum, and so stands for one formula a point."""
    return not isinstance(expression, sp.Sum) and (expression == i or any(map(is_pointwise, expression.args)))


def substitute(expression: Expr, variable: Expr, value: Expr) -> Expr:
    """Put a value in place of a variable. A value for ξᵢ also gives ξⱼ."""
    if not isinstance(variable, sp.Indexed):
        return expression.xreplace({variable: value})
    return expression.xreplace({variable.base[index]: value.subs(i, index) for index in (i, j)})


def expand(expression: Expr) -> Expr:
    """Multiply out sums and dot products, and collect equal terms. Equal expressions come out identical."""
    return sp.Add(*(_summed(term, indices) for term, indices in _terms(expression)))


def gather(expression: Expr) -> Expr:
    """Join the sums that differ only in their stars, as in Σ (αᵢ − αᵢ*)xᵢ. `expand` undoes it."""
    plain = {family: sp.IndexedBase(family.name.rstrip("*")) for family in expression.atoms(sp.IndexedBase)}
    twins = defaultdict(list)
    for term in sp.Add.make_args(expression):
        twins[expand(term.xreplace(plain)).as_coeff_Mul()[1]].append(term)
    return sp.Add(*map(_joined, twins.values()))


def _joined(terms: list[Expr]) -> Expr:
    """One sum of a product. A double sum factors only once it is symmetric in i and j."""
    if len(terms) == 1 or not terms[0].has(sp.Sum):
        return sp.Add(*terms)
    (limits,) = {summed.limits for term in terms for summed in term.atoms(sp.Sum)}
    summand = sp.Add(*terms).replace(sp.Sum, lambda function, *_: function)
    if len(limits) == 2:
        summand = (summand + _ordered(summand.xreplace({i: j, j: i}))) / 2
    constant, summand = sp.factor(summand).as_independent(i, j, as_Add=False)
    factors = sp.Mul.make_args(summand)
    signs = [_leading_sign(factor) for factor in factors]
    oriented = sp.Mul(*(sign * factor for sign, factor in zip(signs, factors, strict=True)))
    return constant * sp.Mul(*signs) * sp.Sum(oriented, *limits)


def _leading_sign(factor: Expr) -> int:
    """The sign of the term with the fewest stars, which is written first."""
    first = min(sp.Add.make_args(factor), key=lambda term: str(term.atoms(sp.IndexedBase)).count("*"))
    return -1 if first.could_extract_minus_sign() else 1


def gradient(expression: Expr, variable: Expr) -> Expr:
    """The derivative by a scalar, by the vector w, or by one member ξᵢ of a family."""
    parts = []
    for term, indices in _terms(expression):
        if isinstance(variable, sp.Indexed):  # of each sum, only the term whose index is i depends on ξᵢ
            for index in indices:
                slope = _slope(term, variable.base[index])
                parts.append(_summed(slope.xreplace({index: i}), tuple(k for k in indices if k != index)))
        else:
            parts.append(_summed(_slope(term, variable), indices))
    return sp.Add(*parts)


def _slope(term: Expr, symbol: Expr) -> Expr:
    """The derivative with all else held fixed. By itself sympy would allow for ξⱼ being ξᵢ, which `gradient` does."""
    alone = sp.Dummy()
    return term.xreplace({symbol: alone}).diff(alone).xreplace({alone: symbol})


def _terms(expression: Expr) -> list[Term]:
    """The expression multiplied out. Each sum gets an index of its own, so that a product of sums is a double sum."""
    if isinstance(expression, sp.Sum):
        fresh = {index: sp.Dummy(integer=True) for index in expression.variables}
        return [(term.xreplace(fresh), (*indices, *fresh.values())) for term, indices in _terms(expression.function)]
    if expression.is_Add:
        return [term for part in expression.args for term in _terms(part)]
    if isinstance(expression, Dot):
        factors, multiply = expression.args, _dot
    elif expression.is_Mul:
        factors, multiply = expression.args, sp.Mul
    elif expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
        factors, multiply = [expression.base] * int(expression.exp), sp.Mul
    else:
        return [(expression, ())]
    return [
        (multiply(*(term for term, _ in choice)), tuple(index for _, indices in choice for index in indices))
        for choice in product(*map(_terms, factors))
    ]


def _dot(left: Expr, right: Expr) -> Expr:
    """The dot product of two multiples of vectors, with the scalars taken outside."""
    if left == 0 or right == 0:
        return sp.S.Zero
    u, v = (next(filter(is_vector, sp.Mul.make_args(side))) for side in (left, right))
    return (left / u) * (right / v) * Dot(u, v)


def _summed(term: Expr, indices: tuple[Expr, ...]) -> Expr:
    """A term under its sum signs, in one spelling: constants in front, indices i then j, dot products in order."""
    used = [index for index in indices if term.has(index)]
    constant, summand = term.as_independent(*used, as_Add=False) if used else (term, sp.S.One)
    names = [name for name in (i, j) if not term.has(name)][: len(used)]
    spellings = [_ordered(summand.xreplace(dict(zip(order, names, strict=True)))) for order in permutations(used)]
    summand = min(spellings, key=sp.default_sort_key)
    summed = sp.Sum(summand, *((name, 1, n) for name in names)) if used else summand
    return n ** (len(indices) - len(used)) * _ordered(constant) * summed


def _ordered(term: Expr) -> Expr:
    return term.xreplace({dot: Dot(*sorted(dot.args, key=str)) for dot in term.atoms(Dot)})
