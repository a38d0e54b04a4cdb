"""Reads the answer out of an SVM that is already fitted, by scikit-learn or by optml, and restates it for a task."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from optml.certificate.standard_form import Answer, StandardForm
from optml.certificate.stored_answers import bound_tolerance
from optml.core.arrays import Floats, Ints, Matrix
from optml.core.errors import InputError
from optml.estimators import ESTIMATORS
from optml.estimators.machine import KernelMachine
from optml.estimators.one_vs_one import class_pairs
from optml.kernels.grams import FeatureGram
from optml.kernels.items import Items
from optml.kernels.models import FeatureModel
from optml.kernels.spec import Kernel
from optml.problems.family import FAMILY, parameter_names
from optml.solvers.native.engine import gradient_at
from optml.svm.problem import offsets_for
from optml.svm.training import Task

_SUM_ROUNDING = 1e-12  # relative; a sum that lacks less than this is met


@dataclass(frozen=True)
class StoredModel:
    """What a fitted SVM holds, in scikit-learn's layout and signs. What it does not store is None, or left out.

    `labels` is each support vector's place in `classes`, and `decide` gives the model's own f(x) for each pair.
    `libsvm` says that LIBSVM's solver made it. With `skips_unweighted`, `support` counts only rows of positive weight.
    """

    model: str
    kernel: Kernel
    coefficients: Floats
    intercepts: Floats
    labels: Ints
    classes: np.ndarray | None
    vectors: Matrix | None
    decide: Callable[[Matrix], Floats]
    libsvm: bool = True
    parameters: dict[str, Any] = field(default_factory=dict)
    class_weights: Floats | None = None
    support: Ints | None = None
    skips_unweighted: bool = False
    shape: tuple[int, ...] | None = None  # of the training data
    trained_on: Any = None  # the training rows that are kept for a kernel function, and which rows they are
    w: Floats | None = None
    indefinite: str = "raise"
    tol: float | None = None
    stopped_at: int | None = None  # the max_iter that ended the fit
    notes: tuple[str, ...] = ()

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return class_pairs(len(self.coefficients) + 1)

    def terms(self, pair: int) -> tuple[Ints, Floats]:
        """Which support vectors belong to this pair, and their coefficients in f(x) = Σ coefficient·K + intercept."""
        negative, positive = self.pairs[pair]
        members = np.flatnonzero((self.labels == negative) | (self.labels == positive))
        own = self.labels[members]
        other = negative + positive - own
        return members, self.coefficients[other - (other > own), members]

    def coefficients_on(self, task: Task, pair: int, support: Ints) -> Floats:
        """One coefficient for each row of the task. `support` places the support vectors among the data's kept rows."""
        members, coefficients = self.terms(pair)
        places = np.full(len(task.data.kept), -1)
        places[task.rows] = np.arange(len(task.rows))
        places = np.where(places < 0, places[task.data.first_copy], places)  # a merged row adds to its first copy
        return np.bincount(places[support[members]], coefficients, len(task.rows)).astype(np.float64)

    def answer(self, task: Task, pair: int, support: Ints) -> Answer:
        """The pair's answer, untouched, in the task's standard form. Judge it with `certify(task.form, answer)`."""
        form, coefficients, rho = task.form, self.coefficients_on(task, pair, support), 1.0
        if task.formulation.needs_margin:  # the model was divided by ρ, which Σα = νn gives back
            rho = float(np.abs(form.sums).sum() / (coefficients @ task.y or 1.0))
        beta = rho * coefficients if len(form.p) == len(coefficients) else _split(task, coefficients)
        w = None
        if isinstance(form.gram, FeatureGram):
            w = form.gram.points.combine(form.rows, beta) if self.w is None else rho * self.w[pair]
        with np.errstate(all="ignore"):  # a wild answer must fail, not warn
            offsets = offsets_for(task, beta, w, task.formulation.named(rho * self.intercepts[pair], -rho))
            answer = Answer(beta, offsets, w)
            if len(form.sums) == 2 and not task.formulation.needs_margin:
                return replace(answer, b=task.offsets(answer.intercept, _best_tube(form, answer)))
        return answer


def at_best_offsets(form: StandardForm, answer: Answer) -> Answer:
    """The same multipliers, with the b that suits them best."""
    return replace(answer, b=form.intercepts(_snapped(form, answer.beta), gradient_at(form, answer)))


def _snapped(form: StandardForm, beta: Floats) -> Floats:
    dust = bound_tolerance(form, beta)
    return np.where(beta <= form.lo + dust, form.lo, np.where(beta >= form.hi - dust, form.hi, beta))


def _best_tube(form: StandardForm, answer: Answer) -> float:
    """ν-SVR does not store ε. Each side of the tube allows a range, given the intercept: take the middle of both."""
    beta, gradient = _snapped(form, answer.beta), gradient_at(form, answer) - answer.intercept
    below, above = (form.intercept_range(beta, gradient, group) for group in (0, 1))
    ends = np.array([max(-below[1], above[0]), min(-below[0], above[1])])
    return float(ends[np.isfinite(ends)].mean()) if np.isfinite(ends).any() else 0.0


def _split(task: Task, differences: Floats) -> Floats:
    """α and −α* from α − α*. Where ν-SVR's tube has closed, both are positive, so as to use up Σ(α + α*) = Cνn."""
    both = np.zeros(len(differences))
    lacking = (np.abs(task.form.sums).sum() - np.abs(differences).sum()) / 2
    room = (task.form.hi[: len(differences)] - np.abs(differences)).clip(0)
    if lacking > _SUM_ROUNDING * np.abs(task.form.sums).sum() and room.any():
        both = room * min(lacking / room.sum(), 1.0)
    return np.concatenate([differences.clip(min=0) + both, differences.clip(max=0) - both])


