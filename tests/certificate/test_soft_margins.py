"""The check of many problems at once gives the figures of `certify`, and passes nothing that `certify` would not."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import make_classification

import optml
from optml.certificate import certify
from optml.certificate.certificate_table import DUAL, GAP, PRIMAL, SLACKNESS, SUM_ERROR
from optml.certificate.soft_margins import SoftMargins, judge_each
from optml.certificate.standard_form import Answer
from optml.kernels.spec import Kernel
from optml.problems.svm import SVM
from optml.solvers.native import small_problems
from optml.svm.training import TrainingSet

X, Y = make_classification(200, 6, n_informative=5, n_redundant=0, n_classes=5, random_state=0)
PAIRS = [(j, i) for i in range(5) for j in range(i + 1, 5)]


def solved(kernel):
    data = TrainingSet(X, Y, 1.0 + np.arange(200) % 3, Kernel(kernel, 0.2, 4, 1.0))
    forms = [data.task(SVM(2.0), pair).form for pair in PAIRS]
    rows, y, caps = (np.concatenate([getattr(form, name) for form in forms]) for name in ("rows", "p", "width"))
    problems = SoftMargins(data.gram, rows, y, caps, np.cumsum([0] + [len(form.p) for form in forms]))
    beta, b, _, _ = small_problems.solve(problems, 1e-8, len(forms))
    return forms, problems, beta, b


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("harm", ["none", "b", "free", "zeros", "outside", "sum", "nan"])
def test_each_verdict_is_that_of_the_general_certificate(kernel, harm):
    forms, problems, beta, b = solved(kernel)
    own = problems.owner == 3
    free = np.flatnonzero(own & (beta != 0) & (np.abs(beta) < problems.caps))
    zero = {sign: np.flatnonzero(own & (beta == 0) & (problems.y == sign))[0] for sign in (-1, 1)}
    places, changes = {
        "free": (free[:2], [1e-5, -1e-5]),
        "zeros": ([zero[1], zero[-1]], [1e-6, -1e-6]),
        "outside": ([zero[1], zero[-1]], [-1e-6, 1e-6]),
        "sum": (free[0], 1e-5),
        "nan": (free[0], np.nan),
    }.get(harm, ([], 0.0))
    beta[places] += changes
    b[3] += 1e-6 * (harm == "b")

    passes, figures = judge_each(problems, beta, b, np.arange(200), 1e-8)
    assert passes.tolist() == [harm == "none" or k != 3 for k in range(len(forms))]
    for k, form in enumerate(forms):
        expected = certify(form, Answer(beta[problems.owner == k], b[k : k + 1]))
        assert expected.ok == passes[k]
        if harm != "nan":
            residuals = [expected.residuals[name] for name in ("stationarity", "complementary_slackness")]
            assert figures[k, [PRIMAL, DUAL]] == pytest.approx([expected.primal, expected.dual], rel=1e-11)
            assert figures[k, GAP] == pytest.approx(expected.gap, rel=1e-3, abs=1e-11)
            assert (figures[k, [SUM_ERROR, SLACKNESS]] >= 0.999 * np.array(residuals) - 1e-12).all()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_pairs_fitted_together_equal_pairs_fitted_alone(kernel):
    together, alone = (optml.SVC(kernel=kernel, max_iter=limit).fit(X, Y) for limit in (-1, 10**9))
    assert together.decision_function(X) == pytest.approx(alone.decision_function(X), abs=1e-7)
    assert together.dual_coef_ == pytest.approx(alone.dual_coef_, abs=1e-7)
    assert together.report_.objective == pytest.approx(alone.report_.objective)
    for certificate in together.certificate_, pickle.loads(pickle.dumps(together.certificate_)):
        assert (
            list(certificate.pairs) == list(alone.certificate_.pairs) and certificate.notes == alone.certificate_.notes
        )
        assert certificate.gap == max(part.gap for part in certificate.pairs.values()) <= 1e-8
        for pair, part in certificate.pairs.items():
            assert part.primal == pytest.approx(alone.certificate_.pairs[pair].primal, rel=1e-8)
            assert part.statements == alone.certificate_.pairs[pair].statements


def test_a_pair_that_the_batch_leaves_unfinished_is_finished_alone(monkeypatch):
    expected = optml.SVC().fit(X, Y)
    monkeypatch.setattr(small_problems, "_STEPS_WITH_NEWTON", (60, 0))
    model = optml.SVC().fit(X, Y)
    assert model.certificate_.ok and model.n_iter_.max() > 60
    assert model.decision_function(X) == pytest.approx(expected.decision_function(X), abs=1e-7)
