"""Checked access to the fields of a model file. The compiled loops test no index, so every one is tested here."""

import json
import sys
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats, Matrix
from optml.io.models.archive import DamagedError

Shape = tuple[int | None, ...]  # None allows any length


class Fields:
    """One JSON object of the file. Each getter returns a value of the stated type and shape, or names the field."""

    def __init__(self, values: dict[str, Any], place: str = "") -> None:
        self.values, self.place = values, place

    def has(self, name: str) -> bool:
        return self.values.get(name) is not None

    def require(self, holds: Any, name: str, wanted: str) -> None:
        if not holds:
            raise self.damaged(name, wanted)

    def damaged(self, name: str, wanted: str) -> DamagedError:
        return DamagedError(f"{self.place}{name} must be {wanted}")

    def part(self, name: str) -> "Fields":
        return Fields(self._typed(name, "an object", dict), f"{self.place}{name}.")

    def plain_part(self, name: str) -> "Fields":
        """A part with no array anywhere inside."""
        part = self.part(name)
        try:
            json.dumps(part.values)
        except TypeError:
            raise self.damaged(name, "free of arrays") from None
        return part

    def parts(self, name: str, count: int | None = None) -> list["Fields"]:
        entries = self.listed(name, dict, count=count)
        return [Fields(entry, f"{self.place}{name}[{k}].") for k, entry in enumerate(entries)]

    def listed(self, name: str, *types: type, count: int | None = None) -> list[Any]:
        entries = self._typed(name, "a list", list)
        kinds = " or ".join(kind.__name__ for kind in types)
        self.require(all(type(entry) in types for entry in entries), name, f"a list of {kinds}")
        self.require(count in (None, len(entries)), name, f"a list of {count} entries")
        return entries

    def text(self, name: str, choices: Collection[str] | None = None) -> str:
        value = self._typed(name, "text", str)
        self.require(choices is None or value in choices, name, f"one of {', '.join(choices or ())}")
        return value

    def flag(self, name: str) -> bool:
        return self._typed(name, "true or false", bool)

    def whole(self, name: str, low: int = 0, high: int = sys.maxsize) -> int:
        value = self._typed(name, "a whole number", int)
        self.require(low <= value <= high, name, f"from {low} to {high}")
        return value

    def number(self, name: str, finite: bool = True) -> float:
        value = self._typed(name, "a number", int, float)
        self.require(abs(value) <= sys.float_info.max or not (finite or type(value) is int), name, "finite")
        return float(value)

    def array(self, name: str, shape: Shape, kinds: str) -> np.ndarray:
        """`kinds` are numpy's letters for the types of entry that are allowed."""
        array = self._typed(name, "an array", np.ndarray)
        fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
        self.require(fits, name, f"of shape {shape}, not {array.shape}".replace("None", "any"))
        self.require(array.dtype.kind in kinds, name, f"of another type than {array.dtype}")
        return array

    def floats(self, name: str, *shape: int | None) -> Floats:
        array = self.array(name, shape, "f")
        self.require(array.dtype == np.float64 and np.isfinite(array).all(), name, "finite float64 numbers")
        return array

    def indices(self, name: str, *shape: int | None, below: int) -> np.ndarray:
        array = self.array(name, shape, "i")
        self.require(not array.size or 0 <= array.min() <= array.max() < below, name, f"from 0 to {below - 1}")
        return array

    def matrix(self, name: str, n_rows: int | None, n_columns: int) -> Matrix:
        """What `stored_matrix` wrote."""
        if not isinstance(self.values.get(name), dict):
            return self.floats(name, n_rows, n_columns)
        part = self.part(name)
        part.whole("n_columns", n_columns, n_columns)
        values = part.floats("values", None)
        columns = part.indices("columns", len(values), below=n_columns)
        starts = part.indices("row_starts", None if n_rows is None else n_rows + 1, below=len(values) + 1)
        rising = len(starts) and starts[0] == 0 and starts[-1] == len(values) and (np.diff(starts) >= 0).all()
        part.require(rising, "row_starts", "rising from 0 to the number of values")
        return sparse.csr_array((values, columns, starts), shape=(len(starts) - 1, n_columns))

    def _typed(self, name: str, wanted: str, *types: type) -> Any:
        value = self.values.get(name)
        self.require(type(value) in types, name, wanted)
        return value


def stored_matrix(matrix: Matrix) -> Any:
    """A dense matrix as it is, and a sparse one as compressed rows."""
    if isinstance(matrix, np.ndarray):
        return matrix
    rows = sparse.csr_array(matrix)
    return {"n_columns": rows.shape[1], "values": rows.data, "columns": rows.indices, "row_starts": rows.indptr}
