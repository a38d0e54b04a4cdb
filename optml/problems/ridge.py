"""Kernel ridge regression, with an intercept that is not penalised. 1/C is the usual ridge parameter."""

from optml.problems.named_model import NamedModel

STATEMENT = """
minimise    1/2 ||w||^2 + C/2 sum_i (t_i - w.x_i - b)^2
over        w, b
"""
MODELS = [NamedModel("ridge", "Kernel ridge regression", STATEMENT, {"C": 1})]
