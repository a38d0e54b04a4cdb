"""Roots in the data, kernels typed as formulas, and f multiplied out."""

import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from sklearn.svm import SVC

from optml import Enclosure, InputError, NotSeparableError, SVMProblem

HEXAGON = [[1, 0], ["1/2", "√3/2"], ["-1/2", "√3/2"], [-1, 0], ["-1/2", "-√3/2"], ["1/2", "-√3/2"]]
X, Y = [[1, 2], [-1, 1], [0, 0], [2, -1], [-2, -2]], [1, -1, -1, 1, 1]


def test_a_root_with_a_rational_gram_matrix_is_exact():
    problem = SVMProblem([[0], ["sqrt(2)"]], [-1, 1], C=None, kernel="poly", degree=2, gamma=1, coef0=1)
    best = problem.solve_exact()
    assert best.feature_w == [Fraction(1, 2), Fraction(1, 2), 0] and best.polynomial[1,] == sympy.sqrt(2) / 2
    assert problem.check(alpha=["1/4", "1/4"], b=-1, margin="√2", f="x^2/2 + x/√2 - 1").grade == "exact"


def test_w_may_hold_roots():
    problem = SVMProblem(HEXAGON, [1, 1, 1, -1, -1, -1], C=None)
    assert problem.solve_exact().w == [1, sympy.sqrt(3)] and problem.solve().w == pytest.approx([1, 3**0.5])
    answers = ["(1, √3)", "(1, 1.732)", "(1, 1.7320508075688772935274463415058723669428052538103806)", "(1, √2)"]
    assert [problem.check(w=w).grade for w in answers] == ["exact", "rounded", "rounded", "wrong"]
    assert "fails" not in repr(problem.check(w="(1, √3)", b=0, alpha=problem.solve_exact().alpha))


def test_an_irrational_gram_matrix_is_enclosed():
    problem = SVMProblem([[1], ["√2"], ["√3"]], [-1, 1, 1], C=None)
    best, objective = problem.solve_exact(), 6 + 4 * sympy.sqrt(2)
    assert isinstance(best, Enclosure) and best.lower <= objective <= best.upper < best.lower + Fraction(1, 10**25)
    assert problem.check(w="2 + 2√2", margin="(√2 - 1)/2", support=[0, 1], unique=True).grade == "rounded"
    assert problem.check(w="2 + 2√3").grade != "rounded"


def test_every_optimal_alpha_counts_under_an_enclosure():
    problem = SVMProblem([[1, 0], [1, "√2"], [-1, 0], [-1, "√2"], [3, "√3"]], [1, 1, -1, -1, 1], C=None)
    alphas = [[0.5, 0, 0.5, 0, 0], [0, 0.5, 0, 0.5, 0], ["1/3", "1/6", "1/3", "1/6", 0], [0.5, 0, 0, 0.5, 0]]
    assert [problem.check(alpha=alpha).ok for alpha in alphas] == [True, True, True, False]


@pytest.mark.parametrize("points", [[[1], ["√2"], ["√3"]], [[0], ["√2"], ["2√2"]]])
def test_inseparable_roots(points):
    with pytest.raises(NotSeparableError):
        SVMProblem(points, [1, -1, 1], C=None).solve_exact()


def test_a_cell_that_is_no_number_is_named():
    with pytest.raises(InputError, match=r"X\[1, 0\] is 'sqrt\(-2\)'"):
        SVMProblem([[0], ["sqrt(-2)"]], [1, -1])


@pytest.mark.parametrize(("degree", "gamma", "coef0"), [(2, 1, 1), (3, "1/2", 2), (2, 3, 0)])
def test_the_expansion_and_the_feature_space_give_libsvms_f(degree, gamma, coef0):
    best = SVMProblem(X, Y, C=5, kernel="poly", degree=degree, gamma=gamma, coef0=coef0).solve_exact()
    peer = SVC(C=5, kernel="poly", degree=degree, gamma=float(Fraction(gamma)), coef0=coef0, tol=1e-9).fit(X, Y)
    for point in ([3, 1], [-1, 2]):
        (exact,) = best.decision_function([point])
        monomials = {powers: math.prod(np.power(point, powers).tolist()) for powers in best.polynomial}
        features = [factor * monomials[powers] for powers, factor in best.feature_map.items()]
        assert exact == sum(value * monomials[powers] for powers, value in best.polynomial.items())
        assert exact == sympy.expand(np.dot(features, best.feature_w) + best.b)
        assert np.dot(features, features) == (Fraction(gamma) * int(np.dot(point, point)) + coef0) ** degree
        assert float(exact) == pytest.approx(peer.decision_function([point])[0], abs=1e-4)


@pytest.mark.parametrize("formula", ["(x.z/2 + 3)^2", "(x.z)^2/4 + 3 x.z + 9"])
def test_a_formula_is_solved_as_it_is_typed(formula):
    named = SVMProblem(X, Y, kernel="poly", gamma="1/2", coef0=3, degree=2).solve_exact()
    typed = SVMProblem(X, Y, kernel=formula).solve_exact()
    assert (typed.objective, typed.decision_function([[1, 1]])) == (named.objective, named.decision_function([[1, 1]]))
