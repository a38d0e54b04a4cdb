"""Seconds for a default fit of the linear dual perceptron, as the rows grow tenfold."""

import time
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

import optml

warnings.simplefilter("ignore", ConvergenceWarning)
rng = np.random.default_rng(0)
optml.Perceptron("dual").fit([[0], [1]], [0, 1])  # loads the compiled loops

for n_rows in (500, 5_000):
    X = rng.normal(size=(n_rows, 20))
    y = X @ np.ones(20) + 2 * rng.normal(size=n_rows) > 0
    start = time.process_time()
    model = optml.Perceptron("dual").fit(X, y)
    print(f"{n_rows:6,} rows  {time.process_time() - start:7.3f} s  {model.n_iter_:6,} passes")
