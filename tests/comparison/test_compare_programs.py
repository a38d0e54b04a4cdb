"""Comparing solvers on any program, on lists of them, with options, and with functions as solvers."""

import math
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from known import real_data
from matplotlib.image import imread
from samples import blobs

import optml
from optml.comparison.case import Truth

X, Y = blobs(20, 2, distance=0.5)


def projection():
    """The nearest point to (3, 1) with x₁ + x₂ = 2 and x₂ ≥ 1/2 is (3/2, 1/2), at a squared distance of 5/2."""
    x = cp.Variable(2)
    return cp.Problem(cp.Minimize(cp.sum_squares(x - np.array([3, 1]))), [cp.sum(x) == 2, x[1] >= 0.5])


def ball():
    x = cp.Variable(2)
    return cp.Problem(cp.Maximize(cp.sum(x) - cp.norm1(x) / 2), [cp.norm(x) <= 1])


def function_solvers():
    """Functions of the matrices. They are made here so that they reach the worker by value."""

    def whole(P, q, G, h, A, b, tol, damage=0.0):
        import clarabel
        from scipy import sparse

        settings = clarabel.DefaultSettings()
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tol
        cones = [clarabel.ZeroConeT(len(b)), clarabel.NonnegativeConeT(len(h))]
        rows = sparse.vstack([A, G], "csc")
        found = clarabel.DefaultSolver(sparse.triu(P, format="csc"), q, rows, np.r_[b, h], cones, settings).solve()
        return np.array(found.x) * (1 + damage), found.z[len(b) :], found.z[: len(b)]

    def values(P, q, G, h, A, b):
        return whole(P, q, G, h, A, b, 1e-10)[0]

    return {"whole": whole, "values": values, "damaged": (whole, {"damage": 0.05})}


def verdicts(result):
    return {row.solver: row.verdict for row in result}


def test_any_program_is_judged_against_proved_bounds_and_left_as_it_is(compare):
    for problem, optimum in ((projection(), 2.5), (ball(), math.sqrt(0.5))):
        result = compare(problem, "CLARABEL", ["primal", "dual"], accuracy=1e-5)
        assert result.truth.bounds[0] <= optimum <= result.truth.bounds[1] and "at least" in str(result)
        assert [row.objective for row in result.ranked] == pytest.approx([optimum] * 2, rel=1e-5)
        assert problem.status is None and problem.variables()[0].value is None
    assert [(row.status, row.verdict) for row in compare(ball(), "OSQP")] == [("skipped", "no claim")]


