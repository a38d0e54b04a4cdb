"""`optml.audit`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from optml.auditing import causes, optimum, posing
from optml.auditing.evidence import NEGLIGIBLE, TOLERABLE, Evidence
from optml.auditing.matching import locate
from optml.auditing.other_problem import refuse_other_problem
from optml.auditing.report import Audit, Breach, Diagnosis
from optml.auditing.sources import stored_and_rows
from optml.certificate import Certificate
from optml.core import threads
from optml.core.arrays import Ints, Matrix
from optml.core.errors import InputError, NuError, OptmlError
from optml.core.validation import as_weights
from optml.estimators.stored_model import StoredModel
from optml.problems.formulation import Formulation
from optml.svm.training import TrainingSet

_UNITS = {"classes": "the margin", "values": "the targets' spread", None: "the size of f"}
_ROUNDING = 1e-6  # a smaller drift, as a share of the unit, leaves a model optimal


def audit(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    C: Any = None,
    *,
    nu: Any = None,
    epsilon: Any = None,
    class_weight: Any = None,
    n_jobs: int | None = None,
) -> Audit:
    """Judge a fitted SVM on the data that it was trained on, and say what kept it from the optimum.

    `model` is scikit-learn's or optml's SVC, NuSVC, SVR, NuSVR or OneClassSVM, a Pipeline or a search around one, or
    the path of a LIBSVM model file or of a saved model. Give what it does not store: `sample_weight`, and for a
    LIBSVM file `C`, `nu`, `epsilon` and `class_weight`. If the model shows that it was trained on another problem, an
    InputError asks for the right one.
    """
    with threads.using(n_jobs), np.errstate(all="ignore"):  # a wild model must fail, not warn
        stored, X = stored_and_rows(model, X)
        given = {name: value for name, value in {"C": C, "nu": nu, "epsilon": epsilon}.items() if value is not None}
        formulation, factors = posing.formulation_of(stored, given), posing.class_factors(stored, class_weight)
        weights = as_weights(sample_weight, X.shape[0])
        y = posing.targets_of(stored, y, weights)
        support = locate(stored, X, y, weights)
        data = posing.training_set(stored, X, y, weights, factors, formulation)
        pairs = _evidence(stored, data, formulation, support)
        drift = optimum.drift(pairs, X)
        for pair in pairs:
            if not pair.acceptable:
                refuse_other_problem(pair, weighted=sample_weight is not None, drifted=drift > TOLERABLE)
        certificate = _certificate(pairs)
        problem = {"model": stored.model, "kernel": stored.kernel.name, **formulation.parameters, "rows": X.shape[0]}
        return Audit(problem, certificate, _diagnosis(pairs, X, certificate, drift))


def _evidence(stored: StoredModel, data: TrainingSet, formulation: Formulation, rows: Ints) -> list[Evidence]:
    if not np.isin(rows, data.kept).all() or data.n_classes < (0 if stored.classes is None else len(stored.classes)):
        raise InputError("A class of the model has a weight of 0. Drop that class's rows, and fit again.")
    support, found = np.searchsorted(data.kept, rows), []
    for index, pair in enumerate(stored.pairs):
        task = data.task(formulation, pair)
        classes = None if stored.classes is None else tuple(sorted(stored.classes[list(pair)].tolist()))
        coefficients = stored.coefficients_on(task, index, support)
        found.append(Evidence(stored, task, classes, coefficients, stored.answer(task, index, support)))
    return found


def _certificate(pairs: list[Evidence]) -> Certificate:
    convex = not isinstance(pairs[0].task.data, posing.NotConvex)
    parts = [pair.certificate if convex else replace(pair.certificate, gap=math.inf) for pair in pairs]
    named = {pair.classes: part for pair, part in zip(pairs, parts, strict=True) if pair.classes}
    return Certificate.over_pairs(named) if named else parts[0]


def _diagnosis(pairs: list[Evidence], X: Matrix, certificate: Certificate, drift: float) -> Diagnosis:
    worst = max(pairs, key=lambda pair: (not pair.acceptable, pair.worst / pair.unit))
    convex, drifted = not isinstance(worst.task.data, posing.NotConvex), drift > NEGLIGIBLE
    verdict, found = "optimal", {}
    if not certificate.ok or drift > _ROUNDING:
        verdict = "wrong" if not worst.acceptable else "loose" if convex else "unproved"
        found = {} if worst.certificate.ok else causes.causes_of(worst)
    if drifted:
        explanation = causes.cause_of_drift(worst, drift)
        if drift > TOLERABLE or "altered" in explanation:
            verdict = "wrong"
        found = explanation | ({} if drift > TOLERABLE else found)
    notes, compared = worst.stored.notes, dict[str, Any]()
    if not convex:
        notes += worst.task.data.space.notes
    figures = certificate.primal, _UNITS[worst.task.formulation.target], max(pair.worst / pair.unit for pair in pairs)
    breaches = _breaches(pairs)
    try:
        if convex:
            comparison = optimum.compare_with_optimum(pairs, X, drifted)
            compared = vars(comparison) | {"differing": comparison.differing.tolist()}
    except NuError as error:
        verdict, found = "wrong", {"nu": str(error)}
    except OptmlError as error:
        notes += (f"There is no proved optimum to compare with. {error}",)
    return Diagnosis(verdict, found, *figures, breaches, X.shape[0], notes=notes, **compared)


def _breaches(pairs: list[Evidence]) -> list[Breach]:
    """A multiplier's size is a share of the largest multiplier, and a miss's a share of the unit."""
    found = []
    for pair in pairs:
        alpha, rows, classes = pair.alpha, pair.rows, pair.classes if len(pairs) > 1 else None
        largest, missed = np.abs(alpha).max(), pair.misses > NEGLIGIBLE * pair.unit
        has_slack, sizes = pair.slacks() > 0, pair.misses / pair.unit
        for condition, how, broken, by in [
            ("dual_feasibility", "α is negative", pair.negative, -alpha / largest),
            ("dual_feasibility", "α is above its bound", pair.above_cap, (alpha - pair.caps) / largest),
            ("complementary_slackness", "needs slack, but α is below its bound", missed & has_slack, sizes),
            ("complementary_slackness", "has room to spare, but α > 0", missed & ~has_slack, sizes),
        ]:
            entries = zip(rows[broken].tolist(), alpha[broken].tolist(), by[broken].tolist(), strict=True)
            found += [Breach(row, classes, condition, how, value + 0.0, size) for row, value, size in entries]
    return sorted(found, key=lambda breach: -breach.size)
