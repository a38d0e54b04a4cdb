"""The cvxpy programs, on every margin, kernel, form and solver."""

import numpy as np
import pytest
from samples import assert_optimal, blobs, gram
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import optml
from optml.solvers import backends

BUNDLED = ["CLARABEL", "OSQP", "SCS", "HIGHS"]
MARGINS = {"hard": {"C": np.inf}, "soft": {"C": 2.0}, "squared": {"C": 2.0, "loss": "squared_hinge"}}
KERNELS = {
    "linear": {},
    "poly": {"kernel": "poly", "degree": 2, "gamma": 0.5, "coef0": 1},
    "rbf": {"kernel": "rbf", "gamma": 0.7},
    "sigmoid": {"kernel": "sigmoid", "gamma": 0.3, "indefinite": "clip"},
    "precomputed": {"kernel": "precomputed"},
    "callable": {"kernel": lambda A, B: np.exp(-np.abs(A[:, None] - B).sum(axis=2))},
}


def make(margin, kernel):
    X, y = blobs(18, distance=2.2 if margin == "hard" else 0.7)
    problem = optml.SVMProblem(
        (X @ X.T + 1) ** 2 / 4 if kernel == "precomputed" else X, y, **MARGINS[margin], **KERNELS[kernel]
    )
    values, vectors = np.linalg.eigh(gram(problem))
    return problem, (vectors * values.clip(0)) @ vectors.T


