"""Pictures of a model's answers: ROC curves for classes, residuals for a quantity, and f(x) for one class."""

from dataclasses import replace
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from optml.cli.jobs.score_card import Answers
from optml.cli.jobs.scores import rarer_class
from optml.core.arrays import Floats
from optml.core.display import show
from optml.plots.canvas import BLUE, GREY, ORANGE

_INCHES = 4.6, 4.2
_MAX_CURVES = 10  # as many as have a colour of their own
_MAX_DOTS = 3_000  # more would add nothing but bytes
_LABEL_LENGTH = 24
_BINS = 40


def score_plots(estimator: BaseEstimator, answers: Answers, part: str) -> list[Axes]:
    """The plots that suit this estimator. `part` says which rows were answered, such as "test"."""
    if is_regressor(estimator):
        return _residual_plots(answers, part)
    if answers.values is None:
        return []
    if not is_classifier(estimator):
        return [_value_histogram(answers.values, part)]
    classes = estimator.classes_.tolist()
    if len(classes) > 2:
        return _curves_against_the_rest(classes, answers.actual, answers.values, part)
    if set(answers.actual.tolist()) != set(classes):
        return []
    positive = rarer_class(classes, answers.actual)
    if positive == classes[0]:  # f(x) speaks for the later class
        answers = replace(answers, values=-answers.values)
    return [_roc_plot(positive, answers, part), _precision_plot(positive, answers, part)]


def _roc_plot(positive: object, answers: Answers, part: str) -> Axes:
    is_positive, answered = answers.actual == positive, answers.predicted == positive
    false_rate, recall, _ = roc_curve(is_positive, answers.values)
    ax = _roc_axes(f"ROC curve for {_short(positive)} ({part})")
    ax.plot(false_rate, recall, color=BLUE, label=f"AUC {auc(false_rate, recall):.4f}")
    ax.plot(answered[~is_positive].mean(), answered[is_positive].mean(), "o", color=ORANGE, label="the model's answers")
    return _with_legend(ax, "lower right")


def _precision_plot(positive: object, answers: Answers, part: str) -> Axes:
    is_positive, answered = answers.actual == positive, answers.predicted == positive
    precision, recall, _ = precision_recall_curve(is_positive, answers.values)
    ax = _new_axes(f"Precision and recall for {_short(positive)} ({part})", "recall", "precision")
    ax.axhline(is_positive.mean(), color=GREY, linestyle=":", label="guessing")
    ax.plot(recall, precision, color=BLUE, drawstyle="steps-post", label="at each threshold")
    if answered.any():
        point = answered[is_positive].mean(), is_positive[answered].mean()
        ax.plot(*point, "o", color=ORANGE, label="the model's answers")
    ax.set_ylim(0, 1.05)
    return _with_legend(ax, "best")


def _curves_against_the_rest(classes: list[object], actual: np.ndarray, scores: Floats, part: str) -> list[Axes]:
    """Of many classes, those with the lowest AUC."""
    curves = []
    for label, values in zip(classes, scores.T, strict=False):
        is_label = actual == label
        if is_label.any() and not is_label.all():
            false_rate, recall, _ = roc_curve(is_label, values)
            curves.append((auc(false_rate, recall), label, false_rate, recall))
    if not curves:
        return []
    which = "each class" if len(curves) <= _MAX_CURVES else f"the {_MAX_CURVES} hardest classes"
    ax = _roc_axes(f"ROC of {which} against the rest ({part})")
    for area, label, false_rate, recall in sorted(curves, key=lambda curve: curve[0])[:_MAX_CURVES]:
        ax.plot(false_rate, recall, label=f"AUC {area:.4f}: {_short(label)}")
    return [_with_legend(ax, "lower right")]


def _residual_plots(answers: Answers, part: str) -> list[Axes]:
    n_rows = len(answers.actual)
    shown = np.random.default_rng(0).permutation(n_rows)[:_MAX_DOTS]
    actual, predicted = answers.actual[shown], answers.predicted[shown]
    rows = part if n_rows <= _MAX_DOTS else f"{part}, {_MAX_DOTS:,} of {n_rows:,} rows"
    fit = _new_axes(f"Targets ({rows})", "predicted", "actual")
    fit.plot(predicted, actual, ".", color=BLUE, alpha=0.4)
    fit.axline((actual[0], actual[0]), slope=1, color=GREY, linestyle=":")
    residuals = _new_axes(f"Residuals ({rows})", "predicted", "actual − predicted")
    residuals.plot(predicted, actual - predicted, ".", color=BLUE, alpha=0.4)
    residuals.axhline(0, color=GREY, linestyle=":")
    return [fit, residuals]


def _value_histogram(values: Floats, part: str) -> Axes:
    ax = _new_axes(f"Decision values ({part})", "f(x), negative for an outlier", "rows")
    ax.hist(values, bins=_BINS, color=BLUE)
    ax.axvline(0, color=ORANGE)
    return ax


def _roc_axes(title: str) -> Axes:
    ax = _new_axes(title, "false positive rate", "recall")
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="guessing")
    return ax


def _new_axes(title: str, x_label: str, y_label: str) -> Axes:
    ax = Figure(figsize=_INCHES, layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)
    ax.set_title(title, fontsize="medium", parse_math=False, usetex=False)
    return ax


def _with_legend(ax: Axes, place: Literal["best", "lower right"]) -> Axes:
    for text in ax.legend(loc=place, fontsize="small").get_texts():  # these may hold the user's labels
        text.set(parse_math=False, usetex=False)
    return ax


def _short(label: object) -> str:
    text = show(label)
    return text if len(text) <= _LABEL_LENGTH else f"{text[: _LABEL_LENGTH - 1]}…"
