"""A fitted model's scores on its training rows, on test rows, and by cross-validation."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import BaseCrossValidator, KFold, StratifiedKFold
from sklearn.pipeline import Pipeline

from optml.cli.jobs.scores import Scores, scores_for
from optml.core.arrays import Floats, Ints
from optml.core.display import Report, Table
from optml.core.errors import InputError, OptmlError
from optml.estimators.perceptron_estimator import Perceptron
from optml.io.tables.dataset import Dataset
from optml.tuning.splits import dealt_splits

DEFAULT_FOLDS = 5
TITLES = {"train": "training", "cv": "cross-validated", "test": "test"}  # by the prefix of their keys in JSON

# Cross-validation is unasked only where it adds about a second or two. Sizes decide, so that every machine agrees.
_CHEAP_KERNEL_WORK = 2e9  # rows² × features
_CHEAP_KERNEL_ROWS = 10_000
_CHEAP_LINEAR_VALUES = 2e6
_CHEAP_PERCEPTRON_ROWS = 2_000  # every form may run to its limit of passes
_SLOW_FIT_SECONDS = 5  # a large C or a slow solver can make even small data dear


@dataclass(frozen=True)
class Plan:
    """How to judge a model.

    With `cross_validate` None, that is done where it is cheap and there are no test rows.
    `scorer` is the score that a search was tuned for, and `scoring` its name. `for_plots` keeps what plots need.
    `dealt` says that a search dealt sorted rows among its folds, so that the scores must come from the same.
    """

    cross_validate: bool | None = None
    folds: int = DEFAULT_FOLDS
    seed: int = 0
    shuffle: bool = True
    dealt: bool = False
    for_plots: bool = False
    scoring: str | None = None
    scorer: Callable[[Pipeline, Any, Any], float] | None = None

    def splitter(self, model: Pipeline, n_folds: int) -> BaseCrossValidator:
        """Files are often sorted, and folds in row order would then be unlike each other."""
        kind = StratifiedKFold if is_classifier(model) else KFold
        return kind(n_folds, shuffle=self.shuffle, random_state=self.seed if self.shuffle else None)


@dataclass(frozen=True)
class Answers:
    """What a model said of some rows. `values` are decision values, and `tuned` is the score of the search."""

    actual: Any
    predicted: np.ndarray
    values: Floats | None
    tuned: float | None

    @classmethod
    def joined(cls, folds: list["Answers"]) -> "Answers":
        """A fold that lacked a class has fewer decision values, and then none are kept."""
        values = [fold.values for fold in folds if fold.values is not None]
        complete = len(values) == len(folds) and len({part.shape[1:] for part in values}) == 1
        tuned = [fold.tuned for fold in folds if fold.tuned is not None]
        return cls(
            None if folds[0].actual is None else np.concatenate([fold.actual for fold in folds]),
            np.concatenate([fold.predicted for fold in folds]),
            np.concatenate(values) if complete else None,
            float(np.mean(tuned)) if tuned else None,
        )


@dataclass(repr=False)
class ScoreCard(Report):
    """`answers` and `scores` are keyed as TITLES is, from the least telling part to the most."""

    scoring: str | None
    answers: dict[str, Answers] = field(default_factory=dict)
    scores: dict[str, Scores] = field(default_factory=dict)
    n_folds: int | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def most_telling(self) -> str:
        return list(self.scores)[-1]

    def findings(self) -> list[str]:
        return self.scores[self.most_telling].findings(TITLES[self.most_telling])

    def as_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"cv_folds": self.n_folds, "score_notes": self.notes}
        for part, scores in self.scores.items():
            figures |= {f"{part}_{name}": value for name, value in scores.figures().items()}
            if self.scoring is not None:
                figures |= {"tuned_for": self.scoring, f"{part}_tuned_score": self.answers[part].tuned}
        return figures

    def tables(self) -> list[Table]:
        columns = [scores.cells() for scores in self.scores.values()]
        if self.scoring is not None:
            for cells, answers in zip(columns, self.answers.values(), strict=True):
                cells[f"{self.scoring} (tuned for)"] = f"{answers.tuned:.4f}"
        names = dict.fromkeys(name for cells in columns for name in cells)
        rows = [[name, *(cells.get(name, "") for cells in columns)] for name in names]
        header = ["", *(TITLES[part] for part in self.scores)]
        details = self.scores[self.most_telling].details(TITLES[self.most_telling])
        return [Table("Scores", header, rows, [*self.findings(), *self.notes]), *details]


def assess(
    model: Pipeline,
    train: Dataset,
    test: Dataset | None,
    plan: Plan,
    seconds: float,
    rebuild: Callable[[int], Pipeline],
) -> ScoreCard:
    """Judge a model whose fit took `seconds`. `rebuild` gives the unfitted model for a number of training rows."""
    result = ScoreCard(plan.scoring)
    result.answers["train"] = _answers(model, train.X, train.y, plan)
    if plan.cross_validate or (plan.cross_validate is None and test is None):
        try:
            folds = list(_held_out_answers(model, train, plan, seconds, rebuild))
        except (OptmlError, ValueError) as error:
            if plan.cross_validate:
                raise InputError(f"The model cannot be cross-validated in {plan.folds} folds. {error}") from None
            result.notes.append(f"Training scores flatter a model, but it was not cross-validated. {error}")
        else:
            result.answers["cv"], result.n_folds = Answers.joined(folds), len(folds)
            result.notes.append(f"Cross-validation predicts each row by a fit without it, in {len(folds)} folds.")
    if test is not None:
        result.answers["test"] = _answers(model, test.X, test.y, plan)
    for part, answers in result.answers.items():
        result.scores[part] = scores_for(model[-1], train.y)
        result.scores[part].add(answers.actual, answers.predicted, answers.values)
    return result


def _answers(model: Pipeline, X: Any, y: Any, plan: Plan) -> Answers:
    if is_classifier(model) and len(model.classes_) == 2:
        values = model.decision_function(X)
        predicted = model.classes_[(values > 0).astype(int)]  # saves a second pass over the support vectors
    else:
        values = model.decision_function(X) if plan.for_plots and not is_regressor(model) else None
        predicted = model.predict(X)
    return Answers(y, predicted, values, _tuned_score(model, X, y, plan))


def _tuned_score(model: Pipeline, X: Any, y: Any, plan: Plan) -> float | None:
    if plan.scorer is None:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return float(plan.scorer(model, X, y))
    except ValueError:  # such as an AUC on rows of one class
        return math.nan


def _held_out_answers(
    model: Pipeline, train: Dataset, plan: Plan, seconds: float, rebuild: Callable[[int], Pipeline]
) -> Iterator[Answers]:
    """Each fold's answers, from a model and a preprocessing that never saw its rows."""
    too_dear = InputError(f"That would take a while: give --test, or run optml fit with --cv {plan.folds}.")
    if not plan.cross_validate and not _is_cheap(model, train):
        raise too_dear
    for fitted_rows, held_rows in _splits(model, train, plan):
        copy, started = rebuild(len(fitted_rows)), time.perf_counter()
        if plan.scorer is None and getattr(copy[-1], "probability", False):
            copy[-1].set_params(probability=False)  # no score here needs the calibration
        with warnings.catch_warnings(action="ignore"):  # the fit on all rows has given them already
            copy.fit(*_rows(copy, train, fitted_rows, fitted_rows))
        # The first fit may have been slow only because it compiled, so both must be slow.
        if not plan.cross_validate and min(seconds, time.perf_counter() - started) > _SLOW_FIT_SECONDS:
            raise too_dear
        yield _answers(copy, *_rows(copy, train, held_rows, fitted_rows), plan)


