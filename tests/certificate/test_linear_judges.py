"""The judges of the L1 penalty and of the joint classifier pass the optimum, and fail every change to it."""

import numpy as np
import pytest
from samples import blobs

from optml.certificate.joint_classes import certify_joint
from optml.certificate.l1_penalty import L1Answer, L1Problem, certify_l1
from optml.solvers import crammer_singer
from optml.solvers.l1 import hinge, squared_hinge
from optml.solvers.native.run import Run

X, Y = blobs(40, d=5, distance=0.4)
COSTS = np.linspace(0.1, 0.5, 40)


def l1_problem(squared, intercept):
    return L1Problem(X.T.copy(), np.abs(X).max(axis=0), Y * 1.0, COSTS, squared, intercept)


def spoiled(answer):
    """The answer with one number moved, for each number in it."""
    for name, values in answer._asdict().items():
        for place in np.ndindex(np.shape(values)):
            for change in (-1e-4, 1e-4, np.nan):
                moved = np.array(values)
                moved[place] += change
                yield name, place, answer._replace(**{name: moved})


def test_an_l1_optimum_worked_out_by_hand():
    columns, y = np.array([[2.0, -2], [1, -1]]), np.array([1.0, -1])
    problem = L1Problem(columns, np.array([2.0, 1]), y, np.ones(2), squared=False, intercept=True)
    certificate = certify_l1(problem, L1Answer(np.array([0.5, 0]), 0.0, np.array([0.25, 0.25])))
    assert certificate.ok and certificate.primal == 0.5
    assert not certify_l1(problem, L1Answer(np.array([0, 1.0]), 0.0, np.array([0.5, 0.5]))).ok  # it has no gap


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("squared", [True, False])
def test_the_l1_judge(squared, intercept):
    problem = l1_problem(squared, intercept)
    answer = (squared_hinge if squared else hinge).solve(problem, Run())
    best = certify_l1(problem, answer)
    assert best.ok
    for _, _, wrong in spoiled(answer):
        certificate = certify_l1(problem, wrong)
        assert not certificate.ok and not certificate.dual > best.primal + 1e-12


@pytest.mark.parametrize("intercept", [True, False])
def test_the_joint_judge(intercept):
    own = np.eye(3, dtype=bool)[np.where(Y > 0, 2, X[:, 0] > 0)]
    answer, best = crammer_singer.solve(X, own, COSTS, intercept, Run())
    assert best.ok
    for name, place, wrong in spoiled(answer):
        is_implied = name == "alpha" and own[place]
        assert certify_joint(X, own, COSTS, intercept, wrong).ok == is_implied
