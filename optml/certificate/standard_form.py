"""The one quadratic program that every dual of the family is written in.

    maximise    D = pᵀβ − ½ βᵀKβ − ½ Σ ridge·β²
    subject to  lo ≤ β ≤ hi,   Σ β = sums[G] over each group G

With a multiplier b[G] for each group, the residual of a variable is r = p − Kβ − b. At the optimum r − ridge·β is 0
for a free variable, at most 0 for one at `lo`, and at least 0 for one at `hi`. A model with no intercept has no sum:
`sums` and b are then empty, and b counts as 0.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from optml.core.arrays import EPS, Bools, Floats, Ints, sums_by
from optml.core.compiled import compiled_in_place
from optml.kernels.grams import Gram, non_zero_terms

_OUTLYING = 30  # times the median; a size past that would hide the errors at ordinary points
_BALANCED = 1e-12  # of the terms of a slope in b; below that, the primal is flat up to rounding


@dataclass
class StandardForm:
    """Variable i belongs to the data row rows[i] of `gram`, and to the group groups[i]. Bounds may be infinite.

    `unit` is the size of a residual: that of p, which is 1 for a classifier, or where p is 0 that of Kβ's terms.
    `outlying` says whether some p are so far beyond the rest that they were left out of it: they would hide any error.
    `may_diverge` says whether D could grow without limit, as it does for a hard margin on inseparable data.
    `twice` says whether the variables run through the same rows twice, as in regression.
    """

    gram: Gram
    rows: Ints
    p: Floats
    lo: Floats
    hi: Floats
    ridge: Floats
    groups: Ints
    sums: Floats
    unit: float = field(init=False)
    p_size: float = field(init=False)
    outlying: bool = field(init=False)
    may_diverge: bool = field(init=False)
    twice: bool = field(init=False)
    width: Floats = field(init=False)  # hi − lo
    has_ridge: bool = field(init=False)
    has_budget: bool = field(init=False)  # whether some sum is not 0

    def __post_init__(self) -> None:
        smallest, largest, self.may_diverge = _scan(self.p, self.lo, self.hi, self.ridge)
        self.width = self.hi - self.lo
        self.has_ridge, self.has_budget = bool(np.count_nonzero(self.ridge)), bool(np.count_nonzero(self.sums))
        self.p_size = _without_outliers(smallest, largest, self.p)
        self.outlying = self.p_size < largest
        self.unit, half = self.p_size, len(self.rows) // 2
        self.twice = self.rows[0] == self.rows[half] and np.array_equal(self.rows[:half], self.rows[half:])
        if not self.unit:
            self.unit = float(np.abs(self.sums).sum() / len(self.p) * self.typical_square) or 1.0

    @cached_property
    def typical_square(self) -> float:
        """The size of K(x, x) at an ordinary point: what a change of 1 in β does to f."""
        squares = self.gram.sizes[self.rows] ** 2
        mean = float(squares.sum()) / len(squares)
        return min(mean, _without_outliers(squares.min(), squares.max(), squares)) or 1.0

    def unit_at(self, squared_norm: float, mass: float) -> float:
        """The size of f near an answer with this ‖w‖² and Σ|β|. Sums that are not 0 let it differ widely from p's."""
        may_differ = self.outlying or self.has_budget
        return max(self.p_size, squared_norm / mass) if mass and may_differ else self.unit

    def pull(self, variables: Ints, columns: Ints, coefficients: Floats) -> Floats:
        """K[variables, columns] @ coefficients. A kernel value that two variables share is computed once."""
        if not self.twice:
            return self.gram.product(self.rows[variables], *non_zero_terms(self.rows[columns], coefficients))
        half = len(self.rows) // 2
        firsts, out = variables % half, np.empty(half)
        wanted = np.bincount(firsts).nonzero()[0]
        terms = non_zero_terms(self.rows[:half], sums_by(columns % half, coefficients, half))
        out[wanted] = self.gram.product(self.rows[wanted], *terms)
        return out[firsts]

    def times(self, beta: Floats) -> Floats:
        """Kβ"""
        everything = np.arange(len(beta))
        return self.pull(everything, everything, beta)

    @property
    def sums_are_limits(self) -> bool:
        """Whether each row has a variable in each of two groups, with the same p. Adding an amount to one and taking
        it from the other then changes nothing but the sums, so an answer may fall short of both by the same amount."""
        half = len(self.p) // 2
        if not (self.twice and len(self.sums) == 2 and self.sums[0] == -self.sums[1]):
            return False
        return np.array_equal(self.p[:half], self.p[half:]) and np.array_equal(self.hi[:half], -self.lo[half:])

    def per_variable(self, b: Floats) -> Floats | float:
        """Each variable's b, or the one number that they all share."""
        return b[self.groups] if len(b) > 1 else float(b.sum())

    def is_hard(self, r: Floats) -> Bools:
        """Where a residual of this sign has an infinite price, so that it breaks a constraint of the primal."""
        return np.isinf(np.where(r > 0, self.hi, self.lo)) & (self.ridge == 0)

    def free(self, beta: Floats) -> Bools:
        return (self.lo < beta) & (beta < self.hi)

    def shortfalls(self, beta: Floats) -> Floats:
        """What each group's sum lacks."""
        if len(self.sums) <= 1:
            return self.sums - beta.sum()
        return self.sums - np.bincount(self.groups, beta, len(self.sums))

    def feasible(self, beta: Floats) -> Floats:
        """A feasible point near beta. Free variables take up what the sums lack before any variable leaves a bound."""
        beta = np.minimum(np.maximum(beta, self.lo), self.hi)
        if not (np.count_nonzero(beta) or np.count_nonzero(self.sums)):
            return beta
        rounding = 4 * EPS * np.abs(beta).sum()
        for group, need in enumerate(self.shortfalls(beta)):
            if abs(need) > rounding:
                members = np.flatnonzero(self.groups == group)
                members = members[np.argsort(~self.free(beta)[members], kind="stable")]
                target = (self.hi if need > 0 else self.lo)[members]
                room = np.minimum(np.abs(target - beta[members]), abs(need))
                filled = int(np.searchsorted(np.cumsum(room), abs(need)))
                beta[members[:filled]] = target[:filled]
                beta[members[filled : filled + 1]] += np.copysign(abs(need) - room[:filled].sum(), need)
        return np.minimum(np.maximum(beta, self.lo), self.hi)

    def intercept_range(self, beta: Floats, gradient: Floats, group: int = 0) -> tuple[float, float]:
        """The optimal values of a group's b, given the gradient p − Kβ − ridge·β at an optimal beta."""
        return _intercept_range(beta, gradient, self.lo, self.hi, self.groups, group)

    def intercepts(self, beta: Floats, gradient: Floats) -> Floats:
        """The midpoint of each group's range, or its finite end."""
        return np.array([_middle(*self.intercept_range(beta, gradient, group)) for group in range(len(self.sums))])

    def best_intercepts(self, values: Floats) -> Floats:
        """The b that makes the primal least for these values of w·φ(x). It does not ask which β are at a bound."""
        kinks, best = self.p - values, []
        for group, total in enumerate(self.sums):
            own = self.groups == group
            best.append(_best_intercept(kinks[own], self.lo[own], self.hi[own], self.ridge[own], total))
        return np.array(best)


