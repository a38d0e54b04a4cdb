"""A correct simplified SMO passes, and each bug planted in it is exposed on a few points."""

import json
import random
from functools import partial

import numpy as np
import pytest
from sklearn.svm import SVC

import optml
from optml.cli.output import jsonable

BUGS = {
    "no clipping": "clipped to [L, H]",
    "L and H swapped cases": "",
    "αᵢ ignores the labels": "Σαy is",
    "η without its 2": "",
    "η with the wrong sign": "No step was taken",
    "b never updated": "never to be set",
    "b with Platt's sign": "sign is reversed",
    "b from all support vectors": "α = C|α is C",
    "half the KKT test": "",
    "no test for η = 0": "η = ",
    "one pass": "",
    "C/n": "C/n",
}


def simplified_smo(X, y, C, K=None, bug=None, tol=1e-3, max_passes=10):
    K = (X @ X.T if K is None else K).tolist()
    n, y, C = len(y), y.tolist(), C / len(y) if bug == "C/n" else C
    alpha, b, passes = [0.0] * n, 0.0, 0

    def error(k):
        return sum(a * label * value for a, label, value in zip(alpha, y, K[k], strict=True)) + b - y[k]

    for _ in range(1 if bug == "one pass" else 300):
        passes += 1
        for i in range(n):
            E_i = error(i)
            if not (
                (y[i] * E_i < -tol and alpha[i] < C)
                or (y[i] * E_i > tol and alpha[i] > 0 and bug != "half the KKT test")
            ):
                continue
            j = random.choice([k for k in range(n) if k != i])
            E_j, old_i, old_j = error(j), alpha[i], alpha[j]
            if (y[i] != y[j]) != (bug == "L and H swapped cases"):
                L, H = max(0, old_j - old_i), min(C, C + old_j - old_i)
            else:
                L, H = max(0, old_i + old_j - C), min(C, old_i + old_j)
            eta = (1 if bug == "η without its 2" else 2) * K[i][j] - K[i][i] - K[j][j]
            if L == H or (eta >= 0 and bug != "no test for η = 0"):
                continue
            new_j = old_j - y[j] * (E_i - E_j) / (-eta if bug == "η with the wrong sign" else eta)
            new_j = new_j if bug == "no clipping" else min(max(new_j, L), H)
            if abs(new_j - old_j) < 1e-5:
                continue
            alpha[j] = new_j
            alpha[i] += (1 if bug == "αᵢ ignores the labels" else y[i] * y[j]) * (old_j - new_j)
            rise_i, rise_j = y[i] * (alpha[i] - old_i), y[j] * (new_j - old_j)
            b_i = b - E_i - rise_i * K[i][i] - rise_j * K[i][j]
            b_j = b - E_j - rise_i * K[i][j] - rise_j * K[j][j]
            if bug != "b never updated":
                b = b_i if 0 < alpha[i] < C else b_j if 0 < new_j < C else (b_i + b_j) / 2
            passes = 0
        if passes == max_passes:
            break
    if bug == "b from all support vectors":
        b -= np.mean([error(k) for k in range(n) if alpha[k] > 1e-8] or [0])
    return alpha, -b if bug == "b with Platt's sign" else b


def libsvm(X, y, C):
    model = SVC(kernel="linear", C=C, tol=1e-8).fit(X, y)
    alpha = np.zeros(len(y))
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    return alpha, model.intercept_[0], model.coef_[0]