def _is_cheap(model: Pipeline, train: Dataset) -> bool:
    n_rows = train.X.shape[0]
    width = train.X.nnz / n_rows if sparse.issparse(train.X) else model[-1].n_features_in_
    if isinstance(model[-1], Perceptron) and n_rows > _CHEAP_PERCEPTRON_ROWS:
        return False
    if model[-1].kernel == "linear":
        return n_rows * width <= _CHEAP_LINEAR_VALUES
    if model[-1].kernel == "precomputed":
        width = 1
    return n_rows <= _CHEAP_KERNEL_ROWS and n_rows**2 * width <= _CHEAP_KERNEL_WORK


def _splits(model: Pipeline, train: Dataset, plan: Plan) -> list[tuple[Ints, Ints]]:
    n_rows = most_folds = train.X.shape[0]
    if is_classifier(model):
        most_folds = int(np.unique(train.y, return_counts=True)[1].max())
    n_folds = plan.folds if plan.cross_validate else min(plan.folds, most_folds)
    if not 2 <= n_folds <= most_folds:
        raise InputError("There are too few rows.")
    if plan.dealt:
        return dealt_splits(np.asarray(train.y), n_folds)
    with warnings.catch_warnings(action="ignore"):  # a rare class need not be in every fold
        return list(plan.splitter(model, n_folds).split(np.zeros(n_rows), train.y))


def _rows(model: Pipeline, data: Dataset, rows: Ints, fitted_rows: Ints) -> tuple[Any, Any]:
    """X and y of these rows. A kernel matrix keeps only the columns of the rows that are fitted."""
    y = None if data.y is None else data.y[rows]
    if model[-1].kernel == "precomputed":
        return data.X[np.ix_(rows, fitted_rows)], y
    return data.X.iloc[rows] if hasattr(data.X, "iloc") else data.X[rows], y
