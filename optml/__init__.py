"""The perceptron and the SVM as explicit convex programs, with a proof for every answer."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so that `import optml` does not wait for cvxpy, scikit-learn or sympy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
