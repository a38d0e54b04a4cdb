"""Quantile regression (Takeuchi, Le, Sears and Smola, 2006). About a share τ of the targets lie below f."""

from optml.problems.named_model import NamedModel

STATEMENT = """
minimise    1/2 ||w||^2 + C sum_i max(tau (t_i - w.x_i - b), (tau - 1) (t_i - w.x_i - b))
over        w, b
"""
MODELS = [NamedModel("quantile", "Quantile regression", STATEMENT, {"C": 1, "tau": 0.5})]
