"""The constructor's parameters of an estimator or a preprocessing step."""

from fractions import Fraction
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from optml.core.errors import InputError
from optml.estimators.from_statement import StatementMachine
from optml.io.models.fields import Fields

SCALARS = (bool, int, float, str)


def stored_parameters(estimator: BaseEstimator) -> dict[str, Any]:
    parameters = estimator.get_params(deep=False)
    if isinstance(estimator, StatementMachine):
        parameters |= estimator._spelt_out()
    return {name: _plain(value, f"{type(estimator).__name__}'s {name}") for name, value in parameters.items()}


def constructed(kind: type, fields: Fields) -> Any:
    """An unfitted instance. A parameter that the class no longer takes is dropped, and a new one has its default."""
    estimator, saved = kind(), fields.plain_part("parameters")
    for name, default in estimator.get_params(deep=False).items():
        value = saved.values.get(name, default)
        if isinstance(value, dict):
            mapping = saved.part(name)
            keys = mapping.listed("keys", *SCALARS)
            value = dict(zip(keys, mapping.listed("values", *SCALARS, count=len(keys)), strict=True))
        setattr(estimator, name, tuple(value) if isinstance(default, tuple) and isinstance(value, list) else value)
    return estimator


def _plain(value: Any, name: str) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, SCALARS):
        return value
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.number | int | float)):
        return np.dtype(value).name
    if isinstance(value, Fraction):
        return float(value)
    if isinstance(value, list | tuple):
        return [_plain(entry, name) for entry in value]
    if isinstance(value, dict):  # JSON's own keys would turn the class 1 into "1"
        return {"keys": _plain(list(value), name), "values": _plain(list(value.values()), name)}
    what = "a function" if callable(value) else f"a {type(value).__name__}"
    raise InputError(f"{name} is {what}, which a model file cannot hold. Use a number or a name in its place.")
