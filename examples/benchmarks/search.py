"""Times SVMSearch beside GridSearchCV, hand-written loops and Optuna, in one process, and prints Markdown tables.

    python examples/benchmarks/search.py DATA_FOLDER [grid] [swarm] [methods] [loo] [tune] [DATA_SET ...]
    python examples/benchmarks/search.py DATA_FOLDER --against OTHER_CHECKOUT [DATA_SET ...]

DATA_FOLDER holds the public sets named in docs/performance.md. oneDAL and Optuna come with the `benchmark` extra. With
no part or set named, all run. Every contestant gets the same standardised rows, the same five folds and two workers.
Our times are the whole public call, with the winner's rescoring, refit and certificate.

The oneDAL loop is stopped once it is slower than the precomputed loop, since only the faster one counts. Its time is
then a lower bound, marked ">". Every other peer runs to its end.

With --against, the only peer is another checkout of optml, in a process of its own. The two take turns on the grid with
every fold scored, the default swarm with and without a scaler, and leave-one-out behind a scaler.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.stats import gmean
from sklearn import svm
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import GridSearchCV, LeaveOneOut, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import optml

SETS = {
    "breast-cancer": None,
    "svmguide1": "libsvm/svmguide1",
    "svmguide3": "libsvm/svmguide3",
    "spambase": "tables/spambase.data",
    "phoneme": "tables/phoneme.csv",
}
GRID = {"C": (2.0 ** np.arange(-5, 16, 2)).tolist(), "gamma": (2.0 ** np.arange(-15, 4, 2)).tolist()}
WORKERS, SEEDS = 2, range(5)
TURNS = 2  # for each checkout, of which the faster counts, since the first may have to load or compile a loop


@cache
def load(name):
    data = optml.read_data(ARGUMENTS.folder / SETS[name] if SETS[name] else name)
    X = StandardScaler().fit_transform(data.X.toarray() if sparse.issparse(data.X) else data.X)
    y = np.unique(data.y, return_inverse=True)[1]
    splitter = StratifiedKFold(5, shuffle=True, random_state=0) if ARGUMENTS.shuffle else StratifiedKFold(5)
    return X, y, list(splitter.split(X, y))


def timed(call):
    """The best of up to three runs, stopping once they have taken two seconds, and the last result."""
    times = []
    while len(times) < 3 and sum(times) < 2:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def ours(name, space=None, **options):
    X, y, folds = load(name)
    return optml.SVMSearch(optml.SVC(n_jobs=WORKERS), space, cv=folds, n_jobs=WORKERS, verbose=False, **options).fit(
        X, y
    )


@cache
def grid_search_cv(name):
    """Seconds, and the best score."""
    X, y, folds = load(name)
    GridSearchCV(svm.SVC(), {"C": [1, 2]}, n_jobs=WORKERS).fit(X[::10], y[::10])  # starts its worker processes
    return timed(lambda: GridSearchCV(svm.SVC(), GRID, cv=folds, n_jobs=WORKERS).fit(X, y).best_score_)


def precomputed_loop(name):
    """Distances once a fold, the kernel once a gamma, and LIBSVM on threads."""
    X, y, folds = load(name)

    def along_C(gamma, near, far, train, test):
        K, K_test = np.exp(-gamma * near), np.exp(-gamma * far)
        models = (svm.SVC(C=C, kernel="precomputed").fit(K, y[train]) for C in GRID["C"])
        return [np.mean(model.predict(K_test) == y[test]) for model in models]

    with threadpool_limits(1), ThreadPoolExecutor(WORKERS) as pool:
        pending = []
        for train, test in folds:
            near, far = (euclidean_distances(X[rows], X[train], squared=True) for rows in (train, test))
            pending += [pool.submit(along_C, gamma, near, far, train, test) for gamma in GRID["gamma"]]
        scores = [task.result() for task in pending]
    return np.reshape(scores, (len(folds), -1)).mean(axis=0).max()


def onedal_loop(name, seconds):
    """oneDAL spreads each fit over the cores itself. Returns None if it was stopped after that many seconds."""
    from sklearnex.svm import SVC

    X, y, folds = load(name)
    scores, deadline = [], time.perf_counter() + seconds
    for gamma, C, (train, test) in product(GRID["gamma"], GRID["C"], folds):
        if time.perf_counter() > deadline:
            return None
        scores.append(SVC(C=C, gamma=gamma, n_jobs=WORKERS).fit(X[train], y[train]).score(X[test], y[test]))
    return np.reshape(scores, (-1, len(folds))).mean(axis=1).max()


def grid(names):
    import sklearnex.svm  # noqa: F401  (its import is no part of its time)

    def rows():
        ratios = []
        for name in names:
            seconds, search = timed(partial(ours, name, GRID, method="grid"))
            pruned, _ = timed(partial(ours, name, GRID, method="grid", prune=True))
            theirs, their_score = grid_search_cv(name)
            loop, _ = timed(partial(precomputed_loop, name))
            onedal, by_onedal = timed(partial(onedal_loop, name, loop))
            ratios.append((theirs / seconds, min(loop, onedal) / seconds))
            times = [f"{value:.2f}" for value in (seconds, pruned, theirs, loop)]
            times.append(f"{onedal:.2f}" if by_onedal else f"> {loop:.2f}")
            scores = f"{search.best_score_:.4f}", f"{their_score:.4f}"
            yield name, *times, *(f"{ratio:.1f}×" for ratio in ratios[-1]), *scores
        yield "geometric mean", *[""] * 5, *(f"{ratio:.1f}×" for ratio in gmean(ratios)), "", ""

    contestants = "optml", "optml, `prune=True`", "GridSearchCV", "precomputed loop", "oneDAL loop"
    header = "data", *contestants, "vs GridSearchCV", "vs faster loop", "our best", "their best"
    table("LIBSVM's grid of 110 points, in seconds", header, rows())


def swarm(names):
    def row(name):
        runs = [timed(partial(ours, name, random_state=seed)) for seed in SEEDS]
        seconds, score, count = np.mean(
            [(t, run.best_score_, len(run.cv_results_["params"])) for t, run in runs], axis=0
        )
        theirs, their_score = grid_search_cv(name)
        scores = f"{score:.4f}", f"{score - their_score:+.4f}"
        return name, f"{count:.0f}", f"{seconds:.2f}", f"{theirs / seconds:.1f}×", *scores

    header = "data", "candidates", "seconds", "vs GridSearchCV", "best score", "less the grid's"
    table("The default swarm, mean of five seeds", header, map(row, names))


def at_random(evaluator, options, rng):
    space = evaluator.space
    evaluator.scores(rng.uniform(space.low, space.high, (evaluator.budget.max_evaluations, len(space.low))))


def by_tpe(evaluator, options, rng):
    import optuna

    def objective(trial):
        position = map(trial.suggest_float, evaluator.space.axes, evaluator.space.low, evaluator.space.high)
        return evaluator.scores(np.array([list(position)]))[0]

    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**31)))
    optuna.create_study(direction="maximize", sampler=sampler).optimize(
        objective, 10 * evaluator.budget.max_evaluations
    )


def methods(names):
    """All propose to the same evaluator, in the same space. The gradient method draws no random numbers."""
    contestants = {"PSO": "pso", "GA": "ga", "gradient": "gradient", "random": at_random, "Optuna's TPE": by_tpe}
    options = {"max_evaluations": ARGUMENTS.evaluations, "n_iterations": 100, "patience": 100}

    def cell(name, method):
        start, seeds = time.perf_counter(), [0] if method == "gradient" else SEEDS
        score = np.mean([ours(name, method=method, random_state=seed, **options).best_score_ for seed in seeds])
        return f"{score:.4f} in {(time.perf_counter() - start) / len(seeds):.1f} s"

    rows = ((name, *(cell(name, method) for method in contestants.values())) for name in names)
    table(f"Best score within {ARGUMENTS.evaluations} evaluations, mean of five seeds", ("data", *contestants), rows)


def loo(names):
    def row(name):
        X, y, _ = load(name)
        rows = np.random.default_rng(0).permutation(len(y))[:1000]
        X, y, gamma = X[rows], y[rows], 1 / X.shape[1]
        search = optml.SVMSearch(optml.SVC(gamma=gamma), {"C": [1.0]}, "grid", "loo", n_jobs=WORKERS, verbose=False)
        seconds, _ = timed(lambda: search.fit(X, y))
        theirs, scores = timed(lambda: cross_val_score(svm.SVC(gamma=gamma), X, y, cv=LeaveOneOut(), n_jobs=WORKERS))
        return (
            name,
            len(y),
            f"{seconds:.3f}",
            f"{theirs:.2f}",
            f"{theirs / seconds:.0f}×",
            f"{search.best_score_:.4f}",
            f"{scores.mean():.4f}",
        )

    header = "data", "rows", "optml", "LeaveOneOut", "ratio", "our score", "their score"
    table("Leave-one-out at C = 1 and gamma = 1/features, in seconds", header, map(row, names))


def tune(names):
    def row(*words):
        command = [sys.executable, "-m", "optml", "tune", *words, "--json"]
        seconds, output = timed(lambda: subprocess.check_output(command, cwd=ARGUMENTS.folder))
        result = json.loads(output)
        on_test = f"{100 * result['test_accuracy']:.3f}%" if "test_accuracy" in result else ""
        return f"`optml tune {' '.join(words)}`", f"{seconds:.1f}", f"{100 * result['best_score']:.3f}%", on_test

    rows = row("breast-cancer"), row(SETS["svmguide1"], "--test", f"{SETS['svmguide1']}.t")
    table("The command line, from start to exit", ("command", "seconds", "cross-validated", "test"), rows)


def run_job(job, file):
    """One timed search, in words that every version of optml knows. Returns its seconds and its scores."""
    with np.load(file) as arrays:
        X, y = arrays["X"], arrays["y"]
    model = optml.SVC(n_jobs=WORKERS)
    scaled = make_pipeline(StandardScaler(), model)
    if job == "grid":
        searches = [optml.SVMSearch(model, GRID, "grid", prune=False)]
    elif job == "leave-one-out, scaler":
        rows = np.random.default_rng(0).permutation(len(y))[:800]
        X, y, searches = X[rows], y[rows], [optml.SVMSearch(scaled, {"C": [1.0]}, "grid", "loo")]
    else:
        seeds = range(1 if len(y) > 3000 else 2)
        searches = [optml.SVMSearch(model if job == "swarm" else scaled, random_state=seed) for seed in seeds]
    start = time.perf_counter()
    for search in searches:
        search.set_params(n_jobs=WORKERS, verbose=False).fit(X, y)
    seconds = (time.perf_counter() - start) / len(searches)
    cells = searches[0].cv_results_
    best = np.mean([search.best_score_ for search in searches])
    return {"seconds": seconds, "best": best, "params": cells["params"], "scores": cells["mean_test_score"].tolist()}


def serve():
    """Run each job that is named on standard input, with whichever optml is on the path."""
    for line in sys.stdin:
        print(json.dumps(run_job(*json.loads(line))), flush=True)


class Checkout:
    def __init__(self, path):
        command = [sys.executable, __file__, str(ARGUMENTS.folder), "--serve"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(path)}, **pipes)

    def run(self, job, file):
        print(json.dumps([job, str(file)]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def rows_off(name, result):
    """The most rows by which a cell of the grid differs from cross_val_score. Large sets would take too long."""
    X, y, _ = load(name)
    if len(y) > 1500:
        return ""
    whole = [cross_val_score(optml.SVC(**params), X, y).mean() for params in result["params"]]
    return round(len(y) * np.abs(np.subtract(whole, result["scores"])).max())


def against(other, names):
    checkouts = Checkout(Path(optml.__file__).parents[1]), Checkout(other)
    jobs = "grid", "swarm", "swarm, scaler", "leave-one-out, scaler"

    def rows(job, folder):
        ratios = []
        for name in names if job != "swarm, scaler" else [name for name in names if len(load(name)[1]) <= 4000]:
            turns = [[checkout.run(job, folder / f"{name}.npz") for checkout in checkouts] for _ in range(TURNS)]
            here, there = (min(runs, key=lambda run: run["seconds"]) for runs in zip(*turns, strict=True))
            ratios.append(there["seconds"] / here["seconds"])
            times = f"{here['seconds']:.2f}", f"{there['seconds']:.2f}", f"{ratios[-1]:.1f}×"
            scores = f"{here['best']:.4f}", f"{there['best']:.4f}"
            yield name, *times, *scores, rows_off(name, here) if job == "grid" else ""
        yield "geometric mean", "", "", f"{gmean(ratios):.1f}×" if ratios else "", "", "", ""

    with tempfile.TemporaryDirectory() as temporary, checkouts[0].process, checkouts[1].process:
        folder = Path(temporary)
        for name in names:
            np.savez(folder / f"{name}.npz", X=load(name)[0], y=load(name)[1])
        # These load the compiled code: for few rows and for many, narrow and wide.
        rng = np.random.default_rng(0)
        for shape, job in ((300, 60), jobs[0]), ((3000, 2), jobs[1]), ((60, 2), jobs[3]):
            X = rng.normal(size=shape)
            np.savez(folder / "first.npz", X=X, y=X[:, 0] + 0.1 * rng.normal(size=len(X)) > 0)
            for checkout in checkouts:
                checkout.run(job, folder / "first.npz")
        header = "data", "seconds here", "seconds there", "ratio", "best here", "best there", "most rows off"
        for job in jobs:
            table(job.capitalize(), header, rows(job, folder))


PARTS = {part.__name__: part for part in (grid, swarm, methods, loo, tune)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("chosen", nargs="*", help=f"any of {', '.join([*PARTS, *SETS])}")
    parser.add_argument("--evaluations", type=int, default=30, help="for each of the methods")
    parser.add_argument("--shuffle", action="store_true", help="shuffled folds, not those of cv=5")
    parser.add_argument("--against", type=Path, help="another checkout of optml, to compare with in place of the peers")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    ARGUMENTS = parser.parse_intermixed_args()
    if unknown := set(ARGUMENTS.chosen) - {*PARTS, *SETS}:
        parser.error(f"unknown part or data set: {', '.join(unknown)}")
    chosen_sets = [name for name in SETS if name in ARGUMENTS.chosen] or list(SETS)
    if ARGUMENTS.serve:
        serve()
    elif ARGUMENTS.against:
        against(ARGUMENTS.against, chosen_sets)
    else:
        ours("breast-cancer", random_state=0)  # loads the compiled code
        for part in [name for name in PARTS if name in ARGUMENTS.chosen] or PARTS:
            PARTS[part](chosen_sets)
