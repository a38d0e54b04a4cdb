"""Turns a hard margin's diverging multipliers into a checked witness."""

import numpy as np

from optml.certificate.witness import HULL_TOLERANCE, Witness, check_witness, convex_weights, polished_witness
from optml.core.arrays import Floats
from optml.core.errors import InputError, NotSeparableError, OptmlError, PrecisionError
from optml.kernels.grams import FeatureGram
from optml.svm.training import Task


def conflict(task: Task) -> Floats | None:
    """β = ±1 on two equal rows with different labels, if there are any. No kernel separates those."""
    if task.formulation.target != "classes":
        return None
    point = task.data.first_copies(np.zeros_like(task.data.labels))[task.rows]
    shared = np.intersect1d(point[task.y > 0], point[task.y < 0])
    return task.y * (point == shared[0]) if len(shared) else None


def refusal(task: Task, ray: Floats) -> OptmlError:
    """The error to raise when the dual grows without limit along `ray`."""
    if task.formulation.target == "values":
        return InputError(
            "No tube of this epsilon was found that holds every target, as C=inf asks: either none exists with this "
            "kernel, or it takes more digits than float64 has. Use a finite C, or raise epsilon."
        )
    if not task.formulation.intercept and (error := _refusal_through_origin(task, ray)) is not None:
        return error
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


def no_plane_through_origin(weights: np.ndarray, y: np.ndarray) -> NotSeparableError:
    """`weights` sum to 1 and give Σ weight·y·x = 0, so no w has y w·x > 0 at every point."""
    return NotSeparableError(
        "The data are not separable by a plane through the origin, so no hard margin exists without an intercept. "
        "Allow an intercept, or use a finite C, such as C=1.",
        Witness(weights, y, None, 0, through_origin=True),
    )


def _refusal_through_origin(task: Task, ray: Floats) -> NotSeparableError | None:
    data, gram = task.data, task.data.space.gram
    shares = np.maximum(ray * task.y, 0.0)
    signed = task.y * shares / shares.sum()
    if not (np.abs(gram.times(task.rows, signed)) <= HULL_TOLERANCE * task.form.typical_square).all():
        return None
    if not isinstance(gram, FeatureGram) and data.kernel.is_mercer and conflict(task) is None:
        return None
    weights, y = np.zeros(data.X.shape[0]), np.zeros(data.X.shape[0])
    weights[data.kept[task.rows]], y[data.kept[task.rows]] = np.abs(signed), task.y
    return no_plane_through_origin(weights, y)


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
