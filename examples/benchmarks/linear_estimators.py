"""LinearSVC against scikit-learn's, at their default tolerances, on made-up sparse text and on dense rows."""

import time
import warnings

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer

import optml

SETTINGS = [{}, {"loss": "hinge"}, {"fit_intercept": False}, {"C": 10}, {"penalty": "l1"}, {"penalty": "l1", "C": 10}]


def text(n_rows, n_words, length):
    """Words with Zipf's frequencies, and labels from a noisy plane."""
    rng = np.random.default_rng(0)
    frequencies = 1 / np.arange(10, n_words + 10)
    words = rng.choice(n_words, n_rows * length, p=frequencies / frequencies.sum())
    counts = sparse.csr_matrix((np.ones(len(words)), (np.arange(n_rows).repeat(length), words)), (n_rows, n_words))
    X = TfidfTransformer().fit_transform(counts)
    scores = X @ (rng.normal(size=n_words) * (rng.random(n_words) < 0.1))
    return X, scores + 0.3 * scores.std() * rng.normal(size=n_rows) > np.median(scores)


def seconds(model, X, y):
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def main():
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    sets = {"text": text(20_000, 100_000, 60), "dense": make_classification(50_000, 50, random_state=0)}
    for name, (X, y) in sets.items():
        for settings in SETTINGS:
            ours, theirs = optml.LinearSVC(**settings), svm.LinearSVC(**settings)
            ours.fit(X[:3000], y[:3000])  # compiles
            times = f"optml {seconds(ours, X, y):6.2f} s, scikit-learn {seconds(theirs, X, y):6.2f} s"
            stopped = ", stopped at its max_iter" * int(theirs.n_iter_ >= theirs.max_iter)
            print(f"{name:6}{settings!s:30}certified {ours.certificate_.ok}: {times}{stopped}")


if __name__ == "__main__":
    main()
