"""Other books' names for our parameters: λ in place of C, and σ in place of gamma."""

import math
from fractions import Fraction
from typing import Any, TypeVar

from optml.core.errors import InputError
from optml.core.validation import positive

Number = TypeVar("Number", float, Fraction)  # an exact number gives an exact result


def cost_from_lambda(strength: Number, n_rows: Number | int) -> Number:
    """C = 1/(λn). Then λ/2 ‖w‖² + mean loss is λ times ½‖w‖² + C Σ loss, so both have the same minimiser."""
    return _reciprocal(_checked(strength, "lambda") * n_rows, "lambda")


def lambda_from_cost(cost: float, n_rows: float) -> float:
    """λ = 1/(Cn), which is 0 for a hard margin."""
    return 1 / (cost * n_rows)


def gamma_from_sigma(sigma: Number) -> Number:
    """gamma = 1/(2σ²), so that exp(−gamma ‖x − z‖²) is exp(−‖x − z‖²/(2σ²))."""
    sigma = _checked(sigma, "sigma")
    return _reciprocal(2 * sigma * sigma, "sigma")


def sigma_from_gamma(gamma: float) -> float:
    """σ = 1/√(2 gamma)."""
    return 1 / math.sqrt(2 * gamma)


def _checked(value: Any, name: str) -> Any:
    """A positive float, unless it is a Fraction or a root."""
    number = positive(value, name)
    return value if isinstance(value, Fraction) or hasattr(value, "evalf") else number


def _reciprocal(value: Number, name: str) -> Number:
    if value == 0 or not 0 < 1 / value < math.inf:
        raise InputError(
            f"{name} is too large or too small for float64. Scale the features, and choose it nearer to 1."
        )
    return 1 / value
