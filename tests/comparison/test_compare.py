"""Comparing solvers: the figures against independent truth, the verdicts on planted lies, and the worker's limits."""

import csv
import io
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
from known import ROOT
from matplotlib.image import imread
from samples import blobs
from scipy import sparse
from scipy.optimize import linprog
from sklearn import svm
from sklearn.datasets import load_breast_cancer
from sklearn.metrics.pairwise import rbf_kernel

import optml
from optml.certificate.raw_answers import Measurement
from optml.comparison.case import Truth
from optml.comparison.status_verdicts import verdict
from optml.estimators import ESTIMATORS
from optml.solvers import backends
from optml.svm import programs

X, Y = blobs(30, 3, distance=0.5)
T = X @ [1.0, -2.0, 0.5] + 100 + 0.3 * Y
MODELS = {"svc": Y, "nu-svc": Y, "svr": T, "nu-svr": T, "one-class": None}
PROBLEM = optml.SVMProblem(X, Y)


def clarabel(name, before=lambda: None, after=lambda solution: None):
    """Clarabel under another name, which does something `before` it solves, or tampers with its answer `after`."""
    from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL

    class Solver(CLARABEL):
        def name(self):
            return name

        def solve_via_data(self, *arguments, **options):
            before()
            return super().solve_via_data(*arguments, **options)

        def invert(self, *arguments):
            solution = super().invert(*arguments)
            after(solution)
            return solution

    return Solver()


def by_label(comparison):
    return {row.label: row for row in comparison}


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("model", MODELS)
def test_every_formulation_agrees_with_scikit_learn_in_the_users_units(compare, model, kernel):
    points, weights = X + np.array([0, 0, 20 if kernel == "linear" else 0]), 1.0 + np.arange(30) % 2
    settings = {"kernel": kernel, "gamma": 0.3, "coef0": 1, "degree": 2}
    problem = optml.SVMProblem(points, MODELS[model], model=model, sample_weight=weights, **settings)
    peer = getattr(svm, ESTIMATORS[model].__name__)(tol=1e-7, **settings)
    peer.fit(points, MODELS[model], weights)
    result = compare(problem, ["native", "libsvm", "clarabel"], accuracy=1e-4)
    assert [row.rank for row in result] == [1, 2, 3, 4]
    assert sorted(row.seconds for row in result) == [row.seconds for row in result]
    optimum = backends.run(problem.primal().problem).objective
    for row in result:
        assert (row.status, row.verdict) == ("optimal", "true")
        assert (row.primal, row.dual) == pytest.approx((optimum, optimum), rel=1e-4)
        assert abs(row.n_support - len(peer.support_)) <= 1
        assert row.iterations > 0 and row.seconds == pytest.approx(row.build_seconds + row.solve_seconds)
    assert by_label(result)["CLARABEL dual"].n_nonzero == 30


def test_columns_that_carry_nothing_are_not_held_against_a_solver(compare):
    points = np.column_stack([X, np.zeros(30), np.ones(30), 1e-12 * X[::-1, 0]])
    assert [row.verdict for row in compare(optml.SVMProblem(points, Y), ["CLARABEL", "SCS", "LIBSVM"])] == ["true"] * 5


def test_a_tube_that_closes_is_judged_as_the_certificate_does(compare):
    result = compare(optml.SVMProblem(X, X[:, 0], model="nu-svr", C=100), ["native", "CLARABEL"])
    assert [row.primal for row in result.ranked] == pytest.approx([0.5] * 3, rel=1e-6)


def test_the_textbook_program_is_on_the_users_own_numbers():
    points = np.vstack([X, X[:1]]) + 1000
    problem = optml.SVMProblem(points, np.append(T, T[0]), model="svr")
    program = programs.as_written(problem.task(merged=False), "primal").program
    constants = [constant.value for constant in program.problem.constants()]
    assert any(np.array_equal(value, points) for value in constants)
    assert any(np.array_equal(value, problem.y) for value in constants)


