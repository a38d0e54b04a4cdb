"""Digests of what a search's results depend on, which come out the same in every process and wherever code lives.

A function or a class counts by its name alone. What it does is checked by running it: see `behaviour`.
"""

from dataclasses import dataclass
from functools import partial
from inspect import isroutine
from numbers import Number
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from optml.tuning.criteria import Criterion
from optml.tuning.methods import Method, MethodOptions
from optml.tuning.search_space import SearchSpace

_NO_EFFECT = ("n_jobs", "verbose")  # parameters that change no score
_DEEPEST = 20  # levels of containers and steps; a user's object may hold itself


@dataclass(frozen=True)
class Identity:
    """Budgets, iterations and workers are no part of it, so a search may resume with more of them."""

    criterion: Criterion
    space: SearchSpace
    method: str | Method
    criterion_name: str
    options: MethodOptions
    seed: int | None

    def digests(self) -> dict[str, str]:
        study, options = self.criterion.study, self.options
        swarm = options.n_particles, options.inertia, options.cognitive, options.social
        parts = {
            "data": vars(study.data),
            "estimator": study.estimator,
            "space": list(self.space.written().items()),
            "folds": self.criterion.splits,
            "scoring": study.scoring,
            "settings": (self.method, self.criterion_name, swarm, options.per_feature, study.train_scores),
            "seed": self.seed,
        }
        return {name: digest(part) for name, part in parts.items()}


def digest(value: object) -> str:
    return joblib.hash(_described(value, _DEEPEST), "sha1")


def _described(value: Any, depth: int) -> object:
    """The value in plain numbers, text, arrays, lists and dicts."""
    if isinstance(value, Number | str | bytes | np.ndarray | np.generic | None):
        return value
    if isinstance(value, type) or isroutine(value):
        return getattr(value, "__qualname__", "")
    if not depth:
        return None
    if isinstance(value, dict):
        return {key: _described(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item, depth - 1) for item in value]
    if hasattr(value, "iloc"):
        return [str(list(getattr(value, "columns", []))), value.to_numpy()]
    if sparse.issparse(value):
        rows = value.tocsr()
        return [rows.shape, rows.data, rows.indices, rows.indptr]
    if isinstance(value, partial):
        return _described([value.func, value.args, value.keywords], depth - 1)
    if hasattr(value, "get_params"):
        params = {name: item for name, item in value.get_params(deep=False).items() if name not in _NO_EFFECT}
        return _described([type(value), params], depth - 1)
    if type(value).__module__.startswith("sklearn.metrics"):  # a scorer names its metric and that one's arguments
        return repr(value) if " at 0x" not in repr(value) else type(value).__qualname__
    return type(value).__qualname__
