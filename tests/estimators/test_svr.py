"""The hard tube."""

import numpy as np
import pytest
from sklearn.datasets import make_regression

import optml

X, T = make_regression(40, 3, noise=1, random_state=0)
T = T / 100


@pytest.mark.parametrize("options", [{"kernel": "linear", "epsilon": 0.03}, {"kernel": "rbf", "gamma": 1}], ids=str)
def test_an_infinite_cost_is_the_limit_of_large_ones(options):
    hard, large = (optml.SVR(C=C, **options).fit(X, T) for C in (np.inf, 1e5))
    assert hard.certificate_.ok
    problem = optml.SVMProblem(X, T, model="svr", C=np.inf, **options)
    for program in problem.primal(), problem.dual():
        assert program.problem.solve("CLARABEL") == pytest.approx(hard.certificate_.primal)
    assert np.abs(hard.predict(X) - T).max() == pytest.approx(hard.epsilon, rel=1e-4)
    assert hard.predict(X) == pytest.approx(large.predict(X), abs=1e-4)


@pytest.mark.parametrize("epsilon", [0, 0.001])
def test_a_tube_that_cannot_hold_the_targets_is_refused(epsilon):
    with pytest.raises(optml.InputError, match="epsilon"):
        optml.SVR(C=np.inf, kernel="linear", epsilon=epsilon).fit(X, T)
