"""A whole search on a data set, as `optml tune` makes it."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn import metrics
from sklearn.base import BaseEstimator, clone, is_classifier, is_outlier_detector
from sklearn.pipeline import Pipeline

from optml.cli.jobs.model_builder import STANDS_FOR, letters_of, pipeline_for
from optml.cli.jobs.score_card import Plan, assess
from optml.cli.jobs.scores import rarer_class
from optml.cli.jobs.trained_model import TrainedModel
from optml.cli.typed_text import is_stated
from optml.core.conventions import cost_from_lambda
from optml.core.display import show
from optml.core.errors import InputError
from optml.core.progress import progress
from optml.core.rationals import to_float
from optml.io.tables.dataset import Dataset
from optml.tuning.search_space import default_names
from optml.tuning.svm_search import SVMSearch
from optml.tuning.workers import cluster

_BY_A_SCORE = ("kfold", "loo")  # the other criteria are bounds, which no rows can be scored by
_SPELT_OUT = {"λ": "lambda", "σ": "sigma", "τ": "tau", "ν": "nu", "ε": "epsilon"}
_OF_ONE_CLASS = {  # by name alone, scikit-learn takes these for the label 1
    "f1": (metrics.f1_score, "predict"),
    "precision": (metrics.precision_score, "predict"),
    "recall": (metrics.recall_score, "predict"),
    "jaccard": (metrics.jaccard_score, "predict"),
    "average_precision": (metrics.average_precision_score, "decision_function"),
}
_OVER_CLASSES = {name: f"{name}_macro" for name in ("f1", "precision", "recall", "jaccard")} | {
    "roc_auc": "roc_auc_ovr"
}
_OF_PROBABILITIES = (
    "neg_log_loss",
    "neg_brier_score",
    "roc_auc_ov",
    "d2_log_loss",
    "d2_brier",
)  # prefixes


def tune_model(
    train: Dataset,
    test: Dataset | None,
    scale: str | None,
    params: dict[str, Any],
    plan: Plan,
    axes: list[str],
    scheduler: str | None,
    options: dict[str, Any],
) -> TrainedModel:
    """Search the typed `axes`, and whichever of C, nu, epsilon and gamma is left open. `options` are SVMSearch's."""
    model, started = pipeline_for(train, scale, params), time.perf_counter()
    space = _space(model[-1], params, axes)
    if plan.shuffle:
        options = options | {name: plan.splitter(model, options[name]) for name in ("cv", "nested") if name in options}
    scoring = options.get("scoring") or ("accuracy" if is_classifier(model) else "r2")
    _require_usable(scoring, model[-1], train)
    positive = _positive_class(scoring, train)
    if positive is not None:
        metric, response = _OF_ONE_CLASS[scoring]
        options = options | {"scoring": metrics.make_scorer(metric, response_method=response, pos_label=positive)}
    search = SVMSearch(model, space, n_jobs=params.get("n_jobs"), random_state=plan.seed, **options)
    with cluster(scheduler):
        search.fit(train.X, train.y)
    seconds = time.perf_counter() - started
    if positive is not None:  # a search knows no name for a scorer that it was handed
        search.score_name_ = search.score_name_.replace("score", scoring)
        scoring = f"{scoring} of {show(positive)}"
    plan = replace(plan, dealt=search.rows_dealt_)
    if search.criterion in _BY_A_SCORE:
        plan = replace(plan, scoring=scoring, scorer=metrics.get_scorer(options.get("scoring", scoring)))
    with progress("Scoring"):
        score_card = assess(search.best_estimator_, train, test, plan, seconds, partial(_winner_for, search))
    if score_card.n_folds:
        score_card.notes.append("It is optimistic, since the search chose the parameters on the same rows.")
    return TrainedModel(search.best_estimator_, params, train, test, seconds, score_card, search)


def _winner_for(search: SVMSearch, n_rows: int) -> Pipeline:
    """The winner, unfitted. If the search chose λ, its C depends on the number of rows."""
    model = clone(search.best_estimator_)
    if "lambda" in search.best_params_ and "lambda" not in letters_of(model[-1]):
        model[-1].set_params(C=cost_from_lambda(search.best_params_["lambda"], n_rows))
    return model


def _require_usable(scoring: str, estimator: BaseEstimator, train: Dataset) -> None:
    """Every candidate would fail, with a message that names no option of this command."""
    if is_outlier_detector(estimator):
        raise InputError(
            "A one-class model has no score of its own, and this command gives it no labels. Run optml fit with --nu "
            "as the share of outliers that you expect, or give optml.SVMSearch rows with known outliers."
        )
    if not is_classifier(estimator):
        return
    n_classes = len(train.schema.labels)
    if n_classes > 2 and scoring in _OVER_CLASSES:
        instead = _OVER_CLASSES[scoring]
        raise InputError(f"--scoring {scoring} is for two classes, and there are {n_classes}. Use {instead}.")
    needs_probabilities = scoring.startswith(_OF_PROBABILITIES)
    if needs_probabilities and hasattr(estimator, "probability") and not hasattr(estimator, "predict_proba"):
        raise InputError(f"--scoring {scoring} judges probabilities. Add --probability.")


def _positive_class(scoring: str, train: Dataset) -> Any:
    """The class that a score such as f1 is to be of, where neither of the two labels is 1: the rarer one."""
    labels = train.schema.labels
    if scoring not in _OF_ONE_CLASS or len(labels) != 2 or 1 in labels:
        return None
    return rarer_class(labels, train.y)


def _space(estimator: BaseEstimator, params: dict[str, Any], axes: list[str]) -> dict[str, Any]:
    """A parameter that is given is a list of one value, and one that is left open has None, for its default range."""
    typed = dict(map(_read_axis, axes))
    letters = letters_of(estimator)
    stands_for = {name: other for name, other in STANDS_FOR.items() if name not in letters}
    given = {stands_for.get(name, name) for name in (*params, *params.get("parameters", ()))}
    searched = {stands_for.get(name, name) for name in typed}
    if unset := [name for name, value in letters.items() if value is None and name not in (*typed, "lambda")]:
        raise InputError(f"Give a value for {unset[0]}, as in --set {unset[0]}=1, or a range with --space.")
    if clashes := given & searched - {"kernel", "indefinite"}:  # for these two, the option is only a starting point
        raise InputError(f"{min(clashes)} is both given and in --space. Keep one of the two.")
    space: dict[str, Any] = {}
    has_defaults = not (typed and is_stated(params.get("model"))) or letters.keys() & {"C", "lambda", "nu", "epsilon"}
    for name in default_names(estimator) if has_defaults else ["gamma"] * (estimator.kernel == "rbf"):
        if name in given:
            space[name] = [letters[name] if name in letters else getattr(estimator, name)]
        elif name in typed or name not in searched:
            space[name] = None
    return space | typed


def _read_axis(typed: str) -> tuple[str, Any]:
    name, _, values = (part.strip() for part in typed.partition("="))
    name = _SPELT_OUT.get(name, name)
    if not (name and values) or values.count(":") > 1 or (":" in values and "," in values):
        raise InputError(f"--space {typed} cannot be read. Write a range as C=0.1:100, or a list as kernel=rbf,poly.")
    if ":" in values:
        return name, tuple(to_float(end, f"Each end of --space {name}") for end in values.split(":"))
    return name, [_read_value(value.strip()) for value in values.split(",")]


def _read_value(typed: str) -> Any:
    with suppress(ValueError):
        return int(typed)
    with suppress(InputError):
        return to_float(typed, "--space")
    return {"none": None, "true": True, "false": False}.get(typed.lower(), typed)
