"""The search space: a box whose axes are log ranges, whole numbers or lists."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError, SizeLimitError
from optml.core.validation import positive, whole
from optml.tuning.parameter_names import own_name, short_name
from optml.tuning.pipelines import Estimator

Key: TypeAlias = tuple[Any, ...]  # names a candidate in plain numbers

MAX_CHOICES = 10_000
_EDGE = 0.02  # of a range's length; about the step between two values that are rounded to two digits


@dataclass(frozen=True)
class LogRange:
    """An axis in log₁₀ of the value. `usual` is a value worth trying first."""

    low: float
    high: float
    usual: float = math.nan

    @property
    def bounds(self) -> tuple[float, float]:
        return math.log10(self.low), math.log10(self.high)

    def value(self, coordinate: float) -> float:
        """Two digits, or more in a narrow range: closer values score alike, and a settled swarm costs no new fits."""
        start, end = self.bounds
        if coordinate <= start or start == end:
            return self.low
        if coordinate >= end:
            return self.high
        digits = 2 + max(0, math.ceil(-math.log10(end - start)))
        return min(max(rounded(10**coordinate, digits), self.low), self.high)

    def key(self, value: Any) -> float | tuple[float, ...]:
        return tuple(np.ravel(value).tolist()) if np.ndim(value) else float(value)

    def from_key(self, key: float | tuple[float, ...]) -> float | Floats:
        return np.array(key) if isinstance(key, tuple) else key

    def spread(self, count: int) -> list[float]:
        return list(dict.fromkeys(self.value(x) for x in np.linspace(*self.bounds, count).tolist()))

    def edge(self, value: Any) -> str | None:
        start, end = self.bounds
        if start == end or np.ndim(value):
            return None
        share = (math.log10(value) - start) / (end - start)
        if share <= _EDGE:
            return "low"
        return "high" if share >= 1 - _EDGE else None

    def written(self) -> tuple[float, float]:
        return self.low, self.high


@dataclass(frozen=True)
class Choices:
    """An axis with one unit of length for each listed value."""

    values: list[Any]

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, float(len(self.values))

    def value(self, coordinate: float) -> Any:
        return self.values[min(int(coordinate), len(self.values) - 1)]

    def key(self, value: Any) -> int:
        return self._places[_identity(value)]

    def from_key(self, key: int) -> Any:
        return self.values[key]

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {_identity(value): at for at, value in enumerate(self.values)}

    def spread(self, count: int) -> list[Any]:
        return self.values

    def edge(self, value: Any) -> str | None:
        """Only three or more numbers have an inside."""
        if len(self.values) < 3 or not all(isinstance(own, Real) for own in self.values):
            return None
        return {min(self.values): "low", max(self.values): "high"}.get(value)

    def written(self) -> list[Any]:
        return self.values


class SearchSpace:
    """Turns positions in the box from `low` to `high` into parameter values."""

    def __init__(self, space: Mapping[str, Any], default: Callable[[str], Any]) -> None:
        self.axes = {name: _axis(name, default(name) if kind is None else kind) for name, kind in space.items()}
        self.low, self.high = np.array([axis.bounds for axis in self.axes.values()]).T
        usual = np.log10([getattr(axis, "usual", math.nan) for axis in self.axes.values()])
        self.usual = (usual - self.low) / np.maximum(self.high - self.low, 1e-300)  # in the unit cube, or NaN

    def params(self, position: Floats) -> dict[str, Any]:
        """The candidate at a position."""
        return {name: axis.value(float(x)) for (name, axis), x in zip(self.axes.items(), position, strict=True)}

    def key(self, params: dict[str, Any]) -> Key:
        return tuple(axis.key(params[name]) for name, axis in self.axes.items())

    def candidate(self, key: Key) -> dict[str, Any]:
        """The inverse of `key`."""
        return {name: axis.from_key(own) for (name, axis), own in zip(self.axes.items(), key, strict=True)}

    def edges(self, params: dict[str, Any]) -> dict[str, str]:
        """The parameters that lie at the "low" or the "high" end of their axis."""
        return {name: end for name, axis in self.axes.items() if (end := axis.edge(params[name]))}

    def written(self) -> dict[str, Any]:
        """The space as a user would write it."""
        return {name: axis.written() for name, axis in self.axes.items()}


def default_names(model: Estimator) -> list[str]:
    """What is searched when no space is given: C, nu and epsilon where the model has them, and the kernel's gamma."""
    own = [name for name in ("C", "lambda", "nu", "epsilon") if own_name(model, name)]
    if not own:
        kind = type(model).__name__
        raise InputError(f"{kind} has no C, nu or epsilon, so there is no default space. Pass space={{...}}.")
    return [*own, "gamma"] if getattr(model, "kernel", None) in ("rbf", "poly", "sigmoid") else own


def _axis(name: str, kind: Any) -> LogRange | Choices:
    if isinstance(kind, LogRange):
        return kind
    if isinstance(kind, tuple) and len(kind) == 2 and all(map(_is_number, kind)):
        return _range(name, kind)
    if isinstance(kind, np.ndarray):
        return _choices(name, list(kind) if kind.ndim > 1 else kind.tolist())
    return _choices(name, kind)


def _range(name: str, ends: tuple[Any, Any]) -> LogRange | Choices:
    """A degree runs over whole numbers, and anything else over its logarithm."""
    counts = short_name(name) == "degree"
    low, high = (
        whole(end, name, 0) if counts else positive(end, f"Each end of the log range of {name}") for end in ends
    )
    if low > high:
        raise InputError(f"The range of {name} is {ends!r}. Write it as (low, high).")
    return _choices(name, range(int(low), int(high) + 1)) if counts else LogRange(low, high)


def _choices(name: str, values: object) -> Choices:
    if not isinstance(values, Sequence) or isinstance(values, str) or not values:
        raise InputError(f"The space of {name} is {values!r}. Give (low, high) for a log range, or a list of values.")
    if len(values[: MAX_CHOICES + 1]) > MAX_CHOICES:
        raise SizeLimitError(f"The space of {name} lists more than {MAX_CHOICES:,} values. Give a range (low, high).")
    distinct = {_identity(value): value for value in values}
    return Choices(list(distinct.values()))


def _is_number(value: object) -> bool:
    """Text such as "1/3" counts as one."""
    if isinstance(value, str):
        return value[-1:].isdigit()
    return isinstance(value, Real) and not isinstance(value, bool)


def _identity(value: object) -> object:
    return (type(value), value) if np.isscalar(value) else id(value)


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
