"""Uses of scikit-learn's estimators beyond float matrices, against scikit-learn itself."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm

import optml

RNG = np.random.default_rng(4)
X = RNG.normal(size=(30, 30))
Y = (X[:, 0] + X[:, 1] > 0).astype(int)
WORDS = ["".join(RNG.choice(list("abcdefgh"), 3 + i % 4)) for i in range(30)]
GRAM = X @ X.T


def shared_letters(A, B):
    return np.array([[len(set(a) & set(b)) for b in B] for a in A])


def decisions(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
@pytest.mark.parametrize(
    ("rows", "kernel"),
    [
        (WORDS, shared_letters),
        (np.arange(30)[:, None], lambda A, B: GRAM[np.ix_(A[:, 0], B[:, 0])]),
        (sparse.coo_matrix(X), lambda A, B: A * B.T),  # on sparse arrays, * would be entry by entry
    ],
    ids=["strings", "row numbers", "sparse matrix"],
)
def test_a_kernel_function_gets_the_rows_as_they_were_given(name, rows, kernel):
    options = {"kernel": kernel, "tol": 1e-8} | ({"nu": 0.8} if name == "NuSVC" else {})
    ours, theirs = (getattr(library, name)(**options).fit(rows, Y) for library in (optml, svm))
    assert ours.certificate_.ok and ours.shape_fit_ == theirs.shape_fit_
    assert decisions(ours, rows) == pytest.approx(decisions(theirs, rows), abs=1e-4)
    assert optml.audit(ours, rows, Y).verdict == "optimal" and optml.audit(theirs, rows, Y).ok


@pytest.mark.parametrize("library", [optml, svm])
def test_an_audit_asks_for_the_strings_of_the_fit(library):
    with pytest.raises(optml.InputError, match="not the data that the model keeps"):
        optml.audit(library.SVC(kernel=shared_letters).fit(WORDS, Y), WORDS[::-1], Y)


def test_strings_with_weights_and_probabilities():
    model = optml.SVC(kernel=shared_letters, probability=True).fit(WORDS, Y, np.arange(30) > 1)
    rest = optml.SVC(kernel=shared_letters, probability=True).fit(WORDS[2:], Y[2:])
    assert model.predict_proba(["abc"]) == pytest.approx(rest.predict_proba(["abc"]))
    assert model.decision_function(["abc"]) == pytest.approx(rest.decision_function(["abc"]))
    for bad in ("abc", [], None):
        with pytest.raises(optml.InputError, match="at least one row"):
            model.predict(bad)


@pytest.mark.parametrize("kernel", ["precomputed", lambda A, B: A @ B.T])
def test_a_tube_that_holds_every_target_predicts_its_middle(kernel):
    assert optml.SVR(kernel=kernel, epsilon=2).fit(GRAM, Y).predict(GRAM) == pytest.approx(np.full(30, 0.5))


def test_the_fitted_gamma_is_where_scikit_learn_keeps_it():
    assert optml.SVC().fit(X, Y)._gamma == pytest.approx(svm.SVC().fit(X, Y)._gamma)