def _middle(low: float, high: float) -> float:
    finite = [end for end in (low, high) if abs(end) < np.inf] or [0.0]
    return sum(finite) / len(finite)


def _best_intercept(kinks: Floats, lo: Floats, hi: Floats, ridge: Floats, total: float) -> float:
    """The primal's slope in b is total − Σβ, where β is `hi` while b is below its kink, and `lo` above it."""
    if not np.isfinite(kinks).all():
        return np.nan
    if ridge.all():  # the kinks are smoothed, so the slope is continuous
        return _root(lambda b: total - float(np.clip((kinks - b) / ridge, lo, hi).sum()), kinks)
    if np.isinf(hi - lo).any():  # hard constraints, so b goes midway between the tightest
        return _middle(kinks.max(where=np.isinf(hi), initial=-np.inf), kinks.min(where=np.isinf(lo), initial=np.inf))
    order = np.argsort(kinks)
    ends = np.concatenate([[-np.inf], kinks[order], [np.inf]])
    slopes = total - hi.sum() + np.concatenate([[0.0], np.cumsum((hi - lo)[order])])  # between each end and the next
    flat = _BALANCED * float((hi - lo).sum())
    return _middle(ends[np.searchsorted(slopes, -flat)], ends[np.searchsorted(slopes, flat, side="right")])


def _root(rising: Callable[[float], float], near: Floats) -> float:
    from scipy.optimize import brentq

    low, high, step = near.min(), near.max(), float(np.ptp(near)) or 1.0
    while (rising(low) > 0 or rising(high) < 0) and step < 1e300:
        low, high, step = low - step, high + step, 16 * step
    return brentq(rising, low, high, xtol=EPS * step, disp=False) if rising(low) <= 0 <= rising(high) else np.nan


def _without_outliers(smallest: float, largest: float, values: Floats) -> float:
    """The largest size among the values, unless it is far above their median."""
    if largest <= _OUTLYING * smallest:
        return largest
    sizes = np.unique(np.abs(values))  # a code for a missing value counts once, however often it is used
    return min(largest, _OUTLYING * float(sizes[len(sizes) // 2]))


@compiled_in_place
def _scan(p: Floats, lo: Floats, hi: Floats, ridge: Floats) -> tuple[float, float, bool]:
    smallest, largest, unbounded = np.inf, 0.0, False
    for i in range(len(p)):
        smallest, largest = min(smallest, abs(p[i])), max(largest, abs(p[i]))
        unbounded |= (hi[i] - lo[i] == np.inf) & (ridge[i] == 0)
    return smallest, largest, unbounded


@compiled_in_place
def _intercept_range(
    beta: Floats, gradient: Floats, lo: Floats, hi: Floats, groups: Ints, group: int
) -> tuple[float, float]:
    low, high, total, n_free = -np.inf, np.inf, 0.0, 0
    for i in range(len(beta)):
        rises, falls = (groups[i] == group) & (beta[i] < hi[i]), (groups[i] == group) & (beta[i] > lo[i])
        low, high = max(low, gradient[i] if rises else -np.inf), min(high, gradient[i] if falls else np.inf)
        total, n_free = total + (gradient[i] if rises & falls else 0.0), n_free + (rises & falls)
    if n_free:
        return total / n_free, total / n_free
    return (low, high) if low <= high else ((low + high) / 2, (low + high) / 2)


@dataclass(frozen=True)
class Answer:
    """What a solver proposes. Where w is given the primal point is (w, b); slacks, if not given, are the least ones."""

    beta: Floats
    b: Floats
    w: Floats | None = None
    slack: Floats | None = None

    @property
    def intercept(self) -> float:
        """One or two groups' b are intercept ∓ level."""
        return float(self.b[0] + self.b[-1]) / 2 if len(self.b) else 0.0

    @property
    def level(self) -> float:
        return float(self.b[-1] - self.b[0]) / 2 if len(self.b) else 0.0
