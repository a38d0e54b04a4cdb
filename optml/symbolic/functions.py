"""The one table of convex and concave functions: how each bends, and its conjugate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp

from optml.symbolic import algebra
from optml.symbolic.algebra import Expr, Maximum, Norm, Total, holds, relation


@dataclass(frozen=True)
class Call:
    """A function of the table, on arguments that hold unknowns. `constants` holds none, and it runs over `bound`."""

    kind: str
    arguments: tuple[Expr, ...]
    constants: tuple[Expr, ...] = ()
    bound: tuple[Expr, ...] = ()

    @property
    def function(self) -> "Function":
        return TABLE[self.kind]

    @property
    def expression(self) -> Expr:
        return self.function.build(*self.arguments, *self.constants, *self.bound)


@dataclass(frozen=True)
class Least:
    """The least value of c·φ(u) − s·u over u, which is −c·φ*(s/c). It is finite only under the `conditions`."""

    value: Expr
    conditions: tuple[Expr, ...] = ()
    at: Expr | None = None  # the u that attains it, where a formula gives it


@dataclass(frozen=True)
class Function:
    """`curvature` is 1 for convex and −1 for concave. `trend` is 1 if it rises, −1 if it falls, and 0 if neither.

    One that is `even` depends on the size of its argument alone, and rises with it. Without `least`, the function
    leaves the primal through its epigraph, or, if it is quadratic, by completing the square.
    """

    build: Callable[..., Expr]
    curvature: int = 1
    trend: int = 0
    even: bool = False
    least: Callable[..., Least] | None = None


def _power(c: Expr, s: Expr, p: Expr) -> Least:
    """For p < 1."""
    ratio = s / (c * p)
    return Least(c * (1 - p) * ratio ** (p / (p - 1)), (relation(s, "<="),), ratio ** (1 / (p - 1)))


def _size_power(c: Expr, s: Expr, p: Expr) -> Least:
    return Least(c * (1 - p) * (algebra.absolute(s) / (c * p)) ** (p / (p - 1)))


def _positive_power(c: Expr, s: Expr, p: Expr) -> Least:
    ratio = Maximum(0, s) / (c * p)
    return Least(c * (1 - p) * ratio ** (p / (p - 1)), (), ratio ** (1 / (p - 1)))


def _exp(c: Expr, s: Expr) -> Least:
    return Least(s - s * sp.log(s / c), (relation(s, ">="),), sp.log(s / c))


def _log(c: Expr, s: Expr) -> Least:
    return Least(-c * sp.log(s / c) - c, (relation(s, "<="),), c / s)


def _softplus(c: Expr, s: Expr) -> Least:
    value = -s * sp.log(s / c) - (c - s) * sp.log(1 - s / c)
    return Least(value, (relation(s, ">="), relation(s, "<=", c)), sp.log(s / (c - s)))


def _entropy(c: Expr, s: Expr) -> Least:
    return Least(-c * sp.exp(s / c - 1), (), sp.exp(s / c - 1))


def _huber(c: Expr, s: Expr, width: Expr) -> Least:
    return Least(-(s**2) / (2 * c), (relation(s, ">=", -c * width), relation(s, "<=", c * width)))


def _kink(c: Expr, s: Expr, low: Expr, high: Expr) -> Least:
    return Least(sp.S.Zero, (relation(s, ">=", c * low), relation(s, "<=", c * high)))


def _norm(c: Expr, s: Expr, p: Expr, index: Expr) -> Least:
    q = sp.oo if p == 1 else sp.S.One if p.is_infinite else p / (p - 1)
    apart, s = algebra.fresh(index.dimension), -s if s.could_extract_minus_sign() else s
    entries = s.xreplace({index: apart})
    size = Total(algebra.absolute(entries), apart) if q == 1 and not index.is_hidden else Norm(entries, apart, q)
    return Least(sp.S.Zero, (relation(size, "<=", c),))


def _log_sum_exp(c: Expr, s: Expr, index: Expr) -> Least:
    conditions = (relation(s, ">="), relation(algebra.total(s, [index]), "==", c))
    return Least(-algebra.total(s * sp.log(s / c), [index]), conditions)


TABLE = {
    "square": Function(lambda u: u**2, even=True),
    "form": Function(lambda u, matrix, k, m: Total(u * matrix * algebra.renamed(u, {k: m}), k, m)),
    "ratio": Function(lambda u, v: u**2 / v),
    "length": Function(sp.sqrt),  # of a sum of squares
    "max": Function(Maximum, trend=1),
    "largest": Function(algebra.Largest, trend=1),
    "kink": Function(lambda u, low, high: Maximum(low * u, high * u), least=_kink),
    "norm": Function(lambda u, p, index: Norm(u, index, p), even=True, least=_norm),
    "size power": Function(lambda u, p: algebra.absolute(u) ** p, even=True, least=_size_power),
    "positive power": Function(sp.Pow, even=True, least=_positive_power),
    "root": Function(sp.Pow, curvature=-1, trend=1, least=_power),
    "negative power": Function(sp.Pow, trend=-1, least=_power),
    "huber": Function(algebra.Huber, even=True, least=_huber),
    "exp": Function(sp.exp, trend=1, least=_exp),
    "log": Function(sp.log, curvature=-1, trend=1, least=_log),
    "softplus": Function(lambda u: sp.log(1 + sp.exp(u)), trend=1, least=_softplus),
    "log-sum-exp": Function(lambda u, index: sp.log(Total(sp.exp(u), index)), trend=1, least=_log_sum_exp),
    "entropy": Function(lambda u: u * sp.log(u), least=_entropy),
    "relative entropy": Function(lambda u, v: u * sp.log(u / v)),
}


def recognise(atom: Expr, unknowns: Sequence[Expr]) -> Call | None:
    """The table's function that a factor is, if any."""
    if isinstance(atom, Maximum):
        return Call("max", atom.args)
    if isinstance(atom, algebra.Largest):
        return Call("largest", (atom.body,), bound=atom.bound)
    if isinstance(atom, Norm):
        return Call("norm", (atom.body,), (atom.order,), atom.bound)
    if isinstance(atom, algebra.Huber) and not holds(atom.args[1], unknowns):
        return Call("huber", atom.args[:1], atom.args[1:])
    if isinstance(atom, sp.exp):
        return Call("exp", atom.args)
    if isinstance(atom, sp.log):
        return _logarithm(atom.args[0])
    if atom.is_Pow and holds(atom.exp, unknowns):
        is_exponential = atom.base.is_positive and not holds(atom.base, unknowns)
        return Call("exp", (atom.exp * sp.log(atom.base),)) if is_exponential else None
    return _power_of(atom.base, atom.exp) if atom.is_Pow else None


def _logarithm(argument: Expr) -> Call:
    if isinstance(argument - 1, sp.exp):
        return Call("softplus", (argument - 1).args)
    if isinstance(argument, Total) and isinstance(argument.body, sp.exp) and len(argument.bound) == 1:
        return Call("log-sum-exp", argument.body.args, bound=argument.bound)
    return Call("log", (argument,))


def _power_of(base: Expr, exponent: Expr) -> Call:
    """An exponent that is a letter is taken to be above 1."""
    if exponent == 2:
        return Call("square", (base,))
    if exponent.is_number and exponent < 1:
        return Call("root" if exponent > 0 else "negative power", (base,), (exponent,))
    if isinstance(base, Maximum) and base.is_absolute:
        return Call("size power", (base.inside,), (exponent,))
    return Call("size power" if exponent.is_even else "positive power", (base,), (exponent,))
