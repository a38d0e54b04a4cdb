"""Data whose cells already have types: .npz, .mat and Parquet files, and the data sets that have a name."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
import pandas as pd
from scipy import sparse

from optml.core.arrays import Matrix
from optml.core.errors import InputError
from optml.io.tables.cell_text import listed
from optml.io.tables.grid import Grid, to_words, written
from optml.io.tables.sparse_rows import SparseRows
from optml.io.tables.summary import FileSummary

BUILT_IN = ("breast-cancer", "iris", "wine", "digits", "horse-colic", "horse-colic-test")
_POINT_NAMES = {"x", "data", "features", "fea", "k"}
_LABEL_NAMES = {"y", "label", "labels", "target", "gnd"}
_HEAD_ROWS = 200


@dataclass
class TypedTable:
    """Columns with their names, or with None. `target` is the index of the labels, where the file says so."""

    columns: Sequence[np.ndarray]
    names: list[str] | None
    summary: FileSummary
    target: int | None = None

    @property
    def head(self) -> Grid:
        """The first rows."""
        return next(replace(self, columns=[cells[:_HEAD_ROWS] for cells in self.columns]).grids(()))

    def grids(self, as_text: Collection[int], whole: bool = True, keep: Collection[int] = ()) -> Iterator[Grid]:
        """All rows, as one Grid."""
        if not (self.columns and len(self.columns[0])):
            raise InputError("The file has no rows of data.")
        columns = [
            cells.astype(np.float64) if cells.dtype.kind in "iuf" and at not in as_text else to_words(cells)
            for at, cells in enumerate(self.columns)
        ]
        names = self.names or [str(at + 1) for at in range(len(columns))]
        rows = np.arange(len(columns[0]))
        kept = {at: np.array([written(cell) for cell in self.columns[at].tolist()], dtype=object) for at in keep}
        yield Grid(names, self.names is not None, columns, rows + 1, rows, self.summary, as_typed=kept)


def open_built_in(name: str, summary: FileSummary) -> TypedTable:
    """The data set of this name. Horse colic comes in a training and a test part."""
    name, summary.format = name.lower().replace("_", "-"), "built-in"
    if name not in BUILT_IN:
        raise InputError(f"There is no such file. Give a path, or a built-in name: {', '.join(BUILT_IN)}.")
    if name.startswith("horse-colic"):
        from optml.io.tables.horse_colic import load_horse_colic

        parts = load_horse_colic()
        X, y = parts[2:] if name.endswith("-test") else parts[:2]
        return TypedTable([*X.T, y], None, summary, X.shape[1])
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name.replace('-', '_')}")()
    return TypedTable([*bunch.data.T, bunch.target], [*map(str, bunch.feature_names), "target"], summary)


def open_parquet(file: BinaryIO, summary: FileSummary) -> TypedTable:
    summary.format = "Parquet"
    try:
        frame = pd.read_parquet(file)
    except ImportError:
        raise InputError("Parquet files need pyarrow: pip install pyarrow. Or save the data as CSV.") from None
    columns = [
        cells.to_numpy() if cells.dtype.kind in "iuf" else cells.astype(object).map(written).to_numpy(object)
        for _, cells in frame.items()
    ]
    return TypedTable(columns, [str(name).strip() for name in frame.columns], summary)


def open_npz(file: BinaryIO, summary: FileSummary) -> TypedTable | SparseRows:
    summary.format = "npz"
    with np.load(file, allow_pickle=False) as arrays:
        return _points_and_labels(dict(arrays), summary)


def open_mat(file: BinaryIO, summary: FileSummary) -> TypedTable | SparseRows:
    from scipy.io import loadmat

    summary.format = "MATLAB"
    return _points_and_labels(loadmat(file), summary)


def _points_and_labels(content: Mapping[str, Matrix], summary: FileSummary) -> TypedTable | SparseRows:
    """The one matrix, and the one vector with an entry for each of its rows. Among several, usual names decide."""
    arrays = {name: array for name, array in content.items() if getattr(array, "ndim", 0) in (1, 2)}
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and array.dtype.kind in "biuf"]
    matrices = [name for name in matrices if min(arrays[name].shape) > 1 or name.lower() in _POINT_NAMES]
    points = _only(matrices, _POINT_NAMES, "the points", "X")
    if points is None:
        raise InputError("The file holds no workbook and no matrix of numbers. Unpack it, or save the arrays X and y.")
    X = arrays.pop(points).astype(np.float64)
    vectors = [name for name, array in arrays.items() if np.prod(array.shape) == max(array.shape) == X.shape[0]]
    named = [name for name in arrays if name.lower() in _LABEL_NAMES]
    labels = _only(named or vectors, _LABEL_NAMES, "the labels", "y")
    summary.note(f"Took the points from {points!r}" + (f" and the labels from {labels!r}." if labels else "."))
    if labels is None and sparse.issparse(X):
        return SparseRows.of(X, np.full(X.shape[0], np.nan))
    if labels is None:
        return TypedTable([*X.T], None, summary)
    shape = arrays[labels].shape
    if np.prod(shape) != max(shape) or max(shape) not in X.shape:
        raise InputError(f"{labels!r} has the shape {shape}, and {points!r} {X.shape}. Give one label for each point.")
    y = np.ravel(arrays[labels].toarray() if sparse.issparse(arrays[labels]) else arrays[labels])
    if y.dtype.kind in "OS":  # MATLAB's cell array holds one small array for each label
        y = np.array([np.ravel(label)[0] for label in y]).astype(str)
    X = X if len(y) == X.shape[0] else X.T  # MATLAB code often has one point a column
    return SparseRows.of(X, y) if sparse.issparse(X) else TypedTable([*X.T, y], None, summary, X.shape[1])


def _only(names: list[str], usual: Collection[str], what: str, advice: str) -> str | None:
    names = [name for name in names if name.lower() in usual] or names
    if len(names) > 1:
        raise InputError(f"Any of the arrays {listed(names)} may hold {what}. Save just one of them, as {advice}.")
    return names[0] if names else None
