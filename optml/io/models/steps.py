"""The steps of a Pipeline that come before the estimator."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, RobustScaler, StandardScaler

from optml.core.arrays import Floats
from optml.core.errors import InputError
from optml.io.models.fields import Fields
from optml.io.models.parameters import constructed, stored_parameters
from optml.io.models.pca import is_pca, restored_pca, stored_pca
from optml.io.tables import preprocessing
from optml.io.tables.preprocessing import Preprocessor

Steps = list[tuple[str, Any]]

# Each kind's class, and the public attributes that hold one number for each feature.
_KINDS: dict[str, tuple[type, tuple[str, ...]]] = {
    "standard-scaler": (StandardScaler, ("mean", "var", "scale")),
    "min-max-scaler": (MinMaxScaler, ("min", "scale", "data_min", "data_max", "data_range")),
    "max-abs-scaler": (MaxAbsScaler, ("max_abs", "scale")),
    "robust-scaler": (RobustScaler, ("center", "scale")),
    "normalizer": (Normalizer, ()),
    "simple-imputer": (SimpleImputer, ("statistics",)),
}
_NAMES = {kind: name for name, (kind, _) in _KINDS.items()}


def flattened(model: Any, name: str = "") -> Steps:
    """Every step that does something, the estimator last. A fitted search stands for its winner."""
    if hasattr(model, "best_estimator_"):
        return flattened(model.best_estimator_, name)
    if type(model) is not Pipeline:
        return [] if model is None or (isinstance(model, str) and model == "passthrough") else [(name, model)]
    return [step for inner, part in model.steps for step in flattened(part, f"{name}-{inner}" if name else inner)]


def stored_step(name: str, step: Any) -> dict[str, Any]:
    if type(step) is Preprocessor:
        facts, arrays = preprocessing.state([(name, step)])
        return {"kind": "preprocessor", "name": name, "parameters": facts, **arrays}
    if type(step) not in _NAMES:
        if is_pca(step):
            return {"kind": "pca", "name": name, **stored_pca(step)}
        known = ", ".join(kind.__name__ for kind in (Preprocessor, *_NAMES)) + " and PCA"
        raise InputError(f"A model file cannot hold the step {name!r}, a {type(step).__name__}. It can hold {known}.")
    kind = _NAMES[type(step)]
    arrays = {field: getattr(step, f"{field}_") for field in _KINDS[kind][1]}
    if type(step) is SimpleImputer:
        arrays = {"statistics": _fill_values(step)}
    return {"kind": kind, "name": name, "parameters": stored_parameters(step), **arrays}


def restored_step(fields: Fields, width: int) -> tuple[Any, int]:
    """A step that takes rows of this width, and the width that it gives."""
    kind = fields.text("kind", ("preprocessor", "pca", *_KINDS))
    if kind == "pca":
        return restored_pca(fields, width)
    if kind == "preprocessor":
        [(_, step)] = preprocessing.restore((fields.plain_part("parameters").values, fields.values))
        fields.require(step.n_features_in_ == width, "fill", f"for {width} columns")
        return step, step.n_features_out_
    step = constructed(_KINDS[kind][0], fields)
    arrays = {name: fields.array(name, (width,), "f") if fields.has(name) else None for name in _KINDS[kind][1]}
    try:
        with warnings.catch_warnings(action="ignore"):
            if kind == "simple-imputer":  # only a fit sets its private state
                step.fit(np.zeros((1, len(fields.array("statistics", (width,), "f")))))
            else:
                clone(step).fit(np.zeros((1, 1)))  # checks the parameters
            vars(step).update({f"{name}_": array for name, array in arrays.items()}, n_features_in_=width)
            return step, step.transform(np.zeros((1, width))).shape[1]
    except (ValueError, TypeError, AttributeError, LookupError, ArithmeticError):
        raise fields.damaged("parameters", f"those of a working {kind}") from None


def affine_map(name: str, step: Any) -> tuple[Floats | float, Floats | float]:
    """(factor, offset) such that the step gives x·factor + offset for a row with no missing value."""
    match step:
        case Preprocessor() if found := preprocessing.affine_map([(name, step)]):
            return found
        case StandardScaler():
            return _dividing(step.mean_ if step.with_mean else 0.0, step.scale_ if step.with_std else 1.0)
        case RobustScaler():
            return _dividing(step.center_ if step.with_centering else 0.0, step.scale_ if step.with_scaling else 1.0)
        case MaxAbsScaler(clip=False):
            return _dividing(0.0, step.scale_)
        case MinMaxScaler(clip=False):
            return step.scale_, step.min_
        case SimpleImputer() if step.missing_values != step.missing_values and np.isfinite(_fill_values(step)).all():
            return 1.0, 0.0
        case Preprocessor():
            raise InputError("it encodes columns of categories. Fit without them (--ignore), or write them as numbers")
    raise InputError(f"its step {name!r}, a {type(step).__name__}, does more than scale and shift. Fit without it")


def _dividing(centre: Any, spread: Any) -> tuple[Floats, Floats]:
    factor = 1 / np.asarray(spread, dtype=np.float64)
    return factor, -centre * factor


def _fill_values(imputer: SimpleImputer) -> Floats:
    if imputer.add_indicator or any(isinstance(value, str) for value in imputer.statistics_):
        raise InputError("A model file cannot hold a SimpleImputer with add_indicator, or one for text. Leave it out.")
    precision = np.float32 if imputer._fill_dtype == np.float32 else np.float64  # `transform` rounds them so
    return imputer.statistics_.astype(precision).astype(np.float64)
