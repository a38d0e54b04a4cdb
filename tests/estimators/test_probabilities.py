"""Probabilities: each part against an independent solution, and the whole against LIBSVM."""

import warnings

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn import svm
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

import optml
from optml.estimators.probabilities import HeldOut, coupled, deal_folds, fit_sigmoids

X, Y = load_iris(return_X_y=True)
RNG = np.random.default_rng(0)


def test_each_sigmoid_has_the_least_loss():
    pairs, positive, weights = np.arange(300) % 3, RNG.random(300) < 0.3, RNG.integers(1, 4, 300) * 1.0
    values = (RNG.normal(size=300) + positive * np.array([1, 3, 30])[pairs]) * np.array([1, 1e-3, 1e3])[pairs]
    for pair, line in enumerate(fit_sigmoids(HeldOut(pairs, values, positive, weights), 3)):
        f, up, w = (array[pairs == pair] for array in (values, positive, weights))
        targets = np.where(up, (w @ up + 1) / (w @ up + 2), 1 / (w @ ~up + 2))
        misses = w * (expit(line[0] * f + line[1]) - targets)
        assert (misses.sum(), misses @ f / f.std()) == pytest.approx((0, 0), abs=1e-6)


def test_a_sigmoid_never_falls():
    held = HeldOut(np.zeros(4, int), np.array([1.0, 2, -1, -2]), np.array([False, False, True, True]), np.ones(4))
    assert fit_sigmoids(held, 1)[0] == pytest.approx([0, 0])


def test_coupling_recovers_consistent_probabilities_and_minimises_otherwise():
    first, second = np.triu_indices(4, 1)
    plain, truth = np.tile([1.0, 0], (6, 1)), np.array([0.1, 0.2, 0.3, 0.4])
    assert coupled(np.log(truth[first] / truth[second])[None], plain, 4)[0] == pytest.approx(truth)

    values = RNG.normal(size=6)
    r, sums_to_one = expit(values), {"type": "eq", "fun": lambda p: p.sum() - 1}
    best = minimize(
        lambda p: (((1 - r) * p[first] - r * p[second]) ** 2).sum(), truth, constraints=sums_to_one, tol=1e-14
    )
    assert coupled(values[None], plain, 4)[0] == pytest.approx(best.x, abs=1e-6)


def test_folds_keep_equal_rows_together_and_a_lone_row_in():
    folds = deal_folds(np.array([0, 0, 0, 1, 1, 2, 2]), first_copy=np.array([0, 1, 0, 3, 4, 5, 5]))
    assert folds[0] == folds[2] != folds[1] and folds[3] != folds[4] and folds[5] == folds[6] == -1


def test_the_log_loss_of_ten_classes_is_libsvms():
    rows, labels = load_digits(return_X_y=True)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        if "probability" not in svm.SVC().get_params():
            pytest.xfail("This scikit-learn no longer has LIBSVM's probabilities.")
        models = [each.SVC(probability=True, random_state=0).fit(rows[:900], labels[:900]) for each in (optml, svm)]
    ours, theirs = (log_loss(labels[900:], model.predict_proba(rows[900:])) for model in models)
    assert ours == pytest.approx(theirs, rel=0.05)


def test_probabilities_do_not_jump_at_a_boundary():
    rows, labels = make_blobs(300, centers=[[0, 0], [3, 0], [0, 3], [3, 3]], random_state=0)
    path = np.linspace([-1, -0.5], [4, 3.7], 500)
    probabilities = optml.SVC(probability=True).fit(rows, labels).predict_proba(path)
    assert np.abs(np.diff(probabilities, axis=0)).max() < 0.02 and np.ptp(probabilities[:, 0]) > 0.9
    assert probabilities.sum(axis=1) == pytest.approx(1)


def test_class_weights_leave_the_probabilities_calibrated():
    rows, labels = make_blobs([450, 50], centers=[[0], [1.5]], random_state=0)
    model = optml.SVC(probability=True, class_weight="balanced").fit(rows, labels)
    assert model.predict_proba(rows)[:, 1].mean() == pytest.approx(0.1, abs=0.02)


def test_a_weight_counts_as_repeated_rows():
    counts = np.arange(150) % 3
    weighted = optml.SVC(probability=True).fit(X, Y, counts)
    repeated = optml.SVC(probability=True).fit(X.repeat(counts, axis=0), Y.repeat(counts))
    assert weighted.predict_proba(X) == pytest.approx(repeated.predict_proba(X), abs=1e-4)


def test_a_precomputed_kernel_with_a_class_of_no_weight():
    rows = np.delete(X, 142, axis=0)  # its twin would share its fold, which a Gram matrix does not show
    labels = np.delete(Y, 142)
    expected = optml.SVC(kernel="linear", probability=True).fit(rows[50:], labels[50:]).predict_proba(rows)
    model = optml.SVC(kernel="precomputed", probability=True).fit(rows @ rows.T, labels, labels > 0)
    assert model.predict_proba(rows @ rows.T) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", [optml.SVC(C=100), optml.NuSVC(nu=0.03)])
def test_a_class_of_one_row(model):
    rows, labels = np.vstack([X[:100], [[9, 9, 9, 9]]]), np.append(Y[:100], 2)
    probabilities = model.set_params(probability=True).fit(rows, labels).predict_proba(rows)
    assert np.array_equal(probabilities[:100].argmax(axis=1), labels[:100]) and probabilities[:, 2].argmax() == 100


def test_a_nu_that_only_just_suits_all_the_rows():
    model = optml.NuSVC(nu=0.24, probability=True).fit(X[:57], Y[:57])
    assert np.array_equal(model.predict_proba(X[:57]).argmax(axis=1), Y[:57])


def test_probabilities_need_their_own_fit():
    model = optml.SVC(probability=True).fit(X, Y).set_params(probability=False).fit(X, Y)
    assert not hasattr(model, "predict_proba")
    with pytest.raises(NotFittedError, match="probability=False"):
        model.set_params(probability=True).predict_proba(X)
