"""Which rows the one-class SVM flags."""

import numpy as np
import pytest

import optml

X = np.random.default_rng(0).normal(size=(60, 3))


@pytest.mark.parametrize("nu", [0.5, 0.333])
@pytest.mark.parametrize("shift", [3, 1e6, 1e8])
def test_rows_far_from_the_origin_are_flagged_as_by_the_exact_optimum(shift, nu):
    exact = optml.SVMProblem(X + shift, model="one-class", nu=nu).solve_exact()
    outliers = [value < 0 for value in exact.decision_function(X + shift)]
    assert any(outliers)
    assert (optml.OneClassSVM(kernel="linear", nu=nu).fit_predict(X + shift) < 0).tolist() == outliers


@pytest.mark.parametrize("nu", [0.01, 0.3])
@pytest.mark.parametrize("options", [{}, {"gamma": 5}, {"kernel": "poly"}, {"kernel": "sigmoid", "gamma": 0.03}])
def test_no_row_below_its_bound_is_flagged(options, nu):
    model = optml.OneClassSVM(nu=nu, **options).fit(X + 2)
    at_bound = model.support_[model.dual_coef_[0] > 1 - 1e-9]
    assert set(np.flatnonzero(model.predict(X + 2) < 0)) <= set(at_bound)
