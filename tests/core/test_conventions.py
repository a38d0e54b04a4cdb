"""λ and σ, against libraries that are written in those terms."""

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics.pairwise import rbf_kernel

from optml import InputError
from optml.core.conventions import cost_from_lambda, gamma_from_sigma, lambda_from_cost, sigma_from_gamma


def test_the_two_objectives_differ_by_the_factor_lambda():
    losses, squared_norm, strength = np.array([0.5, 0, 2]), 7.0, 0.3
    with_cost = squared_norm / 2 + cost_from_lambda(strength, 3) * losses.sum()
    assert strength * with_cost == pytest.approx(strength / 2 * squared_norm + losses.mean())
    assert lambda_from_cost(cost_from_lambda(strength, 3), 3) == pytest.approx(strength)


def test_sigma_is_the_gaussians_length_scale():
    X = np.random.default_rng(0).normal(size=(4, 2))
    assert rbf_kernel(X, gamma=gamma_from_sigma(1.7)) == pytest.approx(RBF(1.7)(X))
    assert sigma_from_gamma(gamma_from_sigma(1.7)) == pytest.approx(1.7)


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, 1e-320])
def test_a_value_without_a_counterpart_is_refused_by_its_own_name(value):
    with pytest.raises(InputError, match="lambda"):
        cost_from_lambda(value, 10)
    with pytest.raises(InputError, match="sigma"):
        gamma_from_sigma(value)
