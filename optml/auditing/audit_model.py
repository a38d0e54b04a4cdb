"""`optml.audit`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from optml.auditing import likely_causes, trained_problem, true_optimum
from optml.auditing.audit_result import Audit, Breach, Diagnosis
from optml.auditing.evidence import Evidence
from optml.auditing.model_sources import stored_and_rows
from optml.auditing.other_problem import refuse_other_problem
from optml.auditing.support_rows import locate
from optml.certificate import Certificate
from optml.certificate.stored_answers import NEGLIGIBLE, TOLERABLE
from optml.core import threads
from optml.core.arrays import Ints, Matrix
from optml.core.errors import InputError, NuError, OptmlError
from optml.core.validation import as_weights
from optml.estimators.stored_model import StoredModel
from optml.io.models.atomic import FilePath
from optml.io.models.libsvm_format import LibsvmModel
from optml.problems.formulation import Formulation
from optml.svm.training import TrainingSet

_UNITS = {"classes": "the margin", "values": "the targets' spread", None: "the size of f"}
_ROUNDING = 1e-6  # of the unit; a model's own f(x) is this near to that of its multipliers


def audit(
    model: BaseEstimator | LibsvmModel | FilePath,
    X: ArrayLike | Matrix,
    y: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    C: float | None = None,
    *,
    nu: float | None = None,
    epsilon: float | None = None,
    class_weight: Mapping[Any, float] | None = None,
    n_jobs: int | None = None,
) -> Audit:
    """Judge a fitted SVM on the data that it was trained on, and say what kept it from the optimum.

    Parameters
    ----------
    model : estimator, str or path
        scikit-learn's or optml's SVC, NuSVC, SVR, NuSVR or OneClassSVM, or a Pipeline or a search around one; or the
        path of a LIBSVM model file or of a saved model.
    X, y : array-like
        The training rows and their labels or targets, in the order of the fit. A one-class model needs no y.
    sample_weight : array-like, optional
        The weights of the fit, which no model stores.
    C, nu, epsilon : float, optional
        For a LIBSVM file, whichever of these its type has.
    class_weight : dict, optional
        For a LIBSVM file, each `-w` that svm-train was given, by label.
    n_jobs : int, optional
        Threads to use. None uses every core.

    Returns
    -------
    Audit

    Raises
    ------
    InputError
        If the model shows that it was trained on another problem. The message asks for the right one.

    Examples
    --------
    >>> import optml
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> model = optml.SVC(kernel="linear").fit(X, y)
    >>> optml.audit(model, X, y).verdict
    'optimal'
    """
    with threads.using(n_jobs), np.errstate(all="ignore"):  # a wild model must fail, not warn
        stored, points = stored_and_rows(model, X)
        given = {name: value for name, value in {"C": C, "nu": nu, "epsilon": epsilon}.items() if value is not None}
        formulation = trained_problem.formulation_of(stored, given)
        factors = trained_problem.class_factors(stored, class_weight)
        weights = as_weights(sample_weight, points.shape[0])
        targets = trained_problem.targets_of(stored, y, weights)
        support = locate(stored, points, targets, weights)
        data = trained_problem.training_set(stored, points, targets, weights, factors, formulation)

        pairs = _evidence(stored, data, formulation, support)
        drift = true_optimum.drift(pairs, points)
        for pair in pairs:
            if not pair.acceptable:
                refuse_other_problem(pair, weighted=sample_weight is not None, drifted=drift > TOLERABLE)
        certificate = _certificate(pairs)
        problem = {"model": stored.model, "kernel": stored.kernel.name, **formulation.parameters, "rows": len(weights)}
        return Audit(problem, certificate, _diagnosis(pairs, points, certificate, drift))


def _evidence(stored: StoredModel, data: TrainingSet, formulation: Formulation, rows: Ints) -> list[Evidence]:
    n_classes = 0 if stored.classes is None else len(stored.classes)
    if not np.isin(rows, data.kept).all() or data.n_classes < n_classes:
        raise InputError("A class of the model has a weight of 0. Drop that class's rows, and fit again.")
    support, found = np.searchsorted(data.kept, rows), []
    for index, pair in enumerate(stored.pairs):
        task = data.task(formulation, pair)
        classes = None if stored.classes is None else tuple(sorted(stored.classes[list(pair)].tolist()))
        coefficients = stored.coefficients_on(task, index, support)
        found.append(Evidence(stored, task, classes, coefficients, stored.answer(task, index, support)))
    return found


def _certificate(pairs: list[Evidence]) -> Certificate:
    parts = [pair.certificate for pair in pairs]
    if isinstance(pairs[0].task.data, trained_problem.NotConvex):
        parts = [replace(part, gap=math.inf, convex=False) for part in parts]
    named = {pair.classes: part for pair, part in zip(pairs, parts, strict=True) if pair.classes}
    return Certificate.over_pairs(named) if named else parts[0]


def _diagnosis(pairs: list[Evidence], X: Matrix, certificate: Certificate, drift: float) -> Diagnosis:
    worst = max(pairs, key=lambda pair: (not pair.acceptable, pair.check.worst / pair.unit))
    verdict, causes = _verdict_and_causes(worst, certificate, drift)
    diagnosis = Diagnosis(
        verdict,
        causes,
        objective=certificate.primal,
        unit=_UNITS[worst.task.formulation.target],
        worst_miss=max(pair.check.worst / pair.unit for pair in pairs),
        breaches=_breaches(pairs),
        n_rows=X.shape[0],
        notes=worst.stored.notes,
    )
    if not certificate.convex:
        return replace(diagnosis, notes=diagnosis.notes + worst.task.data.space.notes)
    try:
        optimum, largest_change, differing = true_optimum.compare_with_optimum(pairs, X, drifted=drift > NEGLIGIBLE)
    except NuError as error:  # the optimum has w = 0
        if verdict == "optimal":
            return replace(diagnosis, causes={"nu": str(error)})
        return replace(diagnosis, verdict="wrong", causes={"nu": str(error)})
    except OptmlError as error:
        return replace(diagnosis, notes=(*diagnosis.notes, f"There is no proved optimum to compare with. {error}"))
    return replace(diagnosis, optimum=optimum, largest_change=largest_change, differing=differing.tolist())


def _verdict_and_causes(worst: Evidence, certificate: Certificate, drift: float) -> tuple[str, dict[str, str]]:
    """`drift` is how far the model's own f(x) is from that of its multipliers."""
    if certificate.proved and drift <= _ROUNDING:
        return "optimal", {}
    verdict = "wrong" if not worst.acceptable else "loose" if certificate.convex else "unproved"
    causes = {} if worst.certificate.ok else likely_causes.causes_of(worst)
    if drift <= NEGLIGIBLE:
        return verdict, causes
    of_drift = likely_causes.cause_of_drift(worst, drift)
    if drift > TOLERABLE:
        return "wrong", of_drift
    return "wrong" if "altered" in of_drift else verdict, of_drift | causes


def _breaches(pairs: list[Evidence]) -> list[Breach]:
    """A multiplier's size is a share of the largest multiplier, and a miss's a share of the unit."""
    found = []
    for pair in pairs:
        check, classes = pair.check, pair.classes if len(pairs) > 1 else None
        alpha, sizes = check.alpha, check.misses / pair.unit
        largest, missed, has_slack = np.abs(alpha).max(), sizes > NEGLIGIBLE, check.slacks() > 0
        for condition, how, broken, by in [
            ("dual_feasibility", "α is negative", check.negative, -alpha / largest),
            ("dual_feasibility", "α is above its bound", check.above_cap, (alpha - check.caps) / largest),
            ("complementary_slackness", "needs slack, but α is below its bound", missed & has_slack, sizes),
            ("complementary_slackness", "has room to spare, but α > 0", missed & ~has_slack, sizes),
        ]:
            entries = zip(pair.rows[broken].tolist(), alpha[broken].tolist(), by[broken].tolist(), strict=True)
            found += [Breach(row, classes, condition, how, value + 0.0, size) for row, value, size in entries]
    return sorted(found, key=lambda breach: -breach.size)