def test_a_fresh_worker_does_not_confuse_its_variables_with_the_problems(tmp_path):
    script = (
        "import cvxpy as cp, optml; xs = [cp.Variable() for _ in range(150)]\n"
        "problem = cp.Problem(cp.Minimize(sum(cp.abs(x - k) + x / 2 for k, x in enumerate(xs))))\n"
        "print(round(optml.compare(problem, 'CLARABEL', time_limit=100).ranked[0].primal, 1))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "5587.5\n"


@pytest.mark.parametrize(
    "problem",
    [projection(), optml.SVMProblem(X, Y), optml.SVMProblem(X, Y, kernel="rbf"), optml.PerceptronLP(X, Y)],
    ids=["program", "linear", "rbf", "perceptron"],
)
def test_a_function_of_the_matrices_is_a_solver(compare, problem):
    for row in compare(problem, function_solvers(), accuracy=1e-4):
        assert row.verdict == ("untrue" if row.solver == "damaged" else "true"), row


def test_a_function_that_fails_costs_one_row_and_earns_nothing_from_an_earlier_solve(compare):
    problem = projection()
    problem.solve(solver="CLARABEL")
    solvers = {
        "raises": lambda P, q, G, h, A, b: int("x"),
        "short": lambda P, q, G, h, A, b: [1.0],
        "silent": lambda P, q, G, h, A, b: None,
        "nan": lambda P, q, G, h, A, b: q * np.nan,
    }
    rows = {row.solver: row for row in compare(problem, solvers)}
    assert "ValueError" in rows["raises"].note and "must return x" in rows["short"].note
    assert [rows[name].verdict for name in ("silent", "nan")] == ["no claim", "untrue"]
    assert not any(row.checked for row in rows.values())


def test_options_reach_the_solver(compare):
    problem = optml.SVMProblem(X, Y, kernel="rbf")
    solvers = [
        ("CLARABEL", {"max_iter": 2}),
        ("OSQP", {"eps_abs": 0.1}),
        ("LIBSVM", {"max_iter": 1}),
        ("OSQP", {"no": 1}),
    ]
    rows = {row.solver: row for row in compare(problem, solvers, "dual")}
    assert (rows["CLARABEL(max_iter=2)"].iterations, rows["LIBSVM(max_iter=1)"].status) == (2, "user_limit")
    assert rows["OSQP(eps_abs=0.1)"].tolerance == 0.1 and "refused the options" in rows["OSQP(no=1)"].note
    assert [row.iterations for row in compare(problem, {"CLARABEL": {"max_iter": 3}}, "dual")] == [3]


def test_no_optimum_is_true_only_with_a_witness(compare):
    x = cp.Variable()
    solvers = {"CLARABEL": "CLARABEL", "hopeful": lambda P, q, G, h, A, b: 0 * q}
    for problem in (cp.Problem(cp.Minimize(x), [x >= 2, x <= 1]), cp.Problem(cp.Maximize(x), [x >= 0])):
        result = compare(problem, solvers)
        assert verdicts(result) == {"CLARABEL": "true", "hopeful": "untrue"} and result.truth.witness.proved
        assert result.as_dict()["witness"]["proved"]


def test_an_svm_without_an_intercept(compare):
    problem = optml.SVMProblem(X + 1, Y, intercept=False)
    result = compare(problem, ["native", "LIBSVM", "CLARABEL"])
    assert [row.primal for row in result.ranked] == pytest.approx([problem.solve().objective] * 3, rel=1e-6)
    assert result.rows[-1].status == "skipped"


@pytest.mark.parametrize(
    ("objective", "labels"),
    [("1/2 ||w||^2", {"native"}), ("||w||_1", set())],
    ids=["standard form", "no standard form"],
)
def test_a_statement(compare, tmp_path, objective, labels):
    text = f"minimise {objective} + C sum_i xi_i over w, b, xi_i subject to y_i (w.x_i + b) >= 1 - xi_i, xi_i >= 0"
    problem = optml.SVMProblem(X + 1, Y, model=text, parameters={"C": 2})
    result, optimum = compare(problem, [*labels, "CLARABEL"]), problem.solve().objective
    assert {row.label for row in result.ranked} == labels | {"CLARABEL primal", "CLARABEL dual"}
    assert [row.objective for row in result] == pytest.approx([optimum] * len(result), rel=1e-6)
    assert optml.solve(
        optml.read_program(optml.write_program(problem, tmp_path / "a.qps").path)
    ).objective == pytest.approx(optimum)


def test_the_memory_of_child_processes_counts(compare):
    def parent(P, q, G, h, A, b):
        child = [sys.executable, "-c", "import time; kept = b'x' * 300_000_000; time.sleep(100)"]
        for process in [subprocess.Popen(child) for _ in range(3)]:
            process.wait()

    assert [row.status for row in compare(projection(), parent, memory_limit=1)] == ["out_of_memory"]


def test_a_list_leaves_out_what_is_not_convex(compare):
    x = cp.Variable()
    problems = {"qp": projection(), "cone": ball(), "svm": optml.SVMProblem(X, Y), "bad": cp.Problem(cp.Maximize(x**2))}
    result = compare(problems, ["native", "CLARABEL", "HIGHS"], accuracy=[1e-3, 1e-4])
    assert result.success_rates(1e-4) == pytest.approx({"CLARABEL": 1, "HIGHS": 2 / 3, "native": 1 / 3})
    assert list(result.refused) == ["bad"] and "bad was left out" in str(result)
    frame = result.to_dataframe()
    assert len(frame) == 18 and frame.groupby("problem").checked.sum().to_dict() == {"cone": 2, "qp": 4, "svm": 6}
    with pytest.raises(optml.NotConvexError):
        compare([problems["bad"]])


def test_the_summaries_against_a_table_worked_by_hand():
    def comparison(**seconds):
        rows = [
            optml.ComparisonRow(name, "primal", 1e-6, "", "", time > 0, seconds=abs(time))
            for name, time in seconds.items()
        ]
        return optml.Comparison("", rows, Truth(True), False, time_limit=15)

    result = optml.Benchmark([comparison(a=1, b=3), comparison(a=7, b=-0.1), comparison(a=-1, b=-1)])  # < 0: wrong
    assert result.success_rates() == {"a": 2 / 3, "b": 1 / 3}
    assert result.shifted_geometric_means(shift=1) == pytest.approx({"a": 256 ** (1 / 3) - 1, "b": 1024 ** (1 / 3) - 1})
    profile = result.performance_profile()
    assert (profile.index.tolist(), (3 * profile).to_dict("list")) == ([1, 3], {"a": [2, 2], "b": [0, 1]})
    assert [line.get_ydata()[-1] for line in optml.plots.plot_profile(result).lines] == [2 / 3, 1 / 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"problem": []}, "empty"),
        ({"solvers": lambda P, q: q}, "must take"),
        ({"solvers": [lambda *parts: 0, lambda *parts: 1]}, "same name"),
        ({"solvers": "native"}, "does not solve"),
        ({"solvers": ("native", {"speed": 2})}, "no option"),
        ({"conditioned": True}, "conditioned"),
    ],
)
def test_bad_input_is_refused(compare, options, message):
    with pytest.raises(optml.InputError, match=message):
        compare(**{"problem": projection()} | options)


