"""Support vector data description (Tax and Duin, 2004): a small ball round most points. R is its squared radius."""

from optml.problems.named_model import NamedModel

STATEMENT = """
minimise    R + C sum_i xi_i
over        c, R, xi_i
subject to  inside: ||x_i - c||^2 <= R + xi_i,  xi_i >= 0
"""
MODELS = [NamedModel("svdd", "Support vector data description", STATEMENT, {"C": 1})]