def answer_of(estimator: Any, task: Task) -> Answer:
    """The answer of an estimator that was fitted to the task's own data and weights, with at most two classes."""
    stored = read_estimator(estimator)
    support = np.asarray(stored.support)
    return stored.answer(task, 0, support if stored.skips_unweighted else np.searchsorted(task.data.kept, support))


def read_estimator(estimator: Any) -> StoredModel:
    """What a fitted SVC, NuSVC, SVR, NuSVR or OneClassSVM holds."""
    model, ours = model_name(estimator), isinstance(estimator, KernelMachine)
    if not hasattr(estimator, "dual_coef_"):
        raise InputError(f"This {type(estimator).__name__} is not fitted. Call fit first.")
    coefficients = estimator.dual_coef_
    coefficients = np.array(coefficients.toarray() if sparse.issparse(coefficients) else coefficients, np.float64)
    intercepts = np.array(estimator.intercept_, np.float64).ravel()
    classes = estimator.classes_ if FAMILY[model].target == "classes" else None
    counts = [len(estimator.support_)] if classes is None else estimator.n_support_
    if classes is not None and len(classes) != len(counts):
        raise InputError(
            f"The model names {len(classes)} classes but was fitted to {len(counts)}, so its predictions have the "
            "wrong labels. scikit-learn does that when a class has zero weight. Drop that class's rows and fit again."
        )
    n_support, n_pairs = sum(counts), len(class_pairs(len(counts)))
    layout = max(len(counts) - 1, 1), n_support
    if coefficients.shape != layout or len(intercepts) != n_pairs or len(estimator.support_) != n_support:
        raise InputError("The model's dual_coef_, intercept_ and support_ do not fit together. Fit it again.")
    if not (np.isfinite(coefficients).all() and np.isfinite(intercepts).all()):
        raise InputError("The model's dual_coef_ or intercept_ holds NaN or infinity. Fit it again.")
    parameters = {name: getattr(estimator, name, "hinge") for name in parameter_names(model)}  # theirs has no `loss`
    if not getattr(estimator, "intercept", True):
        parameters["intercept"] = False
    stopped = estimator.fit_status_ and 0 <= estimator.max_iter <= np.max(estimator.n_iter_)
    return StoredModel(
        model,
        coefficients=coefficients,
        intercepts=intercepts,
        labels=np.repeat(np.arange(len(counts)), counts),
        classes=classes,
        vectors=estimator.support_vectors_ if estimator.support_vectors_.shape[0] else None,
        parameters=parameters,
        support=estimator.support_.astype(np.int64),
        shape=tuple(estimator.shape_fit_),
        tol=float(estimator.tol),
        stopped_at=estimator.max_iter if stopped else None,
        **(_our_parts(estimator) if ours else _their_parts(estimator, model)),
    )


def model_name(estimator: Any) -> str:
    """The name of its formulation."""
    from sklearn import svm

    for name, kind in ESTIMATORS.items():
        if isinstance(estimator, kind | getattr(svm, kind.__name__)):
            return name
    if hasattr(estimator, "statement"):
        raise InputError(
            "This model is from a statement, and only the five classic models are audited. Its own proof is the "
            "certificate that fit printed, which it keeps as certificate_."
        )
    known = ", ".join(kind.__name__ for kind in ESTIMATORS.values())
    raise InputError(f"A {type(estimator).__name__} holds no SVM multipliers. Give one of {known}.")


def _our_parts(estimator: Any) -> dict[str, Any]:
    model = estimator._model
    return {
        "kernel": estimator._kernel,
        "trained_on": estimator._kernel.function and (model.vectors, model.columns),
        "decide": model,
        "libsvm": False,
        "class_weights": getattr(estimator, "class_weight_", None),
        "w": model.dense_planes() if isinstance(model, FeatureModel) else None,
        "indefinite": estimator.indefinite,
    }


def _their_parts(estimator: Any, model: str) -> dict[str, Any]:
    """`_gamma` and `class_weight_` are taken as fitted: scikit-learn works both out without the sample weights."""
    parts: dict[str, Any] = {"decide": partial(_their_decisions, estimator), "skips_unweighted": True}
    if callable(estimator.kernel):
        parts["kernel"] = Kernel("callable", function=estimator.kernel)
        parts["trained_on"] = Items(estimator._BaseLibSVM__Xfit), slice(None)
    else:
        parts["kernel"] = Kernel(estimator.kernel, float(estimator._gamma), estimator.degree, float(estimator.coef0))
    if model == "svc":
        parts["class_weights"] = estimator.class_weight_
    elif model == "nu-svc" and estimator.class_weight is not None:
        parts["notes"] = ("scikit-learn's NuSVC ignores class_weight, so the problem it solved has none.",)
    return parts


def _their_decisions(estimator: Any, X: Matrix) -> Floats:
    plain = copy.copy(estimator)
    vars(plain).pop("feature_names_in_", None)
    plain.decision_function_shape = "ovo"
    n_rows = X.shape[0]
    if isinstance(X, Items):
        X = X.given
    elif not isinstance(X, np.ndarray):
        indices = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        X = sparse.csr_matrix((X.data, *indices), shape=X.shape) if sparse.issparse(plain.dual_coef_) else X.toarray()
    return getattr(plain, "decision_function", plain.predict)(X).reshape(n_rows, -1)
