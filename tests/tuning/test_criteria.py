"""Leave-one-out against brute force, and the bounds against their definitions."""

from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, r2_score, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import optml
from optml.certificate import certify
from optml.certificate.standard_form import Answer
from optml.core.errors import InputError, SizeLimitError
from optml.io.tables.preprocessing import Preprocessor
from optml.kernels.grams import MatrixGram
from optml.problems import radius
from optml.solvers.native import engine
from optml.solvers.native.run import Run
from optml.tuning.criteria import held_out, refits
from optml.tuning.criteria.solved_pairs import SolvedSVM, responses_of
from optml.tuning.criteria.span import span_values
from optml.tuning.criteria.unlearning import Unlearning
from optml.tuning.sample import Sample


def noisy(n=40, classes=2, seed=0, flip=0.2):
    return make_classification(
        n, 4, n_informative=4, n_redundant=0, n_classes=classes, n_clusters_per_class=1, flip_y=flip, random_state=seed
    )


def brute_force(model, X, y, weights=None, method="predict"):
    params = {} if weights is None else {"sample_weight": weights}
    if method == "predict":
        return cross_val_predict(model, X, y, cv=LeaveOneOut(), params=params)
    answers = []
    for train, test in LeaveOneOut().split(y):
        fitted = clone(model).fit(X[train], y[train], None if weights is None else weights[train])
        answers.append(fitted.decision_function(X[test])[0])
    return np.array(answers)


def score(criterion, estimator, X, y, weights=None, **options):
    """Of the estimator as it is."""
    space = {"degree": [(estimator[-1] if hasattr(estimator, "steps") else estimator).degree]}
    return optml.SVMSearch(estimator, space, "grid", criterion, **options).fit(X, y, weights).best_score_


def held_out_decisions(model, X, y, weights=None):
    solved = SolvedSVM(clone(model), Sample(X, y, weights))
    return responses_of(solved.model, solved.replaced(held_out.held_out_values))["decision_function"]


def awkward(seed):
    """A small problem that may have equal rows, equal rows of different classes, and weights of 0."""
    rng = np.random.default_rng(seed)
    X, y = noisy(int(rng.integers(18, 30)), classes=2 + seed % 2, seed=seed, flip=0.1)
    X = np.round(X[:, :2]) if rng.random() < 0.5 else X
    weights = [None, rng.choice([0.0, 1, 1, 2, 3], len(y)), rng.uniform(0.05, 3, len(y))][seed % 3]
    model = optml.SVC(
        rng.choice([0.001, 0.1, 1, 300]),
        kernel=str(rng.choice(["linear", "poly", "rbf"])),
        gamma=rng.choice([0.05, 1.0]),
        coef0=1,
        loss=str(rng.choice(["hinge", "hinge", "squared_hinge"])),
        class_weight={0: 2.0} if rng.random() < 0.3 else None,
        break_ties=bool(rng.random() < 0.3),
    )
    return model, X, y, weights


@pytest.mark.parametrize("seed", range(30))
def test_leave_one_out_equals_brute_force(seed):
    model, X, y, weights = awkward(seed)
    expected = np.average(brute_force(model, X, y, weights) == y, weights=weights)
    assert score("loo", model, X, y, weights) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(30, 48))
def test_held_out_decision_values_equal_brute_force(seed):
    model, X, y, weights = awkward(seed)
    model.set_params(decision_function_shape="ovo", break_ties=False)
    expected = brute_force(model, X, y, weights, "decision_function")
    assert held_out_decisions(model, X, y, weights) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_leave_one_out_equals_libsvm(classes):
    X, y = noisy(60, classes)
    expected = np.mean(brute_force(svm.SVC(C=3, gamma=0.3, tol=1e-8), X, y) == y)
    assert score("loo", optml.SVC(C=3, gamma=0.3), X, y) == expected < optml.SVC(C=3, gamma=0.3).fit(X, y).score(X, y)


