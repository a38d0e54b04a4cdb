"""The layout of the data that a model takes."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer

from optml.core.errors import InputError
from optml.io.models.steps import Steps, branches, flattened
from optml.io.models.transformers import Encoder
from optml.io.tables.cell_text import NO_CATEGORY
from optml.io.tables.preprocessing import Features, Preprocessor
from optml.io.tables.schema import Column, Schema


def checked_schema(model: BaseEstimator, steps: Steps, like: object) -> Schema | None:
    """The schema of `like`, or else the one that the model was loaded with, if it has one."""
    if like is None:
        schema = getattr(model, "schema_", None)
        return schema if schema and fits(schema, steps) else None  # it may have been fitted again since
    schema = getattr(like, "schema", like)
    if not (isinstance(schema, Schema) and fits(schema, steps)):
        raise InputError("`like` must be the result of read_data that this model was fitted on. Give that, or none.")
    return schema


def fits(schema: Schema, steps: Steps) -> bool:
    """Whether data of this schema is what these steps take, with targets of the kind that they predict."""
    first, estimator = steps[0][1], steps[-1][1]
    categorical = {at for at, column in enumerate(schema.features) if column.kind == "category"}
    texts = _text_columns(steps)
    return (
        schema.n_features == first.n_features_in_
        and {at for at, categories in texts.items() if categories} <= categorical <= texts.keys()
        and not (is_classifier(estimator) and schema.target_kind == "quantity")
        and not (is_regressor(estimator) and any(isinstance(label, str) for label in schema.labels))
    )


def implied_schema(steps: Steps) -> Schema:
    """For a model that was saved without one: its features by name or in order, then a column named target."""
    first, estimator = steps[0][1], steps[-1][1]
    kind = "classes" if is_classifier(estimator) else "quantity" if is_regressor(estimator) else "none"
    labels = []
    if kind == "classes":
        labels = estimator.classes_.astype("int64" if estimator.classes_.dtype.kind in "iuf" else str).tolist()
    named, texts, columns = hasattr(first, "feature_names_in_"), _text_columns(steps), []
    if named or texts:
        names = first.feature_names_in_ if named else map(str, range(1, first.n_features_in_ + 1))
        for at, name in enumerate(names):
            columns.append(Column(name, "category", texts[at]) if at in texts else Column(name, "number"))
        columns += [Column("target", "target")] * (kind != "none")
    is_sparse = not texts and sparse.issparse(getattr(estimator, "dual_coef_", None))
    is_sparse = is_sparse and not isinstance(first, ColumnTransformer | Encoder)  # they make dense rows sparse
    precomputed = getattr(first, "kernel", None) == "precomputed"
    return Schema(first.n_features_in_, kind, tuple(sorted(labels)), tuple(columns), named, is_sparse, 1, precomputed)


def as_pandas_gives(X: Features, schema: Schema) -> Features:
    """Rows of an implied schema, for steps that were fitted on a DataFrame: there, a missing word is NaN."""
    if schema.has_header and isinstance(X, np.ndarray):
        return pd.DataFrame(X, columns=[column.name for column in schema.features])
    for at, column in enumerate(schema.features):
        if column.kind == "category" and NO_CATEGORY not in column.categories:
            words = X.iloc[:, at].astype(object)
            X.isetitem(at, words.mask(words == NO_CATEGORY))
    return X


def takes_missing_numbers(steps: Steps) -> bool:
    """Whether any of the steps, or of those inside them, is an imputer."""
    for _, step in steps:
        inner = flattened(step.transformer_) if isinstance(step, Preprocessor) else []
        if isinstance(step, ColumnTransformer):
            inner = [entry for branch in branches(step) for entry in branch.steps]
        if isinstance(step, SimpleImputer) or takes_missing_numbers(inner):
            return True
    return False


def _text_columns(steps: Steps) -> dict[int, tuple[str, ...]]:
    """The categories of each column in which the steps take text. One that they drop has none, and takes anything."""
    step = next((step for _, step in steps if not isinstance(step, SimpleImputer)), None)
    if isinstance(step, Preprocessor):
        return _text_columns(flattened(step.transformer_))
    if isinstance(step, Encoder):
        words = [tuple(entry for entry in values.tolist() if isinstance(entry, str)) for values in step.categories_]
        return {at: categories for at, categories in enumerate(words) if categories}
    if not isinstance(step, ColumnTransformer):
        return {}
    texts: dict[int, tuple[str, ...]] = {}
    unused = set(range(step.n_features_in_))
    for branch in branches(step):
        unused.difference_update(branch.columns.tolist())
        texts |= {int(branch.columns[at]): words for at, words in _text_columns(branch.steps).items()}
    return texts | dict.fromkeys(unused, ())
