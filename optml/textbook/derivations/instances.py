"""Small two-class data sets on which a wrong program shows itself, and ways to make one smaller."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from optml.core.arrays import Floats

COSTS = (1.0, 0.1, 10.0, 0.5, 3.0, 0.02, 100.0)  # their number is prime to that of the kinds, so all pairs occur


@dataclass(frozen=True)
class Instance:
    """Points, labels ±1 and a cost C."""

    kind: str
    X: Floats
    y: Floats
    C: float


Points = tuple[Floats, Floats]


def _overlapping(rng: np.random.Generator) -> Points:
    n_points, n_features = rng.integers(5, 11), rng.integers(1, 4)
    return rng.integers(-3, 4, (n_points, n_features)).astype(float), rng.permutation(np.resize([1.0, -1.0], n_points))


def _separable(rng: np.random.Generator) -> Points:
    X, y = _overlapping(rng)
    X[:, 0] = y * (np.abs(X[:, 0]) + 1) + X[:, 1:].sum(axis=1)
    return X, y


def _off_centre(rng: np.random.Generator) -> Points:
    """One class lies behind the other, seen from the origin, so that no plane through the origin will do."""
    X, y = _overlapping(rng)
    return np.abs(X) + np.where(y > 0, 6.0, 2.0)[:, None], y


def _unbalanced(rng: np.random.Generator) -> Points:
    X, y = _overlapping(rng)
    return X, y[0] * np.where(np.arange(len(y)) == 0, 1.0, -1.0)


def _duplicates(rng: np.random.Generator) -> Points:
    X, y = _separable(rng)
    rows = np.append(np.arange(len(y)), rng.integers(len(y), size=3))
    return X[rows], y[rows]


def _conflicting(rng: np.random.Generator) -> Points:
    X, y = _separable(rng)
    return np.vstack([X, X[0]]), np.append(y, -y[0])


def _collinear(rng: np.random.Generator) -> Points:
    X, y = (_separable if rng.random() < 0.5 else _overlapping)(rng)
    return np.outer(np.clip(X[:, 0], -4, 4), [1, rng.integers(-1, 2)]) + rng.integers(-1, 2, 2), y


def _wide(rng: np.random.Generator) -> Points:
    return rng.integers(-2, 3, (3, 5)).astype(float), rng.permutation([1.0, -1.0, rng.choice([1.0, -1.0])])


def _two_points(rng: np.random.Generator) -> Points:
    X, y = _separable(rng)
    rows = [np.argmax(y), np.argmin(y)]
    return X[rows], y[rows]


def _gaussian(rng: np.random.Generator) -> Points:
    y = rng.permutation(np.resize([1.0, -1.0], 12))
    return rng.normal(size=(12, 3)) + y[:, None] / 2, y


KINDS: dict[str, Callable[[np.random.Generator], Points]] = {
    "overlapping": _overlapping,
    "separable": _separable,
    "off-centre": _off_centre,
    "unbalanced": _unbalanced,
    "duplicates": _duplicates,
    "conflicting labels": _conflicting,
    "collinear": _collinear,
    "more features than points": _wide,
    "two points": _two_points,
    "Gaussian": _gaussian,
}


def seeded_instances(seed: int) -> Iterator[Instance]:
    """An endless stream that takes the kinds, and the costs, in turn."""
    rng, kinds = np.random.default_rng(seed), list(KINDS.items())
    for number in count():
        kind, draw = kinds[number % len(kinds)]
        yield Instance(kind, *draw(rng), COSTS[number % len(COSTS)])


def shrink(instance: Instance, fails: Callable[[Instance], bool], attempts: int = 120) -> Instance:
    """Simplify an instance step by step, for as long as it still `fails`."""
    candidates = _simpler(instance)
    for _ in range(attempts):
        candidate = next(candidates, None)
        if candidate is None:
            break
        if fails(candidate):
            instance, candidates = candidate, _simpler(candidate)
    return instance


def _simpler(instance: Instance) -> Iterator[Instance]:
    """Neighbours with fewer or smaller numbers, boldest first. Both classes stay, and no two points merge."""
    X, y = instance.X, instance.y
    for rows in _fewer_rows(len(y)):
        if len(set(y[rows])) == 2:
            yield replace(instance, X=X[rows], y=y[rows])
    if instance.C != 1:
        yield replace(instance, C=1.0)
    if instance.C not in (1, 2):
        yield replace(instance, C=2.0)
    for points in _smaller_points(X):
        if len(np.unique(points, axis=0)) == len(np.unique(X, axis=0)):
            yield replace(instance, X=points + 0.0)


def _fewer_rows(n_rows: int) -> Iterator[Any]:
    rows = np.arange(n_rows)
    if n_rows > 3:
        yield from np.array_split(rows, 2)
    yield from (np.delete(rows, row) for row in rows)


def _smaller_points(X: Floats) -> Iterator[Floats]:
    if X.shape[1] > 1:
        yield from (np.delete(X, column, axis=1) for column in range(X.shape[1]))
    if (np.round(X) != X).any():
        yield from (np.round(scale * X) for scale in (1, 2, 4, 10))
        return
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in X.T]).astype(float)
    yield from (moved for moved in (ranks, X - X[0], np.trunc(X / 2)) if np.abs(moved).sum() < np.abs(X).sum())
    for index in zip(*np.nonzero(X), strict=True):
        moved = X.copy()
        moved[index] -= np.sign(X[index])
        yield moved
