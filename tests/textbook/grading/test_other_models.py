"""`check` on every model: its own optimum is exact, LIBSVM's is converged, and a changed one is wrong."""

import re
from fractions import Fraction
from functools import cache
from random import Random

import numpy as np
import pytest
from sklearn import svm

from optml import InputError, NuError, SVMProblem

MODELS = {
    "nu-svc": {"nu": "1/2"},
    "svr": {"C": 2, "epsilon": "1/2"},
    "nu-svr": {"C": 1, "nu": "2/3"},
    "one-class": {"nu": "1/2"},
    "svc through the origin": {"C": 1, "intercept": False},
    "svr through the origin": {"C": 1, "epsilon": "1/4", "intercept": False},
}


@cache
def problems(name):
    found, model = [], name.split()[0]
    for seed in range(10):
        rng = Random(seed)
        X = [[rng.randint(0, 4) + 2 * (i % 2), rng.randint(1, 4)] for i in range(6)]
        y = {"svc": [-1, 1] * 3, "svr": [rng.randint(-3, 5) for _ in X]}.get(model.removeprefix("nu-"))
        kernel = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1} if seed % 4 == 3 else {}
        problem = SVMProblem(X, y, model=model, **MODELS[name], **kernel)
        try:
            found.append((problem, problem.solve_exact()))
        except NuError:
            continue
    return found


def assert_numbers_are_true(diagnosis, problem, best, answer):
    """Against f and the primal objective, from their definitions."""
    alpha, n = np.reshape(answer["alpha"], (-1, len(problem.y))), len(problem.y)
    signs = problem.y if problem.classes is not None else 1
    factors, K = signs * (alpha[0] - alpha[1:].sum(axis=0)), (problem.X @ problem.X.T + 1) ** 2
    values = problem.X @ answer["w"] if "w" in answer else K @ factors
    heights = signs * (values + answer.get("b", -answer.get("rho", 0)))
    for point, height, star, own in re.findall(r"Point (\d) \D+f = (\S+) and α(\*?) = (\S+),", diagnosis):
        stated = [Fraction(height), Fraction(own)]
        assert stated == pytest.approx([heights[int(point) - 1], alpha[len(star), int(point) - 1]], rel=1e-6, abs=1e-9)

    given = {"nu": 0, "rho": 0, "epsilon": 0} | problem.formulation.parameters | answer
    if len(alpha) == 2:
        slack = np.abs(problem.y - heights) - given["epsilon"]
    else:
        slack = {"svc": 1, "nu-svc": given["rho"], "one-class": 0}[problem.model] - heights
    price = given["nu"] * n * (given["epsilon"] - given["rho"])
    squared_norm = np.dot(answer["w"], answer["w"]) if "w" in answer else factors @ values
    objective = squared_norm / 2 + problem.C * (np.maximum(slack, 0).sum() + price)
    for stated in re.findall(r"The objective is (\S+) against the optimum (\S+)\.", diagnosis):
        assert list(map(Fraction, stated)) == pytest.approx([objective, best.objective], rel=1e-6, abs=1e-9)


def parts_of(best):
    named = {"w": best.w, "b": best.b, "rho": best.rho, "epsilon": best.epsilon, "alpha": best.alpha}
    return {name: value for name, value in named.items() if value is not None}


@pytest.mark.parametrize("name", MODELS)
def test_the_optimum_is_exact_and_its_rounding_passes(name):
    for problem, best in problems(name):
        more = {"objective": best.objective, "support": best.support, "f": best.as_dict()["f"]}
        result = problem.check(**parts_of(best), **more)
        assert result.grade == "exact" and "fails" not in repr(result)
        rounded = {part: np.vectorize(lambda v: f"{float(v):.3f}")(value) for part, value in parts_of(best).items()}
        result = problem.check(**rounded)
        assert result.ok and "fails" not in repr(result)


