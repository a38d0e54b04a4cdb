import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.model_selection import KFold, cross_val_score

from optml import SVR, SVMSearch

X, y = make_friedman1(150, 5, noise=0.5, random_state=0)
BY_TARGET, NOISE = np.argsort(y), np.random.default_rng(0).normal(size=150)
ORDERS = {
    "rising": BY_TARGET,
    "falling": BY_TARGET[::-1],
    "nearly": np.argsort(y + 2 * NOISE),
    "by rounded target": np.argsort(np.round(y / 5), kind="stable"),
    "three sorted files": np.concatenate([BY_TARGET[part::3] for part in range(3)]),
}


def search(order, **options):
    return SVMSearch(SVR(), {"C": [30]}, **options).fit(X[order], y[order])


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_rows_sorted_by_their_target_score_like_shuffled_ones(order):
    dealt = search(order, nested=3)
    assert dealt.rows_dealt_ and "dealt among the folds" in str(dealt.tables()[0])
    assert dealt.best_score_ == pytest.approx(search(np.arange(150)).best_score_, abs=0.05)
    assert dealt.nested_scores_.min() > 0.8


def test_other_rows_and_a_given_splitter_keep_scikit_learns_folds():
    for order, cv in (np.arange(150), 5), (BY_TARGET, KFold(5)):
        found = search(order, cv=cv)
        assert found.best_score_ == pytest.approx(cross_val_score(SVR(C=30), X[order], y[order]).mean())
        assert not found.rows_dealt_
