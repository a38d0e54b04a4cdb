"""What the columns and labels of a training file meant, so that another file can be read in the same way."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from optml.core.errors import InputError
from optml.io.tables.limits import MAX_FEATURES

Label = int | str


@dataclass(frozen=True)
class Column:
    """One column of a table. `as_typed` keeps spellings such as "Yes" and "yes" apart."""

    name: str  # without a header, the column's number from 1
    kind: str  # "number", "category", "target" or "ignored"
    categories: tuple[str, ...] = ()
    as_typed: bool = False
    span: tuple[float, ...] = ()  # the least and the largest training value, if they are numbers and differ

    @property
    def is_feature(self) -> bool:
        return self.kind in ("number", "category")


@dataclass(frozen=True)
class Schema:
    """The layout of a data set, by which a test file is read.

    Attributes
    ----------
    n_features : int
        The width of X, before categories are encoded.
    target_kind : {"classes", "quantity", "none"}
        What the target is.
    labels : tuple
        The classes, sorted.
    columns : tuple of Column
        Each column of a table, with its `name`, `kind` and `categories`. A LIBSVM file has none.
    has_header : bool
        Whether the columns have names.
    sparse : bool
        Whether X is a sparse matrix.
    first_index : int
        The number of a LIBSVM file's first feature.
    precomputed : bool
        Whether X holds kernel values.

    Examples
    --------
    >>> import optml
    >>> schema = optml.read_data("iris").schema
    >>> schema.labels, schema.from_dict(schema.as_dict()) == schema
    ((0, 1, 2), True)
    """

    n_features: int
    target_kind: str
    labels: tuple[Label, ...] = ()
    columns: tuple[Column, ...] = ()
    has_header: bool = False
    sparse: bool = False
    first_index: int = 1
    precomputed: bool = False

    @property
    def features(self) -> list[Column]:
        """The columns that X holds, in its order."""
        return [column for column in self.columns if column.is_feature]

    @property
    def target(self) -> Column | None:
        """The column of the labels, if there is one."""
        return next((column for column in self.columns if column.kind == "target"), None)

    def as_dict(self) -> dict[str, Any]:
        """The schema in JSON's types."""
        return _with_lists(self) | {"columns": [_with_lists(column) for column in self.columns]}

    @classmethod
    def from_dict(cls, saved: Any) -> "Schema":
        """The inverse of `as_dict`. Anything that `as_dict` cannot have given raises an InputError."""
        with suppress(AttributeError, TypeError, ValueError):
            columns = tuple(Column(**_checked(column)) for column in saved.get("columns", ()))
            schema = replace(cls(**_checked(saved)), columns=columns)
            counts = (len(schema.features), sum(column.kind == "target" for column in columns))
            adds_up = counts == (schema.n_features, schema.target_kind != "none") or not (columns or schema.has_header)
            allowed = ("number", "target", "ignored") if schema.sparse else ("number", "category", "target", "ignored")
            is_sound = all(c.kind in allowed and (c.kind == "category" or not c.categories) for c in columns)
            if adds_up and is_sound and bool(schema.labels) == (schema.target_kind == "classes"):
                return schema
        raise InputError("The saved description of the data is damaged. Fit and save the model again.")


def _with_lists(record: Column | Schema) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in vars(record).items()}


def _is_list_of(kind: type, value: Any) -> bool:
    return type(value) is list and all(type(entry) is kind for entry in value) and len(set(value)) == len(value)


_IS_VALID: dict[str, Callable[[Any], bool]] = {
    "n_features": lambda value: type(value) is int and 0 < value <= MAX_FEATURES,
    "target_kind": lambda value: type(value) is str and value in ("classes", "quantity", "none"),
    "labels": lambda value: _is_list_of(str, value) or (_is_list_of(int, value) and max(map(abs, value)) < 2**63),
    "columns": lambda value: type(value) is list,
    "first_index": lambda value: type(value) is int and value in (0, 1),
    "categories": lambda value: _is_list_of(str, value),
    "span": lambda value: _is_list_of(float, value) and len(value) in (0, 2) and all(map(math.isfinite, value)),
    **dict.fromkeys(["name", "kind"], lambda value: type(value) is str),
    **dict.fromkeys(["has_header", "sparse", "precomputed", "as_typed"], lambda value: type(value) is bool),
}


def _checked(saved: dict[str, Any]) -> dict[str, Any]:
    if not all(name in _IS_VALID and _IS_VALID[name](value) for name, value in saved.items()):
        raise ValueError
    return {name: tuple(value) if isinstance(value, list) else value for name, value in saved.items()}
