"""The problem that `optml fit` would solve on a data set, for the commands that hand it to other solvers."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from optml.cli.jobs.model_builder import PERCEPTRON, label_of, pipeline_for, take_letters, target_kind_of
from optml.cli.typed_text import is_stated
from optml.comparison.perceptron_lp import PerceptronLP
from optml.core.display import show
from optml.core.errors import InputError
from optml.core.validation import as_classes
from optml.io.tables.dataset import Dataset
from optml.io.tables.preprocessing import preprocessor
from optml.svm.problem import SVMProblem

_LABELS_LISTED = 10


class ProblemOnData(NamedTuple):
    """`notes` say how the data were read, scaled and chosen."""

    problem: SVMProblem | PerceptronLP
    notes: list[str]


def pose(data: Dataset, scale: str | None, params: dict[str, Any], classes: list[str]) -> ProblemOnData:
    """A classifier's problem is that of one pair of classes."""
    model = params.get("model", "svc")
    extra = [item for item in params.items() if item not in (("model", model), ("kernel", "linear"))]
    if model == PERCEPTRON and extra:
        name = extra[0][0]
        raise InputError(f"The perceptron's program has no {name}. Leave out {'-C' if name == 'C' else f'--{name}'}.")
    if params.get("kernel") == "precomputed":
        raise InputError("This command takes no precomputed kernel. Use an optml.SVMProblem in Python.")
    settings: dict[str, Any] = {"kernel": "linear" if is_stated(model) else "rbf"} | params
    if is_stated(model):
        settings["parameters"] = take_letters(model, settings)
    has_estimator = not is_stated(model) or target_kind_of(model) != "none"
    steps = (
        pipeline_for(data, scale, params)[:-1] if has_estimator else Pipeline(preprocessor(data, scale or "standard"))
    )
    X, y = steps.fit_transform(data.X), data.y
    notes = [*(table.title for table in data.tables()), f"Scaling: {steps[-1].scaling}."]
    if target_kind_of(model) == "many-classes":
        rows, note = _pair(y, classes)
        X, y, notes = X[rows], y[rows], notes + note
    elif classes:
        raise InputError(f"The model {label_of(model)} has no classes. Leave out --classes.")
    return ProblemOnData(PerceptronLP(X, y) if model == PERCEPTRON else SVMProblem(X, y, **settings), notes)


def _pair(y: np.ndarray, wanted: list[str]) -> tuple[np.ndarray, list[str]]:
    """The rows of the two wanted classes, by default the two largest, and a note if other rows are left out."""
    labels, codes = as_classes(y, len(y))
    names = [show(label) for label in labels]
    if wanted and not (len(wanted) == len(set(wanted) & set(names)) == 2):
        choices = ", ".join(names[:_LABELS_LISTED]) + (", ..." if len(names) > _LABELS_LISTED else "")
        raise InputError(f"--classes takes two different labels, not {','.join(wanted)}. Choose from {choices}.")
    pair = [names.index(name) for name in wanted] or np.argsort(-np.bincount(codes), kind="stable")[:2].tolist()
    note = f"Of {len(names)} classes, only {names[pair[0]]} and {names[pair[1]]} are used. --classes chooses the two."
    return np.flatnonzero(np.isin(codes, pair)), [note] if len(names) > 2 else []