def planted(bug):
    return lambda X, y, C: simplified_smo(X, y, C, bug=bug)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_correct_simplified_smo_passes_and_its_limits_are_shown(seed):
    before = random.getstate()
    check = optml.check_solver(simplified_smo, seed=seed)
    assert check.ok and check.failure is None and check.accuracy <= 0.01
    assert {"rbf kernel", "w = 0"} <= {kind.kind for kind in check.kinds}
    assert "equal points" in {caveat.kind for caveat in check.caveats} and "No bug found" in repr(check)
    assert random.getstate() == before


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_exposed_on_a_few_points(bug):
    check = optml.check_solver(planted(bug))
    assert not check.ok and all(len(failure.y) <= 6 for failure in check.failures)
    assert any(words in failure.diagnosis for failure in check.failures for words in BUGS[bug].split("|"))
    failure = check.failure
    if failure.alpha is not None:  # the example is as it says: it comes back with its seed, and is not optimal
        random.seed(failure.seed)
        alpha, b = planted(bug)(failure.X, failure.y, failure.C)
        assert [*alpha, b] == [*failure.alpha, failure.b]
        assert not optml.SVMProblem(failure.X, failure.y, failure.C).certify(alpha, b, tol=0.01).ok
    assert json.loads(json.dumps(jsonable(check)))["ok"] is False and "FAILED" in repr(check)


@pytest.mark.parametrize(
    "reply",
    [
        lambda alpha, b, w: alpha,
        lambda alpha, b, w: (np.array([[b]]), alpha[:, None], 17),
        lambda alpha, b, w: (w, b),
        lambda alpha, b, w: {"alphas": alpha, "bias": b, "w": w},
    ],
    ids=["alpha", "b first, as columns", "plane", "dict"],
)
def test_any_usual_form_of_answer_is_read(reply):
    check = optml.check_solver(lambda data, labels, c: reply(*libsvm(data, labels, c)), tol=1e-3)
    assert check.ok and not check.caveats


def test_solvers_for_a_hard_margin_and_for_a_kernel_function():
    assert optml.check_solver(lambda X, y: libsvm(X, y, 1e6)).ok
    assert not optml.check_solver(lambda X, y: libsvm(X, y, 0.1)).ok

    def with_kernel(X, y, C, kernel, ignore_it=False):
        K = np.array([[x @ z if ignore_it else kernel(x, z) for z in X] for x in X])
        return optml.SVMProblem(K, y, C, kernel="precomputed").solve(solver="native")

    assert optml.check_solver(with_kernel).ok
    assert optml.check_solver(partial(with_kernel, ignore_it=True)).failure.kernel != "linear"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (lambda alpha, b, w, y: (alpha * y, b), "products αᵢyᵢ"),
        (lambda alpha, b, w, y: (alpha, np.nan), "NaN"),
        (lambda alpha, b, w, y: (alpha, b, 2 * w), "w must be"),
        (lambda alpha, b, w, y: (w, b / 2), "w is optimal, but b"),
        (lambda alpha, b, w, y: (w / 2, b), "the optimum is"),
        (lambda alpha, b, w, y: None, "It returned None"),
        (lambda alpha, b, w, y: {"alpha": alpha[1:], "b": b}, "entries in place of"),
        (lambda alpha, b, w, y: alpha[99], "IndexError in line"),
    ],
)
def test_other_faults_are_named(reply, words):
    assert words in optml.check_solver(lambda X, y, C: reply(*libsvm(X, y, C), y)).failure.diagnosis


def test_an_endless_loop_is_stopped(capsys):
    def endless(X, y, C):
        print("pass")
        while True:
            pass

    assert optml.check_solver(endless, time_limit=0.05).failure.kind == "no end"
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("function", "message"), [(3, "needs a function"), (SVC, "needs a function"), (lambda X, y, C, tol: 0, "'tol'")]
)
def test_a_function_that_cannot_be_called_is_refused(function, message):
    with pytest.raises(optml.InputError, match=message):
        optml.check_solver(function)


def test_a_plane_whose_b_has_the_wrong_sign_is_told_so():
    def solver(X, y, C):
        model = SVC(kernel="linear", C=C, tol=1e-6).fit(X, y)
        return model.coef_[0], -model.intercept_[0]

    assert "sign reversed" in " ".join(str(optml.check_solver(solver).failure).split())