def test_conditioning_rescues_a_solver_that_the_users_units_defeat(compare):
    problem = optml.SVMProblem(np.vstack([X, X[:5]]) + 1e8, np.append(Y, Y[:5]))
    (raw,), (helped,) = (compare(problem, "CLARABEL", "dual", conditioned=flag) for flag in (False, True))
    assert not raw.checked and helped.checked
    assert helped.n_support == len(problem.solve(solver="native").support)


def test_badly_scaled_data_shows_untrue_statuses(compare):
    points, labels = load_breast_cancer(return_X_y=True)
    result = compare(optml.SVMProblem(points[:80] * 10, labels[:80], C=1e-2), ["native", "LIBSVM"])
    rows = by_label(result)
    assert (rows["LIBSVM"].status, rows["LIBSVM"].verdict, rows["LIBSVM"].rank) == ("optimal", "untrue", None)
    assert rows["LIBSVM"].primal > (1 + 1e-6) * result.truth.optimum
    assert result.ranked == [rows["native"]] and result.untrue == [rows["LIBSVM"]]
    assert "UNTRUE" in str(result)


def test_planted_lies_are_caught_and_only_checked_answers_are_ranked(compare):
    def scale(part):
        return lambda solution: getattr(solution, part).update(
            {key: 0.99 * np.array(value) for key, value in getattr(solution, part).items()}
        )

    solvers = [
        clarabel("wrong", after=scale("primal_vars")),
        clarabel("wrong multipliers", after=scale("dual_vars")),
        clarabel("modest", after=lambda solution: setattr(solution, "status", "optimal_inaccurate")),
        clarabel("defeatist", after=lambda solution: setattr(solution, "status", "infeasible")),
    ]
    for problem in (PROBLEM, optml.SVMProblem(X, Y, kernel="rbf"), optml.PerceptronLP(X, Y)):
        result = compare(problem, solvers, accuracy=1e-5)
        for form in ("primal", "dual"):
            assert {row.solver: (row.verdict, row.checked) for row in result if row.form == form} == {
                "wrong": ("untrue", False),
                "wrong multipliers": ("one-sided", False),
                "modest": ("no claim", True),
                "defeatist": ("untrue", False),
            }


def test_no_hard_margin_is_true_only_with_a_witness(compare):
    result = compare(optml.SVMProblem(X, Y, C=np.inf), ["native", "CLARABEL"])
    assert [(row.status, row.verdict) for row in result] == [("infeasible", "true")] * 2 + [("unbounded", "true")]
    assert not result.ranked
    assert (result.truth.witness.weights * Y) @ X == pytest.approx(0, abs=1e-12)
    liar = clarabel("liar", after=lambda solution: setattr(solution, "status", "infeasible"))
    separable = compare(optml.SVMProblem(X + 5 * Y[:, None], Y, C=np.inf), [liar, "CLARABEL"], "primal")
    assert [(row.solver, row.verdict) for row in separable] == [("CLARABEL", "true"), ("liar", "untrue")]


@pytest.mark.parametrize(
    ("status", "form", "gap", "rounding", "feasible", "asked", "expected"),
    [
        ("optimal", "primal", 1e-9, 0, True, 1e-11, "true"),
        ("optimal", "primal", 2e-9, 0, True, 1e-11, "untrue"),
        ("optimal", "primal", 2e-9, 0, True, 1e-9, "loose"),
        ("optimal", "primal", 2e-7, 0, True, 1e-9, "untrue"),
        ("optimal", "primal", 2e-9, 1e-9, True, 1e-11, "undecided"),
        ("optimal", "primal", 1.0, 1.0, True, 1e-11, "untrue"),
        ("optimal", "dual", 0.0, 0, False, 1e-11, "untrue"),
        ("user_limit", "dual", 1.0, 0, True, 1e-11, "no claim"),
        ("infeasible", "primal", 1.0, 0, None, 1e-11, "undecided"),
        ("infeasible", "dual", 1.0, 0, False, 1e-11, "untrue"),
        ("unbounded", "primal", 1.0, 0, False, 1e-11, "untrue"),
        ("infeasible_or_unbounded", "dual", 1.0, 0, False, 1e-11, "true"),
    ],
)
def test_the_rules_of_the_verdict(status, form, gap, rounding, feasible, asked, expected):
    measured = Measurement(1.0, 1.0, gap, {"stationarity": 0.0, "complementary_slackness": 1e-4}, rounding)
    assert verdict(status, form, measured.judged(1e-9, form, None), Truth(feasible), asked) == expected


