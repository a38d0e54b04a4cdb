"""The warnings of the package. Import this only to raise or filter one, because it loads scikit-learn."""

from sklearn.exceptions import ConvergenceWarning


class CertificateWarning(ConvergenceWarning):
    """An answer is returned, but it missed the tolerance or did not come from the solver that was named.

    Examples
    --------
    >>> import warnings, optml
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     optml.SVMProblem([[0], [2]], [-1, 1]).certify([0.5, 0.5], b=-1.00001).enforce()
    >>> caught[0].category is optml.CertificateWarning
    True
    """


class ConstantModelWarning(UserWarning):
    """The optimum has w = 0, so the model predicts the same for every point. The message says what to change.

    Examples
    --------
    >>> import warnings, optml
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     _ = optml.SVR(epsilon=1).fit([[0], [1]], [0.0, 0.5])
    >>> caught[0].category is optml.ConstantModelWarning
    True
    """