def test_without_a_free_support_vector_even_an_idle_row_can_move_b():
    X, y, model = np.array([[-1.0], [1], [-8.5], [3]]), np.array([0, 1, 0, 1]), optml.SVC(C=0.1, kernel="linear")
    full = clone(model).fit(X, y)
    assert np.abs(full.dual_coef_).min() == 0.1 and 3 not in full.support_
    expected = brute_force(model, X, y, method="decision_function")
    assert abs(expected[3] - full.decision_function(X)[3]) > 0.01
    assert held_out_decisions(model, X, y) == pytest.approx(expected)


def test_a_class_with_one_row_is_lost_with_it():
    X, y = noisy(20)
    y[0] = 2
    model = optml.SVC(C=10, gamma=0.5)
    expected = f1_score(y, brute_force(model, X, y), average="macro")
    assert score("loo", model, X, y, scoring="f1_macro") == pytest.approx(expected)


def test_hard_margin_sparse_and_precomputed():
    X, y = noisy()
    expected = np.mean(brute_force(optml.SVC(np.inf, gamma=0.5), X, y) == y)
    assert score("loo", optml.SVC(np.inf, gamma=0.5), sparse.csr_array(X), y) == expected
    assert score("loo", optml.SVC(np.inf, kernel="precomputed"), rbf_kernel(X, gamma=0.5), y) == expected


@pytest.mark.parametrize(("C", "epsilon", "gamma"), [(0.001, 0.3, 0.2), (1, 0, 0.2), (30, 0.3, 0.2), (1, 0.1, "scale")])
def test_regression_is_scored_on_all_predictions_at_once(C, epsilon, gamma):
    X, y = noisy(30)
    y, model = 100 + y + X[:, 0], optml.SVR(C=C, epsilon=epsilon, gamma=gamma)
    assert score("loo", model, X, y) == pytest.approx(r2_score(y, brute_force(model, X, y)), abs=1e-7)


@pytest.mark.parametrize(
    "model",
    [optml.SVC(), optml.SVC(gamma=0.2, class_weight="balanced"), optml.NuSVC(gamma=0.2), svm.SVC(gamma=0.2)],
)
def test_a_problem_that_depends_on_the_rows_is_refitted(model):
    X, y = noisy(24)
    X[0] *= 30
    seen = []
    optml.SVMSearch(model, {"degree": [3]}, "grid", "loo", scoring=recorder(seen)).fit(X, y)
    assert seen[0] == pytest.approx(brute_force(model, X, y, method="decision_function"), abs=1e-6)


def recorder(seen):
    def scoring(model, X, y):
        seen.append(model.decision_function(X))
        return 0.0

    return scoring


def test_a_scaler_is_fitted_once_for_each_row_and_never_on_it():
    sizes, seen = [], []

    class Scaler(StandardScaler):
        def fit(self, X, y=None):
            sizes.append(len(X))
            return super().fit(X)

    X, y = noisy(70)
    pipeline = make_pipeline(Scaler(), optml.SVC(gamma=0.2))
    optml.SVMSearch(pipeline, {"C": [1, 2]}, "grid", "loo", scoring=recorder(seen)).fit(X, y)
    assert sorted(sizes) == [69] * 70 + [70]
    for row in (0, 57, 69):
        fitted = clone(pipeline).fit(np.delete(X, row, 0), np.delete(y, row))
        assert seen[0][row] == pytest.approx(fitted.decision_function(X[[row]])[0], abs=1e-6)


def test_preprocessing_that_does_nothing_keeps_the_kernel_fixed(monkeypatch):
    X, y = noisy()
    pipeline = make_pipeline(Preprocessor("none"), optml.SVC(gamma=0.3))
    with_gap = X.copy()
    with_gap[0, 0] = np.nan
    assert score("loo", pipeline, with_gap, y) == np.mean(brute_force(pipeline, with_gap, y) == y)
    monkeypatch.setattr(refits, "_ask", None)
    assert score("loo", pipeline, X, y) == np.mean(brute_force(pipeline, X, y) == y)


def test_a_ranking_score_gets_exact_decision_values():
    X, y = noisy()
    model = optml.SVC(gamma=0.3)
    expected = roc_auc_score(y, brute_force(model, X, y, method="decision_function"))
    assert score("loo", model, X, np.array(["no", "yes"])[y], scoring="roc_auc") == pytest.approx(expected)


