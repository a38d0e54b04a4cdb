"""Says why a fit missed its tolerance, and names only the remedies that apply to it."""

import math

import numpy as np

from optml.certificate import Certificate
from optml.certificate.standard_form import Answer
from optml.certificate.verdict import WORST_GAP
from optml.svm.training import Task

_NEARLY_ONE = 0.9  # an RBF kernel above this on all pairs of rows has lost a digit of what tells them apart
_UNSCALED = 100  # a point this far out in feature space is past what standardised features give
_SAMPLED_ROWS = 50


def why_uncertified(task: Task, answer: Answer, certificate: Certificate) -> str:
    """The cause and the remedies, as sentences."""
    gram, kernel = task.data.space.gram, task.data.kernel
    cause, remedies = "The solver made no further progress", []
    if certificate.at_rounding:
        cause = f"float64 has too little precision for multipliers of up to {np.abs(answer.beta).max():.0e}"
    if kernel.name == "rbf":
        sample = task.rows[:: 1 + len(task.rows) // _SAMPLED_ROWS]
        if gram.block(sample, sample).min() > _NEARLY_ONE:
            cause += ", with a gamma so small that the kernel is nearly 1 for every pair of rows"
            remedies.append("raise gamma")
    elif gram.sizes[task.rows].max() > _UNSCALED:
        cause += f", with kernel values of up to {gram.sizes[task.rows].max() ** 2:.0e}"
        remedies.append("scale the kernel" if kernel.is_given else "scale the features")
    remedies.append("raise nu" if task.formulation.name in ("nu-svc", "one-class") else "lower C")
    if certificate.error < WORST_GAP:
        remedies.append(f"pass tol={10.0 ** math.ceil(math.log10(certificate.error)):g}")
    advice = ", or ".join(remedies)
    return f"{cause}. {advice[0].upper()}{advice[1:]}."
