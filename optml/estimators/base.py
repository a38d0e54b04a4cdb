"""What every SVM estimator shares: a fit that is all or nothing, and the record of who solved it and how well."""

from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from optml.certificate import Certificate
from optml.core import threads
from optml.core.arrays import Matrix
from optml.solvers.backends import SolverReport
from optml.svm.fitting import Fit


class CertifiedEstimator(BaseEstimator):
    """A subclass solves one or more problems in `_fit`, and hands their fits to `_record`."""

    tol: float
    max_iter: int
    verbose: bool | int
    n_jobs: int | None

    def _remember(self, arguments: dict[str, Any]) -> None:
        """Store the constructor's `locals()` unchanged, as scikit-learn asks."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: ArrayLike | Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None = None) -> Self:
        """Solve and certify. A fit that fails or is interrupted leaves the estimator as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows. With a precomputed kernel, their Gram matrix.
        y : array-like of shape (n_rows,)
            Their labels or targets.
        sample_weight : array-like of shape (n_rows,), optional
            Weights of at least 0. A weight of 2 counts as two copies of the row.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import optml
        >>> optml.SVC().fit([[0], [1], [3]], ["no", "no", "yes"], sample_weight=[1, 1, 2]).certificate_.ok
        True
        """
        before = dict(vars(self))
        try:
            with threads.using(self.n_jobs):
                fits = self._fit(X, y, sample_weight)
            # A model that the user's own limit cut short is kept, with a warning, however far off it is.
            limit = next((fit.limit for fit in fits if fit.limit and not fit.certificate.ok), None)
            self.certificate_.enforce(limit, keep=limit is not None)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> list[Fit]:
        """Set the fitted attributes, and return the fit of each problem that was solved by itself."""
        raise NotImplementedError

    @property
    def _step_limit(self) -> int | None:
        return None if self.max_iter == -1 else self.max_iter

    def _joined(self, certificates: Sequence[Certificate]) -> Certificate:
        """One certificate for all the problems of a fit."""
        return certificates[0]

    def _record(
        self, fits: Sequence[Fit], certificate: Certificate | None = None, reports: Sequence[SolverReport] = ()
    ) -> None:
        """If further problems were solved natively in batches, `certificate` and `reports` cover those too."""
        self.certificate_ = self._joined([fit.certificate for fit in fits]) if certificate is None else certificate
        solvers = {fit.solved_by for fit in fits}
        self.solved_by_: str | None = solvers.pop() if len(solvers) == 1 else "native"
        self.report_: SolverReport | None = _joined_report(reports or [fit.report for fit in fits])
        raw = [fit.raw_certificate for fit in fits if fit.raw_certificate is not None]
        self.raw_certificate_ = self._joined(raw) if raw and len(raw) == len(fits) else None


def _joined_report(reports: Sequence[SolverReport]) -> SolverReport:
    """Every status that occurred, and the sums of the figures."""

    def total(figures: list[Any]) -> Any:
        return None if None in figures else sum(figures)

    return SolverReport(
        reports[0].solver,
        ", ".join(dict.fromkeys(report.status for report in reports)),
        total([report.objective for report in reports]),
        total([report.iterations for report in reports]),
        sum(report.seconds for report in reports),
    )
