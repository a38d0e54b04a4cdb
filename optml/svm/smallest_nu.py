"""Refuses a ν so small that the margin vanishes, and finds the smallest one that has a margin.

The SVM at cost C is the ν-SVM at ν = Σα/(Cn), with ρ = 1/C. That ν falls as C grows, and its limit is the answer.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from optml.certificate import Certificate
from optml.core.errors import NuError
from optml.core.rationals import rounded
from optml.kernels.grams import FeatureGram
from optml.problems.nu_svc import NuSVM
from optml.problems.svm import SVM
from optml.solvers.native import engine
from optml.solvers.native.run import Run
from optml.svm.training import Task

_RESOLVED = 1e-5  # the largest relative gap at which −½‖w‖² counts as told apart from 0
_FEW_ROWS = 500  # with a kernel, the limit is a far harder problem than any fit, so it is sought only up to here
_MODERATE = 10  # times the C at which one multiplier moves f by 1; this is as quick as an ordinary fit
_SETTLED = 1e-7  # ν has reached its limit once a hundredfold C lowers it by less than this
_STEPS_ABOVE = 1e-6, 1e-3, 4e-3, 0.015, 0.05, 0.15, 0.5, 2, np.inf  # relative to the limit; the last is the largest ν


def has_margin(certificate: Certificate) -> bool:
    gap = max(certificate.gap, abs(certificate.primal - certificate.dual) / (abs(certificate.dual) or 1.0))
    return certificate.dual < 0 and gap <= max(_RESOLVED, min(certificate.tol, 0.5))


def refusal(task: Task) -> NuError:
    nu = float(sum(map(abs, task.terms.shares)))
    classes = tuple(task.data.labels[task.rows[[task.y.argmin(), task.y.argmax()]]])
    is_explicit = isinstance(task.data.gram, FeatureGram)
    thorough = is_explicit or len(task.rows) <= _FEW_ROWS
    # Explicit features keep twice the digits of kernel values, and so resolve a larger C.
    factors = 100.0 ** np.arange(1, 9 if is_explicit else 4) if thorough else [_MODERATE]
    limit = max(_nu_at_last_resolved(task, classes, factors), nu)
    start = f"nu={nu:g} is too small for these data: the margin is zero (w = 0) to float64 precision."
    useful = _first_with_a_margin(task, classes, nu, limit)
    if useful is None:
        return NuError(f"{start} No feasible nu gives these classes a margin with this kernel. Choose another kernel.")
    if thorough:
        return NuError(f"{start} The smallest useful nu is {useful:g}. Raise nu to that or more.", useful)
    return NuError(f"{start} Raise it: nu={useful:g} has a margin, and a somewhat smaller one may.", useful)


def _first_with_a_margin(task: Task, classes: tuple[int, int], refused: float, limit: float) -> float | None:
    """At the limit itself the margin is still zero, so the value that is named is one that was tried."""
    largest = 2 * min(task.weights[task.y == sign].sum() for sign in (-1, 1)) / task.weights.sum()
    above = [limit * (1 + step) for step in _STEPS_ABOVE]
    candidates = [rounded(value, "up") if value < largest else rounded(largest, "down") for value in above]
    for useful in dict.fromkeys(map(float, candidates)):
        if refused < useful <= largest:
            certificate = engine.solve(task.data.task(NuSVM(useful), classes).form, Run(needs_margin=True)).certificate
            if certificate.ok and has_margin(certificate):
                return useful
    return None


def _nu_at_last_resolved(task: Task, classes: tuple[int, int], factors: Iterable[float]) -> float:
    """ν at the largest C that float64 resolves, among these multiples of the data's natural C."""
    data = task.data
    natural = 1 / task.form.typical_square / float(task.weights.mean())
    nu, start = 1.0, None
    for tried, factor in enumerate(factors):
        C = natural * factor
        answer, certificate = engine.solve(data.task(SVM(C), classes).form, Run(), start)
        if certificate.gap > _RESOLVED / 10:
            break
        nu, before = float(np.abs(answer.beta).sum() / (C * task.weights.sum())), nu
        if nu > (1 - _SETTLED) * before and tried > 2:
            break
        start = replace(answer, beta=100 * answer.beta)
    return nu