def test_a_gap_that_closes_above_the_proved_optimum_does_not_pass():
    assert Measurement(11.0, 11.0, 0.0, {"stationarity": 0.0}).judged(1e-6, "own", 10.0).gap == pytest.approx(0.1)


def test_no_answer_is_proved_where_convexity_is_not():
    judged = Measurement(1.0, 1.0, 0.0, {"stationarity": 0.0}, convex=False).judged(1e-6, "own", None)
    assert verdict("optimal", "own", judged, Truth(True), 1e-8) == "undecided"


@pytest.mark.parametrize("conditioned", [False, True])
def test_the_perceptron_lp_agrees_with_linprog(compare, conditioned):
    signed = Y[:, None] * np.column_stack([X + 7, np.ones(30)])
    bounds = [(None, None)] * 4 + [(0, None)] * 30
    truth = linprog(np.r_[np.zeros(4), np.ones(30)], -np.hstack([signed, np.eye(30)]), -np.ones(30), bounds=bounds)
    result = compare(optml.PerceptronLP(X + 7, Y), ["native", "HIGHS", "CLARABEL"], conditioned=conditioned)
    assert len(result.ranked) == 5
    assert [row.primal for row in result] == pytest.approx([truth.fun] * 5, rel=1e-6)
    assert {row.n_support for row in result} == {np.count_nonzero(truth.ineqlin.marginals)}


@pytest.mark.parametrize(
    "problem",
    [
        optml.PerceptronLP(X, X[:, 0] > 0),
        optml.SVMProblem(X, T, model="svr", epsilon=50),
    ],
    ids=repr,
)
def test_an_optimum_of_zero_is_not_held_against_an_interior_point_solver(compare, problem):
    result = compare(problem, "CLARABEL")
    assert result.truth.optimum == 0 and [row.verdict for row in result] == ["true", "true"]
    shifted = clarabel(
        "off", after=lambda s: s.primal_vars.update({k: np.add(v, 0.7) for k, v in s.primal_vars.items()})
    )
    assert [row.verdict for row in compare(problem, shifted, "dual")] == ["untrue"]


def test_other_kinds_of_input(compare):
    lock, weights = threading.Lock(), np.arange(30) % 4

    def unpicklable(A, B):
        with lock:
            return rbf_kernel(A, B, gamma=0.3)

    kernels = [
        (X, {"kernel": unpicklable}),
        (sparse.csr_array(X), {"kernel": "rbf", "gamma": 0.3}),
        (X, {"kernel": "rbf", "gamma": [0.3] * 3}),
        (rbf_kernel(X, gamma=0.3), {"kernel": "precomputed"}),
    ]
    problems = [optml.SVMProblem(points, Y, sample_weight=weights, **kernel) for points, kernel in kernels]
    rows = [row for problem in problems for row in compare(problem, ["native", "LIBSVM", "CLARABEL"])]
    assert [row.primal for row in rows if row.checked] == pytest.approx([problems[0].solve().objective] * 16, rel=1e-6)


def test_what_a_solver_cannot_pose_is_skipped_and_what_optml_refuses_is_refused(compare):
    sigmoid = {"kernel": "sigmoid", "gamma": 2}
    for settings in ({"loss": "squared_hinge"}, sigmoid | {"indefinite": "clip"}):
        *solved, skipped = compare(optml.SVMProblem(X, Y, **settings), ["LIBSVM", "CLARABEL"], accuracy=1e-4)
        assert (skipped.solver, skipped.status) == ("LIBSVM", "skipped") and all(row.checked for row in solved)
    with pytest.raises(optml.IndefiniteKernelError):
        compare(optml.SVMProblem(X, Y, **sigmoid))
    with pytest.raises(optml.NuError, match="constant"):
        compare(optml.SVMProblem(X - X.mean(axis=0), model="one-class"))


