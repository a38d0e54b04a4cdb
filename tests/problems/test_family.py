"""ν-SVC, ε-SVR, ν-SVR and the one-class SVM, against objectives in plain numpy, LIBSVM and exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from known import PITFALLS
from samples import awkward, blobs, gram
from scipy import sparse
from scipy.optimize import linprog
from sklearn import svm as libsvm
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.preprocessing import scale
from sklearn.utils import estimator_checks

import optml
from optml.estimators import ESTIMATORS
from optml.solvers.backends import run

MODELS = {
    "nu-svc": {"nu": 0.5},
    "svr": {"C": 2, "epsilon": 0.3},
    "nu-svr": {"C": 2, "nu": 0.4},
    "one-class": {"nu": 0.3},
}
KERNELS = {
    "linear": {},
    "poly": {"gamma": 0.3, "coef0": 1},
    "rbf": {"gamma": 0.5},
    "sigmoid": {"gamma": 0.3, "indefinite": "clip"},
}


def problem_of(model, kernel, weighted=True):
    X, y = blobs(24, 3, distance=0.8)
    y = np.sin(X[:, 0]) + X[:, 1] + 5 if "svr" in model else y
    weights = 1 + np.arange(24) % 2 if weighted else None
    return optml.SVMProblem(
        X + 2, y, kernel=kernel, sample_weight=weights, model=model, **MODELS[model], **KERNELS[kernel]
    )


def assert_kkt(problem, s, tol=1e-8):
    """The textbook's conditions and objectives, written out here without the standard form."""
    K, y, weights, n, own = gram(problem), problem.y, problem.sample_weight, len(problem.y), problem.formulation
    cap, total = getattr(own, "C", 1) * weights, weights.sum()
    if "svr" in problem.model:
        beta, cap = s.alpha[:n] - s.alpha[n:], np.tile(cap, 2)
        epsilon, f = getattr(own, "epsilon", s.epsilon), K @ beta + s.b
        shortfall = np.concatenate([y - f, f - y]) - epsilon
        price = own.C * own.nu * total * epsilon if problem.model == "nu-svr" else 0
        linear = y @ beta - (epsilon * s.alpha.sum() if problem.model == "svr" else 0)
    else:
        beta = s.alpha * (y if problem.model == "nu-svc" else 1)
        shortfall = s.rho - (y * (K @ beta + s.b) if problem.model == "nu-svc" else K @ beta)
        price, linear = -own.nu * total * s.rho, 0
    norm, size = beta @ K @ beta, max(np.abs(K @ beta).max(), np.abs(y).max() * ("svr" in problem.model))
    assert s.alpha.min() >= 0 and np.all(s.alpha <= cap)
    assert problem.model == "one-class" or abs(beta.sum()) <= tol * s.alpha.sum()
    if problem.model != "svr":
        unspent = 1 - s.alpha.sum() / (getattr(own, "C", 1) * own.nu * total)
        assert abs(unspent) <= tol or (unspent > 0 and s.epsilon == 0)
    assert np.all(s.alpha[shortfall < -tol * size] == 0) and np.all((s.alpha == cap)[shortfall > tol * size])
    assert s.slack[cap > 0] == pytest.approx(np.maximum(shortfall, 0)[cap > 0], abs=tol * size)
    primal, dual = norm / 2 + price + cap @ np.maximum(shortfall, 0), linear - norm / 2
    assert primal == pytest.approx(dual, rel=tol) and s.objective == pytest.approx(dual, rel=tol)


@pytest.mark.parametrize("solver", ["CLARABEL", "OSQP", "SCS", "HIGHS", "native"])
@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("model", MODELS)
def test_kkt_holds_and_primal_equals_dual(model, kernel, form, solver):
    problem = problem_of(model, kernel)
    solution = problem.solve(form, solver)
    assert solution.certificate.ok
    assert_kkt(problem, solution)
    if solver == "CLARABEL":  # so α, b, ρ and ε are read from the right constraints, with the right signs
        assert solution.raw_certificate.gap < 1e-6


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("model", MODELS)
def test_the_two_programs_have_the_engines_optimum(model, kernel):
    problem = problem_of(model, kernel)
    s, primal = problem.solve(solver="native"), problem.primal()
    for program in (primal, problem.dual()):
        assert run(program.problem).objective == pytest.approx(s.objective, rel=1e-7, abs=1e-9)
    if kernel != "sigmoid":  # ρ and ε need not be unique, so the primal's own are judged
        levels = {name: getattr(primal, name).value for name in problem.formulation.named(0, 0)}
        assert problem.certify(s.alpha, tol=1e-4, **levels).ok


@pytest.mark.parametrize("model", MODELS)
def test_wrong_answers_fail(model):
    problem = problem_of(model, "rbf")
    s = problem.solve(solver="native")
    free = problem.formulation.named(s.b, 0).keys()
    right = {name: getattr(s, name) for name in free}
    assert problem.certify(s.alpha, **right).ok and problem.certify(s.alpha).ok
    assert not any(problem.certify(s.alpha, **right | {name: right[name] + 1e-5}).ok for name in free)
    assert not any(problem.certify(s.alpha + 1e-5 * step).ok for step in np.eye(len(s.alpha)))
    assert not problem.certify(0 * s.alpha).ok


