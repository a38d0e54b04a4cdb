"""The layout of the data that a model takes."""

from typing import Any

from scipy import sparse
from sklearn.base import is_classifier, is_regressor

from optml.core.errors import InputError
from optml.io.models.steps import Steps
from optml.io.tables.schema import Column, Schema


def checked_schema(model: Any, steps: Steps, like: Any) -> Schema | None:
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
    categorical = [at for at, column in enumerate(schema.features) if column.kind == "category"]
    return (
        schema.n_features == first.n_features_in_
        and categorical == list(getattr(first, "categorical", ()))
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
    named = hasattr(first, "feature_names_in_")
    categories = dict(zip(getattr(first, "categorical", ()), getattr(first, "categories_", ()), strict=True))
    columns = []
    if named or categories:
        names = first.feature_names_in_ if named else map(str, range(1, first.n_features_in_ + 1))
        for at, name in enumerate(names):
            columns.append(
                Column(name, "category", tuple(categories[at])) if at in categories else Column(name, "number")
            )
        columns += [Column("target", "target")] * (kind != "none")
    is_sparse = sparse.issparse(getattr(estimator, "dual_coef_", None))
    return Schema(first.n_features_in_, kind, tuple(sorted(labels)), tuple(columns), named, is_sparse)
