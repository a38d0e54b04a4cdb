"""Refuses a ν so small that the margin vanishes, and finds the smallest one that has a margin.

The SVM at cost C is the ν-SVM at ν = Σα/(Cn), with ρ = 1/C. That ν falls as C grows, and its limit is the answer.
"""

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


def has_margin(certificate: Certificate) -> bool:
    gap = max(certificate.gap, abs(certificate.primal - certificate.dual) / (abs(certificate.dual) or 1.0))
    return certificate.dual < 0 and gap <= max(_RESOLVED, min(certificate.tol, 0.5))


def refusal(task: Task) -> NuError:
    nu = float(sum(map(abs, task.terms.shares)))
    classes = tuple(task.data.labels[task.rows[[task.y.argmin(), task.y.argmax()]]])
    limit = max(_limit(task, classes), nu)
    largest = 2 * min(task.weights[task.y == sign].sum() for sign in (-1, 1)) / task.weights.sum()
    start = f"nu={nu:g} is too small for these data: the margin is zero (w = 0) to float64 precision."
    # At the limit itself the margin is still zero, so the value that is named is one that was tried.
    for step in (1e-6, 1e-3, 4e-3, 0.015, 0.05, 0.15, 0.5):
        useful = float(rounded(min(limit * (1 + step), largest), "up" if limit * (1 + step) < largest else "down"))
        if nu < useful <= largest:
            form = task.data.task(NuSVM(useful), classes).form
            certificate = engine.solve(form, Run(needs_margin=True)).certificate
            if certificate.ok and has_margin(certificate):
                return NuError(f"{start} The smallest useful nu is {useful:g}. Raise nu to that or more.", useful)
    return NuError(f"{start} No feasible nu gives these classes a margin with this kernel. Choose another kernel.")


def _limit(task: Task, classes: tuple[int, int]) -> float:
    """ν at the largest C that float64 resolves. Explicit features keep twice the digits of kernel values."""
    data = task.data
    natural = 1 / (float(np.mean(data.gram.sizes[task.rows] ** 2)) or 1.0) / float(task.weights.mean())
    nu, start = 1.0, None
    for power in range(2, 17 if isinstance(data.gram, FeatureGram) else 7, 2):
        C = natural * 10.0**power
        answer, certificate = engine.solve(data.task(SVM(C), classes).form, Run(), start)
        if certificate.gap > _RESOLVED / 10:
            break
        nu, before = float(np.abs(answer.beta).sum() / (C * task.weights.sum())), nu
        if nu > (1 - 1e-7) * before and power > 6:
            break
        start = replace(answer, beta=100 * answer.beta)
    return nu