def test_a_solver_that_is_killed_hangs_or_fills_memory_costs_one_row(compare, worker, tmp_path, capfd):
    def hang():
        helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
        (tmp_path / "pids").write_text(f"{os.getpid()} {helper.pid}")
        sum(range(10**18))  # holds the GIL, and ignores signals

    def fill():
        kept = np.ones(130_000_000)
        time.sleep(100 * kept[0])

    solvers = [
        clarabel("chatty", lambda: os.write(1, b"chatter\n") and os.write(2, b"chatter\n")),
        clarabel("raising", lambda: [][0]),
        clarabel("killed", lambda: os.kill(os.getpid(), signal.SIGKILL)),
        clarabel("hanging", hang),
        "CLARABEL",
    ]
    rows = {row.solver: row for row in compare(PROBLEM, solvers, "dual", time_limit=2)}
    statuses = [rows[name].status for name in ("chatty", "raising", "killed", "hanging", "CLARABEL")]
    assert statuses == ["optimal", "error", "crashed", "timed_out", "optimal"]
    assert "IndexError" in rows["raising"].note and "signal 9" in rows["killed"].note and rows["CLARABEL"].checked
    assert all(ended(int(pid)) for pid in (tmp_path / "pids").read_text().split())
    assert capfd.readouterr() == ("", "")
    assert [row.status for row in compare(PROBLEM, clarabel("filling", fill), "dual", memory_limit=1)] == [
        "out_of_memory"
    ]


def ended(pid):
    """Whether a process has ended, or does so soon."""
    for _ in range(600):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


