"""Every combination of the listed values, with evenly spaced points on each range."""

import math
from itertools import product
from typing import TypeVar

import numpy as np

from optml.core.errors import SizeLimitError
from optml.tuning.evaluator import Evaluator
from optml.tuning.methods import MethodOptions
from optml.tuning.parameter_names import short_name
from optml.tuning.search_space import Choices

T = TypeVar("T")

MAX_POINTS = 100_000
_POINTS_ON_A_RANGE = 10


def search(evaluator: Evaluator, options: MethodOptions, rng: np.random.Generator) -> None:
    """C varies fastest, so that each kernel is solved along C. The other axes go from the middle outwards, so that a
    good candidate comes early: it shows which others are hopeless, and a search that is cut short has it."""
    axes = evaluator.space.axes
    n_listed = math.prod(len(axis.values) for axis in axes.values() if isinstance(axis, Choices))
    n_ranges = sum(not isinstance(axis, Choices) and axis.low < axis.high for axis in axes.values())
    n_points = _POINTS_ON_A_RANGE
    if evaluator.budget.max_evaluations and n_ranges:
        affordable = (evaluator.budget.max_evaluations / n_listed) ** (1 / n_ranges)
        n_points = max(2, int(affordable + 1e-9))  # a whole root may come out a hair too small
    if (size := n_listed * n_points**n_ranges) > MAX_POINTS:
        raise SizeLimitError(f'The grid has {size:,} points, past the limit of {MAX_POINTS:,}. Use method="pso".')
    values = {name: axis.spread(n_points) for name, axis in axes.items()}
    costs = {name: values.pop(name) for name in axes if short_name(name) in ("C", "lambda")}
    values = {name: _middle_first(own) for name, own in values.items()} | costs
    points = (dict(zip(values, point, strict=True)) for point in product(*values.values()))
    evaluator.evaluate([{name: point[name] for name in axes} for point in points])


def _middle_first(values: list[T]) -> list[T]:
    middle = (len(values) - 1) / 2
    return [values[at] for at in sorted(range(len(values)), key=lambda at: abs(at - middle))]
