"""Descent on smooth bounds of the leave-one-out error (Chapelle, Vapnik, Bousquet and Mukherjee 2002).

It follows the smoothed span estimate, which is close to the error, unless the criterion is the radius-margin bound or
the data are too large for a span. With a width for each feature the radius-margin bound goes first, since it has fewer
local minima. The criterion chooses among all the points that are visited.
"""

import math
from itertools import product

import numpy as np

from optml.core.errors import InputError, SizeLimitError
from optml.tuning.criteria import smooth_bounds
from optml.tuning.criteria.one_fit_bounds import RadiusMargin, require_svc
from optml.tuning.criteria.span import SPAN_LIMIT, largest_pair
from optml.tuning.evaluator import Evaluator
from optml.tuning.methods import MethodOptions
from optml.tuning.methods.descent import Descent
from optml.tuning.pipelines import last_step
from optml.tuning.search_space import Choices, LogRange
from optml.tuning.study import Params

MAX_DESCENTS = 100
_SPAN_STARTS = 2  # the span estimate has local minima


def search(evaluator: Evaluator, options: MethodOptions, rng: np.random.Generator) -> None:
    """Each combination of the listed values has descents of its own."""
    study = evaluator.study
    require_svc(last_step(study.estimator)[1], 'method="gradient"', 'method="pso"')
    descents = [Descent(evaluator, options, held) for held in _combinations(evaluator)]
    _require_slopes(evaluator, options, descents)
    by_span = not isinstance(evaluator.criterion, RadiusMargin) and largest_pair(study.data.y) <= SPAN_LIMIT
    for descent in descents:
        descent.survey()
    for descent in descents:
        for start in descent.leaders(_SPAN_STARTS if by_span else 1):
            descent.follow(smooth_bounds.smooth_span if by_span else smooth_bounds.radius_margin, start)
        if options.per_feature and descent.width:
            for bound in (
                [smooth_bounds.radius_margin, smooth_bounds.smooth_span] if by_span else [smooth_bounds.radius_margin]
            ):
                for start in descent.leaders(1):
                    descent.follow(bound, start, per_feature=True)


def _combinations(evaluator: Evaluator) -> list[Params]:
    space = evaluator.space
    listed = {name: axis.values for name, axis in space.axes.items() if isinstance(axis, Choices)}
    if (count := math.prod(map(len, listed.values()))) > MAX_DESCENTS:
        raise SizeLimitError(
            f"The lists in the space make {count:,} combinations, each with a descent of its own, and the limit is "
            f'{MAX_DESCENTS}. Write C and gamma as ranges (low, high), or use method="pso" or "grid".'
        )
    middle = space.params((space.low + space.high) / 2)
    return [middle | dict(zip(listed, values, strict=True)) for values in product(*listed.values())]


def _require_slopes(evaluator: Evaluator, options: MethodOptions, descents: list[Descent]) -> None:
    moving = {name for descent in descents for name in descent.ranges}
    for name, axis in evaluator.space.axes.items():
        if isinstance(axis, LogRange) and axis.low < axis.high and name not in moving:
            raise InputError(
                f"The bounds have no gradient in {name}: only in C, the RBF kernel's gamma, and the polynomial "
                f'kernel\'s gamma and coef0. List the values of {name}, or use method="pso".'
            )
    if not moving:
        raise InputError('The space has no range to descend on. Give C or gamma as (low, high), or use method="grid".')
    if options.per_feature and all(descent.width is None for descent in descents):
        raise InputError("per_feature=True needs the RBF kernel, and a range (low, high) for gamma in the space.")