@pytest.mark.parametrize(("C", "rounded"), [(0.001, False), (1, False), (100, False), (1, True)])
def test_noisy_data_need_no_refit(monkeypatch, C, rounded):
    X, y = noisy(400, flip=0.4)
    X = np.round(X / 2) if rounded else X
    refitted = []
    monkeypatch.setattr(held_out, "_by_engine", lambda pair, row: refitted.append(row) or 1.0)
    solved = SolvedSVM(optml.SVC(C, gamma=0.5), Sample(X, y, None))
    solved.replaced(held_out.held_out_values)
    assert len(solved.model.support_) > 180 and not refitted


@pytest.mark.parametrize("fault", ["stops short", "not optimal", "small tableau"])
def test_a_wrong_path_is_caught_and_the_engine_takes_over(monkeypatch, fault):
    def follow(self, variables, signs, enough):
        ends = np.tile(self.beta, (len(variables), 1))
        for end, i in zip(ends, variables, strict=True) if fault == "not optimal" else ():
            others = np.arange(len(end)) != i
            end[others], end[i] = held_out._restricted(self.form, others).feasible(end[others]), 0.0
        return ends

    X, y = noisy(60, flip=0.05)
    model = optml.SVC(C=30, gamma=0.1)
    if fault == "small tableau":
        monkeypatch.setattr(held_out, "TABLEAU_LIMIT", len(model.fit(X, y).support_))
        monkeypatch.setattr(held_out, "_PATHS", 4)
    else:
        monkeypatch.setattr(Unlearning, "follow", follow)
    expected = brute_force(model, X, y, method="decision_function")
    assert held_out_decisions(model, X, y) == pytest.approx(expected, abs=1e-6)


def squared_radius(K):
    program = radius.dual(K)
    return program.problem.solve(solver="CLARABEL")


def test_the_ball_of_an_obtuse_triangle_rests_on_its_long_side():
    points = np.array([[0.0, 0], [6, 0], [2, 1]])
    program = radius.primal(points)
    assert program.problem.solve(solver="CLARABEL") == pytest.approx(9)
    assert program.w.value == pytest.approx([3, 0], abs=1e-6)
    assert program.constraints["inside"].dual_value == pytest.approx([0.5, 0.5, 0], abs=1e-6)


@pytest.mark.parametrize(("seed", "ridge"), [(0, 0.0), (1, 0.0), (2, 0.7)])
def test_the_radius_is_the_same_in_cvxpy_and_in_the_engine(seed, ridge):
    X = noisy(30, seed=seed)[0]
    K = X @ X.T
    form = radius.standard_form(MatrixGram(K, np.sqrt(K.diagonal())), np.arange(30), K.diagonal(), ridge)
    answer, certificate = engine.solve(form, Run())
    program = radius.primal(np.hstack([X, np.sqrt(ridge) * np.eye(30)]))
    assert certificate.ok
    assert 2 * certificate.dual == pytest.approx(program.problem.solve(solver="CLARABEL"))
    assert 2 * certificate.dual == pytest.approx(squared_radius(K + ridge * np.eye(30)))
    assert answer.beta @ X == pytest.approx(program.w.value[:4], abs=1e-4)
    assert not certify(form, Answer(np.full(30, 1 / 30), answer.b)).ok


@pytest.mark.parametrize(("C", "loss"), [(np.inf, "hinge"), (2, "hinge"), (2, "squared_hinge")])
def test_radius_margin_follows_its_formula_and_bounds_the_errors(C, loss):
    X, y = noisy()
    model, K = optml.SVC(C, gamma=0.5, loss=loss).fit(X, y), rbf_kernel(X, gamma=0.5)
    beta, support = model.dual_coef_[0], np.ix_(model.support_, model.support_)
    K += np.eye(40) / (2 * C) if loss == "squared_hinge" else 0
    expected = squared_radius(K) * (beta @ K[support] @ beta)
    if (C, loss) == (2, "hinge"):
        slack = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0)
        expected = (squared_radius(K) + 1 / C) * (beta @ K[support] @ beta + 2 * C * slack.sum())
    found = score("radius_margin", model, X, y)
    assert found == pytest.approx(-expected / 40)
    assert -4 * found >= 1 - score("loo", model, X, y)


