"""`optml.save` and `optml.load`."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from optml.core.errors import InputError, SizeLimitError
from optml.estimators import ESTIMATORS
from optml.estimators.from_statement import Classifier, Regressor
from optml.estimators.machine import KernelMachine
from optml.estimators.perceptron_estimator import Perceptron
from optml.io.models.archive import DamagedError, as_read, read_archive, write_archive
from optml.io.models.atomic import FilePath, replacing
from optml.io.models.fields import Fields
from optml.io.models.linear_machines import LINEAR_ESTIMATORS, restored_linear_machine, stored_linear_machine
from optml.io.models.machines import restored_machine, stored_machine
from optml.io.models.perceptrons import restored_perceptron, stored_perceptron
from optml.io.models.schemas import checked_schema, fits
from optml.io.models.steps import Steps, flattened, restored_steps, stored_step
from optml.io.tables.dataset import Dataset
from optml.io.tables.limits import MAX_FEATURES
from optml.io.tables.schema import Schema

_MACHINES = ESTIMATORS | {kind.model: kind for kind in (Classifier, Regressor)}


def save(model: BaseEstimator, path: FilePath, *, like: Dataset | Schema | None = None) -> None:
    """Write a fitted model to one file of arrays and JSON. A failure leaves `path` as it was.

    Parameters
    ----------
    model : estimator
        One of optml's estimators, a Pipeline that ends in one, or a fitted search, which stands for its winner.
    path : str or path
        The file. It holds the support vectors, so share it as you would the data.
    like : Dataset or Schema, optional
        The result of `read_data` that the model was fitted on. `optml predict` then reads files in the same way.

    Raises
    ------
    InputError
        If a step or a parameter cannot be stored. The message names it.

    Examples
    --------
    >>> import tempfile, optml
    >>> model = optml.SVC().fit([[0], [1]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     optml.save(model, f"{folder}/model.optml")
    ...     optml.load(f"{folder}/model.optml").predict([[0.9]]).tolist()
    ['yes']
    """
    *steps, (name, estimator) = everything = fitted_steps(model)
    first = everything[0][1]
    if first.n_features_in_ > MAX_FEATURES:
        raise SizeLimitError(f"A model file is limited to {MAX_FEATURES:,} features. Leave out those that are unused.")
    schema = checked_schema(model, everything, like)
    names = getattr(first, "feature_names_in_", None)
    document = {
        "n_features": first.n_features_in_,
        "feature_names": None if names is None else names.tolist(),
        "schema": schema and schema.as_dict(),
        "steps": [stored_step(*step) for step in steps] if name else None,
        "estimator": {"name": name, **_stored_estimator(estimator)},
    }
    try:
        _restored(Fields(as_read(document)))
    except DamagedError as error:  # better now than on the day that the file is needed
        raise InputError(f"This model could not be loaded again: {error.fault}. Fit it again.") from None
    with replacing(path) as file:
        write_archive(file, document)


def load(path: FilePath) -> BaseEstimator:
    """Open a model file. Nothing in it is run.

    Parameters
    ----------
    path : str or path
        A file from `save` or from a command's `--out`.

    Returns
    -------
    estimator or Pipeline
        The fitted model. If the file records how its training data was read, the model has `schema_`, for
        `read_data(..., like=model.schema_)`.

    Raises
    ------
    InputError
        If the file is damaged, foreign or of a newer version.

    Examples
    --------
    >>> import tempfile, optml
    >>> data = optml.read_data("iris")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     optml.save(optml.SVC().fit(data.X, data.y), f"{folder}/iris.optml", like=data)
    ...     model = optml.load(f"{folder}/iris.optml")
    >>> model.schema_.labels
    (0, 1, 2)
    """
    try:
        with Path(path).expanduser().open("rb") as file:
            if not file.seekable():
                raise InputError("A model cannot be read from a pipe. Give the path of its file.")
            document = read_archive(file)
        return _restored(Fields(document))
    except OSError as error:
        raise InputError(f"{path}: The model file cannot be read ({error.strerror}). Check the path.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def fitted_steps(model: BaseEstimator) -> Steps:
    """The steps of a model that ends in one of our estimators. A bare estimator is one step, with no name."""
    steps = flattened(model)
    last = steps[-1][1] if steps else model
    known = (*_MACHINES.values(), *LINEAR_ESTIMATORS.values(), Perceptron)
    try:
        for step in [model, *(step for _, step in steps)]:
            if type(last) in known or hasattr(step, "estimator"):
                check_is_fitted(step)
    except NotFittedError:
        raise InputError(f"This {type(step).__name__} has not been fitted. Call fit first.") from None
    if type(last) not in known:
        raise InputError(
            f"The model is a {type(last).__module__}.{type(last).__name__}. Give one of optml's "
            f"{', '.join(kind.__name__ for kind in known)}, a Pipeline that ends in one, or a fitted search."
        )
    if isinstance(last, KernelMachine) and last.kernel != last._kernel.source:
        raise InputError("The model's kernel was changed after the fit. Fit it again.")
    return steps


def _stored_estimator(estimator: BaseEstimator) -> dict[str, Any]:
    if isinstance(estimator, Perceptron):
        return stored_perceptron(estimator)
    return stored_machine(estimator) if isinstance(estimator, KernelMachine) else stored_linear_machine(estimator)


def _restored(fields: Fields) -> BaseEstimator:
    width = fields.whole("n_features", 1, MAX_FEATURES)
    names, steps = None, Steps()
    if fields.has("feature_names"):
        names = np.array(fields.listed("feature_names", str, count=width), dtype=object)
    if fields.has("steps"):
        steps, width = restored_steps(fields, width, names)
        names = None if steps else names
    last = fields.part("estimator")
    kind = last.text("kind", (*_MACHINES, *LINEAR_ESTIMATORS, "perceptron"))
    if kind == "perceptron":
        model = restored_perceptron(last, width, names)
    elif kind in LINEAR_ESTIMATORS:
        model = restored_linear_machine(LINEAR_ESTIMATORS[kind], last, width, names)
    else:
        model = restored_machine(_MACHINES[kind], last, width, names)
    steps.append((last.text("name"), model))
    if fields.has("steps"):
        model = Pipeline(steps)
    if fields.has("schema"):
        model.schema_ = Schema.from_dict(fields.plain_part("schema").values)
        fields.require(fits(model.schema_, steps), "schema", "that of the model's data")
    return model
