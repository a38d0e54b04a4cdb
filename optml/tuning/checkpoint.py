"""A search's results so far, in one file of numeric arrays and JSON. Reading it runs no code.

The method's own state is not stored. It is run again from the same seed, and meets the recorded scores.
"""

import json
import os
import tempfile
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from optml.core.errors import InputError, SolverError
from optml.tuning.criteria import Criterion, Evaluation
from optml.tuning.search_space import Key, SearchSpace

_FORMAT = "optml search checkpoint 1"


class Checkpoint:
    """`identity` holds a digest of each thing that the results depend on. A search without a seed takes the file's."""

    def __init__(self, path: Any, identity: dict[str, str], seed: int) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint is {path!r}. Give the path of a file, or None.")
        self.path, self.identity, self.seed = Path(path).expanduser().resolve(), identity, seed
        self.results: dict[Key, Evaluation] = {}
        self.state: dict[str, np.ndarray] = {}
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{self.path} is not the checkpoint of a search, nor a plain file. Give another path.")
        if self.path.exists() and self.path.stat().st_size:
            self._read()

    def _read(self) -> None:
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                self.state = dict(archive)
            record = json.loads(self.state.pop("record").tobytes())[_FORMAT]
            self.seed = int(record["seed"])
            self.results = {_as_key(key): _as_result(fields) for key, fields in record["results"]}
            changed = [name for name, digest in self.identity.items() if record["identity"][name] != digest]
        except (OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{self.path} is not the checkpoint of a search. Give another path.") from None
        if changed:
            raise InputError(
                f"{self.path} is the checkpoint of another search: it differs in {' and '.join(changed)}. "
                "Give another path, or delete the file to start afresh."
            )

    def resume(self, criterion: Criterion) -> dict[Key, Evaluation]:
        """The recorded results. A new file is written at once, so that a bad path shows before any work is done."""
        if self.results:
            criterion.restore(self.state)
        else:
            self.save({}, criterion)
        self.state = {}
        return self.results

    def save(self, results: dict[Key, Evaluation], criterion: Criterion) -> None:
        """Replace the file in one step, so that a kill at any moment leaves a whole one."""
        rows = [(key, vars(result)) for key, result in results.items()]
        text = json.dumps({_FORMAT: {"identity": self.identity, "seed": self.seed, "results": rows}}, default=_plain)
        arrays: dict[str, Any] = {"record": np.frombuffer(text.encode(), np.uint8), **criterion.state()}
        try:
            with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=f".{self.path.name}.") as folder:
                with (draft := Path(folder, "draft")).open("wb") as file:
                    np.savez(file, **arrays)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self.path)
        except OSError as error:
            raise InputError(f"Cannot write the checkpoint {self.path}: {error.strerror}. Give another path.") from None


def identity(criterion: Criterion, space: SearchSpace, settings: Any, seed: int | None) -> dict[str, str]:
    """Budgets, iterations and workers are no part of it, so a search may resume with more of them."""
    study = criterion.study
    parts = {
        "data": vars(study.data),
        "estimator": study.estimator,
        "space": list(space.written().items()),
        "folds": criterion.splits,
        "scoring": study.scoring,
        "settings": settings,
        "seed": seed,
    }
    return {name: joblib.hash(_described(part), "sha1") for name, part in parts.items()}


def _described(value: Any) -> Any:
    """The value in parts that hash alike in every process. A lambda has no name to go by, so code stands for itself."""
    if isinstance(value, dict):
        return {key: _described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return _described([value.__code__, value.__defaults__, [cell for cell in cells if not callable(cell)]])
    if isinstance(value, CodeType):
        return _described([value.co_code, value.co_consts, value.co_names])
    if isinstance(value, partial):
        return _described([value.func, value.args, value.keywords])
    if isinstance(value, type):
        return value.__qualname__
    if hasattr(value, "get_params"):
        own = {name: item for name, item in value.get_params(deep=False).items() if name not in ("n_jobs", "verbose")}
        return _described([type(value), own])
    if hasattr(value, "iloc"):
        return [str(list(getattr(value, "columns", []))), value.to_numpy()]
    if sparse.issparse(value):
        return [value.shape, value.data, value.indices, value.indptr]
    return _described(vars(value)) if callable(value) and hasattr(value, "__dict__") and vars(value) else value


def _plain(value: Any) -> Any:
    return [isinstance(value, ValueError), str(value)] if isinstance(value, Exception) else value.tolist()


def _as_key(values: list[Any]) -> Key:
    return tuple(tuple(value) if isinstance(value, list) else value for value in values)


def _as_result(fields: dict[str, Any]) -> Evaluation:
    result, error = Evaluation(**fields), fields["error"]
    return replace(
        result,
        fold_scores=tuple(result.fold_scores),
        error=error and (InputError if error[0] else SolverError)(error[1]),
    )
