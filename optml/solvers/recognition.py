"""Recognises the standard form in a general QP: minimise ½xᵀPx + qᵀx subject to Ax = b and Fx ≤ g.

cvxpy gives an expression under a square its own variables, tied to α by equalities. Those are substituted away. What
remains must be bounds on α and equalities Σ aᵢαᵢ = c over groups, so that β = aα is in the standard form.
"""

from typing import Any, NoReturn

import numpy as np
from cvxpy.error import SolverError as CvxpyError
from scipy import sparse

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import Floats
from optml.core.errors import InputError
from optml.kernels import mercer
from optml.kernels.grams import Gram, MatrixGram
from optml.kernels.spaces import FeatureSpace
from optml.solvers.native.engine import gradient_at


class WrongShape(InputError, CvxpyError):
    """The QP is not a dual of the SVM family."""


class Infeasible(Exception):
    """No α meets the bounds and the equalities."""


def refuse(reason: str) -> NoReturn:
    raise WrongShape(
        f"NativeSolver cannot solve this problem: {reason}. It solves SVM duals: a concave quadratic in α, with bounds "
        'on each α and an equality such as y @ alpha == 0. Use solver="CLARABEL" for a QP of another shape.'
    )


class RecognisedQP:
    """`form` is the same problem in β, and `restore` takes its answer back."""

    def __init__(self, P: Any, q: Floats, A: Any, b: Floats, F: Any, g: Floats) -> None:
        self.P, self.q, self.A, self.F = sparse.csr_array(P), q, _pruned(A), _pruned(F)
        if not all(np.isfinite(values).all() for values in (self.P.data, q, self.A.data, b, self.F.data)):
            refuse("its data contain NaN or infinity")
        low, high = self._read_bounds(g)
        self._substitute(b)
        sums = self._read_groups(b)
        ends = low[self.own] * self.signs, high[self.own] * self.signs
        lo, hi = np.minimum(*ends), np.maximum(*ends)
        slack = 1e-12 * np.abs(sums)
        if (low > high).any() or (np.bincount(self.groups, lo) > sums + slack).any():
            raise Infeasible
        if (np.bincount(self.groups, hi) < sums - slack).any():
            raise Infeasible
        gram, p, ridge = self._read_objective(float(sums.sum()))
        # A sum can bound what the user left open, as on a simplex. Twice that bound is never reached.
        above, below = (2 * (sums - np.bincount(self.groups, end))[self.groups] for end in (lo, hi))
        hi = np.add(lo, above.clip(min=0), out=hi, where=np.isinf(hi) & np.isfinite(above))
        lo = np.add(hi, below.clip(max=0), out=lo, where=np.isinf(lo) & np.isfinite(below))
        if ((ridge == 0) & ((np.isinf(hi) & (p <= 0)) | (np.isinf(lo) & (p >= 0)))).any():
            refuse("a variable is bounded on one side only, which can be certified only for a hard margin")
        self.form = StandardForm(gram, np.arange(len(p)), p, lo, hi, ridge, self.groups, sums)

    def _read_bounds(self, g: Floats) -> tuple[Floats, Floats]:
        counts = np.diff(self.F.indptr)
        if (counts > 1).any():
            refuse("an inequality involves more than one variable")
        if (g[counts == 0] < 0).any():
            raise Infeasible
        self.bound_rows, self.limits = np.flatnonzero(counts), g[counts == 1] / self.F.data
        low, high, upper = np.full(len(self.q), -np.inf), np.full(len(self.q), np.inf), self.F.data > 0
        np.minimum.at(high, self.F.indices[upper], self.limits[upper])
        np.maximum.at(low, self.F.indices[~upper], self.limits[~upper])
        self.tightest = self.limits == np.where(upper, high[self.F.indices], low[self.F.indices])
        self.own = np.unique(self.F.indices)
        return low, high

    def _substitute(self, b: Floats) -> None:
        """Write x = lift @ α + shift, where each variable without bounds is defined by an equality of its own."""
        self.helpers = np.setdiff1d(np.arange(len(self.q)), self.own)
        ties = self.A[:, self.helpers].tocsc()
        self.tie_rows, self.tie_factors = ties.indices, ties.data
        if not len(self.own) or (np.diff(ties.indptr) != 1).any() or len(np.unique(ties.indices)) < len(ties.indices):
            refuse("a variable has no bound")
        defined = sparse.diags_array(-1 / ties.data) @ self.A[ties.indices][:, self.own]
        order = np.argsort(np.concatenate([self.own, self.helpers]))
        self.lift = sparse.vstack([sparse.eye_array(len(self.own)), defined], format="csr")[order]
        self.shift = np.zeros(len(self.q))
        self.shift[self.helpers] = b[ties.indices] / ties.data

    def _read_groups(self, b: Floats) -> Floats:
        """Variables whose columns in the equalities are parallel form a group. Returns each group's sum."""
        self.sum_rows = np.setdiff1d(np.arange(len(b)), self.tie_rows)
        if not 1 <= len(self.sum_rows) <= 2:
            refuse(f"it has {len(self.sum_rows)} equalities on α, where an SVM dual has one or two")
        columns = self.A[self.sum_rows][:, self.own].toarray()
        self.signs = np.where(columns[0] != 0, columns[0], columns[-1])
        if not self.signs.all():
            refuse("some variable appears in no equality")
        self.patterns, groups = np.unique(columns / self.signs + 0.0, axis=1, return_inverse=True)
        self.groups = groups.reshape(-1).astype(np.int64)
        if self.patterns.shape[1] > len(self.sum_rows):
            refuse("its two equalities do not split the variables into two groups")
        sums = np.linalg.lstsq(self.patterns, b[self.sum_rows])[0]
        if not np.allclose(self.patterns @ sums, b[self.sum_rows], rtol=1e-12, atol=1e-12 * np.abs(sums).max()):
            raise Infeasible
        return sums

    def _read_objective(self, total: float) -> tuple[Gram, Floats, Floats]:
        lift = self.lift @ sparse.diags_array(1 / self.signs)
        p, diagonal = -(lift.T @ (self.q + self.P @ self.shift)), self.P.diagonal()
        self.centre = None
        if self.P.count_nonzero() == np.count_nonzero(diagonal) and diagonal.min() >= 0:  # a sum of squares
            features = (sparse.diags_array(np.sqrt(diagonal[self.helpers])) @ lift[self.helpers]).T.tocsr()
            features.sort_indices()
            space = FeatureSpace(features if len(self.helpers) else np.zeros((len(p), 1)), None, movable=True)
            self.centre = space.centre
            p = p - total * (space.gram.points.matrix @ space.centre)
            return space.gram, p, diagonal[self.own] / self.signs**2
        K = np.ascontiguousarray((lift.T @ self.P.toarray()) @ lift)
        # cvxpy takes the user's word for it when it is told to assume that the matrix is semidefinite.
        if not mercer.is_semidefinite(K, mercer.input_rounding(K)):
            refuse(f"its quadratic term is indefinite, with the eigenvalue {mercer.smallest_eigenvalue(K):.6g}")
        return MatrixGram(K, np.sqrt(np.abs(K.diagonal()))), p, np.zeros(len(p))

    def restore(self, answer: Answer) -> tuple[Floats, Floats, Floats]:
        """x, and the multipliers of the equalities and of the inequalities."""
        form, b = self.form, answer.b
        x = self.lift @ (answer.beta / self.signs) + self.shift
        if self.centre is not None and answer.w is not None:
            b = b - self.centre @ (answer.w + form.sums.sum() * self.centre)
        equalities = np.zeros(self.A.shape[0])
        equalities[self.sum_rows] = np.linalg.lstsq(self.patterns.T, b)[0]
        equalities[self.tie_rows] = -(self.P @ x + self.q)[self.helpers] / self.tie_factors

        pull = np.zeros(len(x))
        pull[self.own] = (gradient_at(form, answer) - answer.b[form.groups]) * self.signs * ~form.free(answer.beta)
        shares = pull[self.F.indices] / self.F.data * self.tightest
        pressed = np.flatnonzero(shares > 0)
        pressed = pressed[np.unique(self.F.indices[pressed], return_index=True)[1]]  # a repeated bound counts once
        inequalities = np.zeros(self.F.shape[0])
        inequalities[self.bound_rows[pressed]] = shares[pressed]
        return x, equalities, inequalities


def _pruned(matrix: Any) -> Any:
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.eliminate_zeros()
    return matrix
