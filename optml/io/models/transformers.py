"""scikit-learn's scalers, imputer, encoders and PCA.

Only public attributes are stored. Where a transformer also has private state, a fit on a few made-up rows sets it.
"""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)

from optml.io.models.fields import Fields
from optml.io.models.labels import stored_labels
from optml.io.models.parameters import SCALARS

Encoder: TypeAlias = OneHotEncoder | OrdinalEncoder
_PCA_ARRAYS = ("components", "mean", "explained_variance", "explained_variance_ratio")


class Codec(NamedTuple):
    """`store` gives a fitted step's state. `restore` puts it into a new one, and gives a row that this can take."""

    kind: type
    store: Callable[[Any], dict[str, Any]]
    restore: Callable[[Any, Fields, int], np.ndarray | pd.DataFrame]


def _scaler(kind: type, *names: str) -> Codec:
    """For a step whose state is these attributes, each with one number for each feature."""

    def restore(step: BaseEstimator, fields: Fields, width: int) -> np.ndarray:
        clone(step).fit(np.zeros((1, 1)))  # checks the parameters
        for name in names:
            setattr(step, f"{name}_", fields.array(name, (width,), "f") if fields.has(name) else None)
        step.n_features_in_ = width
        return np.zeros((1, width))

    return Codec(kind, lambda step: {name: getattr(step, f"{name}_") for name in names}, restore)


def _restore_pca(step: PCA, fields: Fields, width: int) -> np.ndarray:
    count = len(fields.array("components", (None, width), "f"))
    fields.require(count and isinstance(step.whiten, bool), "parameters", "those of a working pca")
    step.n_features_in_, step.n_components_ = width, count
    for name, shape in zip(_PCA_ARRAYS, [(count, width), (width,), (count,), (count,)], strict=True):
        setattr(step, f"{name}_", fields.array(name, shape, "f"))
    return np.zeros((1, width))


def _store_imputer(imputer: SimpleImputer) -> dict[str, Any]:
    indicated = imputer.indicator_.features_.astype(np.int64) if imputer.add_indicator else None
    if not isinstance(imputer.missing_values, Real) or any(isinstance(value, str) for value in imputer.statistics_):
        return {"statistics": stored_labels(imputer.statistics_.astype(object)), "indicated": indicated}
    # `transform` may round the statistics to the type of the training data, so ask it what it fills in.
    values = imputer.statistics_.astype(np.float64)
    is_kept = ~np.isnan(values)
    filled = np.asarray(imputer.transform(np.full((1, len(values)), imputer.missing_values, dtype=np.float64)))
    values[is_kept] = filled[0, : is_kept.sum()]
    return {"statistics": values, "indicated": indicated}


def _restore_imputer(imputer: SimpleImputer, fields: Fields, width: int) -> np.ndarray:
    statistics = _values(fields, "statistics", width)
    rows = np.array([statistics, statistics])
    rows[pd.isna(rows)] = 0
    if fields.has("indicated"):
        rows[1, fields.indices("indicated", None, below=width)] = imputer.missing_values
    imputer.fit(rows).statistics_ = statistics
    return rows


def _store_encoder(encoder: Encoder) -> dict[str, Any]:
    infrequent = getattr(encoder, "infrequent_categories_", [None] * len(encoder.categories_))
    columns = []
    for categories, rare in zip(encoder.categories_, infrequent, strict=True):
        is_rare = None if rare is None else pd.Index(categories).isin(rare)
        columns.append({"categories": stored_labels(categories), "infrequent": is_rare})
    return {"columns": columns}


def _restore_encoder(encoder: Encoder, fields: Fields, width: int) -> pd.DataFrame:
    """The made-up rows hold each infrequent category once, and each other at least twice."""
    parts = fields.parts("columns", count=width)
    categories = [_values(part, "categories") for part in parts]
    n_rows, columns = 2 * max(map(len, categories)), {}
    for at, (part, values) in enumerate(zip(parts, categories, strict=True)):
        is_rare = part.array("infrequent", values.shape, "b") if part.has("infrequent") else np.zeros(len(values), bool)
        cells = np.concatenate([values[is_rare], np.resize(values[~is_rare], n_rows - is_rare.sum())])
        columns[at] = pd.Series(cells, dtype=cells.dtype if cells.dtype.kind in "biuf" else object)
    rows, parameters = pd.DataFrame(columns), encoder.get_params()
    groups = encoder.min_frequency is not None or encoder.max_categories is not None
    encoder.set_params(categories=categories, min_frequency=2 if groups else None, max_categories=None)
    encoder.fit(rows).set_params(**parameters)
    return rows[:1]


def _values(fields: Fields, name: str, count: int | None = None) -> np.ndarray:
    """What `stored_labels` wrote."""
    if isinstance(fields.values.get(name), list):
        return np.array(fields.listed(name, *SCALARS, type(None), count=count), dtype=object)
    return fields.array(name, (count,), "biufU")


CODECS = {
    "standard-scaler": _scaler(StandardScaler, "mean", "var", "scale"),
    "min-max-scaler": _scaler(MinMaxScaler, "min", "scale", "data_min", "data_max", "data_range"),
    "max-abs-scaler": _scaler(MaxAbsScaler, "max_abs", "scale"),
    "robust-scaler": _scaler(RobustScaler, "center", "scale"),
    "normalizer": _scaler(Normalizer),
    "simple-imputer": Codec(SimpleImputer, _store_imputer, _restore_imputer),
    "one-hot-encoder": Codec(OneHotEncoder, _store_encoder, _restore_encoder),
    "ordinal-encoder": Codec(OrdinalEncoder, _store_encoder, _restore_encoder),
    "pca": _scaler(PCA, *_PCA_ARRAYS)._replace(restore=_restore_pca),
}
