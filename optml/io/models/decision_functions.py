"""A kernel, and the decision function of a fitted SVM."""

from typing import Any

import numpy as np

from optml.core.errors import InputError
from optml.io.models.fields import Fields, stored_matrix
from optml.kernels.columns import UsedColumns
from optml.kernels.models import FeatureModel, MatrixModel, Model, TiledModel
from optml.kernels.points import Points
from optml.kernels.polynomial import Monomials
from optml.kernels.spec import KERNELS, MAX_DEGREE, Kernel, typed_kernel


def stored_kernel(kernel: Kernel) -> dict[str, Any]:
    if kernel.typed is not None:
        return {"formula": kernel.typed.text, "gamma": float(kernel.typed.gamma)}
    if kernel.function is not None:
        raise InputError(
            'A model file cannot hold a kernel that is a function. Type it as a formula, or use kernel="precomputed".'
        )
    scales = None if kernel.scales is None else np.array(kernel.scales)
    return {
        "name": kernel.name,
        "gamma": kernel.gamma,
        "degree": kernel.degree,
        "coef0": kernel.coef0,
        "scales": scales,
    }


def restored_kernel(fields: Fields, width: int) -> Kernel:
    if fields.has("formula"):
        return typed_kernel(fields.text("formula"), lambda: fields.number("gamma"))
    name, gamma, coef0 = fields.text("name", KERNELS), fields.number("gamma"), fields.number("coef0")
    fields.require(gamma > 0, "gamma", "positive")
    scales = tuple(fields.floats("scales", width).tolist()) if fields.has("scales") else None
    return Kernel(name, gamma, fields.whole("degree", 0, MAX_DEGREE), coef0, scales=scales)


def stored_function(model: Model) -> dict[str, Any]:
    match model:
        case FeatureModel(monomials=monomials):
            terms = monomials and {"factors": monomials.factors, "multipliers": monomials.weights}
            plane: dict[str, np.ndarray] = {"centre": model.centre, "weights": model.weights, "offsets": model.offsets}
            plane |= {} if model.used is None else {"columns": model.used.columns}
            return {"form": "weights", "monomials": terms, **plane}
        case TiledModel():
            points = {"vectors": stored_matrix(model.vectors.matrix), "finest": model.vectors.finest}
        case MatrixModel():
            points = {"columns": model.columns} if model.vectors is None else {"vectors": stored_matrix(model.vectors)}
        case _:
            raise TypeError(f"The file format has no form for a {type(model).__name__}.")
    return {"form": "sum", **points, "coefficients": stored_matrix(model.coefficients), "offsets": model.intercepts}


def restored_function(fields: Fields, kernel: Kernel, width: int, n_outputs: int) -> Model:
    """The function from rows of this width to `n_outputs` values each."""
    forms = {"linear": ["weights"], "poly": ["weights", "sum"] if kernel.is_mercer else ["sum"]}
    offsets = fields.floats("offsets", n_outputs)
    if fields.text("form", forms.get(kernel.name, ["sum"])) == "weights":
        monomials = _monomials(fields.part("monomials"), kernel, width) if kernel.name == "poly" else None
        used = _used_columns(fields, width) if fields.has("columns") and monomials is None else None
        size = len(monomials.weights) if monomials else len(used.columns) if used else width
        plane = fields.floats("centre", size), fields.floats("weights", n_outputs, size), offsets
        return FeatureModel(monomials, *plane, used)
    coefficients = fields.matrix("coefficients", None, n_outputs)
    count = coefficients.shape[0]
    if kernel.name == "precomputed":
        return MatrixModel(kernel, None, fields.indices("columns", count, below=width), coefficients, offsets)
    vectors = fields.matrix("vectors", count, width)
    if kernel.is_mercer:
        points = Points(vectors, finest=fields.has("finest") and fields.flag("finest"))
        return TiledModel(kernel.formula, points, coefficients, offsets, kernel.scales)
    return MatrixModel(kernel, vectors, np.arange(count), coefficients, offsets)


def _used_columns(fields: Fields, width: int) -> UsedColumns:
    columns = fields.indices("columns", None, below=width)
    fields.require(len(columns) and (np.diff(columns) > 0).all(), "columns", "in rising order")
    return UsedColumns(columns, width)


def _monomials(fields: Fields, kernel: Kernel, width: int) -> Monomials:
    multipliers = fields.floats("multipliers", None)
    fields.require(len(multipliers), "multipliers", "at least one number")
    return Monomials(kernel, fields.indices("factors", len(multipliers), kernel.degree, below=width + 1), multipliers)
