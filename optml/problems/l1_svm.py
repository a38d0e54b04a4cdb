"""The L1-norm SVM (Bradley and Mangasarian, 1998). It is an LP whose w is sparse, and its dual takes no kernel."""

from optml.problems.named_model import NamedModel

STATEMENT = """
minimise    ||w||_1 + C sum_i xi_i
over        w, b, xi_i
subject to  margin: y_i (w.x_i + b) >= 1 - xi_i,  xi_i >= 0
"""
MODELS = [NamedModel("l1-svm", "L1-norm SVM", STATEMENT, {"C": 1})]
