"""What one pair's answer shows, and how much of that its solver accounts for, in the standard form's units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from optml.certificate import Certificate, certify
from optml.certificate.standard_form import Answer
from optml.certificate.stored_answers import StoredAnswerCheck
from optml.core.arrays import EPS, Floats, Ints
from optml.estimators.stored_model import StoredModel, at_best_offsets
from optml.kernels.points import Points
from optml.svm.training import Task

LIBSVM_TOL = 1e-3
_UNTOLD_TOL = 10 * LIBSVM_TOL  # a file does not store its tolerance, and one this coarse is still in common use
_LEAST_TOL = 1e-7  # of the unit; a model's stored numbers are no finer
_SAMPLE = 64  # of the worst points, at which float32's effect is measured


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

    @cached_property
    def check(self) -> StoredAnswerCheck:
        balancing = self.coefficients if self.task.formulation.movable else None
        return StoredAnswerCheck(self.task.form, self.answer, self.task.terms.signs, self.certificate, balancing)

    @cached_property
    def acceptable(self) -> bool:
        """Whether the answer is optimal but for a normal tolerance."""
        if self.certificate.ok:
            return True
        accounted_for = max(self.normal_miss, _UNTOLD_TOL if self.stored.tol is None else 0.0)
        return self.divisor > 0 and self.check.is_sound(self.unit, accounted_for)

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
        return max(self.certificate.unit, self._spread(self.task.by_row(self.check.gradient)[0]))

    def _spread(self, values: Floats) -> float:
        return float(np.sqrt(np.cov(values, aweights=self.task.weights, ddof=0)))

    @property
    def rows(self) -> Ints:
        """Each variable's row of X."""
        return self.task.data.kept[self.task.form.rows]

    @property
    def only_intercept_is_off(self) -> bool:
        best = at_best_offsets(self.task.form, self.answer)
        level = self.answer.level if self.task.formulation.needs_margin else best.level
        left = self.check.misses_at(self.task.offsets(best.intercept, level)).max()
        return self.check.feasible and left <= self.normal_miss < self.check.worst

    @property
    def tolerance(self) -> float:
        """The miss that the solver's stopping rule allows. LIBSVM's is absolute."""
        tol = LIBSVM_TOL if self.stored.tol is None else self.stored.tol
        return max(tol * (1.0 if self.stored.libsvm else self.certificate.unit), _LEAST_TOL * self.unit)

    @cached_property
    def float32_error(self) -> float:
        """The change in f, at the worst points, from rounding kernel values to float32 as LIBSVM's cache does."""
        used, X, kernel = self.coefficients.nonzero()[0], self.task.data.X, self.stored.kernel
        if not (self.stored.libsvm and len(used)):
            return 0.0
        rows, columns = self.rows[np.argsort(-self.check.misses)[:_SAMPLE]], self.rows[used]
        K = X[rows][:, columns] if kernel.name == "precomputed" else kernel.matrix(X[rows], X[columns])
        changes = (K.astype(np.float32) - K) @ self.coefficients[used]
        return float(np.abs(changes).max() * abs(self.divisor))

    @cached_property
    def cancellation(self) -> float:
        """The change in f to expect because LIBSVM takes ‖x − z‖² as ‖x‖² + ‖z‖² − 2x·z."""
        if not (self.stored.libsvm and self.stored.kernel.name == "rbf"):
            return 0.0
        worst_row = self.rows[self.check.misses.argmax()]
        squared_norm = Points(self.task.data.X[[worst_row]]).squared_norms[0]
        in_each_value = min(4 * EPS * self.stored.kernel.gamma * squared_norm, 1.0)  # the terms add up to 4‖x‖²
        return float(in_each_value * np.linalg.norm(self.answer.beta))

    @property
    def reach(self) -> float:
        """The miss that a solver can leave when it reports success. Its rule compares two values, each rounded."""
        return self.tolerance + 2 * (self.float32_error + self.cancellation)

    @property
    def normal_miss(self) -> float:
        """Twice that, since the rounding is only estimated."""
        return 2 * self.reach

    @property
    def solver_explains(self) -> bool:
        return self.stored.stopped_at is not None or self.check.worst <= self.normal_miss