SCRIPT = """
import os, signal, sys, time
import optml
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL

class Stuck(CLARABEL):
    def name(self):
        return "stuck"
    def solve_via_data(self, *arguments, **options):
        with open("worker", "w") as file:
            file.write(str(os.getpid()))
        os.kill(os.getppid(), stop)
        time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)
stop = int(sys.argv[1])
print("once", flush=True)
optml.compare(optml.SVMProblem([[0], [1]], [0, 1], kernel=lambda A, B: A @ B.T), Stuck(), time_limit=600)
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_a_script_with_no_main_guard_runs_once_and_leaves_no_process(tmp_path, stop):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py", str(int(stop))], cwd=tmp_path, capture_output=True, timeout=900)
    assert (done.returncode, done.stdout) == (-stop, b"once\n")
    assert ended(int((tmp_path / "worker").read_text()))


def test_time_spent_compiling_is_neither_timed_nor_limited(worker):
    def job(clock):
        from numba.core.compiler_lock import global_compiler_lock

        with clock.running() as lap, global_compiler_lock:
            time.sleep(1.0)
            return lap

    assert worker.call(job, seconds=0.9, memory=np.inf).seconds < 1.0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"problem": X}, "takes an optml.SVMProblem"),
        ({"solvers": ["simplex"]}, "unknown"),
        ({"solvers": []}, "empty"),
        ({"forms": "both"}, "unknown"),
        ({"accuracy": 0.5}, "from 1e-12 to 0.1"),
        ({"time_limit": 0}, "positive"),
        ({"memory_limit": -1}, "positive"),
        ({"problem": optml.PerceptronLP(X, Y), "solvers": "LIBSVM"}, "does not solve"),
    ],
)
def test_bad_input_is_refused(compare, options, message):
    with pytest.raises(optml.InputError, match=message):
        compare(**{"problem": PROBLEM} | options)


def test_every_installed_solver_runs_by_default_and_the_outputs_hold_each_row(compare):
    result = compare(optml.SVMProblem(X, Y, kernel="rbf"), accuracy=[1e-3, 1e-6])
    names = {"native", "LIBSVM", *backends.BACKENDS.keys() & optml.installed_solvers()}
    assert {row.solver for row in result.ranked if row.accuracy == 1e-3} == names
    assert len(result) == 2 * (2 * len(names) - 2) and len(result.tables()) == 3
    lines = list(csv.DictReader(io.StringIO(result.to_csv())))
    assert [(line["solver"], float(line["gap"])) for line in lines] == [(row.solver, row.gap) for row in result]
    drawn = {x for line in optml.plots.plot_comparison(result).lines for x in line.get_xdata()}
    assert drawn >= {row.seconds for row in result}

    hostile = replace(result, rows=[replace(result.rows[0], solver="=1+1", note="<b>,\x1b[2J")])
    (line,) = csv.DictReader(io.StringIO(hostile.to_csv()))
    assert line["solver"] == "'=1+1" and "\x1b" not in str(hostile) + line["note"]
    assert "<b>" not in hostile._repr_html_()


@pytest.mark.parametrize("solver", ["PIQP", "DAQP", "PROXQP", "CVXOPT"])
def test_the_extra_solvers_work_by_name(solver):
    if solver not in optml.installed_solvers():
        pytest.skip("CVXOPT is in no extra" if solver == "CVXOPT" else f"needs {solver}")
    for model, y in MODELS.items():
        problem = optml.SVMProblem(X, y, model=model, kernel="rbf")
        for form in ("primal", "dual"):
            solution = problem.solve(form, solver.lower())
            assert solution.certificate.ok and solution.raw_certificate.gap < 1e-3
    assert backends.run(PROBLEM.dual().problem, solver, max_iter=1).status != "optimal"


@pytest.mark.usefixtures("shared_worker")
class TestCommand:
    def test_it_solves_the_problem_that_fit_does_and_writes_the_files(self, result_of, tmp_path):
        result = result_of("compare breast-cancer --kernel linear --solver native,clarabel --csv a.csv --plot a.png")
        objective = result_of("fit breast-cancer --kernel linear")["objective"]
        assert [row["primal"] for row in result["rows"]] == pytest.approx([objective] * 3, rel=1e-6)
        assert len((tmp_path / "a.csv").read_text().splitlines()) == 4
        assert imread(tmp_path / "a.png").shape[0] > 300

    @pytest.mark.parametrize("model", [*MODELS, "perceptron"])
    def test_every_model(self, result_of, model):
        result = result_of(f"compare iris --model {model} --solver native --accuracy 1e-3,1e-9")
        assert [(row["accuracy"], row["rank"]) for row in result["rows"]] == [(1e-3, 1), (1e-9, 1)]
        assert model in result["problem"].lower()

    def test_two_of_many_classes_are_used_and_that_is_said(self, run):
        assert "130 × 13" in (out := run("compare wine --solver native")[1]) and "only 1 and 0 are used" in out
        assert "107 × 13" in run("compare wine --solver native --classes 0,2")[1]

    def test_no_checked_answer_ends_with_1(self, run):
        assert run("compare iris --solver osqp --form dual --time-limit 1e-9 --accuracy 1e-12")[0] == 1

    @pytest.mark.parametrize(
        "options",
        [
            "--model perceptron -C 2",
            "--model perceptron --kernel rbf",
            "--model tree",
            "--model svr --classes 0,1",
            "--classes 0,7",
            "--accuracy high",
            "--plot a.txt",
            "--csv a.png --plot a.png",
            "--csv nowhere/a.csv",
        ],
    )
    def test_bad_options(self, run, options):
        code, out, err = run(f"compare iris {options}")
        assert (code, out, err.count("\n")) == (2, "", 1)

    def test_the_sweep(self, monkeypatch, capsys):
        monkeypatch.setattr(sys, "argv", ["solver_sweep.py", "--quick"])
        runpy.run_path(str(ROOT / "examples/benchmarks/solver_sweep.py"), run_name="__main__")
        _, header, native, *others = capsys.readouterr().out.splitlines()
        assert header.split() == ["solver", "base", "C=1e3", "scales"] and len(others) == 4
        assert all(float(cell) > 0 for cell in native.split()[1:])
