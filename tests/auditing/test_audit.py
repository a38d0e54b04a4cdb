"""`optml.audit` on scikit-learn's models and our own: sound ones, wrong ones, and ones for another problem."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
from known import PITFALLS, real_data
from scipy import sparse
from sklearn import datasets, svm
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import optml
from optml.certificate import certify
from optml.cli.output import jsonable
from optml.estimators import ESTIMATORS, stored_model

KINDS = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]
RAW, SICK = datasets.load_breast_cancer(return_X_y=True)
CANCER = scale(RAW), SICK
WINE = scale(datasets.load_wine().data), datasets.load_wine().target
DIABETES = tuple(scale(part[:200]) for part in datasets.load_diabetes(return_X_y=True))


def data_for(kind):
    return DIABETES if kind.endswith("SVR") else WINE


def altered(model, coefficients=lambda values: values, intercepts=lambda values: values):
    """scikit-learn keeps a second copy of each, with the other sign for two classes."""
    model = copy.deepcopy(model)
    sign = -1 if len(getattr(model, "classes_", ())) == 2 else 1
    model.dual_coef_, model.intercept_ = coefficients(model.dual_coef_.copy()), intercepts(model.intercept_)
    model._dual_coef_, model._intercept_ = sign * model.dual_coef_, sign * model.intercept_
    return model


def hinge_objective(model, X, y):
    margins = (2 * y - 1) * model.decision_function(X)
    return model.coef_[0] @ model.coef_[0] / 2 + model.C * (1 - margins).clip(0).sum()


def test_unscaled_breast_cancer_is_flagged():
    model = svm.SVC(kernel="linear", C=100).fit(RAW, SICK)
    result, best = optml.audit(model, RAW, SICK), optml.SVC(kernel="linear", C=100).fit(RAW, SICK)
    diagnosis = result.diagnosis
    assert (result.ok, result.verdict, list(diagnosis.causes)) == (False, "wrong", ["float32", "scale"])
    assert result.certificate.primal == pytest.approx(hinge_objective(model, RAW, SICK), rel=1e-5)
    assert diagnosis.optimum == pytest.approx(2892.09, abs=0.005) and diagnosis.excess > 1
    assert diagnosis.differing == np.flatnonzero(model.predict(RAW) != best.predict(RAW)).tolist() != []
    margins = (2 * SICK - 1) * model.decision_function(RAW)
    assert [breach.size for breach in diagnosis.breaches] == pytest.approx(
        [abs(margins[breach.point] - 1) for breach in diagnosis.breaches], abs=1e-4
    )
    assert set(model.support_[margins[model.support_] > 1.01]) <= {breach.point for breach in diagnosis.breaches}


def test_offset_float32_is_flagged():
    case = PITFALLS["offset-float32"]
    result = optml.audit(svm.SVC(**case["params"]).fit(case["X"], case["y"]), case["X"], case["y"])
    assert (result.verdict, list(result.diagnosis.causes)) == ("wrong", ["float32", "scale"])
    assert result.diagnosis.optimum == pytest.approx(234 / 49)
    assert "WRONG" in str(result) and "far from the origin" in str(result.diagnosis)
    assert json.loads(json.dumps(jsonable(result), allow_nan=False))["diagnosis"]["breaches"][0]["size"] > 1


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("kind", KINDS)
def test_default_fits_on_standardised_data_are_cleared(kind, kernel):
    for X, y in [DIABETES] if kind.endswith("SVR") else [CANCER, WINE]:
        result = optml.audit(getattr(svm, kind)(kernel=kernel).fit(X, y), X, y)
        assert (result.ok, result.verdict, list(result.diagnosis.causes)) == (True, "loose", ["tolerance"])
        assert result.certificate.dual <= result.diagnosis.optimum <= result.certificate.primal
        assert not result.certificate.ok and result.diagnosis.excess < 5e-3


@pytest.mark.parametrize("name", ["heart_scale", "svmguide1", "svmguide3", "abalone.trn.bz2"])
def test_no_false_alarm_on_public_data(name):
    X, y = datasets.load_svmlight_file(real_data(f"libsvm/{name}"))
    rows = np.random.default_rng(0).permutation(len(y))[:500]
    X, y = scale(X[rows].toarray()), y[rows]
    kinds = (
        [svm.SVR, svm.NuSVR] if name.startswith("abalone") else [svm.SVC, lambda **kernel: svm.NuSVC(nu=0.4, **kernel)]
    )
    for model in [kind(kernel=kernel) for kind in [*kinds, svm.OneClassSVM] for kernel in ("rbf", "poly")]:
        assert optml.audit(model.fit(X, y), X, y).ok


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kind", KINDS)
def test_weights_are_asked_for_and_then_used(kind, layout):
    X, y = data_for(kind)
    X, y, rng = layout(np.vstack([X, X[:50]])), np.concatenate([y, y[:50]]), np.random.default_rng(0)
    for weights in (rng.integers(0, 4, len(y)), rng.uniform(0.2, 1, len(y)), rng.uniform(1, 3, len(y))):
        for library, verdict in ((svm, "loose"), (optml, "optimal")):
            model = getattr(library, kind)().fit(X, y, sample_weight=weights)
            assert optml.audit(model, X, y, weights).verdict == verdict
            with pytest.raises(optml.InputError, match="sample_weight"):
                optml.audit(model, X, y)


@pytest.mark.parametrize("kind", ["SVC", "NuSVC"])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 1.5}])
def test_class_weights_count_as_each_library_counts_them(kind, class_weight):
    weights = 1 + (WINE[1] == 2) / 2
    theirs, ours = (getattr(home, kind)(class_weight=class_weight).fit(*WINE, weights) for home in (svm, optml))
    result = optml.audit(theirs, *WINE, weights)
    assert result.ok and ("ignores class_weight" in str(result)) == (kind == "NuSVC")
    assert list(result.certificate.pairs) == [(0, 1), (0, 2), (1, 2)]
    assert optml.audit(ours, *WINE, weights).certificate.primal == pytest.approx(ours.certificate_.primal)


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_models_are_wrong(kind):
    X, y = data_for(kind)
    model, rng = getattr(svm, kind)().fit(X, y), np.random.default_rng(0)
    shift = 0.05 * (model.offset_ if kind == "OneClassSVM" else 1)
    damaged = [
        ("intercept", altered(model, intercepts=lambda b: b + shift)),
        ("altered", altered(model, lambda c: c * rng.uniform(0.8, 1, c.shape))),
        (None, altered(model, lambda c: 1.2 * c)),
        (None, altered(model, lambda c: 0.8 * c)),
        ("tolerance", getattr(svm, kind)(tol=2 if kind in ("NuSVC", "OneClassSVM") else 0.5).fit(X, y)),
    ]
    with pytest.warns(Warning, match="terminated early"):
        damaged.append(("max_iter", getattr(svm, kind)(max_iter=5).fit(X, y)))
    for name in ("intercept_", "_intercept_"):  # one of the two copies alone
        damaged.append(("altered", copy.deepcopy(model)))
        setattr(damaged[-1][1], name, getattr(model, name) + shift)
    for cause, broken in damaged:
        result = optml.audit(broken, X, y)
        assert result.verdict == "wrong" and cause in (None, *result.diagnosis.causes)


def test_nu_svr_gets_the_tube_that_suits_its_intercept():
    """With no free support vector, any intercept near 1.5 is optimal, and so is a range of tubes for each."""
    X, y = np.zeros((4, 1)), [0.0, 1.0, 2.0, 3.0]
    model = svm.NuSVR().fit(X, y)
    verdicts = [optml.audit(altered(model, intercepts=lambda _, b=b: np.array([b])), X, y).ok for b in (1.1, 1.9, 2.1)]
    assert verdicts == [True, True, False]


def test_an_absolute_tolerance_is_too_coarse_for_tiny_targets():
    X, y = DIABETES[0], 1e-3 * DIABETES[1]
    diagnosis = optml.audit(svm.SVR(epsilon=1e-4).fit(X, y), X, y).diagnosis
    assert diagnosis.verdict == "wrong" and "scale the targets" in diagnosis.causes["tolerance"]


def test_a_model_without_a_margin_is_wrong():
    X, y = np.random.default_rng(0).normal(size=(100, 2)), np.arange(100) % 2
    for model in (svm.NuSVC(kernel="linear", nu=0.3), svm.OneClassSVM(kernel="linear")):
        diagnosis = optml.audit(model.fit(X, y), X, y).diagnosis
        assert (diagnosis.verdict, diagnosis.optimum) == ("wrong", None) and "w = 0" in diagnosis.causes["nu"]


def test_pipelines_and_searches_are_opened():
    frame, names = pd.DataFrame(RAW).add_prefix("x"), np.array(["ill", "well"])[SICK]
    search = GridSearchCV(make_pipeline(StandardScaler(), PCA(5), svm.SVC()), {"svc__C": [3, 4]}, cv=2)
    with pytest.raises(optml.InputError, match="best_estimator_"):
        optml.audit(search, frame, names)
    result = optml.audit(search.fit(frame, names), frame, names)
    assert result.ok and result.problem["C"] == search.best_params_["svc__C"]
    assert optml.audit(svm.SVC().fit(frame.astype("float32"), names), frame.astype("float32"), names).ok
    with pytest.raises(optml.InputError, match="StandardScaler cannot transform"):
        optml.audit(search, frame.iloc[:, 1:], names)


@pytest.mark.parametrize("kind", KINDS)
def test_precomputed_and_callable_kernels(kind):
    def kernel(A, B):
        return np.exp(-0.1 * ((A[:, None] - B) ** 2).sum(axis=2))

    X, y = data_for(kind)
    make, K = getattr(svm, kind), kernel(X, X)
    optimum = optml.audit(make(gamma=0.1).fit(X, y), X, y).diagnosis.optimum
    order = np.random.default_rng(0).permutation(len(y))
    for model, rows, shuffled in (
        (make(kernel=kernel), X, X[order]),
        (make(kernel="precomputed"), K, K[order][:, order]),
    ):
        result = optml.audit(model.fit(rows, y), rows, y)
        assert result.ok and result.diagnosis.optimum == pytest.approx(optimum)
        with pytest.raises(optml.InputError, match="same order"):
            optml.audit(model, shuffled, y[order])


def test_zero_weights_break_a_precomputed_scikit_learn_model():
    (X, y), weights = CANCER, np.arange(len(SICK)) % 3
    model = svm.SVC(kernel="precomputed").fit(X @ X.T, y, weights)
    assert (model.predict(X @ X.T) != svm.SVC(kernel="linear").fit(X, y, weights).predict(X)).sum() > 20
    diagnosis = optml.audit(model, X @ X.T, y, weights).diagnosis
    assert (diagnosis.verdict, list(diagnosis.causes)) == ("wrong", ["zero_weights"]) and diagnosis.n_differing > 20


def test_an_indefinite_kernel_gets_kkt_and_no_proof():
    model = svm.SVC(kernel="sigmoid").fit(*CANCER)
    result = optml.audit(model, *CANCER)
    assert (result.verdict, result.certificate.gap, result.diagnosis.optimum) == ("unproved", np.inf, None)
    assert "indefinite" in str(result.diagnosis) and 0 < result.diagnosis.worst_miss < 1e-3
    assert optml.audit(altered(model, intercepts=lambda b: b + 0.1), *CANCER).verdict == "wrong"
    assert optml.audit(optml.SVC(kernel="sigmoid", indefinite="clip").fit(*WINE), *WINE).verdict == "optimal"


@pytest.mark.parametrize(
    "model",
    [
        optml.SVC(kernel="linear", C=100),
        optml.SVC(loss="squared_hinge"),
        optml.SVC(C=np.inf, gamma=1e-4),
        optml.SVC(kernel="poly", degree=2),
        optml.SVC(gamma=1 / RAW.var(axis=0) / 30),
    ],
)
def test_our_own_models_keep_their_certificate(model):
    result = optml.audit(model.fit(RAW, SICK), RAW, SICK)
    assert result.ok and result.certificate.gap < 1e-6 and result.diagnosis.n_differing == 0
    assert result.certificate.primal == pytest.approx(model.certificate_.primal)


def test_another_problem_is_asked_about_and_never_judged():
    X, y = CANCER
    model, order = svm.SVC().fit(X, y), np.random.default_rng(0).permutation(len(y))
    relabelled = np.where(np.arange(len(y)) == np.setdiff1d(order, model.support_)[0], 1 - y, y)
    for message, arguments in [
        ("same order", (model, X[order], y[order])),
        ("same scaling", (model, RAW, y)),
        ("569 × 30", (model, X[1:], y[1:])),
        ("another label", (model, X, 1 - y)),
        ("classes are", (model, X, y + 1)),
        ("count less", (model, X, relabelled)),
        ("y is missing", (model, X)),
        ("stores C=1", (model, X, y, None, 2)),
        ("above its bound", (copy.deepcopy(model).set_params(C=0.5), X, y)),
        ("stop at 1", (copy.deepcopy(model).set_params(C=2), X, y)),
        ("half-width near 0.(1|099)", (svm.SVR().fit(*DIABETES).set_params(epsilon=0.3), *DIABETES)),
        ("any scaling", (svm.SVR().fit(*DIABETES), DIABETES[0], 150 + 70 * DIABETES[1])),
        ("any scaling", (svm.NuSVR().fit(*DIABETES), DIABETES[0], DIABETES[1][::-1])),
        ("sample_weight", (optml.SVC(kernel="sigmoid", indefinite="clip").fit(*WINE, 1 + WINE[1]), *WINE)),
        ("not fitted", (svm.SVC(), X, y)),
        ("no SVM multipliers", (LogisticRegression().fit(X, y), X, y)),
        ("NaN", (altered(model, intercepts=lambda b: b * np.nan), X, y)),
        ("wrong labels", (svm.SVC().fit(*WINE, WINE[1] > 0), *WINE, WINE[1] > 0)),
    ]:
        with pytest.raises(optml.InputError, match=message):
            optml.audit(*arguments)


def test_a_model_with_no_support_vectors():
    assert optml.audit(svm.SVR(epsilon=10).fit(*DIABETES), *DIABETES).verdict == "optimal"


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_foreign_answer_is_restated_for_a_task(name):
    X, y, weights = WINE[0] + 3, 1 * (WINE[1] == 1), np.arange(178) % 4
    task = optml.SVMProblem(X, y, model=name, kernel="rbf", gamma=0.1, sample_weight=weights).task()
    for kind in (ESTIMATORS[name], getattr(svm, ESTIMATORS[name].__name__)):
        answer = stored_model.answer_of(kind(gamma=0.1, tol=1e-8).fit(X, y, weights), task)
        assert certify(task.form, answer).error < 1e-5
