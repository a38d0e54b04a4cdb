"""The least-squares SVM (Suykens and Vandewalle, 1999). Its margins are equalities, so α may have either sign."""

from optml.problems.named_model import NamedModel

STATEMENT = """
minimise    1/2 ||w||^2 + C/2 sum_i e_i^2
over        w, b, e_i
subject to  margin: y_i (w.x_i + b) = 1 - e_i
"""
MODELS = [NamedModel("ls-svm", "Least-squares SVM", STATEMENT, {"C": 1})]