@pytest.mark.parametrize("seed", range(60))
def test_the_engine_agrees_with_exact_arithmetic_on_degenerate_problems(seed):
    X, y, options = awkward(seed)
    model = list(MODELS)[seed // 3 % 4]
    options = {name: value for name, value in options.items() if name not in ("C", "loss")} | MODELS[model]
    y = np.round(X[:, 0] + y) if "svr" in model else y
    try:
        exact = optml.SVMProblem(X, y, model=model, **options).solve_exact()
    except optml.NuError:
        with pytest.raises(optml.NuError):
            optml.SVMProblem(X, y, model=model, **options).solve(solver="native")
        return
    if model == "one-class" and not exact.objective:
        with pytest.raises(optml.InputError, match="w = 0"):
            optml.SVMProblem(X, y, model=model, **options).solve(solver="native")
        return
    s = optml.SVMProblem(X, y, model=model, **options).solve(solver="native")
    assert s.certificate.ok and s.objective == pytest.approx(float(exact.objective), rel=1e-8, abs=1e-11)
    assert (exact.rho is None, exact.epsilon is None) == (s.rho is None, s.epsilon is None)
    assert options["kernel"] == "rbf" or (exact.certificate.gap == 0 and "optimal exactly" in str(exact))


def test_small_problems_worked_by_hand():
    line = optml.SVMProblem([[0], [1], [2]], [0, 1, 2], C=10, model="svr", epsilon="1/2").solve_exact()
    assert (line.w, line.b, line.objective) == ([Fraction(1, 2)], Fraction(1, 2), Fraction(1, 8))
    assert line.coefficients == [Fraction(-1, 4), 0, Fraction(1, 4)] and line.support_status[1] == "never"
    ball = optml.SVMProblem([[1], [2], [3], [4]], model="one-class", nu="3/8").solve_exact()
    assert (ball.alpha, ball.w, ball.rho) == ([1, Fraction(1, 2), 0, 0], [2], 4)
    gap = optml.SVMProblem([[0], [1], [3], [4]], [-1, -1, 1, 1], model="nu-svc", nu="1/4").solve_exact()
    assert (gap.w, gap.b, gap.rho, gap.margin) == ([1], -2, 1, 1)


def real_case(model):
    if "svr" in model:
        X, y = load_diabetes(return_X_y=True)
        return scale(X), scale(y)
    X, y = load_iris(return_X_y=True)
    X, y = np.delete(X, 101, axis=0), np.delete(y, 101)  # a repeated row would leave α open
    return scale(X) + (model == "one-class"), y


@pytest.mark.parametrize("as_given", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("model", MODELS)
def test_estimators_match_libsvm(model, kernel, as_given):
    (X, y), kind = real_case(model), ESTIMATORS[model]
    options, weights = (
        MODELS[model] | {"kernel": kernel, "degree": 2, "coef0": 1, "gamma": 0.1},
        1.0 + np.arange(len(y)) % 2,
    )
    ours = kind(**options).fit(as_given(X), y, weights)
    theirs = getattr(libsvm, kind.__name__)(tol=1e-9, **options).fit(as_given(X), y, weights)
    values = "predict" if "svr" in model else "decision_function"
    expected = getattr(theirs, values)(X)
    assert getattr(ours, values)(X) == pytest.approx(expected, abs=2e-4 * np.abs(expected).max())
    assert set(theirs.get_params()) <= set(ours.get_params())
    names = ["intercept_", *(["coef_"] if kernel == "linear" else []), *(["offset_"] if model == "one-class" else [])]
    names += ["support_", "n_support_", "dual_coef_", "support_vectors_"] if kernel == "rbf" else []
    for name in names:
        mine, expected = getattr(ours, name), getattr(theirs, name)
        assert type(mine) is type(expected) and mine.shape == expected.shape, name
        mine, expected = (part.toarray() if sparse.issparse(part) else part for part in (mine, expected))
        assert np.abs(mine - expected).max() <= 3e-3 * np.abs(expected).max(), name
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)


def excused(estimator):
    reason = "its weights make the default nu infeasible"
    checks = [
        "check_class_weight_classifiers",
        *(f"check_sample_weight_equivalence_on_{x}_data" for x in ("dense", "sparse")),
    ]
    return dict.fromkeys(checks, reason) if isinstance(estimator, optml.NuSVC) else {}


@estimator_checks.parametrize_with_checks(
    [ESTIMATORS[model]() for model in MODELS], expected_failed_checks=excused, xfail_strict=True
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_a_weight_is_repeated_rows_where_nu_is_feasible(layout):
    getattr(estimator_checks, f"check_sample_weight_equivalence_on_{layout}_data")("NuSVC", optml.NuSVC(nu=0.2))


def test_an_infeasible_nu_is_refused_with_the_largest_feasible_one():
    case = PITFALLS["nu-infeasible"]
    for attempt in (
        lambda nu: optml.NuSVC(kernel="linear", nu=nu).fit(case["X"], case["y"]),
        lambda nu: optml.SVMProblem(case["X"], case["y"], model="nu-svc", nu=nu).solve(),
        lambda nu: optml.SVMProblem(case["X"], case["y"], model="nu-svc", nu=nu).solve_exact(),
    ):
        with pytest.raises(optml.NuError, match=case["expect"]["error"]) as refusal:
            attempt(0.5)
        attempt(refusal.value.nu_max)
    with pytest.raises(optml.NuError, match=r"at most 0\.2 "):
        optml.NuSVC(nu=0.9).fit(np.arange(14)[:, None], [0] * 4 + [1] + [2] * 9)


@pytest.mark.parametrize("solver", ["native", "CLARABEL"])
@pytest.mark.parametrize(("n", "units"), [(60, 1), (60, 1e4), (1500, 1), (1500, 1e-3)])
def test_a_nu_with_no_margin_is_refused_with_the_smallest_useful_one(n, units, solver):
    X, y = blobs(n, distance=0.5)
    balance = np.vstack([(X * y[:, None]).T, y])
    limit = -linprog(-np.ones(n), A_eq=balance, b_eq=np.zeros(3), bounds=(0, 1)).fun / n
    with pytest.raises(optml.NuError, match="smallest useful nu") as refusal:
        optml.NuSVC(kernel="linear", nu=0.9 * limit, solver=solver).fit(X * units, y)
    assert limit < refusal.value.nu_min < 1.001 * limit
    assert optml.NuSVC(kernel="linear", nu=refusal.value.nu_min).fit(X * units, y).score(X * units, y) > 0.7


def test_classes_with_one_mean_have_no_useful_nu():
    with pytest.raises(optml.NuError, match="No feasible nu"):
        optml.NuSVC(kernel="linear").fit([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", [optml.SVR, optml.NuSVR])
def test_targets_in_raw_units(kind, kernel):
    X, y = real_case("svr")
    plain = kind(kernel=kernel).fit(X, y).predict(X)
    assert kind(kernel=kernel).fit(X + 1e4, y + 1e6).predict(X + 1e4) - 1e6 == pytest.approx(plain, abs=1e-6)
    assert kind(kernel=kernel).fit(X, np.full(len(y), 7.3)).predict(X) == pytest.approx(7.3)
    assert kind(kernel=kernel, C=100).fit(*load_breast_cancer(return_X_y=True)).certificate_.ok


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("n", [6, 2000])
def test_targets_inside_one_tube_need_no_support_vector(n, kernel):
    X, y = 1000 + 100 * blobs(n)[0], 100 + np.sin(np.arange(n))
    model = optml.SVR(C=10, epsilon=1, kernel=kernel).fit(X, y)
    assert not len(model.support_) and model.predict(X) == pytest.approx((y.min() + y.max()) / 2)


@pytest.mark.parametrize("size", [1, 1e-3])
def test_nu_svr_with_a_tube_of_no_width_interpolates(size):
    X, y = blobs(200, 20)[0], size * np.sin(np.arange(200))
    model = optml.NuSVR(C=100).fit(X, y)
    assert model.certificate_.ok and model.predict(X) == pytest.approx(y, abs=1e-8 * size)
    problem = optml.SVMProblem(X[:30], y[:30], C=100 * size, kernel="rbf", model="nu-svr")
    s = problem.solve(solver="native")
    assert s.epsilon == 0 and s.objective == pytest.approx(float(problem.solve_exact().objective), rel=1e-8)
    assert not optml.SVMProblem(X[:30], y[:30], 100 * size, "rbf", model="nu-svr", nu=0.001).certify(s.alpha).ok


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_at_most_a_share_nu_are_outliers(kernel):
    X = scale(blobs(300)[0]) + 4
    for nu in (0.001, 0.1, 0.5, 1):
        model = optml.OneClassSVM(kernel=kernel, nu=nu).fit(X)
        assert np.mean(model.predict(X) < 0) <= nu <= len(model.support_) / 300


@pytest.mark.parametrize("as_given", [np.asarray, sparse.csr_array])
def test_one_gamma_for_each_feature(as_given):
    (X, y), gamma = real_case("nu-svc"), np.array([0.1, 0, 2, 0.5])
    expected = optml.SVC(gamma=1).fit(X * gamma**0.5, y).decision_function(X * gamma**0.5)
    assert optml.SVC(gamma=gamma).fit(as_given(X), y).decision_function(as_given(X)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "svm"}, "unknown"),
        ({"model": "svr", "epsilon": -1}, "at least 0"),
        ({"model": "nu-svr", "C": np.inf}, "finite"),
        ({"model": "nu-svr", "nu": 0}, "above 0"),
        ({"model": "nu-svc", "C": 5}, "has no C"),
        ({"nu": 0.2}, "has no nu"),
        ({"gamma": [1, 2, 3], "kernel": "rbf"}, "one for each feature"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(optml.InputError, match=message):
        optml.SVMProblem(*blobs(), **options)
