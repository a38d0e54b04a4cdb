"""Lowers a smooth bound by L-BFGS-B, and has the criterion score every point on the way."""

import math
from dataclasses import replace
from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from optml.core.arrays import Floats
from optml.tuning.criteria.kernel_slopes import SMOOTH_PARAMETERS
from optml.tuning.criteria.smooth_bounds import Bound
from optml.tuning.cross_validation import FIT_FAILURES
from optml.tuning.evaluator import Evaluator
from optml.tuning.methods import MethodOptions
from optml.tuning.pipelines import Estimator, last_step
from optml.tuning.sample import Sample, behind_front
from optml.tuning.search_space import LogRange
from optml.tuning.study import Params
from optml.tuning.trials import TriedCandidate

_PLACES = (1 / 2, 1 / 6, 5 / 6)  # of the starting points along each range
_LEAST_GAIN = 0.005  # in the logarithm of a bound
_FLAT = 1e-4  # a slope of that logarithm at which no step within a range could gain so much
_LINE_STEPS = 4  # each costs a fit, and the bounds have kinks that further steps would not get past
_POWERS = {None: 1.0, "lambda": -1.0, "sigma": -2.0}  # C ∝ 1/λ, and gamma ∝ 1/σ²


class Descent:
    """Moves the `ranges` that the bounds have a slope in, and holds the other parameters as they are in `held`.

    `width` is the space's name for the RBF kernel's gamma, if that is one of the ranges.
    """

    def __init__(self, evaluator: Evaluator, options: MethodOptions, held: Params) -> None:
        self.evaluator, self.options, self.held = evaluator, replace(options, ftol=_LEAST_GAIN), held
        self.visited: list[tuple[Params, TriedCandidate]] = []
        prefix, model = last_step(evaluator.study.candidate(held))
        parameters = evaluator.study.parameters
        self.own_names = {name: own.full_name.removeprefix(prefix) for name, own in parameters.items()}
        smooth = ("C", *SMOOTH_PARAMETERS.get(model.kernel, ()))
        self.ranges = {
            name: axis
            for name, axis in evaluator.space.axes.items()
            if isinstance(axis, LogRange) and axis.low < axis.high and self.own_names[name] in smooth
        }
        widths = (name for name in self.ranges if self.own_names[name] == "gamma" and model.kernel == "rbf")
        self.width = next((name for name in widths if parameters[name].convention is None), None)

    @cached_property
    def n_features(self) -> int:
        study = self.evaluator.study
        return behind_front(study.candidate(self.held), study.data)[1].X.shape[1]

    def survey(self) -> None:
        """Score three points along each range. Far from its minimum a bound is flat, so the start matters."""
        spreads = [
            [axis.value(float(np.interp(x, (0, 1), axis.bounds))) for x in _PLACES] for axis in self.ranges.values()
        ]
        self._visit([self.held | dict(zip(self.ranges, values, strict=True)) for values in product(*spreads)])

    def leaders(self, count: int) -> list[Params]:
        """The best points so far by the criterion."""
        best = sorted(self.visited, key=lambda visit: visit[1].preference)[:count]
        return [params for params, trial in best if not trial.result.error]

    def follow(self, bound: Bound, start: Params, per_feature: bool = False) -> None:
        """Descend on the logarithm of the bound, over the logarithms of the parameters."""
        if not self.ranges:
            return
        study = self.evaluator.study
        model, data = behind_front(study.candidate(start), study.data)
        start = self._widened(start) if per_feature else start
        origin = np.hstack([start[name] for name in self.ranges])
        sizes = [np.size(start[name]) for name in self.ranges]
        limits = np.repeat([axis.written() for axis in self.ranges.values()], sizes, axis=0)

        @cache
        def log_bound(position: tuple[float, ...]) -> tuple[float, Floats] | None:
            values = np.split((origin * np.exp(position)).clip(*limits.T), np.cumsum(sizes)[:-1])
            moved = {
                name: own if np.ndim(start[name]) else float(own[0])
                for name, own in zip(self.ranges, values, strict=True)
            }
            self._visit([start | moved])
            try:
                value, slopes = self._bound_at(bound, model, data, moved)
                return math.log(value), slopes / value
            except FIT_FAILURES:
                return None

        first = log_bound((0.0,) * len(origin))
        if first is None:
            return
        scale = float(np.abs(first[1]).max())
        if not scale > 0:
            return
        history = [first[0]]
        uphill = first[0] + 1, 0 * origin  # what a failed fit counts as, so that the line search steps back

        def cost(position: Floats) -> tuple[float, Floats]:
            """Scaled so that the first step multiplies or divides some parameter by e."""
            value, slopes = log_bound(tuple(position)) or uphill
            return value / scale, slopes / scale

        def stop_if_stalled(intermediate_result: OptimizeResult) -> None:
            history.append(intermediate_result.fun * scale)
            if self.options.has_stalled(history):
                raise StopIteration

        steps, box = self.options.n_iterations, np.log(limits / origin[:, None])
        settings = {"maxiter": steps, "maxfun": 2 * steps, "maxls": _LINE_STEPS, "gtol": _FLAT / scale}
        minimize(cost, 0 * origin, jac=True, method="L-BFGS-B", bounds=box, callback=stop_if_stalled, options=settings)

    def _bound_at(self, bound: Bound, model: Estimator, data: Sample, params: Params) -> tuple[float, Floats]:
        """The bound, and its slopes in the logarithms of these parameters."""
        parameters = self.evaluator.study.parameters
        for name, value in params.items():
            model.set_params(**{self.own_names[name]: parameters[name].value(value, data.total_weight)})
        value, slopes = bound(model, data)
        return value, np.hstack(
            [_POWERS[parameters[name].convention] * slopes[self.own_names[name]] for name in params]
        )

    def _visit(self, candidates: list[Params]) -> None:
        evaluator, asked = self.evaluator, [self._widened(params) for params in candidates]
        evaluator.evaluate(asked)
        self.visited += zip(candidates, (evaluator.trials[evaluator.space.key(own)] for own in asked), strict=True)

    def _widened(self, params: Params) -> Params:
        """If a width for each feature was asked for, the winner has them even where equal widths are best."""
        if not (self.options.per_feature and self.width):
            return params
        return params | {self.width: np.full(self.n_features, params[self.width])}