def test_radius_margin_adds_up_the_pairs():
    X, y = noisy(45, classes=3)
    model = optml.SVC(gamma=0.5)
    pairs = [score("radius_margin", model, X[y != k], y[y != k]) * np.sum(y != k) for k in range(3)]
    assert score("radius_margin", model, X, y) == pytest.approx(sum(pairs) / 45)


@pytest.mark.parametrize("classes", [2, 3])
def test_support_vector_rate(classes):
    X, y = noisy(60, classes)
    model = optml.SVC(C=3, gamma=0.1)
    expected = 1 - len(svm.SVC(C=3, gamma=0.1, tol=1e-8).fit(X, y).support_) / 60
    assert score("sv_rate", model, X, y) == pytest.approx(expected)
    assert 0 < expected <= score("loo", model, X, y)


def test_the_span_is_a_distance_to_an_affine_hull():
    X, y = noisy(30)
    pair = next(SolvedSVM(optml.SVC(C=3, gamma=0.3), Sample(X, y, None)).pairs())
    K, free, expected = rbf_kernel(X, gamma=0.3), pair.form.free(pair.beta), pair.values.copy()
    assert 2 < free.sum() < np.count_nonzero(pair.beta)
    for p in pair.beta.nonzero()[0]:
        u = cp.Variable(30)
        constraints = [u[p] == 1, cp.sum(u) == 0, u[~free & (np.arange(30) != p)] == 0]
        problem = cp.Problem(cp.Minimize(cp.quad_form(u, K, assume_PSD=True)), constraints)
        expected[p] -= pair.beta[p] * problem.solve(solver="CLARABEL")
    assert span_values(pair) == pytest.approx(expected, abs=1e-6)


def test_the_span_is_exact_where_no_row_changes_its_status():
    X, y = noisy(20)
    model = optml.SVC(C=0.3, gamma=2, loss="squared_hinge")
    pair = next(SolvedSVM(model, Sample(X, y, None)).pairs())
    assert span_values(pair) == pytest.approx(brute_force(model, X, y, method="decision_function"))


def test_without_free_support_vectors_the_span_does_not_flatter():
    X, y = np.arange(20.0)[:, None], np.arange(20) % 2
    model = optml.SVC(C=0.1, gamma=20)
    assert model.fit(X, y).score(X, y) == 1
    assert score("span", model, X, y) == 0


@pytest.mark.parametrize("classes", [2, 3])
def test_the_span_estimate_is_near_leave_one_out(classes):
    X, y = noisy(300, classes)
    model = optml.SVC(C=10, gamma=0.5)
    exact, on_training_rows = score("loo", model, X, y), model.fit(X, y).score(X, y)
    assert abs(score("span", model, X, y) - exact) < (on_training_rows - exact) / 2