@pytest.mark.parametrize("name", MODELS)
def test_a_changed_answer_passes_exactly_when_the_float_certificate_does(name):
    for seed, (problem, best) in enumerate(problems(name) * 2):
        rng, answer = Random(seed), parts_of(best)
        if name == "one-class":
            del answer["b"]
        part = rng.choice([part for part in answer if part != "b" or problem.intercept])
        change = np.array([rng.choice([0, 1, -1]) for _ in np.ravel(answer[part])]) * Fraction(1, 7)
        answer[part] = answer[part] + (change if np.ndim(answer[part]) else change[0])
        result = problem.check(**answer, decimals=90)  # so that 78/25 is not taken for a rounding
        assert result.ok == problem.certify(**answer, tol=1e-9).ok == ("fails" not in repr(result))
        assert result.ok or "The optimum has" in result.diagnosis
        assert_numbers_are_true(result.diagnosis, problem, best, answer)


@pytest.mark.parametrize("name", ["svr", "nu-svr"])
def test_a_regression_may_give_the_differences(name):
    for problem, best in problems(name):
        assert problem.check(alpha=best.coefficients, b=best.b).grade == "exact"
        assert problem.check(alpha=[best.coefficients[i] for i in best.support]).grade == "exact"
        assert problem.check(alpha=[value / 2 for value in best.coefficients]).grade == "wrong"


def test_a_tube_without_width_needs_no_padding():
    problem = SVMProblem([[0], [1], [2]], [0, 1, 2], model="nu-svr", C=10, nu=1)
    assert problem.solve_exact().epsilon == 0
    assert problem.check(alpha=["-1/2", 0, "1/2"], epsilon=0, w=[1], b=0).grade == "exact"
    assert problem.check(alpha=[-1, 0, 1]).grade == "wrong"


def test_libsvm_is_converged_or_in_its_own_convention():
    problem, _ = problems("svr")[0]
    peer = svm.SVR(kernel="linear", C=2, epsilon=0.5).fit(problem.X, problem.y)
    assert problem.check(
        w=peer.coef_, b=peer.intercept_, alpha=dict(zip(peer.support_, peer.dual_coef_[0], strict=True))
    ).ok
    problem, _ = problems("nu-svc")[0]
    peer = svm.NuSVC(kernel="linear", nu=0.5, tol=1e-6).fit(problem.X, problem.y)
    result = problem.check(w=peer.coef_, b=peer.intercept_)
    assert result.grade == "rescaled" and "LIBSVM" in result.convention


def test_b_and_rho_must_be_optimal_together():
    problem = SVMProblem([[-2], [-1], [1], [2]], [-1, -1, 1, 1], model="nu-svc", nu="1/2")  # ρ ∓ b are in [2, 4]
    assert [problem.check(b=b, rho=rho).grade for b, rho in ((1, 3), (0, 4), (1, 4))] == ["exact", "exact", "wrong"]


def test_the_condition_that_fails_is_named():
    result = SVMProblem([[0], [1], [3]], [0, 1, 9], model="svr", C=1, epsilon=1).check(w=[1], b=0, alpha=[0, 0, 0])
    assert "Point 3 has f = 3 and α = 0, but that needs α = 1." in result.diagnosis


def test_an_intercept_where_there_is_none():
    problem = SVMProblem([[1], [-5]], [1, -1], C=None, intercept=False)
    assert problem.check(w=[1], alpha=[1, 0], boundary="x = 0").grade == "exact"
    assert "with an intercept" in problem.check(w=["1/3"], b="2/3").diagnosis
    assert "through the origin" in SVMProblem([[1], [2]], [1, -1], C=None, intercept=False).check(w=[1]).diagnosis


@pytest.mark.parametrize(("name", "part"), [("svr", "margin"), ("svr", "rho"), ("nu-svc", "epsilon")])
def test_a_part_that_the_model_lacks(name, part):
    with pytest.raises(InputError, match=part):
        problems(name)[0][0].check(**{part: 1})
