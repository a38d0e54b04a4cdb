"""Gives a statement's letters their values, and checks that they fit it."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from optml.core.errors import InputError
from optml.core.rationals import to_float, to_fraction, to_fractions
from optml.symbolic import algebra
from optml.symbolic.algebra import FEATURES, POINTS, Expr, dimensions_of, name_of
from optml.symbolic.statement import Statement
from optml.symbolic.typed import read_name
from optml.symbolic.values import Array, Values

_SHAPES = ("one number", "a list of numbers", "a table of numbers")


def named_parameters(statement: Statement, parameters: Mapping[str, Any] | None) -> dict[str, Any]:
    """The values by their letters' own names, so "lambda" for λ. A letter that the statement lacks is refused."""
    named = {}
    for key, value in (parameters or {}).items():
        name = key if key in statement.parameter_names else read_name(key)
        if name not in statement.parameter_names:
            known = ", ".join(statement.parameter_names)
            others = f"Its parameters are {known}" if known else "It has no parameters"
            raise InputError(f"The statement has no {key} to set. {others}.")
        named[name] = value
    return named


def bind(
    statement: Statement,
    X: Any = None,
    y: ArrayLike | None = None,
    parameters: Mapping[str, Any] | None = None,
    weights: ArrayLike | None = None,
    *,
    exact: bool = False,
    lengths: Mapping[str, int] | None = None,
) -> Values:
    """Values for every given letter, in floats or, if `exact`, in Fractions. Labels must already be ±1."""
    given = named_parameters(statement, parameters)
    if missing := [name for name in statement.parameter_names if name not in given]:
        raise InputError(f"Give a value for {' and '.join(missing)}, as in parameters={{{missing[0]!r}: 1}}.")
    if statement.has_data and X is None and not lengths:
        raise InputError("The statement has data points xᵢ, so it needs X.")
    if statement.target and y is None:
        raise InputError(
            f"The statement has {'labels' if statement.target == 'classes' else 'targets'}, so it needs y."
        )
    given |= {name_of(entry): X if name_of(entry) == "x" else y for entry in statement.data}

    found, letters = dict(lengths or {}), {}
    for entry in (*statement.data, *statement.parameters):
        if (value := given[name_of(entry)]) is not None:
            letters[name_of(entry)] = array = _as_array(value, entry, exact)
            for dimension, length in zip(dimensions_of(entry), np.shape(array), strict=True):
                if found.setdefault(dimension, length) != length:
                    counted = {POINTS: "points", FEATURES: "features"}.get(dimension, "entries in the other letters")
                    raise InputError(
                        f"{name_of(entry)} has length {length}, but there are {found[dimension]} {counted}."
                    )
    if not lengths and (loose := [name_of(u) for u in statement.unknowns if not set(dimensions_of(u)) <= set(found)]):
        raise InputError(f"Nothing gives the length of {loose[0]}. Write its entries out, or use it with given data.")
    counts = None if weights is None else _as_array(weights, algebra.generic(algebra.size("weights"), [POINTS]), exact)
    if counts is not None and (len(counts) != found.get(POINTS) or not (counts > 0).all()):
        raise InputError("weights must hold one positive number for each point.")
    number: Callable[[Fraction], Any] = Fraction if exact else float
    values = Values(letters, found, number, counts)
    _require_assumptions(statement, values)
    return values


def _as_array(value: Any, entry: Expr, exact: bool) -> Any:
    name, rank = name_of(entry), len(dimensions_of(entry))
    if issparse(value) and rank == 2 and not exact:
        return value
    cells = value if isinstance(value, np.ndarray) or issparse(value) else np.array(value, dtype=object)
    if cells.ndim != rank or 0 in cells.shape:
        raise InputError(f"{name} must be {_SHAPES[rank]} in this statement.")
    if not rank:
        fraction = to_fraction(cells.item(), name)
        return fraction if exact else to_float(fraction, name)
    array = to_fractions(cells, name, rank) if exact or cells.dtype.kind not in "fiub" else cells
    if not exact and not np.isfinite(array := array.astype(float, copy=False)).all():
        raise InputError(f"{name} has an entry that is not a finite number.")
    return array


def _require_assumptions(statement: Statement, values: Values) -> None:
    for entry in (*statement.data[1:], *statement.parameters):
        letter, value = algebra.letter_of(entry), values.letters[name_of(entry)]
        if letter.is_positive and np.any(value < 0):
            raise InputError(f"{letter.name} must not be negative: a statement's scalar parameters are positive.")
        if isinstance(letter, algebra.Sign) and np.any(abs(value) != 1):
            raise InputError(f"The labels {letter.name} must be +1 and −1.")
        if isinstance(letter, algebra.Definite) and not _is_semidefinite(values(entry).astype(float)):
            raise InputError(
                f"{letter.name} must be symmetric with no negative eigenvalue, or the problem is not convex."
            )
    for assumption in statement.assumptions:
        slack = values(algebra.surplus(assumption))
        if not np.all({"==": slack == 0, "<": slack > 0, ">": slack > 0}.get(assumption.rel_op, slack >= 0)):
            raise InputError(
                f"The statement needs {statement.notation().write(assumption)}, and these values break it."
            )


def _is_semidefinite(matrix: Array) -> bool:
    rounding = len(matrix) * np.finfo(float).eps * np.abs(matrix).sum(axis=1).max()
    return bool(np.abs(matrix - matrix.T).max() <= rounding and np.linalg.eigvalsh(matrix)[0] >= -rounding)
