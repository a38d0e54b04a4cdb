"""A precomputed kernel in a data file: each row holds its label and its kernel value with every training row.

In LIBSVM's format, feature 0 may hold the row's number, as svm-train -t 4 asks. It is no kernel value.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats
from optml.core.errors import InputError
from optml.io.tables.dataset import Dataset
from optml.io.tables.schema import Schema


def as_kernel_matrices(train: Dataset, test: Dataset | None) -> tuple[Dataset, Dataset | None]:
    """Both data sets, with nothing but kernel values in X."""
    n_rows, width = train.X.shape
    numbered = not train.schema.columns and train.schema.first_index == 0 and width == n_rows + 1
    if width != n_rows and not numbered:
        raise InputError(
            f"A precomputed kernel has one column for each training row, but {train.reading.source} has {n_rows:,} "
            f"rows with a label and {width:,} other columns. Check --target, --ignore and --no-header."
        )
    schema = replace(train.schema, n_features=n_rows, sparse=False)
    if numbered:
        if not np.array_equal(_numbers(train)[:, 0], np.arange(1, n_rows + 1)):
            raise InputError("Feature 0 of a precomputed kernel must number the rows from 1. Sort the file by it.")
        schema = replace(schema, first_index=1)

    def converted(data: Dataset) -> Dataset:
        return replace(data, X=kernel_values(data, n_rows), schema=schema)

    return converted(train), None if test is None else converted(test)


def allowing_row_numbers(schema: Schema) -> Schema:
    """The schema by which to read new rows for a saved model, in a file that may have feature 0."""
    if schema.columns or schema.first_index == 0:
        return schema
    return replace(schema, n_features=schema.n_features + 1, first_index=0)


def kernel_values(data: Dataset, n_training_rows: int) -> Floats:
    """X without any row numbers."""
    return np.ascontiguousarray(_numbers(data)[:, -n_training_rows:])


def _numbers(data: Dataset) -> Floats:
    source = data.reading.source
    if text := [column.name for column in data.schema.features if column.kind != "number"]:
        raise InputError(f"The column {text[0]} of {source} holds text, not kernel values. Pass it to --ignore.")
    values = data.X.toarray() if sparse.issparse(data.X) else np.asarray(data.X)
    if np.isnan(values).any():
        raise InputError(f"{source} has missing kernel values, which cannot be imputed. Fill them in.")
    return values
