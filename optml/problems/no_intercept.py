"""The SVM through the origin. With no b, the dual loses Σ αᵢyᵢ = 0 and is a plain box."""

from optml.problems.named_model import NamedModel

STATEMENT = """
minimise    1/2 ||w||^2 + C sum_i xi_i
over        w, xi_i
subject to  margin: y_i (w.x_i) >= 1 - xi_i,  xi_i >= 0
"""
MODELS = [NamedModel("no-intercept", "SVM with no intercept", STATEMENT, {"C": 1})]