def test_osqps_optimal_on_liswet7_is_refuted():
    problem = optml.read_program(real_data("qp/LISWET7.mat"))
    problem.solve(solver="OSQP")
    certificate = optml.certify(problem, tol=1e-4)
    assert problem.status == "optimal" and not certificate.ok and certificate.least_gap > 1e-4
    assert certificate.bounds == pytest.approx((498.84089, 498.84089))


@pytest.mark.usefixtures("shared_worker")
def test_the_command_takes_several_files(run, result_of, tmp_path):
    optml.write_program(projection(), "a.qps")
    optml.write_program(optml.SVMProblem(X, Y), "b.mat")
    line = "compare a.qps b.mat iris --solver clarabel,clarabel:max_iter=1 --csv rows.csv --plot profile.png"
    assert run(line)[0] == 0
    result = result_of(line)  # its own outputs may be replaced
    assert [(each["solver"], each["solved"]) for each in result["solvers"]] == [
        ("CLARABEL", 3),
        ("CLARABEL(max_iter=1)", 0),
    ]
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 7 and imread("profile.png").shape[0] > 300
    assert result_of("compare a.qps --solver clarabel")["optimum"] == pytest.approx(2.5, rel=1e-6)
    assert [run(line)[0] for line in ("compare a.qps -C 2", "compare a.qps no.mps", "compare a.qps --csv a.qps")] == [
        2
    ] * 3


def test_a_function_may_give_none_for_multipliers_that_the_problem_lacks(compare):
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x)), [cp.sum(x) >= 2])
    solvers = {"right": lambda *parts: ([1, 1], [2], None), "lacking": lambda *parts: ([1, 1], None, None)}
    assert verdicts(compare(problem, solvers)) == {"right": "true", "lacking": "no claim"}
