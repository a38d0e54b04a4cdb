"""The linear system of one Newton step in (w, b): (I + Σ sᵢ x̃ᵢx̃ᵢᵀ) d = −gradient, over the rows in the band.

x̃ is a row with a 1 for its group's b, and I covers w alone. The system is solved in the space of the features or in
that of the band, whichever is smaller, and by conjugate gradients while those are cheaper than either.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled, compiled_in_place
from optml.core.threads import checkpoint, in_spans, interruptible
from optml.kernels.grams import FeatureGram
from optml.kernels.points import Rows, add_row, row_span
from optml.solvers.native.switching import LARGEST_FACTOR, LONG_FACTORING, ROUND_COST

ALWAYS_IN_FEATURES = 300  # columns; this way is immune to columns of very different scale
_FEWEST_PRODUCTS, _MOST_PRODUCTS = 20, 1000  # of conjugate gradients; with fewer to spend, they are not worth a try
_ROUGHLY = 1e-2  # the share of the gradient that they may leave, since the next Newton step removes it
_ROWS_AT_ONCE = 1024  # gathered for one matrix product, which then stays in the processor's cache
_PARTIAL_ENTRIES = 10**7  # in all the threads' partial sums
_RIDGES = 1e-15, 1e-13, 1e-11, 1e-8, 1e-4, 1.0  # relative to the diagonal, from rounding up to one that cannot fail


class NewtonSystem:
    """Serves the steps of one round, in which `rows`, `groups` and the step sizes `s` stay the same."""

    def __init__(self, gram: FeatureGram, n_groups: int, by_features: bool) -> None:
        self.gram, self.points, self.n_groups = gram, gram.points, n_groups
        self.width = gram.points.width
        self.diagonal = np.concatenate([np.ones(self.width), np.zeros(n_groups)])
        self.by_features = by_features or self.width <= ALWAYS_IN_FEATURES
        self.iterating = True
        self.exact = True

    def begin(self, rows: Ints, groups: Ints, s: Floats, sigma: float) -> None:
        self.rows, self.groups, self.s, self.sigma = rows, groups, s, sigma
        self.curvature: Floats | None = None

    def solve(self, gradient: Floats, band: Ints, switched: Ints) -> Floats:
        """`switched` holds each position that joined the band since the last call, and ~position if it left."""
        if self.by_features:
            return self._in_features(gradient, band, switched)
        size = min(self.width, len(band))
        rows, groups, s = self.rows[band], self.groups[band], self.s[band]
        if self.iterating or size > LARGEST_FACTOR:
            direct_cost = size**3 / 60 + size * len(band) * self.gram.cost  # both in rough nanoseconds
            product_cost = ROUND_COST + len(band) * self.points.entries_per_row + 4 * self.width
            affordable = int(direct_cost / product_cost)
            if affordable >= _FEWEST_PRODUCTS:
                direction, converged = self._iteratively(gradient, rows, groups, s, min(affordable, _MOST_PRODUCTS))
                self.curvature, self.iterating, self.exact = None, converged, False
                if converged or size > LARGEST_FACTOR:
                    return direction
        self.exact = True
        if self.width <= len(band):
            return self._in_features(gradient, band, switched)
        self.curvature = None
        return self._in_band(gradient, rows, groups, s)

    def _empty(self, groups: Ints) -> Floats:
        """A group with no row in the band has no curvature in b. Any positive stand-in gives a way downhill."""
        if self.n_groups <= 1:
            return np.full(self.n_groups, 0.0 if len(groups) else self.sigma)
        return np.where(np.bincount(groups, minlength=self.n_groups), 0.0, self.sigma)

    def _in_features(self, gradient: Floats, band: Ints, switched: Ints) -> Floats:
        if self.curvature is None or 2 * len(switched) >= len(band) or len(band) <= 2 * self.width:
            self.curvature = self._outer_products(band)
        elif len(switched):
            self.curvature += self._outer_products(switched)
        self.diagonal[self.width :] = self._empty(band if self.n_groups <= 1 else self.groups[band])
        return _solve_definite(self.curvature, self.diagonal, -gradient)

    def _outer_products(self, signed: Ints) -> Floats:
        """Σ ±s x̃x̃ᵀ. Only its upper triangle is sure to be filled."""
        size, arguments = len(self.diagonal), (self.points.raw, self.rows, self.groups, self.s)

        def span(start: int, stop: int) -> Floats:
            total = np.zeros((size, size))
            if not self.points.dense:
                _add_sparse_products(*arguments, signed[start:stop], total)
                return total
            for first in range(start, stop, _ROWS_AT_ONCE):
                plain, scaled = _gather(*arguments, signed[first : min(first + _ROWS_AT_ONCE, stop)], size)
                total += plain.T @ scaled
            return total

        cost = 20 + self.points.entries_per_row**2 * (0.04 if self.points.dense else 0.4)  # nanoseconds a row
        step = max(1, len(signed) * size**2 // _PARTIAL_ENTRIES)
        parts = in_spans(span, len(signed), cost, step)
        return sum(parts[1:], parts[0])

    def _in_band(self, gradient: Floats, rows: Ints, groups: Ints, s: Floats) -> Floats:
        """The same step through the change of the band's multipliers: (K + 1/s) dβ + db = X·gradient_w."""
        in_w, in_b = gradient[: self.width], gradient[self.width :]
        if not len(rows):
            return -np.concatenate([in_w, in_b / self.sigma])
        member = (groups[:, None] == np.arange(self.n_groups)).astype(np.float64)
        sides = np.column_stack([self.points.dot(rows, in_w), member])
        solved = _solve_definite(self.gram.block(rows, rows), 1 / s, sides)
        at_fixed_b, per_b = solved[:, 0], solved[:, 1:]
        db = np.linalg.solve(member.T @ per_b + np.diag(self._empty(groups)), member.T @ at_fixed_b - in_b)
        return np.concatenate([self.points.combine(rows, at_fixed_b - per_b @ db) - in_w, db])

    def _iteratively(self, gradient: Floats, rows: Ints, groups: Ints, s: Floats, limit: int) -> tuple[Floats, bool]:
        self.diagonal[self.width :] = self._empty(groups)

        def times(d: Floats) -> Floats:
            checkpoint()
            pull = s * (self.points.dot(rows, d) + (d[self.width :][groups] if self.n_groups else 0.0))
            in_b = np.bincount(groups, pull, self.n_groups)[: self.n_groups]
            return self.diagonal * d + np.concatenate([self.points.combine(rows, pull), in_b])

        hessian = LinearOperator((len(gradient),) * 2, times, dtype=np.float64)
        direction, unfinished = cg(hessian, -gradient, rtol=_ROUGHLY, maxiter=limit)
        return direction, not unfinished


