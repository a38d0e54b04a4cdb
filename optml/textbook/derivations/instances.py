"""Small data sets and parameters on which a wrong program shows itself, and ways to make one smaller."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, cycle, islice
from typing import Any

import cvxpy as cp
import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError
from optml.symbolic import algebra
from optml.symbolic.algebra import FEATURES, POINTS, Expr, dimensions_of, name_of
from optml.symbolic.binding import bind
from optml.symbolic.posing import pose
from optml.symbolic.statement import Statement, Target
from optml.symbolic.values import Values

COSTS = (1.0, 0.1, 10.0, 0.5, 3.0, 0.02, 100.0)  # their number is prime to that of the kinds, so all pairs occur
_WEIGHTS = (2.0, 0.5, 3.0, 1.0, 0.3, 5.0, 0.7)  # milder, since a statement may multiply several
_EXTREME_FACTORS = (1000.0, 0.01)  # a wrong bound such as αᵢ ≤ 50 shows only beyond the usual weights
_SHARES = (0.3, 0.1, 0.7, 0.4, 0.2, 0.8, 0.6)
_SHARE_LETTERS = ("nu", "tau", "epsilon", "delta")  # which most texts keep below 1
_LENGTHS = ((4, 2), (2, 6), (3, 3))  # of an unknown and of other dimensions: equations need few rows, and bounds many
_REDRAWS = 24  # of a plain program's values, to find some with an optimum
_INFINITE_EVERY = 4  # instances, one may have none: a missing constraint can show only there
_LARGE = 100  # an unknown past this, on such small numbers, is running away
_DRAWS = 200  # of parameters, to meet a statement's assumptions


@dataclass(frozen=True)
class Instance:
    """Points with labels ±1, real targets or neither, and parameters. A plain program has only the parameters."""

    kind: str
    X: Floats | None = None
    y: Floats | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    lengths: Mapping[str, int] = field(default_factory=dict)

    @property
    def C(self) -> float:
        return float(self.parameters["C"])

    @property
    def n_points(self) -> int:
        return 0 if self.X is None else len(self.X)

    def having(self, **parameters: Any) -> "Instance":
        return replace(self, parameters={**self.parameters, **parameters})

    def values_for(self, statement: Statement) -> Values:
        return bind(statement, self.X, self.y, self.parameters, lengths=self.lengths)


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


def seeded_instances(seed: int, target: Target | None = "classes") -> Iterator[Instance]:
    """An endless stream that takes the kinds, and the costs, in turn."""
    rng, kinds = np.random.default_rng(seed), list(KINDS.items())
    for number in count():
        kind, draw = kinds[number % len(kinds)]
        X, labels = draw(rng)
        targets = X[:, 0] / 2 + labels * (1 + np.arange(len(X)) % 3)
        y = {"classes": labels, "values": targets, None: None}[target]
        yield Instance(kind, X, y, {"C": COSTS[number % len(COSTS)]})


def instances_of(statement: Statement, seed: int) -> Iterator[Instance]:
    """Values for every given letter of a statement. The stream is endless, unless there is nothing to vary."""
    if statement.is_concrete:
        yield Instance("as stated")
        return
    rng, turns = np.random.default_rng(seed), count()
    if statement.has_data:
        for turn, drawn in zip(turns, seeded_instances(seed, statement.target), strict=True):
            lengths = {name: n for name, n in _lengths(statement, turn).items() if name not in (POINTS, FEATURES)}
            yield with_trial_values(statement, replace(drawn, parameters={}, lengths=lengths), rng, turn)
    for number in count(1):
        for turn in islice(turns, _REDRAWS):
            instance = Instance(f"random {number}", lengths=_lengths(statement, turn))
            instance = with_trial_values(statement, instance, rng, turn)
            if _is_telling(statement, instance, may_be_infinite=number % _INFINITE_EVERY == 0):
                break
        yield instance


def with_extreme_weights(instances: Iterable[Instance]) -> Iterator[Instance]:
    """Those that have weights such as C, with these made far larger and far smaller in turn."""
    for instance, factor in zip(instances, cycle(_EXTREME_FACTORS)):
        numbers = {name: value for name, value in instance.parameters.items() if not np.ndim(value)}
        if weights := {name: factor * value for name, value in numbers.items() if name not in _SHARE_LETTERS}:
            yield instance.having(**weights)


def _lengths(statement: Statement, turn: int) -> dict[str, int]:
    own, other = _LENGTHS[turn % len(_LENGTHS)]
    given = {dimension: other for entry in statement.parameters for dimension in dimensions_of(entry)}
    return given | {dimension: own for entry in statement.unknowns for dimension in dimensions_of(entry)}


def _is_telling(statement: Statement, instance: Instance, may_be_infinite: bool) -> bool:
    """Random matrices often leave no optimum, and only for an LP or a QP can that always be proved.

    The solver's word only picks the instances here. It decides nothing.
    """
    try:
        problem = pose(statement, instance.values_for(statement)).problem
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            problem.solve("CLARABEL")
    except (InputError, cp.SolverError):
        return False
    if problem.status != cp.OPTIMAL:
        return may_be_infinite and problem.is_qp()
    return all(np.abs(variable.value).max() < _LARGE for variable in problem.variables())


def with_trial_values(statement: Statement, instance: Instance, rng: np.random.Generator, number: int) -> Instance:
    """The instance with a value for each parameter that has none, such that the statement's assumptions hold."""
    lengths = dict(instance.lengths)
    if instance.X is not None:
        lengths |= {POINTS: len(instance.X), FEATURES: instance.X.shape[1]}
    for attempt in range(_DRAWS):
        drawn = {}
        for place, entry in enumerate(statement.parameters):
            turn = number + 4 * place if not attempt else int(rng.integers(2 * len(_WEIGHTS)))
            shape = [lengths.get(dimension, 2) for dimension in dimensions_of(entry)]
            drawn[name_of(entry)] = (
                _array(entry, shape, rng, (number + attempt) >> place) if shape else _scalar(entry, instance, turn)
            )
        trial = replace(instance, parameters={**drawn, **instance.parameters})
        try:
            values = trial.values_for(statement)
        except InputError as error:
            failure = error
            continue
        edges = [values(algebra.surplus(rule)) == 0 for rule in statement.assumptions if rule.rel_op != "=="]
        if attempt >= _DRAWS // 2 or not any(edge.any() for edge in edges):  # on its edge, a dual may divide by 0
            return trial
    raise failure


