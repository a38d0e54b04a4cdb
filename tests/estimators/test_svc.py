"""SVC in scikit-learn's conventions, against LIBSVM on scaled data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from scipy import sparse
from sklearn import config_context, svm
from sklearn.datasets import load_wine, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import optml
from optml.solvers import backends

X, Y = load_wine(return_X_y=True)
X = scale(X)


@parametrize_with_checks([optml.SVC(), optml.SVC(kernel="linear"), optml.SVC(kernel="poly", loss="squared_hinge")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("solver", ["native", "CLARABEL"])
def test_fitted_attributes_match_libsvm(solver, kernel, n_classes):
    X, y = make_classification(120, 6, n_informative=4, n_classes=n_classes, random_state=0)
    X, labels = scale(X), np.array(list("edcba"))[y]
    weights = np.random.default_rng(0).uniform(0.5, 2, 120)
    options = {"kernel": kernel, "gamma": 0.2, "coef0": 1, "class_weight": {"e": 2}}
    ours = optml.SVC(solver=solver, **options).fit(X, labels, weights)
    theirs = svm.SVC(tol=1e-10, **options).fit(X, labels, weights)
    for name in ("classes_", "support_", "n_support_", "support_vectors_", "class_weight_", "shape_fit_"):
        assert np.array_equal(getattr(ours, name), getattr(theirs, name))
    for name in ["dual_coef_", "intercept_", *["coef_"] * (kernel == "linear")]:
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=2e-3)
    new = np.random.default_rng(1).normal(size=(200, 6))
    for options in ({}, {"break_ties": True}, {"break_ties": False, "decision_function_shape": "ovo"}):
        ours.set_params(**options), theirs.set_params(**options)
        assert ours.decision_function(new) == pytest.approx(theirs.decision_function(new), abs=2e-3)
        assert np.array_equal(ours.predict(new), theirs.predict(new))
    assert ours.certificate_.ok and len(ours.certificate_.pairs) == n_classes * (n_classes - 1) // 2


def test_each_pair_is_the_two_class_problem():
    model = optml.SVC(gamma=0.1).fit(X, Y)
    for (first, second), certificate in model.certificate_.pairs.items():
        rows = np.isin(Y, [first, second])
        objective = optml.SVMProblem(X[rows], Y[rows], kernel="rbf", gamma=0.1).solve().objective
        assert certificate.primal == pytest.approx(objective)
    assert model.certificate_.gap == max(part.gap for part in model.certificate_.pairs.values())


def test_equal_rows_fill_their_bounds_one_after_another():
    rows = np.random.default_rng(0).integers(len(X), size=400)
    model = optml.SVC(gamma=0.1, C=0.3).fit(X[rows], Y[rows])
    reference = svm.SVC(gamma=0.1, C=0.3, tol=1e-10).fit(X[rows], Y[rows])
    assert np.abs(model.dual_coef_).max() == 0.3
    assert np.abs(model.dual_coef_).sum() == pytest.approx(np.abs(reference.dual_coef_).sum())
    assert len(model.support_) <= len(reference.support_) and model.dual_coef_.any(axis=0).all()


def test_other_forms_of_the_same_input_give_the_same_model():
    expected = optml.SVC(kernel="linear").fit(X, Y).decision_function(X[:9])
    frozen = X.copy()
    frozen.setflags(write=False)
    for form in (sparse.csc_matrix(X), pd.DataFrame(X).add_prefix("x"), np.asfortranarray(X), X.tolist(), frozen):
        assert optml.SVC(kernel="linear").fit(form, Y).decision_function(form[:9]) == pytest.approx(expected)
    assert optml.SVC(kernel=lambda A, B: A @ B.T).fit(X, Y).decision_function(X[:9]) == pytest.approx(expected)
    assert optml.SVC(kernel="precomputed").fit(X @ X.T, Y).decision_function(X[:9] @ X.T) == pytest.approx(expected)


def test_a_precomputed_kernel_with_zero_weights_predicts_from_all_columns():
    weights = np.arange(len(Y)) % 3
    expected = optml.SVC(kernel="linear").fit(X, Y, weights).decision_function(X)
    assert optml.SVC(kernel="precomputed").fit(X @ X.T, Y, weights).decision_function(X @ X.T) == pytest.approx(
        expected
    )


def test_balanced_class_weights():
    expected = svm.SVC(class_weight="balanced", tol=1e-10).fit(X, Y).decision_function(X)
    assert optml.SVC(class_weight="balanced").fit(X, Y).decision_function(X) == pytest.approx(expected, abs=1e-5)


def test_a_failed_fit_keeps_the_earlier_model():
    model = optml.SVC(kernel="linear").fit(X, Y)
    expected = model.predict(X)
    with pytest.raises(optml.NotSeparableError):
        model.set_params(C=np.inf).fit(*blobs(60, distance=0.1))
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)


def test_progress_goes_to_stderr(capsys):
    optml.SVC(verbose=True).fit(X, Y)
    printed = capsys.readouterr()
    assert not printed.out and "3/3" in printed.err and "KKT violation" in printed.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"C": 0}, "C must"),
        ({"tol": -1}, "tol"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"max_iter": 0}, "max_iter"),
        ({"solver": "smo"}, "unknown"),
        ({"class_weight": "even"}, "class_weight"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"class_weight": {7: 1}}, "class_weight"),
        ({"class_weight": {0: 0, 1: 0}}, "zero total weight"),
    ],
)
def test_bad_parameters_name_their_cause(options, cause):
    with pytest.raises(optml.InputError, match=cause):
        optml.SVC(**options).fit(X, Y)


def test_ties_cannot_be_broken_by_pair():
    model = optml.SVC(break_ties=True, decision_function_shape="ovo").fit(X, Y)
    assert model.decision_function(X).shape == (len(X), 3)
    with pytest.raises(optml.InputError, match="break_ties"):
        model.predict(X)


@pytest.mark.parametrize("as_given", [np.asarray, sparse.csr_array])
def test_a_write_into_the_weights_is_refused(as_given):
    with pytest.raises(ValueError, match="read-only"):
        optml.SVC(kernel="linear").fit(as_given(X), Y).coef_[0, 0] = 1


@pytest.mark.parametrize("kind", [optml.SVC, optml.NuSVC, optml.SVR, optml.NuSVR, optml.OneClassSVM])
def test_max_iter_gives_the_model_and_warns_at_the_callers_line(kind):
    with pytest.warns(ConvergenceWarning, match="max_iter=2") as caught:
        model = kind(max_iter=2).fit(X, Y)
    assert caught[0].filename == __file__ or kind is optml.OneClassSVM
    assert model.fit_status_ == 1 and not model.certificate_.ok and np.isfinite(model.predict(X)).all()


def test_a_missed_tolerance_is_put_down_to_its_true_cause():
    rows, labels = blobs(60, distance=0.3)
    with pytest.warns(optml.CertificateWarning, match="Raise gamma, or lower C") as caught:
        optml.SVC(C=1e10, gamma=1e-8).fit(rows, labels)
    assert "cale" not in str(caught[0].message)


def test_a_model_records_who_solved_it(monkeypatch, tmp_path):
    native, named = optml.SVC().fit(X, Y), optml.SVC(solver="CLARABEL").fit(X, Y)
    assert (native.solved_by_, native.raw_certificate_) == ("native", None)
    assert (named.solved_by_, named.report_.status) == ("CLARABEL", "optimal")
    assert named.raw_certificate_.primal == pytest.approx(native.certificate_.primal)
    optml.save(named, tmp_path / "model")
    loaded = optml.load(tmp_path / "model")
    assert (loaded.solved_by_, loaded.raw_certificate_) == ("CLARABEL", named.raw_certificate_)

    monkeypatch.setattr(backends, "run", lambda *_, **__: backends.SolverReport("HIGHS", "solver_error"))
    with pytest.warns(optml.CertificateWarning, match="HIGHS"):
        failed = optml.SVC(solver="HIGHS").fit(X, Y)
    assert (failed.solved_by_, failed.report_.status) == ("native", "solver_error")


@pytest.mark.filterwarnings("ignore::optml.ConstantModelWarning")
@pytest.mark.parametrize("as_given", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [2, 12])
def test_where_alpha_is_not_unique_few_rows_carry_it(width, as_given):
    rows, labels = np.random.default_rng(71).normal(size=(1500, width)), np.arange(1500) < 40
    rows[:, -1] = rows[:, 0]
    model = optml.SVC(kernel="linear", C=0.01).fit(as_given(rows), labels)
    beta = sparse.csr_array(model.dual_coef_).toarray()[0]
    assert model.certificate_.ok and 80 <= len(beta) <= 80 + width + 1
    assert (np.abs(beta).sum(), beta.sum(), *beta @ rows[model.support_]) == pytest.approx([0.8] + [0] * (width + 1))


def test_weights_and_groups_are_routed():
    weights, groups, folds = np.arange(len(Y)) % 3 + 1.0, np.arange(len(Y)) % 2, GroupKFold(2)
    expected = [
        optml.SVC(C=0.1, probability=True).fit(X[a], Y[a], weights[a]).score(X[b], Y[b], weights[b])
        for a, b in folds.split(X, Y, groups)
    ]
    with config_context(enable_metadata_routing=True):
        model = optml.SVC(C=0.1, probability=True).set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=True)
        scores = cross_val_score(model, X, Y, cv=folds, params={"sample_weight": weights, "groups": groups})
    assert scores == pytest.approx(expected)