def _solve_definite(upper: Floats, diagonal: Floats, sides: Floats) -> Floats:
    """Solve with upper + diag(diagonal), adding the least relative ridge that lets Cholesky through."""

    def attempt() -> Floats:
        for ridge in _RIDGES:
            _, solution, failed = lapack.dposv(_with_diagonal(upper, diagonal, ridge).T, sides, True, True)
            if not failed:
                return solution
        return np.zeros_like(sides)

    return interruptible(attempt) if len(upper) > LONG_FACTORING else attempt()


@compiled
def _with_diagonal(upper: Floats, diagonal: Floats, ridge: float) -> Floats:
    out = np.empty(upper.shape)
    for i in range(len(upper)):
        source, target = upper[i, i:], out[i, i:]
        for k in range(len(source)):
            target[k] = source[k]
        out[i, i] = (max(upper[i, i], 0.0) + diagonal[i]) * (1 + ridge)
    return out


@compiled
def _gather(points: Rows, rows: Ints, groups: Ints, s: Floats, signed: Ints, size: int) -> tuple[Floats, Floats]:
    plain, scaled = np.zeros((len(signed), size)), np.empty((len(signed), size))
    for k in range(len(signed)):
        at = max(signed[k], ~signed[k])
        weight = s[at] if signed[k] >= 0 else -s[at]
        add_row(points, rows[at], 1.0, plain[k])
        if size > points[3]:
            plain[k, points[3] + groups[at]] = 1.0
        for column in range(size):
            scaled[k, column] = weight * plain[k, column]
    return plain, scaled


@compiled_in_place
def _add_sparse_products(points: Rows, rows: Ints, groups: Ints, s: Floats, signed: Ints, total: Floats) -> None:
    values, columns, _, width = points
    has_intercept = len(total) > width
    for k in range(len(signed)):
        at = max(signed[k], ~signed[k])
        weight, intercept = s[at] if signed[k] >= 0 else -s[at], np.uint64(width + groups[at])
        start, stop = row_span(points, rows[at])
        if has_intercept:
            total[intercept, intercept] += weight
        for first in range(start, stop):
            scaled, column = weight * values[first], columns[first]
            if has_intercept:
                total[column, intercept] += scaled
            for second in range(first, stop):
                total[column, columns[second]] += scaled * values[second]
