"""From what the user hands over, a file, a Pipeline or a search, to the SVM in it and the rows that the SVM saw."""

import os
from pathlib import Path
from typing import Any

from optml.auditing.libsvm_as_stored import stored_from_file
from optml.auditing.support_rows import by_row_number
from optml.core.arrays import Matrix
from optml.core.errors import InputError
from optml.core.validation import as_matrix
from optml.estimators.stored_model import StoredModel, model_name, read_estimator
from optml.io.models import libsvm_import as libsvm_model
from optml.io.models.libsvm_format import LibsvmModel
from optml.io.models.model_files import load
from optml.io.models.steps import flattened


def open_model(path: str | os.PathLike[str]) -> Any:
    """A LIBSVM model or one of optml's own, told apart by their first bytes."""
    try:
        with Path(path).expanduser().open("rb") as file:
            start = file.read(len(libsvm_model.START))
            if start == libsvm_model.START:
                return libsvm_model.read_libsvm_model(file)
    except OSError as error:
        raise InputError(f"{path}: The model file cannot be read ({error.strerror or error}).") from None
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    if not start.startswith(b"PK"):
        raise InputError(
            f"{path}: This is neither a LIBSVM model nor a file from optml.save. A pickle is never opened, since it "
            "can run code: load one that you trust in Python, and pass the model to optml.audit."
        )
    return load(path)


def kind_of(model: Any) -> str:
    """The name of an opened model's formulation."""
    return model.model if isinstance(model, LibsvmModel) else model_name(_steps(model)[-1])


def stored_and_rows(model: Any, X: Any) -> tuple[StoredModel, Matrix]:
    """What the SVM holds, and X after the steps that come before it."""
    if isinstance(model, str | os.PathLike):
        model = open_model(model)
    if isinstance(model, LibsvmModel):
        return stored_from_file(model, as_matrix(X))
    *steps, estimator = _steps(model)
    stored = read_estimator(estimator)
    for step in steps:
        try:
            X = step.transform(X)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"The Pipeline's {type(step).__name__} cannot transform X: {error}") from None
    return (stored, as_matrix(X)) if stored.kernel.function is None else by_row_number(stored, X)


def _steps(model: Any) -> list[Any]:
    steps = [step for _, step in flattened(model)] or [model]
    if hasattr(steps[-1], "refit"):
        raise InputError(f"This {type(steps[-1]).__name__} has no best_estimator_. Fit it, with refit=True.")
    return steps
