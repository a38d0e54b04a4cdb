"""The steps of a Pipeline that come before the estimator. A ColumnTransformer and a Preprocessor hold more steps."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from optml.core.arrays import Floats, Ints
from optml.core.errors import InputError
from optml.io.models.fields import Fields
from optml.io.models.parameters import constructed, stored_parameters
from optml.io.models.transformers import CODECS
from optml.io.tables.preprocessing import SCALINGS, Preprocessor

Steps = list[tuple[str, BaseEstimator]]
Names = np.ndarray | None

_KIND_OF = {codec.kind: kind for kind, codec in CODECS.items()}


class Branch(NamedTuple):
    """One part of a ColumnTransformer. Without steps, it passes its columns through."""

    name: str
    steps: Steps
    columns: Ints


def flattened(model: BaseEstimator, name: str = "") -> Steps:
    """Every step that does something, the estimator last. A fitted search stands for its winner."""
    if hasattr(model, "best_estimator_"):
        return flattened(model.best_estimator_, name)
    if type(model) is Pipeline:
        return [step for inner, part in model.steps for step in flattened(part, f"{name}-{inner}" if name else inner)]
    does_nothing = model is None or (isinstance(model, str) and model == "passthrough")
    return [] if does_nothing or (type(model) is FunctionTransformer and model.func is None) else [(name, model)]


def branches(transformer: ColumnTransformer) -> Iterator[Branch]:
    """The parts that give any output, with the indices of their columns however those were chosen."""
    indices = pd.Series(np.arange(transformer.n_features_in_), getattr(transformer, "feature_names_in_", None))
    for name, part, columns in transformer.transformers_:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about how the remainder is listed
            columns = columns if isinstance(columns, slice) else list(columns)
        keys = [columns.start, columns.stop] if isinstance(columns, slice) else columns
        chosen = (indices.loc if any(isinstance(key, str) for key in keys) else indices.iloc)[columns].to_numpy()
        if len(chosen) and not (isinstance(part, str) and part == "drop"):
            yield Branch(name, flattened(part), chosen)


def stored_step(name: str, step: BaseEstimator) -> dict[str, Any]:
    if type(step) is Preprocessor:
        inner = [stored_step(*entry) for entry in flattened(step.transformer_)]
        return {"kind": "preprocessor", "name": name, "parameters": stored_parameters(step), "steps": inner}
    if type(step) is ColumnTransformer:
        return {"kind": "column-transformer", "name": name, **_stored_columns(step)}
    if type(step) not in _KIND_OF:
        known = ", ".join(kind.__name__ for kind in (Preprocessor, ColumnTransformer, *_KIND_OF))
        raise InputError(f"A model file cannot hold the step {name!r}, a {type(step).__name__}. It can hold {known}.")
    kind, parameters = _KIND_OF[type(step)], stored_parameters(step)
    with warnings.catch_warnings(action="ignore"):
        return {"kind": kind, "name": name, "parameters": parameters, **CODECS[kind].store(step)}


def _stored_columns(transformer: ColumnTransformer) -> dict[str, Any]:
    weights = transformer.transformer_weights or {}
    parts = [
        {
            "name": branch.name,
            "columns": branch.columns,
            "weight": float(weights[branch.name]) if branch.name in weights else None,
            "steps": [stored_step(*step) for step in branch.steps],
        }
        for branch in branches(transformer)
    ]
    return {
        "parts": parts,
        "sparse_output": bool(transformer.sparse_output_),
        "sparse_threshold": transformer.sparse_threshold,
        "prefixes_names": bool(transformer.verbose_feature_names_out),
    }


def restored_steps(fields: Fields, width: int, names: Names) -> tuple[Steps, int]:
    """The `steps` of these fields, which take rows of this width and with these names, and the width that they give."""
    steps: Steps = []
    for part in fields.parts("steps"):
        kind = part.text("kind", ("preprocessor", "column-transformer", *CODECS))
        try:
            with warnings.catch_warnings(action="ignore"):
                step, width = _restored_step(kind, part, width, None if steps else names)
        except InputError:
            raise
        except (ValueError, TypeError, AttributeError, LookupError, ArithmeticError):
            raise part.damaged("parameters", f"those of a working {kind}") from None
        if names is not None and not steps:
            step.feature_names_in_ = names
        steps.append((part.text("name"), step))
    return steps, width


def _restored_step(kind: str, fields: Fields, width: int, names: Names) -> tuple[BaseEstimator, int]:
    if kind == "preprocessor":
        return _restored_preprocessor(fields, width)
    if kind == "column-transformer":
        return _restored_columns(fields, width, names)
    step = constructed(CODECS[kind].kind, fields)
    row = CODECS[kind].restore(step, fields, width)
    return step, step.transform(row).shape[1]


def _joined(steps: Steps) -> BaseEstimator:
    """The opposite of `flattened`."""
    if len(steps) == 1 and not steps[0][0]:
        return steps[0][1]
    return Pipeline(steps) if steps else FunctionTransformer()


def _restored_columns(fields: Fields, width: int, names: Names) -> tuple[ColumnTransformer, int]:
    """A ColumnTransformer is fitted to pass its columns through, and then gets the real parts in their place."""
    labels = np.arange(width) if names is None else names
    parts, chosen, weights, outputs = {}, {}, {}, {"remainder": slice(0, 0)}
    unused, n_outputs = np.ones(width, dtype=bool), 0
    for part in fields.parts("parts"):
        name, columns = part.text("name"), part.indices("columns", None, below=width)
        steps, size = restored_steps(part, len(columns), None if names is None else names[columns])
        chosen[name], unused[columns] = labels[columns].tolist(), False
        if steps:
            parts[name] = _joined(steps)
        outputs[name] = slice(n_outputs, n_outputs + size)
        n_outputs += size
        if part.has("weight"):
            weights[name] = part.number("weight")
    entries = [(name, "passthrough", columns) for name, columns in chosen.items() if name != "remainder"]
    if "remainder" in chosen and unused.any():
        entries.append(("left out", "drop", labels[unused].tolist()))
    transformer = ColumnTransformer(
        entries,
        remainder="passthrough" if "remainder" in chosen else "drop",
        sparse_threshold=fields.number("sparse_threshold"),
        transformer_weights=weights or None,
        verbose_feature_names_out=fields.flag("prefixes_names"),
    )
    row = np.zeros((1, width))
    transformer.fit(row if names is None else pd.DataFrame(row, columns=names))
    transformer.set_params(**{name: clone(part) for name, part in parts.items()})
    transformer.transformers_ = [
        (name, parts.get(name, part), columns) for name, part, columns in transformer.transformers_
    ]
    transformer.output_indices_, transformer.sparse_output_ = outputs, fields.flag("sparse_output")
    return transformer, n_outputs


def _restored_preprocessor(fields: Fields, width: int) -> tuple[Preprocessor, int]:
    parameters = fields.plain_part("parameters")
    step = Preprocessor(parameters.text("scale", SCALINGS), tuple(parameters.listed("categorical", int)))
    if not fields.has("steps"):
        fields = Fields({"steps": _steps_of_version_1(step, fields, width)}, fields.place)
    steps, n_outputs = restored_steps(fields, width, None)
    step.transformer_, step.n_features_in_ = _joined(steps), width
    fields.require(len(step.categories_) == len(step.categorical), "parameters", "those of its steps")
    return step, n_outputs


def _steps_of_version_1(step: Preprocessor, fields: Fields, width: int) -> list[dict[str, Any]]:
    """Version 1 has three arrays in place of steps: a number x, or `fill`, becomes (x − centre) / spread."""
    numeric = np.delete(np.arange(width), step.categorical)
    fill, centre, spread = (fields.floats(name, len(numeric)) for name in ("fill", "centre", "spread"))
    fields.require((spread > 0).all(), "spread", "positive")
    numbers: list[dict[str, Any]] = [{"kind": "simple-imputer", "name": "impute", "statistics": fill}]
    if step.scale == "maxabs":
        numbers.append({"kind": "max-abs-scaler", "name": "scale", "max_abs": spread, "scale": spread})
    elif step.scale != "none":
        numbers.append({"kind": "standard-scaler", "name": "scale", "mean": centre, "var": spread**2, "scale": spread})
    numbers = [entry | {"parameters": {}} for entry in numbers]
    if not step.categorical:
        return numbers
    encoder = {
        "kind": "one-hot-encoder",
        "name": "",
        "parameters": {"handle_unknown": "ignore", "sparse_output": False},
        "columns": [{"categories": words} for words in fields.part("parameters").listed("categories", list)],
    }
    parts = [{"name": "numbers", "columns": numeric, "steps": numbers}] if len(numeric) else []
    parts.append({"name": "categories", "columns": np.array(step.categorical), "steps": [encoder]})
    options = {"sparse_output": False, "sparse_threshold": 0, "prefixes_names": True}
    return [{"kind": "column-transformer", "name": "", "parts": parts, **options}]


def affine_map(steps: Steps, width: int) -> tuple[Floats, Floats]:
    """(factor, offset) such that the steps give x·factor + offset for a row with no missing value."""
    factor, offset = np.ones(width), np.zeros(width)
    for name, step in steps:
        times, plus = _affine_step(name, step)
        factor, offset = factor * times, offset * times + plus
    return factor, offset


def _affine_step(name: str, step: BaseEstimator) -> tuple[Floats | float, Floats | float]:
    if type(step) is Preprocessor:
        if len(step.categorical):
            raise InputError("it encodes columns of categories. Fit without them (--ignore), or write them as numbers")
        return affine_map(flattened(step.transformer_), step.n_features_in_)
    match _KIND_OF.get(type(step)):
        case "standard-scaler":
            return _dividing(step.mean_ if step.with_mean else 0.0, step.scale_ if step.with_std else 1.0)
        case "robust-scaler":
            return _dividing(step.center_ if step.with_centering else 0.0, step.scale_ if step.with_scaling else 1.0)
        case "max-abs-scaler" if not getattr(step, "clip", False):  # scikit-learn 1.6 has no such parameter
            return _dividing(0.0, step.scale_)
        case "min-max-scaler" if not step.clip:
            return step.scale_, step.min_
        case "simple-imputer" if pd.isna(step.missing_values) and not step.add_indicator:
            if not pd.isna(step.statistics_).any():  # it drops a column that was empty
                return 1.0, 0.0
    raise InputError(f"its step {name!r}, a {type(step).__name__}, does more than scale and shift. Fit without it")


def _dividing(centre: Floats | float, spread: Floats | float) -> tuple[Floats, Floats]:
    factor = 1 / np.asarray(spread, dtype=np.float64)
    return factor, -centre * factor
