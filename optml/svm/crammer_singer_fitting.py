"""Solves Crammer and Singer's classifier on a training set."""

import time
from dataclasses import replace

import numpy as np

from optml.certificate.standard_form import Answer
from optml.kernels.base_space import Expansion
from optml.kernels.grams import FeatureGram
from optml.solvers import crammer_singer
from optml.solvers.backends import SolverReport
from optml.solvers.native.run import Run
from optml.svm.fitting import Fit, Settings
from optml.svm.training import TrainingSet


def fit_crammer_singer(data: TrainingSet, C: float, intercept: bool, settings: Settings) -> tuple[Fit, list[Expansion]]:
    """The fit, and its planes: one for each class, or their difference if there are two. Enforce the certificate."""
    assert isinstance(data.gram, FeatureGram)
    own, run = data.labels[:, None] == np.arange(data.n_classes), Run(settings.tol, settings.max_iter)
    began = time.perf_counter()
    with np.errstate(all="ignore"):  # whatever overflows is caught by the certificate
        (w, b, alpha), certificate = crammer_singer.solve(
            data.gram.points.matrix, own, C * data.weights, intercept, run
        )
    points = {name: None if i is None else int(data.kept[i]) for name, i in certificate.worst_points.items()}
    certificate = replace(certificate, worst_points=points)

    if data.n_classes == 2:
        w, b = np.diff(w), np.diff(b)
    planes = [Expansion(np.zeros(0, np.int64), np.zeros(0), w[:, k], b[k]) for k in range(len(b))]
    limit = f"max_iter={run.max_steps}" if run.exhausted else None
    status = "user_limit" if limit else "finished"
    report = SolverReport("native", status, certificate.primal, run.steps, time.perf_counter() - began)
    return Fit(Answer(alpha.ravel(), b), planes[0], certificate, report, None, limit), planes
