"""derive, solve and the pictures for the ν-SVM, the two regressions and the one-class SVM."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest
import sympy as sp
from drawn import curves, legend, marks
from sklearn import svm
from typeset import compile_latex

import optml
from optml import SVMProblem
from optml.plots import plot_svm
from optml.symbolic.notation import TEXT

X, Y, T = [[3, 3], [4, 3], [1, 1], [2, "1/2"]], [1, 1, -1, -1], ["1/2", -1, 2, 0.25]
CASES = {
    "nu-svc": (Y, {"nu": "2/3"}),
    "svr": (T, {"C": 2, "epsilon": "1/4"}),
    "nu-svr": (T, {"C": 2, "nu": "1/3"}),
    "one-class": (None, {"nu": "1/3"}),
}
LABELLED, TWINS = "ΣᵢΣⱼ αᵢαⱼyᵢyⱼ(xᵢ·xⱼ)", "ΣᵢΣⱼ (αᵢ − αᵢ*)(αⱼ − αⱼ*)(xᵢ·xⱼ)"
BALANCE, BOX = "Σᵢ (αᵢ − αᵢ*) = 0", ["αᵢ ≥ 0", "αᵢ* ≥ 0", "αᵢ ≤ C", "αᵢ* ≤ C"]
PUBLISHED = {  # as in the papers, with the ν-models multiplied through by n as LIBSVM solves them
    "nu-svc": [f"−½ {LABELLED}", "Σᵢ αᵢyᵢ = 0", "Σᵢ αᵢ = νn", "αᵢ ≥ 0", "αᵢ ≤ 1"],
    "svr": [f"Σᵢ tᵢ(αᵢ − αᵢ*) − ε Σᵢ (αᵢ + αᵢ*) − ½ {TWINS}", BALANCE, *BOX],
    "nu-svr": [f"Σᵢ tᵢ(αᵢ − αᵢ*) − ½ {TWINS}", BALANCE, "Σᵢ (αᵢ + αᵢ*) = Cνn", *BOX],
    "one-class": ["−½ ΣᵢΣⱼ αᵢαⱼ(xᵢ·xⱼ)", "Σᵢ αᵢ = νn", "αᵢ ≥ 0", "αᵢ ≤ 1"],
}


@cache
def derived(model):
    return optml.derive(model, X, CASES[model][0], **CASES[model][1])


def statement(dual):
    return [TEXT.write(part) for part in (dual.objective, *dual.constraints)]


@pytest.mark.parametrize("model", CASES)
def test_the_published_duals(model, tmp_path):
    derivation = derived(model)
    assert statement(derivation.dual) == PUBLISHED[model]
    assert all(row.agrees for row in derivation.confirmation.comparisons)
    assert max(map(len, str(derivation).split("Numerical check")[0].splitlines())) <= 102
    assert compile_latex(derivation.latex(), tmp_path).exists()


@pytest.mark.parametrize("model", CASES)
def test_the_exact_optimum_meets_the_written_out_dual(model):
    derivation, (y, settings) = derived(model), CASES[model]
    exact = SVMProblem(X, y, model=model, **settings).solve_exact()
    names = [sp.Symbol(f"alpha_{k}{star}", real=True) for star in ("", "*") for k in range(1, 5)]
    alpha = dict(zip(names, map(sp.Rational, exact.alpha), strict=False))
    write_out = derivation.points.write_out
    assert write_out(derivation.dual.objective)[0].xreplace(alpha) == exact.objective
    assert all(row.xreplace(alpha) == sp.true for rule in derivation.dual.constraints for row in write_out(rule))
    assert derivation.confirmation.comparisons[0].derived == pytest.approx(float(exact.objective), rel=1e-6)


@pytest.mark.parametrize(("model", "y"), [("nu-svc", Y), ("one-class", None), ("nu-svr", [10**6, 0, 3 * 10**6, 7])])
def test_the_check_holds_in_large_units(model, y):
    points = 10**5 * np.array([[3, 3], [4, 3], [1, 1], [2, 0]])
    yours = optml.derive(model, points, y, nu="1/2").confirmation.comparisons[0]
    exact = SVMProblem(points, y, model=model).solve_exact().objective
    assert yours.agrees and yours.derived == pytest.approx(float(exact), rel=1e-4)


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (("svr",), {"nu": 0.5}, "has no nu"),
        (("nu-svr",), {"epsilon": 1}, "has no epsilon"),
        (("nu-svc",), {"C": 1}, "has no C"),
        (("nu-svc",), {"nu": 2}, "at most 1"),
        (("svr",), {"epsilon": -1}, "at least 0"),
        (("nu-svc", X[:3], Y[:3]), {"nu": 0.9}, "at most 0.6666"),
        (("one-class", X, Y), {}, "no labels"),
        (("svr", X, T[:3]), {}, "one target for each row"),
        (("svr", np.ones((101, 1)), np.ones(101)), {}, "at most 100 points"),
    ],
)
def test_derive_refuses(arguments, settings, message):
    with pytest.raises(optml.InputError, match=message):
        optml.derive(*arguments, **settings)


@pytest.mark.parametrize(
    ("inline", "table", "options", "expected"),
    [
        ("1:+ -1:-", "1,+\n-1,-\n", "nu-svc --nu 1/2", {"w": ["1"], "b": "0", "rho": "1"}),
        ("0:1/2 2:2.5", "x;t\n0;0,5\n2;2,50\n", "svr --epsilon 1/4", {"w": ["3/4"], "b": "3/4"}),
        ("0:-1 2:1", "0 -1\n2 1\n", "nu-svr -C 1/2 --nu 1/2", {"w": ["1/2"], "epsilon": "1/2"}),
        ("-1,1 1,1", "a,b\n-1,1\n1,1\n", "one-class", {"w": ["0", "1"], "rho": "1"}),
    ],
)
def test_solve_gives_answers_worked_by_hand(result_of, tmp_path, inline, table, options, expected):
    (tmp_path / "points.csv").write_text(table)
    for data in (inline, "points.csv --plot picture.png"):
        result = result_of(f"solve {data} --model {options}")
        assert {key: result[key] for key in expected} == expected
    assert (tmp_path / "picture.png").exists()


def test_the_commands_state_the_model(run, result_of):
    assert run("solve 0:1 2:3 --model svr")[1].startswith("ε-SVR with C = 1 and ε = 1/10, on 2 points")
    result = result_of("derive -1,2 2,1 --model one-class --nu 1/2")
    assert (result["formulation"], result["nu"], result["points"]["X"][0]) == ("one-class", "1/2", ["-1", "2"])
    assert "− (1/4) Σᵢ (αᵢ + αᵢ*)" in run("derive svr --epsilon 1/4")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve 1:+ 2:- --model svm", "Choose from"),
        ("solve 1:+ 2:- --nu 1/2", "has no nu"),
        ("solve 1:+ 2:- --model nu-svc -C 1", "has no C"),
        ("solve 1:+ 2:- --model svr", "a colon and a number"),
        ("solve 1:+ 2:- --model one-class", "takes no label"),
        ("solve missing.csv --model one-class", "is not a file"),
        ("check 1:+ 2:- --w 1 --nu=0.5", "has no nu"),
        ("trace 1:+ 2:- --model svr", "only solve, check and derive"),
        ("exercise --model svr", "only solve, check and derive"),
        ("derive", "Name a formulation"),
        ("derive hard --model svr", "only one of them"),
    ],
)
def test_the_commands_refuse(run, line, message):
    code, out, err = run(line)
    assert (code, out) == (2, "") and message in err


SOLVES = pytest.mark.parametrize("solve", [SVMProblem.solve, SVMProblem.solve_exact])


@SOLVES
def test_the_margins_of_the_nu_svm_lie_at_rho(solve):
    problem = SVMProblem(X[:3], Y[:3], model="nu-svc")  # w = (3/2, 3/2), b = −6 and ρ = 3
    lower, upper = curves(plot_svm(problem, solve(problem)), "margins f = ±ρ = ±3")
    assert lower.sum(axis=1) == pytest.approx(2) and upper.sum(axis=1) == pytest.approx(6)


@SOLVES
@pytest.mark.parametrize(("model", "settings"), [("svr", {"epsilon": 1}), ("nu-svr", {})])
def test_the_tube_and_its_slacks(model, settings, solve):
    problem = SVMProblem([[0], [1], [2], [3], [4]], [0, 2, 1, 3, 7], model=model, **settings)
    peer = {"svr": svm.SVR, "nu-svr": svm.NuSVR}[model](kernel="linear", tol=1e-9, **settings).fit(problem.X, problem.y)
    ax = plot_svm(problem, solve(problem))
    edges = marks(ax, "tube f ± 1").get_paths()[0].vertices
    starts, ends = np.array(marks(ax, "slack").get_segments()).transpose(1, 0, 2)
    for places in (edges, ends):
        assert np.abs(places[:, 1] - peer.predict(places[:, :1])) == pytest.approx(1, abs=1e-5)
    assert starts[:, 0].tolist() == np.flatnonzero(np.abs(problem.y - peer.predict(problem.X)) > 1.001).tolist()
    assert ax.get_ylim()[1] > 7


@SOLVES
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_the_one_class_boundary(kernel, solve):
    points, settings = np.random.default_rng(0).integers(1, 9, (12, 2)), {"kernel": kernel, "nu": 0.3, "gamma": 0.1}
    problem, peer = SVMProblem(points, model="one-class", **settings), svm.OneClassSVM(tol=1e-9, **settings).fit(points)
    ax = plot_svm(problem, solve(problem))
    assert peer.score_samples(curves(ax, "boundary f = 0")[0]) == pytest.approx(peer.offset_[0], rel=1e-3)
    assert not any(label.startswith(("margins", "y =")) for label in legend(ax))


def test_a_regression_over_two_features_boxes_the_points_outside_its_tube():
    points, targets = [[0, 0], [1, 0], [0, 1], [1, 1], [2, 2]], [0, 1, 1, 9, 4]
    ax = plot_svm(SVMProblem(points, targets, model="svr", C=10, epsilon=Fraction(1, 10)))
    assert marks(ax, "outside the tube").get_offsets().tolist() == [[1, 1]]


def test_no_wrong_picture_is_drawn():
    problem = SVMProblem(X, Y, model="nu-svc")
    with pytest.raises(optml.InputError, match="surround the origin"):
        plot_svm(SVMProblem([[-1, 0], [1, 0], [0, 1], [0, -1]], model="one-class"))
    with pytest.raises(optml.InputError, match="another problem"):
        plot_svm(problem, SVMProblem(X, Y).solve())
    with pytest.raises(optml.InputError, match="C-SVM's margins"):
        plot_svm(problem, line=([1, 1], 0))
