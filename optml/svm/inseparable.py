"""Turns a hard margin's diverging multipliers into a checked witness."""

import numpy as np

from optml.certificate.witness import Witness, check_witness, convex_weights, polished_witness
from optml.core.arrays import Floats
from optml.core.errors import NotSeparableError, OptmlError, PrecisionError
from optml.kernels.grams import FeatureGram
from optml.svm.training import Task


def conflict(task: Task) -> Floats | None:
    """β = ±1 on two equal rows with different labels, if there are any. No kernel separates those."""
    point = task.data.first_copies(np.zeros_like(task.data.labels))[task.rows]
    shared = np.intersect1d(point[task.y > 0], point[task.y < 0])
    return task.y * (point == shared[0]) if len(shared) else None


def refusal(task: Task, ray: Floats) -> OptmlError:
    """The error to raise when the dual grows without limit along `ray`."""
    witness = _witness(task, ray * task.y)
    if witness is None:
        return PrecisionError(
            "The classes meet, or come so close in this kernel's space that float64 precision cannot resolve a hard "
            "margin. Use a finite C, or scale the features."
        )
    return not_separable(task.data.kernel.name, witness)


def not_separable(kernel: str, witness: Witness) -> NotSeparableError:
    where = "" if kernel == "linear" else " in this kernel's feature space"
    return NotSeparableError(
        f"The data are not separable{where}: the convex hulls of the classes meet, so no hard margin exists. "
        "Use a finite C, such as C=1.",
        witness,
    )


def _witness(task: Task, alpha: Floats) -> Witness | None:
    data, gram = task.data, task.data.space.gram
    weights = convex_weights(alpha, task.y)
    if weights is None:
        return None
    if isinstance(gram, FeatureGram):
        points = gram.points.matrix[task.rows]
        checked = polished_witness(points, task.y, weights) or check_witness(points, task.y, weights)
        if checked is None:
            return None
        weights, residual = checked.weights, checked.residual
    else:
        signed = weights * task.y
        squared_distance = abs(float(signed @ gram.times(task.rows, signed)))
        # Kernel values resolve a distance to only half of float64's digits. That settles the matter where they are
        # the data, but RBF separates any distinct points and a polynomial may separate them more narrowly than that.
        if data.kernel.is_mercer and conflict(task) is None:
            return None
        if not squared_distance <= 16 * float(weights @ gram.rounding(task.rows, signed)):
            return None
        residual = np.sqrt(squared_distance) / (float(weights @ gram.sizes[task.rows]) or 1.0)
    all_weights, y = np.zeros(data.X.shape[0]), np.zeros(data.X.shape[0])
    all_weights[data.kept[task.rows]], y[data.kept[task.rows]] = weights, task.y
    point = (all_weights * (y > 0)) @ data.X if data.kernel.name == "linear" else None
    return Witness(all_weights, y, point, residual)
