"""What the columns and labels of a training file meant, so that another file can be read in the same way."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Schema:
    """The layout of a data set. A LIBSVM file has no `columns`, and numbers its features from `first_index`."""

    n_features: int  # the width of X, before categories are encoded
    target_kind: str  # "classes", "quantity" or "none"
    labels: tuple[Label, ...] = ()  # the classes, sorted
    columns: tuple[Column, ...] = ()
    has_header: bool = False
    sparse: bool = False
    first_index: int = 1

    @property
    def features(self) -> list[Column]:
        """The columns that X holds, in its order."""
        return [column for column in self.columns if column.kind in ("number", "category")]

    @property
    def target(self) -> Column | None:
        return next((column for column in self.columns if column.kind == "target"), None)

    def as_dict(self) -> dict[str, Any]:
        """The schema in JSON's types."""
        columns = [vars(column) | {"categories": list(column.categories)} for column in self.columns]
        return vars(self) | {"labels": list(self.labels), "columns": columns}

    @classmethod
    def from_dict(cls, saved: Any) -> "Schema":
        """The inverse of `as_dict`. Anything that `as_dict` cannot have given raises an InputError."""
        _check(saved, _SCHEMA_FIELDS)
        for column in saved["columns"]:
            _check(column, _COLUMN_FIELDS)
        columns = tuple(Column(**column | {"categories": tuple(column["categories"])}) for column in saved["columns"])
        schema = cls(**saved | {"labels": tuple(saved["labels"]), "columns": columns})
        n_targets = sum(column.kind == "target" for column in columns)
        if columns and (len(schema.features), n_targets) != (schema.n_features, int(schema.target_kind != "none")):
            raise _damaged("columns")
        if bool(schema.labels) != (schema.target_kind == "classes"):
            raise _damaged("labels")
        if schema.sparse and any(column.kind == "category" for column in columns):
            raise _damaged("sparse")
        return schema


def is_list_of(kind: type, value: Any) -> bool:
    """Whether a value from JSON is a list of different entries of this type."""
    return type(value) is list and all(type(entry) is kind for entry in value) and len(set(value)) == len(value)


def is_one_of(words: Collection[str], value: Any) -> bool:
    """Whether a saved value, which may be of any type, is one of these words."""
    return type(value) is str and value in words


_Fields = dict[str, Callable[[Any], bool]]
_SCHEMA_FIELDS: _Fields = {
    "n_features": lambda value: type(value) is int and 0 < value <= MAX_FEATURES,
    "target_kind": lambda value: is_one_of(("classes", "quantity", "none"), value),
    "labels": lambda value: is_list_of(str, value) or (is_list_of(int, value) and max(map(abs, value)) < 2**63),
    "columns": lambda value: type(value) is list,
    "has_header": lambda value: type(value) is bool,
    "sparse": lambda value: type(value) is bool,
    "first_index": lambda value: type(value) is int and value in (0, 1),
}
_COLUMN_FIELDS: _Fields = {
    "name": lambda value: type(value) is str,
    "kind": lambda value: is_one_of(("number", "category", "target", "ignored"), value),
    "categories": lambda value: is_list_of(str, value),
    "as_typed": lambda value: type(value) is bool,
}


def _check(saved: Any, fields: _Fields) -> None:
    if not isinstance(saved, dict) or saved.keys() != fields.keys():
        raise _damaged("fields")
    for name, is_valid in fields.items():
        if not is_valid(saved[name]):
            raise _damaged(name)


def _damaged(part: str) -> InputError:
    return InputError(f"The saved description of the data is damaged ({part}). Fit and save the model again.")
