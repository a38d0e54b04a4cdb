"""Sparse data costs what its entries cost, however many empty columns it has."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import optml

WIDTH = 2**24
NARROW = sparse.csr_array(
    np.random.default_rng(0).normal(size=(300, 400)) * (np.random.default_rng(1).random((300, 400)) < 0.02)
)
COLUMNS = np.sort(np.random.default_rng(2).choice(WIDTH, 400, replace=False))
WIDE = sparse.csr_array((NARROW.data, COLUMNS[NARROW.indices].astype(np.int32), NARROW.indptr), shape=(300, WIDTH))
Y = np.arange(300) % 3


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_empty_columns_change_nothing_and_take_no_memory(kernel, tmp_path):
    """The later rows use columns that the training rows do not, and those count in a distance."""
    assert np.setdiff1d(NARROW[150:].indices, NARROW[:150].indices).size
    model, expected = (optml.SVC(kernel=kernel, gamma=0.1, coef0=1, decision_function_shape="ovo") for _ in range(2))
    values = expected.fit(NARROW[:150].toarray(), Y[:150]).decision_function(NARROW.toarray())
    model.fit(WIDE[:150], Y[:150]).decision_function(WIDE)  # compiles, which would count as memory
    tracemalloc.start()
    found = model.fit(WIDE[:150], Y[:150]).decision_function(WIDE)
    optml.save(model, tmp_path / "wide.optml")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found == pytest.approx(values, abs=1e-7) and peak < WIDTH  # less than a byte a column
    assert (optml.load(tmp_path / "wide.optml").decision_function(WIDE) == found).all()
    if kernel == "linear":
        w = sparse.coo_array(model.coef_)
        assert w.shape == (3, WIDTH)
        assert w.data == pytest.approx(expected.coef_[w.row, COLUMNS.searchsorted(w.col)], abs=1e-7)


def test_a_linear_model_has_a_weight_for_every_column():
    X = sparse.hstack([sparse.csr_array((300, 9000)), NARROW], format="csr")
    wide, narrow = (optml.LinearSVC().fit(rows, Y) for rows in (X, NARROW))
    assert wide.coef_ == pytest.approx(np.pad(narrow.coef_, [(0, 0), (9000, 0)]), abs=1e-7)
    model = optml.SVC(kernel="linear").fit(X, Y)
    assert (model.predict(X.toarray()) == model.predict(X)).all() and optml.audit(model, X, Y).ok
    assert not model.decision_function(sparse.csr_array((2, 9400))).std(axis=0).any()
