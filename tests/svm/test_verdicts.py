"""What a solution says of itself is true: who found it, what was checked, and whether it is of any use."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL
from samples import blobs
from scipy import sparse

import optml
from optml.core import memory
from optml.solvers import backends

X, Y = blobs(30, distance=0.6)
MODELS = {
    "svc": {},
    "squared": {"loss": "squared_hinge"},
    "hard": {"C": None, "kernel": "rbf", "gamma": 2},
    "nu-svc": {"model": "nu-svc", "nu": 0.6},
    "svr": {"model": "svr"},
    "nu-svr": {"model": "nu-svr"},
    "one-class": {"model": "one-class", "kernel": "rbf", "nu": 0.35},
}


def test_a_solver_that_fails_is_not_credited(monkeypatch):
    monkeypatch.setattr(backends, "run", lambda *_: backends.SolverReport("HIGHS", "solver_error"))
    with pytest.warns(optml.CertificateWarning, match='HIGHS said "solver_error"'):
        s = optml.SVMProblem(X, Y).solve(solver="HIGHS")
    assert s.certificate.ok and s.solved_by == "native" and "solved by native" in str(s)
    assert s.as_dict()["raw_certificate"] is None and s.as_dict()["report"]["status"] == "solver_error"
    with pytest.raises(optml.SolverError, match="no answer"):
        optml.SVMProblem(X, Y).solve(solver="HIGHS", polish=False)


def test_a_solver_that_is_far_off_is_not_credited():
    loose = {"eps_abs": 0.3, "eps_rel": 0.3, "polishing": False, "check_termination": 1}
    with pytest.warns(optml.CertificateWarning, match="native engine"):
        s = optml.SVMProblem(X, Y).solve(solver="OSQP", options=loose)
    assert s.solved_by == "native" and s.raw_certificate.error > 1e-3 and s.report.status == "optimal"
    assert "OSQP's own answer" in str(s) and f"{s.raw_certificate.gap:.1e}" in str(s)
    assert json.loads(json.dumps(s.as_dict()["raw_certificate"]))["ok"] is False


def test_an_unpolished_answer_is_the_solvers_own():
    problem = optml.SVMProblem(X, Y)
    with pytest.warns(optml.CertificateWarning):
        own = problem.solve(solver="SCS", polish=False, options={"eps_abs": 1e-3, "eps_rel": 1e-3})
    assert own.solved_by == "SCS" and own.certificate.gap == own.raw_certificate.gap > 1e-8
    assert np.all(own.alpha != 0) and problem.certify(own.alpha, own.b, own.w).gap == pytest.approx(own.certificate.gap)


def test_solver_objects_and_bad_options():
    class Mine(CLARABEL):
        def name(self):
            return "MINE"

    assert optml.SVMProblem(X, Y).solve(solver=Mine()).solved_by == "MINE"
    for solver in ("CLARABEL", "OSQP", "SCS", "HIGHS", "native"):
        with pytest.raises(optml.InputError, match="options"):
            optml.SVMProblem(X, Y).solve(solver=solver, options={"no_such_option": 1})


@pytest.mark.parametrize("name", MODELS)
def test_an_interior_point_answer_is_certified_from_alpha_alone(name):
    problem = optml.SVMProblem(X, Y, **MODELS[name])
    alpha = problem.solve().alpha
    assert problem.certify(np.maximum(alpha, 1e-15) * (1 - 1e-15), tol=1e-9).ok
    assert not problem.certify(np.maximum(alpha, 1e-3), tol=1e-6).ok


@pytest.mark.parametrize("options", [{"loss": "squared_hinge", "C": 0.1}, MODELS["hard"]])
def test_no_cap_is_printed_where_none_is_checked(options):
    printed = str(optml.SVMProblem(X, Y, **options).solve().certificate)
    assert "α ≥ 0" in printed and "≤ C" not in printed and "(C − α)" not in printed


def test_constant_models_say_what_to_change():
    with pytest.warns(optml.ConstantModelWarning, match="Lower epsilon"):
        flat = optml.SVMProblem(X, 2 + 0.01 * Y, model="svr", kernel="rbf").solve()
    assert flat.certificate.constant and "Lower epsilon" in str(flat)
    with pytest.warns(optml.ConstantModelWarning, match="Weight the classes"):
        optml.SVMProblem([[-1], [0], [1]], [1, -1, 1]).solve()
    with pytest.warns(optml.ConstantModelWarning, match="Between the classes 0 and 1"):
        optml.SVC(kernel="linear").fit([[-1], [0], [1], [9]], [1, 0, 1, 2])
    with pytest.raises(optml.InputError, match="accept every point"):
        optml.SVMProblem(X - X.mean(axis=0), model="one-class").solve()
    with pytest.warns(optml.ConstantModelWarning, match="Raise gamma"):
        optml.OneClassSVM(gamma=1e-11).fit(X)
    assert not optml.SVMProblem(X, Y, C=1e-12, kernel="rbf").solve(solver="native").certificate.constant


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pd.DataFrame, np.ndarray.tolist])
def test_a_problem_does_not_follow_the_callers_arrays(container):
    points, t, weights = container(np.array([[1.0], [2], [4]])), np.array([1.0, 2, 4]), np.ones(3)
    problem = optml.SVMProblem(points, t, model="svr", C=9, epsilon=0, sample_weight=weights)
    points *= 2
    t *= 3
    weights *= 0
    for each in (problem, pickle.loads(pickle.dumps(problem))):
        assert each.solve().w == pytest.approx([1]) and each.solve_exact().w == [1]
    for name in ("C", "X", "kernel", "data", "anything"):
        with pytest.raises(AttributeError, match="new SVMProblem"):
            setattr(problem, name, 2)
    for each in (problem, pickle.loads(pickle.dumps(problem))):
        with pytest.raises(ValueError, match="read-only"):
            each.y[0] = 5


def test_a_program_that_would_not_fit_in_the_free_memory_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**8)
    with pytest.raises(optml.SizeLimitError, match=r"0\.1 GB is free.*native"):
        optml.SVMProblem(*blobs(2000), kernel="rbf").solve()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_the_processs_own_limit_counts():
    code = "import resource, optml.core.memory as m\nresource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))"
    code += "\nprint(m.free_bytes())"
    assert 0 < int(subprocess.check_output([sys.executable, "-c", code])) < 2**30
