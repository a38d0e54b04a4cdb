"""What one pair's answer shows, point by point. Every figure is in the units of the standard form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from optml.certificate import Certificate, certify
from optml.certificate.standard_form import Answer
from optml.core.arrays import EPS, Bools, Floats, Ints
from optml.estimators.stored_model import PRINTED, StoredModel, at_best_offsets, bound_tolerance
from optml.kernels.points import Points
from optml.solvers.native.engine import gradient_at
from optml.svm.training import Task

LIBSVM_TOL = 1e-3
NEGLIGIBLE = 1e-3  # a miss of this share of the unit is loose, whatever caused it
TOLERABLE = 2e-2  # and up to this share if the solver's stopping rule or rounding accounts for it
_SAMPLE = 64


@dataclass
class Evidence:
    """`coefficients` are the model's own, one for each row of the task, and `answer` is the same in standard form."""

    stored: StoredModel
    task: Task
    classes: tuple[Any, Any] | None
    coefficients: Floats
    answer: Answer

    @cached_property
    def certificate(self) -> Certificate:
        return self.task.described(certify(self.task.form, self.answer))

    @property
    def divisor(self) -> float:
        """What the model's f(x) has been divided by: ρ for the ν-SVM."""
        return -self.answer.level if self.task.formulation.needs_margin else 1.0

    @cached_property
    def unit(self) -> float:
        """The size of f that matters: the margin, the spread of the targets, or without either that of f itself."""
        if self.task.formulation.target == "classes":
            return abs(self.divisor) or 1.0
        if np.ptp(self.task.y):
            return min(self._spread(self.task.y), self.task.form.unit)  # a far outlier must not excuse every miss
        return max(self.certificate.unit, self._spread(self.task.by_row(self._gradient)[0]))

    def _spread(self, values: Floats) -> float:
        return float(np.sqrt(np.cov(values, aweights=self.task.weights, ddof=0)))

    @property
    def rows(self) -> Ints:
        """Each variable's row of X."""
        return self.task.data.kept[self.task.form.rows]

    @property
    def alpha(self) -> Floats:
        return self.task.terms.signs * self.answer.beta

    @property
    def caps(self) -> Floats:
        return self.task.form.hi - self.task.form.lo

    @cached_property
    def dust(self) -> Floats:
        return bound_tolerance(self.task.form, self.answer.beta)

    @property
    def above_cap(self) -> Bools:
        return self.alpha > self.caps + self.dust

    @property
    def negative(self) -> Bools:
        return self.alpha < -self.dust

    @property
    def balanced(self) -> bool:
        """Whether Σβ = 0 where the problem asks for it, which holds whatever the weights and parameters are."""
        total, mass = abs(self.coefficients.sum()), np.abs(self.coefficients).sum()
        return bool(
            not self.task.formulation.movable or total <= PRINTED * np.abs(self.coefficients).max() + 1e-7 * mass
        )

    @property
    def feasible(self) -> bool:
        in_bounds = not (self.above_cap.any() or self.negative.any())
        return in_bounds and self.balanced and self.certificate.residuals["stationarity"] <= PRINTED

    @cached_property
    def _gradient(self) -> Floats:
        return gradient_at(self.task.form, self.answer)

    def slacks(self, b: Floats | None = None) -> Floats:
        """How far each point lies on the wrong side of its margin or tube; negative on the safe side."""
        return self.task.terms.signs * (self._gradient - (self.answer.b if b is None else b)[self.task.form.groups])

    def _misses(self, b: Floats | None = None) -> Floats:
        slacks = self.slacks(b)
        excused = np.where(slacks > 0, self.alpha >= self.caps - self.dust, self.alpha <= self.dust)
        return np.where(excused, 0.0, np.nan_to_num(np.abs(slacks), nan=np.inf))

    @cached_property
    def misses(self) -> Floats:
        """How far f is, at each point, from a value that would agree with the point's multiplier."""
        return self._misses()

    @property
    def worst(self) -> float:
        return float(self.misses.max())

    @property
    def only_intercept_is_off(self) -> bool:
        best = at_best_offsets(self.task.form, self.answer)
        level = self.answer.level if self.task.formulation.needs_margin else best.level
        left = self._misses(self.task.offsets(best.intercept, level)).max()
        return self.feasible and left <= 2 * self.reach < self.worst

    @property
    def tolerance(self) -> float:
        """The miss that the solver's stopping rule allows. LIBSVM's is absolute."""
        tol = LIBSVM_TOL if self.stored.tol is None else self.stored.tol
        return max(tol * (1.0 if self.stored.libsvm else self.certificate.unit), 1e-7 * self.unit)

    @cached_property
    def float32_error(self) -> float:
        """The change in f, at the worst points, from rounding kernel values to float32 as LIBSVM's cache does."""
        used, X, kernel = self.coefficients.nonzero()[0], self.task.data.X, self.stored.kernel
        if not (self.stored.libsvm and len(used)):
            return 0.0
        rows, columns = self.rows[np.argsort(-self.misses)[:_SAMPLE]], self.rows[used]
        K = X[rows][:, columns] if kernel.name == "precomputed" else kernel.matrix(X[rows], X[columns])
        return float(np.abs((K.astype(np.float32) - K) @ self.coefficients[used]).max() * abs(self.divisor))

    @cached_property
    def cancellation(self) -> float:
        """The change in f to expect because LIBSVM takes ‖x − z‖² as ‖x‖² + ‖z‖² − 2x·z."""
        if not (self.stored.libsvm and self.stored.kernel.name == "rbf"):
            return 0.0
        norms = Points(self.task.data.X[self.rows[self.misses.argmax()][None]]).squared_norms
        return float(min(4 * EPS * self.stored.kernel.gamma * norms[0], 1.0) * np.linalg.norm(self.answer.beta))

    @property
    def reach(self) -> float:
        """The miss that a solver can leave when it reports success."""
        return self.tolerance + 2 * (self.float32_error + self.cancellation)

    @property
    def solver_explains(self) -> bool:
        return self.stored.stopped_at is not None or self.worst <= 2 * self.reach

    @cached_property
    def acceptable(self) -> bool:
        """Whether the answer is optimal but for a normal tolerance."""
        if self.certificate.ok:
            return True
        if not (self.feasible and self.divisor > 0 and self.worst <= TOLERABLE * self.unit):
            return False
        untold = self.stored.tol is None and self.worst <= 10 * LIBSVM_TOL  # a file does not store its tolerance
        return untold or self.worst <= max(NEGLIGIBLE * self.unit, 2 * self.reach)
