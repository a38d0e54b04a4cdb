"""The two smooth bounds as functions of an SVC's parameters, with their gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optml.core.arrays import Floats
from optml.tuning.criteria.kernel_slopes import KernelSlopes
from optml.tuning.criteria.radius_margin import RadiusAndMargin
from optml.tuning.criteria.solved_pairs import SolvedPair, SolvedSVM
from optml.tuning.criteria.span import SmoothSpan
from optml.tuning.cross_validation import Sample

Bound = Callable[[Any, Sample], tuple[float, dict[str, Floats]]]  # a value to lower, and ∂value/∂ln(each parameter)


def radius_margin(model: Any, data: Sample) -> tuple[float, dict[str, Floats]]:
    solved = SolvedSVM(model, data)
    return _over_pairs(solved, RadiusAndMargin, len(solved.data.kept))


def smooth_span(model: Any, data: Sample) -> tuple[float, dict[str, Floats]]:
    solved = SolvedSVM(model, data)
    weights = solved.sample_weights
    return _over_pairs(solved, lambda pair: SmoothSpan(pair, weights[pair.rows]), weights.sum())


def _over_pairs(
    solved: SolvedSVM, bound: Callable[[SolvedPair], RadiusAndMargin | SmoothSpan], total: float
) -> tuple[float, dict[str, Floats]]:
    """A row can be wrong only if one of its class's pairs gets it wrong, so the pairs' bounds add up."""
    slopes = KernelSlopes(solved)
    sums = np.sum([np.append(term.value, term.gradient(slopes)) for term in map(bound, solved.pairs())], axis=0) / total
    return float(sums[0]), {"C": sums[1], **slopes.by_name(sums[2:])}