def _scalar(entry: Expr, instance: Instance, turn: int) -> float:
    """ν is near the largest that the labels allow, where the ν-SVM most often has a margin."""
    if name_of(entry) == "nu" and instance.y is not None and (abs(instance.y) == 1).all():
        return round(0.8 * (1 - abs(float(instance.y.mean()))), 3) or _SHARES[0]
    choices = _SHARES if name_of(entry) in _SHARE_LETTERS else _WEIGHTS
    return choices[turn % len(choices)]


def _array(entry: Expr, shape: list[int], rng: np.random.Generator, turn: int) -> Floats:
    """Small whole numbers. Every other time they are positive, which more often gives a finite optimum."""
    letter = algebra.letter_of(entry)
    if isinstance(letter, algebra.Definite):
        root = rng.integers(-2, 3, shape)
        return np.asarray(root @ root.T + np.eye(shape[0]))
    return rng.integers(1 if letter.is_positive or turn % 2 else -3, 5, shape).astype(float)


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
    numbers = {name: value for name, value in instance.parameters.items() if not np.ndim(value)}
    is_resizable = X is not None and len(numbers) == len(instance.parameters)
    if X is not None and is_resizable:
        for rows in _fewer_rows(len(X)):
            if len(rows) > 1 and (y is None or len(set(y[rows])) > 1):
                yield replace(instance, X=X[rows], y=None if y is None else y[rows])
    for name, value in numbers.items():
        if value != 1 and name not in _SHARE_LETTERS:
            yield from (instance.having(**{name: simple}) for simple in (1.0, 2.0) if simple != value)
    if X is None or not is_resizable:
        return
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
