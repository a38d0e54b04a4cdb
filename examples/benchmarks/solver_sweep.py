"""Which solver and form to pick: every installed solver, over a sweep of size, C and conditioning.

Each cell is the CPU time in milliseconds of an answer that was checked to 1e-6, or the reason why there was none.
`--quick` runs three small problems on three solvers.
"""

import argparse

import numpy as np
from sklearn.datasets import make_classification

import optml
from optml.core.display import Table

# name: (rows, C, kernel, the widest column's scale, an offset for every column, conditioned)
SWEEP = {
    "base": (200, 1, "linear", 1, 0, False),
    "n=2000": (2000, 1, "linear", 1, 0, False),
    "C=1e-3": (200, 1e-3, "linear", 1, 0, False),
    "C=1e5": (200, 1e5, "linear", 1, 0, False),
    "scales": (200, 1, "linear", 1e5, 0, False),
    "offset": (200, 1, "linear", 1, 1e5, False),
    "offset, conditioned": (200, 1, "linear", 1, 1e5, True),
    "rbf": (200, 1, "rbf", 1, 0, False),
    "rbf n=800": (800, 1, "rbf", 1, 0, False),
    "rbf C=1e5": (200, 1e5, "rbf", 1, 0, False),
}
QUICK = {"base": (40, 1, "linear", 1, 0, False), "C=1e3": (40, 1e3, "linear", 1, 0, False)}
QUICK["scales"] = (40, 1, "linear", 1e3, 0, False)


def problem(n, C, kernel, widest, offset):
    X, y = make_classification(n, 10, n_informative=6, n_redundant=0, flip_y=0.1, random_state=0)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return optml.SVMProblem(X * np.geomspace(1, widest, 10) + offset, y, C=C, kernel=kernel)


def cell(row):
    if row.checked:
        return f"{1000 * row.cpu_seconds:,.{int(row.cpu_seconds < 0.01)}f}"
    if row.verdict == "untrue":
        return "UNTRUE" if row.status == "optimal" else f"UNTRUE {row.status}"
    return row.status if row.verdict == "no claim" else row.verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--time-limit", type=float, default=10.0, help="seconds for each row")
    options = parser.parse_args()
    sweep, solvers = (QUICK, ["native", "CLARABEL", "HIGHS"]) if options.quick else (SWEEP, None)
    cells = {}
    with optml.Worker() as worker:
        for *shape, conditioned in sweep.values():
            settings = {"time_limit": options.time_limit, "conditioned": conditioned, "worker": worker}
            for row in optml.compare(problem(*shape), solvers, **settings):
                cells.setdefault(row.label, []).append(cell(row))
    rows = [[label, *cells[label]] for label in sorted(cells, key=lambda label: (" " in label, label))]
    print(Table("CPU milliseconds to an answer checked to 1e-6", ["solver", *sweep], rows))


if __name__ == "__main__":
    main()
