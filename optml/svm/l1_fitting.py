"""Solves a linear classifier with the L1 penalty, and has the answer certified."""

import time
from dataclasses import replace

import numpy as np
from scipy import sparse

from optml.certificate.l1_penalty import L1Problem, certify_l1
from optml.certificate.standard_form import Answer
from optml.core.arrays import Floats
from optml.kernels.base_space import Expansion
from optml.kernels.grams import FeatureGram, non_zero_terms
from optml.solvers.backends import SolverReport
from optml.solvers.l1 import hinge, squared_hinge
from optml.solvers.native.run import Run
from optml.svm.fitting import Fit, Settings
from optml.svm.training import TrainingSet


class L1Fitter:
    """Holds the features by column, for any number of problems on the same rows."""

    def __init__(self, data: TrainingSet, squared: bool, intercept: bool) -> None:
        assert isinstance(data.gram, FeatureGram)
        columns = data.gram.points.matrix.T
        self.columns = sparse.csr_array(columns) if sparse.issparse(columns) else np.ascontiguousarray(columns)
        self.magnitudes, self.kept, self.squared, self.intercept = data.gram.magnitudes, data.kept, squared, intercept

    def fit(self, y: Floats, costs: Floats, settings: Settings) -> Fit:
        """y is ±1. The caller must enforce the certificate."""
        problem = L1Problem(self.columns, self.magnitudes, y, costs, self.squared, self.intercept)
        run, began = Run(settings.tol, settings.max_iter, progress=settings.progress), time.perf_counter()
        solve, solver = (squared_hinge.solve, "native") if self.squared else (hinge.solve, "HIGHS")
        with np.errstate(all="ignore"):  # whatever overflows is caught by the certificate
            w, b, alpha = answer = solve(problem, run)
            certificate = certify_l1(problem, answer, settings.tol)

        points = {name: None if i is None else int(self.kept[i]) for name, i in certificate.worst_points.items()}
        certificate = replace(certificate, worst_points=points)
        if certificate.constant and certificate.ok:
            from optml.core.alerts import ConstantModelWarning

            message = "The model is constant, because the L1 penalty sets every weight to 0. Raise C."
            certificate = certificate.alerting(ConstantModelWarning(message))
        limit = f"max_iter={run.max_steps}" if self.squared and run.exhausted else None
        status = "user_limit" if limit else "finished"
        report = SolverReport(solver, status, certificate.primal, run.steps, time.perf_counter() - began)
        expansion = Expansion(*non_zero_terms(np.arange(len(y)), y * alpha), w, b)
        return Fit(Answer(y * alpha, np.array([b]), w), expansion, certificate, report, None, limit, solver)
