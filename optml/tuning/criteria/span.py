"""The span estimate: if no other row changes its status when row p is left out, its margin falls by αₚSₚ².

The span Sₚ is the distance from xₚ to the affine hull of the other free support vectors:

    Sₚ² = min ‖xₚ − Σ λᵢxᵢ‖² + Σ Eᵢλᵢ²   subject to  Σ λᵢ = 1

E is the squared hinge's ridge. S jumps when a support vector becomes free or ceases to be. The smooth estimate adds
η/αᵢ + η/(Cᵢ − αᵢ) to Eᵢ, so that they fade in and out, and counts errors with a sigmoid.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from optml.core.arrays import EPS, Floats
from optml.core.errors import SolverError
from optml.tuning.criteria.held_out import held_out_values
from optml.tuning.criteria.kernel_slopes import KernelSlopes
from optml.tuning.criteria.solved_pairs import SolvedPair

SPAN_LIMIT = 6_000  # rows in a pair of classes
ETA, STEEPNESS = 0.1, 3.0


def span_values(pair: SolvedPair) -> Floats:
    """An estimate of `held_out_values`. With fewer than two free support vectors there is no span, and it is exact."""
    if np.count_nonzero(pair.form.free(pair.beta)) < 2:
        values = held_out_values(pair)
        return np.where(np.isnan(values), -pair.form.p, values)
    return _Spans(pair, 0.0).values


class _Spans:
    """`support` lists the free variables first. A column of `residuals` holds xₚ − Σ λᵢxᵢ's terms in the free ones."""

    def __init__(self, pair: SolvedPair, eta: float) -> None:
        form, is_free = pair.form, pair.form.free(pair.beta)
        self.free, self.capped = free, capped = is_free.nonzero()[0], (~is_free & (pair.beta != 0)).nonzero()[0]
        self.support, count = np.concatenate([free, capped]), len(free)
        self.K = form.gram.block(form.rows[free], form.rows[self.support])
        self.alpha, self.room = np.abs(pair.beta[free]), (form.hi - form.lo)[free] - np.abs(pair.beta[free])
        self.unit = float(np.mean(form.gram.sizes[form.rows[free]] ** 2)) or 1.0
        extra = form.ridge[free] + 100 * EPS * np.sqrt(count) * self.unit  # equal rows would make the system singular
        extra += eta / self.alpha + eta / self.room
        own = np.eye(count + 1, count)
        solved = self.solve(extra, np.hstack([own, np.vstack([self.K[:, count:], np.ones(len(capped))])]))
        pivots, shares = solved.diagonal()[:count], solved[:count, count:]
        self.residuals = np.hstack([solved[:count, :count] / pivots, -shares])
        reached = np.einsum("ip,ip->p", self.K[:, count:], shares) + solved[count, count:]
        self.squares = np.concatenate([1 / pivots - extra, pair.diagonal[capped] - reached])
        self.values = pair.values.copy()
        self.values[self.support] -= pair.beta[self.support] * self.squares

    def solve(self, extra: Floats, sides: Floats) -> Floats:
        """With the free rows' matrix [[K + extra, 1], [1ᵀ, 0]]."""
        count = len(extra)
        system = np.pad(self.K[:, :count], (0, 1), constant_values=1.0)
        system.flat[:: count + 2] += np.append(extra, -1.0)
        *_, solved, failed = lapack.dgesv(system.T, sides, overwrite_a=True)
        if failed:
            raise SolverError("The free support vectors' matrix is singular in float64. Scale the features.")
        return solved


class SmoothSpan:
    """`value` is the smoothed count of leave-one-out errors, with these weights on the pair's rows."""

    def __init__(self, pair: SolvedPair, weights: Floats) -> None:
        if np.count_nonzero(pair.form.free(pair.beta)) < 2:
            raise SolverError("Fewer than two support vectors are free, so there is no span. Raise C.")
        self.pair, self.weights, self.spans = pair, weights, _Spans(pair, ETA)
        errors = expit(-STEEPNESS * pair.form.p * self.spans.values)
        self.value = float(weights @ errors)
        self.by_value = -STEEPNESS * pair.form.p * weights * errors * (1 - errors)

    def gradient(self, slopes: KernelSlopes) -> Floats:
        """By ln C, and then by the logarithms of the kernel's parameters. `by_x` is ∂value/∂x with all else fixed."""
        form, beta, spans = self.pair.form, self.pair.beta, self.spans
        free, capped, support, count = spans.free, spans.capped, spans.support, len(spans.free)
        by_square = -self.by_value[support] * beta[support]
        others = spans.residuals**2
        np.fill_diagonal(others, 0.0)
        by_extra = others @ by_square
        by_beta = form.gram.product(form.rows[support], form.rows, self.by_value)
        by_beta -= self.by_value[support] * spans.squares
        by_beta[:count] += by_extra * form.p[free] * ETA * (spans.room**-2.0 - spans.alpha**-2.0)

        # The free multipliers and b follow the equations y·f = 1 − ridge·α and Σβ = 0. One solve covers all parameters.
        sharing = 1e-10 * spans.unit * self.weights[free].min() / self.weights[free]  # equal rows share α by weight
        adjoint = spans.solve(form.ridge[free] + sharing, np.append(by_beta[:count], self.by_value.sum()))
        by_cost = (by_beta[count:] - adjoint[:count] @ spans.K[:, count:] - adjoint[count]) @ beta[capped]
        by_cost += form.ridge[free] @ (adjoint[:count] * beta[free] - by_extra)
        by_cost -= ETA * by_extra @ ((1 + spans.alpha / spans.room) / spans.room)

        by_f = self.by_value.copy()
        by_f[free] -= adjoint[:count]
        weighted = spans.residuals * by_square
        W = np.hstack([weighted @ spans.residuals.T, 2 * weighted[:, count:]])
        by_kernel = slopes.of_outer(form.rows, by_f, beta) + slopes.of_block(form.rows[free], form.rows[support], W)
        return np.append(by_cost, by_kernel + slopes.of_diagonal(form.rows[capped], by_square[count:]))


def largest_pair(y: np.ndarray) -> int:
    """The number of rows in the two largest classes."""
    return int(np.sort(np.unique(y, return_counts=True)[1])[-2:].sum())
