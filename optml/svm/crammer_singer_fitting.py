"""Solves Crammer and Singer's classifier with Clarabel, and has the answer certified."""

from dataclasses import replace

import numpy as np

from optml.certificate.joint_classes import JointAnswer, certify_joint
from optml.certificate.standard_form import Answer
from optml.core.errors import SizeLimitError, SolverError
from optml.kernels.base_space import Expansion
from optml.kernels.grams import FeatureGram
from optml.problems.crammer_singer import crammer_singer_primal
from optml.solvers import backends
from optml.svm.fitting import Fit, Settings
from optml.svm.training import TrainingSet

MAX_ENTRIES = 5_000_000  # of X, times the number of classes; an interior-point method then takes minutes
_ASKED = 1e-5  # of tol; an interior point leaves α and its slack small together, and the certificate wants one near 0


def fit_crammer_singer(data: TrainingSet, C: float, intercept: bool, settings: Settings) -> tuple[Fit, list[Expansion]]:
    """The fit, and its planes: one for each class, or their difference if there are two. Enforce the certificate."""
    assert isinstance(data.gram, FeatureGram)
    features, own, costs = data.gram.points.matrix, data.labels[:, None] == np.arange(data.n_classes), C * data.weights
    if features.size * data.n_classes > MAX_ENTRIES:
        raise SizeLimitError(
            f'multi_class="crammer_singer" is limited to {MAX_ENTRIES:,} entries of X times classes, and this fit has '
            f'{features.size * data.n_classes:,}. Use multi_class="ovr", which has no limit.'
        )
    program = crammer_singer_primal(features, own, costs, intercept)
    report = backends.run(program.problem, "CLARABEL", tol=_ASKED * settings.tol, max_iter=settings.max_iter)
    alpha = program.constraints["margin"].dual_value
    if alpha is None:
        raise SolverError(f'CLARABEL said "{report.status}" and left no answer. Scale the features, or lower C.')
    w, b = program.w.value, program.b.value[0]
    certificate = certify_joint(features, own, costs, intercept, JointAnswer(w, b, alpha), settings.tol)
    points = {name: None if i is None else int(data.kept[i]) for name, i in certificate.worst_points.items()}

    if data.n_classes == 2:
        w, b = np.diff(w), np.diff(b)
    planes = [Expansion(np.zeros(0, np.int64), np.zeros(0), w[:, k], b[k]) for k in range(len(b))]
    limit = f"max_iter={settings.max_iter}" if settings.max_iter and report.status == "user_limit" else None
    certificate = replace(certificate, worst_points=points)
    return Fit(Answer(alpha.ravel(), b), planes[0], certificate, report, None, limit, report.solver), planes
