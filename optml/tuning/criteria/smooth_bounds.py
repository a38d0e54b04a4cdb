"""The two smooth bounds as functions of an SVC's parameters, with their gradients."""

from collections.abc import Callable

import numpy as np

from optml.core.arrays import Floats
from optml.tuning.criteria.kernel_slopes import KernelSlopes
from optml.tuning.criteria.radius_margin import RadiusAndMargin
from optml.tuning.criteria.solved_pairs import SolvedPair, SolvedSVM
from optml.tuning.criteria.span import SmoothSpan
from optml.tuning.pipelines import Estimator
from optml.tuning.sample import Sample

Bound = Callable[
    [Estimator, Sample], tuple[float, dict[str, Floats]]
]  # a value to lower, and ∂value/∂ln(each parameter)


def radius_margin(model: Estimator, data: Sample) -> tuple[float, dict[str, Floats]]:
    solved = SolvedSVM(model, data)
    return _over_pairs(solved, RadiusAndMargin, len(solved.data.kept))


def smooth_span(model: Estimator, data: Sample) -> tuple[float, dict[str, Floats]]:
    solved = SolvedSVM(model, data)
    weights = solved.sample_weights
    return _over_pairs(solved, lambda pair: SmoothSpan(pair, weights[pair.rows]), weights.sum())


def _over_pairs(
    solved: SolvedSVM, bound: Callable[[SolvedPair], RadiusAndMargin | SmoothSpan], total: float
) -> tuple[float, dict[str, Floats]]:
    """A row can be wrong only if one of its class's pairs gets it wrong, so the pairs' bounds add up."""
    slopes = KernelSlopes(solved)
    terms = [np.append(term.value, term.gradient(slopes)) for term in map(bound, solved.pairs())]
    value, by_cost, *by_kernel = np.sum(terms, axis=0) / total
    return float(value), {"C": by_cost, **slopes.by_name(np.array(by_kernel))}