@pytest.mark.parametrize("criterion", ["loo", "sv_rate", "radius_margin", "span"])
def test_a_search_gives_one_result_on_any_number_of_threads_and_skips_failures(criterion):
    X, y = noisy(80, flip=0.05)
    space = {"C": [-1, 1, 10], "gamma": [0.1, 1e3]}
    with pytest.warns(FitFailedWarning, match="2 of 6 failed"):
        one, two = (optml.SVMSearch(optml.SVC(), space, "grid", criterion, n_jobs=n).fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(one.cv_results_["mean_test_score"], two.cv_results_["mean_test_score"])
    assert one.best_params_["gamma"] == 0.1 and one.cv_results_["certified"][one.best_index_]


@pytest.mark.parametrize(
    ("criterion", "estimator", "options", "reason"),
    [
        ("sv_rate", optml.SVR(), {}, "says nothing of SVR"),
        ("span", optml.NuSVC(), {}, "C-SVM classifier"),
        ("radius_margin", svm.SVC(), {}, "C-SVM classifier"),
        ("radius_margin", optml.SVC(), {"scoring": "f1"}, "cannot use scoring"),
        ("span", make_pipeline(SelectKBest(k=2), optml.SVC()), {}, "fitted without labels"),
        ("loo", optml.SVC(gamma=1), {"scoring": lambda model, X, y: -len(model.support_)}, "nothing else of the model"),
    ],
)
def test_a_senseless_combination_is_refused(criterion, estimator, options, reason):
    with pytest.raises(InputError, match=reason):
        score(criterion, estimator, *noisy(), **options)


def test_groups_a_lone_row_and_too_many_rows_are_refused():
    X, y = noisy()
    for criterion in ("loo", "span"):
        with pytest.raises(InputError, match="rest of their group"):
            optml.SVMSearch(optml.SVC(), criterion=criterion).fit(X, y, groups=np.arange(40) // 2)
    with pytest.raises(InputError, match="classifier or a regressor"):
        score("loo", optml.OneClassSVM(), X, 2 * y - 1, scoring="accuracy")
    with pytest.raises(InputError, match="has one row"):
        score("loo", optml.SVC(), X, np.arange(40) == 0)
    with pytest.raises(SizeLimitError, match="6,000 rows"):
        score("span", optml.SVC(), *noisy(6001))


@pytest.mark.parametrize("seed", range(12))
def test_warm_refits_at_the_default_gamma_equal_brute_force(seed):
    model, X, y, weights = awkward(seed)
    model.set_params(gamma="scale", kernel="poly" if seed % 4 == 0 else "rbf")
    right = brute_force(model, X, y, weights) == y
    assert score("loo", model, X, y, weights) == pytest.approx(np.average(right, weights=weights), abs=1e-12)


@pytest.mark.parametrize(("C", "gamma"), [(100, 5.0), (1, 0.3)])
def test_free_support_vectors_share_one_tableau(monkeypatch, C, gamma):
    (X, y), model, made = noisy(), optml.SVC(C, gamma=gamma), []
    monkeypatch.setattr(held_out, "_PATHS", 5)
    monkeypatch.setattr(held_out, "Unlearning", lambda *start: made.append(1) or Unlearning(*start))
    expected = brute_force(model, X, y, method="decision_function")
    assert held_out_decisions(model, X, y) == pytest.approx(expected, abs=1e-6)
    assert len(made) == max(1, np.ceil(np.count_nonzero(np.abs(model.fit(X, y).dual_coef_) == C) / 5))


def refitted_rows(monkeypatch):
    rows, ask = [], refits._ask
    monkeypatch.setattr(refits, "_ask", lambda model, row, *rest: rows.append(row) or ask(model, row, *rest))
    return rows


@pytest.mark.parametrize(
    ("front", "scoring"),
    [(StandardScaler(), None), (MinMaxScaler(), "f1"), (RobustScaler(), None), (Preprocessor(), "balanced_accuracy")],
)
def test_behind_a_scaler_few_rows_are_refitted_and_the_score_is_brute_forces(front, scoring, monkeypatch):
    X, y = noisy(120, flip=0.1)
    X[0] *= 8
    pipeline, rows = make_pipeline(front, optml.SVC(C=3)), refitted_rows(monkeypatch)
    metric = {None: accuracy_score, "f1": f1_score, "balanced_accuracy": balanced_accuracy_score}[scoring]
    assert score("loo", pipeline, X, y, scoring=scoring) == pytest.approx(metric(y, brute_force(pipeline, X, y)))
    assert 0 in rows and len(rows) < 40


def test_the_deadline_cuts_a_candidates_refits_short(monkeypatch):
    X, y = noisy(64)
    rows, clock = refitted_rows(monkeypatch), SimpleNamespace(monotonic=lambda: len(rows))  # a second for each fit
    monkeypatch.setattr("optml.tuning.workers.time", clock)
    monkeypatch.setattr("optml.tuning.evaluator.time", clock)
    search = optml.SVMSearch(svm.SVC(), criterion="loo", max_seconds=70, n_jobs=1, random_state=0).fit(X, y)
    assert len(search.cv_results_["params"]) == 1 and search.stopped_by_ == "max_seconds" and len(rows) == 64 + 16


def test_a_polynomial_kernel_is_fixed_too(monkeypatch):
    rows, (X, y), model = refitted_rows(monkeypatch), noisy(), optml.SVC(kernel="poly", gamma=0.3)
    assert score("loo", model, X, y) == np.mean(brute_force(model, X, y) == y) and not rows
