"""Kernels that are typed as formulas or given as functions of two points, and the search for a counterexample."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons
from sklearn.svm import SVC

import optml
from optml.cli import main

X, Y = make_moons(30, noise=0.2, random_state=0)
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [-1, 1, 1, -1]
FORMULAS = {
    "x.z": ("linear", lambda A, B: A @ B.T),
    "K(x, z) = (1 + x^T z / 2)^3": ("poly", lambda A, B: (1 + A @ B.T / 2) ** 3),
    r"\exp(-\frac{\|u - v\|^2}{2 \cdot 0.5^2})": ("rbf", lambda A, B: np.exp(-2 * cdist(A, B) ** 2)),
    "exp(-gamma ||x - z||^2)": ("rbf", lambda A, B: np.exp(-0.7 * cdist(A, B) ** 2)),
    "exp(-||x - z||)": ("callable", lambda A, B: np.exp(-cdist(A, B))),
    "exp(x.z)": ("callable", lambda A, B: np.exp(A @ B.T)),
    "x.z + (x.z)^2": ("callable", lambda A, B: A @ B.T + (A @ B.T) ** 2),
    "1/(1 + gamma ‖x − z‖²)": ("callable", lambda A, B: 1 / (1 + 0.7 * cdist(A, B) ** 2)),
    "(x1 z1 + 1)^2": ("callable", lambda A, B: (np.outer(A[:, 0], B[:, 0]) + 1) ** 2),
}


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_solves_predicts_saves_and_traces_as_its_function_does(formula, tmp_path):
    name, function = FORMULAS[formula]
    expected = SVC(kernel=function, tol=1e-10).fit(X, Y).decision_function(X + 0.1)
    problem = optml.SVMProblem(X, Y, kernel=formula, gamma=0.7)
    assert problem.kernel.name == name
    assert problem.solve(solver="native").decision_function(X + 0.1) == pytest.approx(expected, abs=1e-4)
    optml.save(optml.SVC(kernel=formula, gamma=0.7).fit(X, Y), tmp_path / "model.optml")
    assert optml.load(tmp_path / "model.optml").decision_function(X + 0.1) == pytest.approx(expected, abs=1e-4)
    points = np.array(XOR[0], dtype=float)
    run = optml.trace(*XOR, form="dual", kernel=formula, gamma=0.7)
    assert run.gram.astype(float) == pytest.approx(function(points, points))
    assert run.exact == ("exp" not in formula)


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_is_solved_exactly_and_marks_its_own_answer(formula):
    points, labels = [[0, 0], [0, 0], [1, 0], [1, 1], ["1/3", 2]], [-1, -1, 1, -1, 1]
    problem = optml.SVMProblem(points, labels, C=2, kernel=formula, gamma="7/10")
    floats, exact = problem.solve(solver="native"), problem.solve_exact()
    assert float(exact.objective) == pytest.approx(floats.objective, rel=1e-7)
    assert isinstance(exact, optml.Enclosure) == ("exp" in formula)
    assert problem.check(alpha=floats.alpha.round(4), b=round(floats.b, 4)).grade in ("exact", "rounded")
    with pytest.raises(optml.NotSeparableError):
        optml.SVMProblem(points, [1, *labels[1:]], C=None, kernel=formula).solve_exact()


@pytest.mark.parametrize("formula", ["tanh(x.z - 1)", "1 - (x.z)^2"])
def test_exact_arithmetic_refuses_a_formula_that_is_no_kernel(formula):
    with pytest.raises(optml.IndefiniteKernelError):
        optml.SVMProblem([[0], [1], [2], [3]], [1, -1, 1, -1], kernel=formula).solve_exact()


def test_the_kernel_perceptron_keeps_its_formula_in_a_file(tmp_path):
    model = optml.Perceptron("dual", kernel="exp(-||x - z||)").fit(X, Y)
    optml.save(model, tmp_path / "model.optml")
    assert np.array_equal(optml.load(tmp_path / "model.optml").decision_function(X), model.decision_function(X))


@pytest.mark.parametrize(
    ("function", "matrix"),
    [
        (lambda x, z: (np.dot(x, z) + 1) ** 2, lambda A, B: (A @ B.T + 1) ** 2),
        (lambda x, z: np.exp(-np.sum((x - z) ** 2)), lambda A, B: np.exp(-(cdist(A, B) ** 2))),
        (lambda x, z: x @ z.T / np.linalg.norm(x) / np.linalg.norm(z), lambda A, B: 1 - cdist(A, B, "cosine")),
    ],
    ids=["polynomial", "rbf", "cosine, which also accepts matrices"],
)
def test_a_function_of_two_points(function, matrix):
    for points, labels in [(X, Y), (X[:2], [0, 1])]:  # on a square X, np.dot of two matrices would pass unnoticed
        expected = SVC(kernel=matrix, tol=1e-10).fit(points, labels).decision_function(X)
        for given in (points, points.tolist(), sparse.csr_array(points)):
            assert optml.SVC(kernel=function).fit(given, labels).decision_function(X) == pytest.approx(
                expected, abs=1e-4
            )
        assert optml.mercer_check(points, function).ok
    assert optml.audit(optml.SVC(kernel=function).fit(X, Y), X, Y).ok


def test_a_function_of_two_words_and_one_of_fractions():
    words = ["abc", "abd", "xyz", "xyw"]
    model = optml.SVC(kernel=lambda s, t: len(set(s) & set(t))).fit(words, [0, 0, 1, 1])
    assert model.predict(["ab", "yx"]).tolist() == [0, 1]
    run = optml.trace([["1/3"], [1]], [1, -1], form="dual", kernel=lambda x, z: (x @ z + 1) ** 2)
    assert run.exact and run.gram[0, 0] == Fraction(100, 81)
    assert not optml.trace(*XOR, form="smo", kernel=lambda x, z: np.exp(x @ z)).exact


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("rfb", "Choose from"),
        ("(x.z + c)^2", "letter c"),
        ("(x.z + 1", "never closed"),
        ("log(x.z)", "no finite value"),
        ("x - z", "vector"),
        ("x.z + x1", "symmetric"),
    ],
)
def test_a_bad_formula_is_named(formula, message):
    with pytest.raises(optml.InputError, match=message):
        optml.SVMProblem(*XOR, kernel=formula).solve(solver="native")
    with pytest.raises(optml.InputError, match=message.replace("symmetric", "K.z, x.")):
        optml.trace(*XOR, form="dual", kernel=formula)


NOT_KERNELS = {
    "tanh(x.z + 1)": (2, lambda A: np.tanh(A @ A.T + 1)),
    "(x.z - 1)^2": (2, lambda A: (A @ A.T - 1) ** 2),
    "-||x - z||": (2, lambda A: -cdist(A, A)),
    "sqrt(x.z + 1)": (3, lambda A: np.sqrt(A @ A.T + 1)),
    "exp(-||x - z||^4)": (3, lambda A: np.exp(-(cdist(A, A) ** 4))),
    "max(0, 1 - ||x - z||^2)": (3, lambda A: np.maximum(0, 1 - cdist(A, A) ** 2)),
    "abs(x.z)": (6, lambda A: np.abs(A @ A.T)),
}


@pytest.mark.parametrize("formula", NOT_KERNELS)
def test_the_search_finds_a_small_counterexample(formula):
    most, gram = NOT_KERNELS[formula]
    search = optml.mercer_check(kernel=formula)
    found = search.counterexample
    assert not search.ok and search.proved and len(found.points) <= most
    assert (
        found.coefficients @ gram(found.points) @ found.coefficients == pytest.approx(found.value) and found.value < 0
    )
    assert "Not a kernel" in repr(search)


@pytest.mark.parametrize(
    "kernel", ["exp(-||x - z||)", "x.z + (x.z)^2", "1/(1 + ||x - z||^2)", "exp(x.z)", lambda x, z: x[2] * z[2]]
)
def test_the_search_accuses_no_true_kernel_and_claims_no_proof(kernel):
    search = optml.mercer_check(kernel)
    assert search.ok and not search.proved and search.tried > 10


def test_an_asymmetric_function_and_a_breach_among_given_points():
    assert optml.mercer_check(kernel="x.z + x1").counterexample.coefficients is None
    points = np.random.default_rng(0).normal(size=(300, 3))
    found = optml.mercer_check(points, "sigmoid", gamma=1).counterexample
    assert len(found.rows) <= 3 and np.array_equal(found.points, points[found.rows])
    assert found.coefficients @ np.tanh(found.points @ found.points.T) @ found.coefficients < 0
    assert optml.mercer_check(points, "rbf").counterexample is None


def test_the_commands_take_a_formula(capsys):
    assert (
        main(["trace", "0,0:- 0,1:+ 1,0:+ 1,1:-", "--form", "smo", "--kernel", "(x.z + gamma)^2", "--gamma", "2"]) == 0
    )
    assert "(x.z + gamma)^2, where gamma = 2" in capsys.readouterr().out
    assert main(["solve", "0:- 1:+ 2:-", "--kernel", "x.z + (x.z)^2"]) == 0
    assert "K(x, z) = x.z + (x.z)^2" in capsys.readouterr().out
    assert main(["fit", "iris", "--kernel", "exp(-||x - z||)"]) == 0
