"""Logistic regression. Its dual has an entropy, so it is solved as a general convex program."""

from optml.problems.named_model import NamedModel

STATEMENT = """
minimise    1/2 ||w||^2 + C sum_i log(1 + exp(-y_i (w.x_i + b)))
over        w, b
"""
MODELS = [NamedModel("logistic", "Logistic regression", STATEMENT, {"C": 1})]