@pytest.mark.parametrize("solver", BUNDLED)
@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("margin", MARGINS)
def test_kkt_holds_and_primal_equals_dual(margin, kernel, form, solver):
    problem, K = make(margin, kernel)
    s = problem.solve(form, solver)
    objective = assert_optimal(K, problem.y, s.alpha, s.b, np.full(18, problem.C), problem.loss)
    assert s.certificate.ok and s.objective == pytest.approx(objective, rel=1e-8)
    assert s.decision == pytest.approx(K @ (s.alpha * problem.y) + s.b, abs=1e-8)
    assert s.slack == pytest.approx(np.maximum(1 - problem.y * s.decision, 0), abs=1e-8)
    assert s.margin**-2 == pytest.approx((s.alpha * problem.y) @ K @ (s.alpha * problem.y))
    # The solver itself found this optimum: the clean-up only polished it.
    assert s.solved_by == solver and s.report.objective == pytest.approx(objective, rel=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("margin", MARGINS)
def test_the_raw_optima_of_the_two_programs_agree(margin, kernel):
    problem, _ = make(margin, kernel)
    primal, dual = problem.primal(), problem.dual()
    raw = [backends.run(program.problem, tol=1e-11).objective for program in (primal, dual)]
    assert raw[0] == pytest.approx(raw[1], rel=1e-8)
    assert raw[0] == pytest.approx(problem.solve(solver="native").objective, rel=1e-8)


@pytest.mark.parametrize("solver", [name for name in optml.installed_solvers() if name not in BUNDLED])
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_other_installed_solvers_work_by_name(form, solver):
    problem, _ = make("soft", "rbf")
    s = problem.solve(form, solver.lower())
    assert s.certificate.ok and s.report.objective == pytest.approx(s.objective, rel=1e-5)


@pytest.mark.parametrize("solver", ["CLARABEL", "native"])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("seed", range(4))
def test_invariances(seed, kernel, solver):
    X, y = blobs(25, 3, 0.6, seed)
    rng = np.random.default_rng(seed)

    def solve(X, y, **options):
        return optml.SVMProblem(X, y, C=1.5, kernel=kernel, **options).solve(solver=solver)

    base, order, counts = solve(X, y), rng.permutation(25), rng.integers(0, 4, 25)
    assert solve(X[order], y[order]).alpha == pytest.approx(base.alpha[order], abs=1e-7)
    assert solve(X, -y).decision == pytest.approx(-base.decision, abs=1e-7)
    assert solve(sparse.csr_matrix(X), y).decision == pytest.approx(base.decision, abs=1e-7)
    if kernel != "poly":
        assert solve(X + 1e6, y).decision == pytest.approx(base.decision, abs=1e-7)
    weighted, repeated = solve(X, y, sample_weight=counts), solve(X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.objective == pytest.approx(repeated.objective, rel=1e-9)
    assert weighted.decision == pytest.approx(repeated.decision_function(X), abs=1e-7)
    assert weighted.alpha == pytest.approx(np.bincount(np.arange(25).repeat(counts), repeated.alpha, 25), abs=1e-7)


@pytest.mark.parametrize("offset", [0, 1000])
def test_a_user_can_add_a_constraint(offset):
    program = optml.SVMProblem(np.array([[3, 3], [4, 3], [1, 1]]) + offset, [1, 1, -1], C=None).primal()
    assert program.subject_to(program.w[0] == 0).solve("CLARABEL") == pytest.approx(0.5)
    assert program.w.value == pytest.approx([0, 1], abs=1e-6)
    assert program.b.value == pytest.approx(-2 - offset, abs=1e-4)


def test_a_kernel_that_is_semidefinite_only_on_balanced_vectors():
    X, y = blobs(20)
    K = -np.abs(X[:, None] - X).sum(axis=2)
    assert optml.mercer_check(K, "precomputed").convex and not optml.mercer_check(K, "precomputed").ok
    problem = optml.SVMProblem(K, y, kernel="precomputed")
    s, program = problem.solve("primal"), problem.primal()
    assert_optimal(K, y, s.alpha, s.b, np.ones(20))
    backends.run(program.problem)
    assert program.b.value == pytest.approx(s.b, abs=1e-6)


def test_a_gram_matrix_rounded_to_single_precision_is_accepted():
    X, y = blobs(40)
    s = optml.SVMProblem((X @ X.T).astype(np.float32), y, kernel="precomputed").solve()
    assert s.objective == pytest.approx(optml.SVMProblem(X, y).solve().objective, rel=1e-5)


def test_mercer_check():
    X = np.arange(1.0, 7.0)[:, None]
    sigmoid = optml.mercer_check(X, "sigmoid", gamma=0.25)
    assert (sigmoid.min_eigenvalue, sigmoid.min_eigenvalue_centred) == pytest.approx((-0.51260303, -0.43635192))
    assert not sigmoid.ok and all(optml.mercer_check(X, kernel).ok for kernel in ("linear", "poly", "rbf"))


@pytest.mark.parametrize("solver", ["CLARABEL", "native"])
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_unscaled_breast_cancer(form, solver):
    s = optml.SVMProblem(*load_breast_cancer(return_X_y=True), C=100).solve(form, solver)
    assert s.certificate.ok and round(s.objective, 4) == 2892.0885


@pytest.mark.parametrize("solver", ["CLARABEL", "OSQP", "native"])
def test_a_limit_that_stops_the_solver_is_never_passed_off_as_an_answer(solver):
    with pytest.raises(optml.SolverError, match="max_iter=1"):
        optml.SVMProblem(*blobs(60, distance=0.3), kernel="rbf").solve(solver=solver, max_iter=1)


X, Y = blobs(6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"X": np.where(X > 1, np.nan, X)}, "NaN in the row"),
        ({"X": sparse.csr_array(np.where(X > 1, np.inf, X))}, "infinity"),
        ({"X": X[:, 0]}, "one point a row"),
        ({"X": [[1, 2], [3]] * 3}, "equal length"),
        ({"X": [["1/3", "one"]] * 6}, "'one'"),
        ({"X": X * 1e200}, "too large"),
        ({"y": [1] * 6}, "only one class"),
        ({"y": [0, 1, 2] * 2}, "3 classes"),
        ({"y": [0, 1, np.nan] * 2}, "NaN"),
        ({"y": Y[:5]}, "6 rows"),
        ({"C": 0}, "C must be a positive"),
        ({"C": -1}, "C must be a positive"),
        ({"kernel": "gauss"}, "'rbf'"),
        ({"kernel": "rbf", "gamma": -1}, "gamma"),
        ({"kernel": "poly", "degree": 1.5}, "degree"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": "precomputed", "X": np.triu(np.ones((6, 6)))}, "not symmetric"),
        ({"kernel": lambda A, B: A}, "returned shape"),
        ({"loss": "log"}, "loss"),
        ({"sample_weight": [-1] * 6}, "negative"),
        ({"sample_weight": Y > 0}, "zero total weight"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(optml.OptmlError, match=cause) as caught:
        optml.SVMProblem(**{"X": X, "y": Y} | arguments).solve()
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"solver": "simplex"}, "unknown"), ({"solver": "MOSEK"}, "not installed"), ({"solver": "SCIPY"}, "quadratic")],
)
def test_an_unusable_solver_is_named(options, cause):
    with pytest.raises(optml.InputError, match=f"{cause}.*CLARABEL"):
        optml.SVMProblem(X, Y).solve(**options)


def test_a_gram_matrix_too_large_for_memory_is_refused():
    with pytest.raises(optml.SizeLimitError, match=r"GB of memory.*native"):
        optml.SVMProblem(*blobs(100_000), kernel="rbf").solve()


def test_what_is_printed_is_right_and_short():
    problem = optml.SVMProblem([[1, 2], [2, 3], [3, 3], [2, 1], [3, 2]], [1, 1, 1, -1, -1])
    assert f"{problem.solve().b:.10g}" == f"{float(problem.solve_exact().b):.10g}"
    assert repr(problem.primal()) == "Program(minimize over w[2], slack[5], b; constraints: margin, nonnegative)"
