"""Times optml beside LIBSVM, oneDAL, LinearSVC and plain cvxpy, in one process, and prints Markdown tables.

    python examples/benchmarks/versus_peers.py DATA_FOLDER [rbf] [linear] [family] [other] [scale]

DATA_FOLDER holds the public sets named in docs/performance.md. oneDAL comes with the `benchmark` extra. Our time is
the whole public call at the default tolerance, certificate included; the peers run at their own, looser defaults.
Every gap in the RBF and linear tables is recomputed here, with numpy, from the fitted model's public attributes.
"""

import subprocess
import sys
import time
import warnings
from itertools import combinations
from pathlib import Path

import cvxpy as cp
import numpy as np
from numba.core import event
from scipy import sparse
from sklearn import datasets, svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import MinMaxScaler, StandardScaler, normalize

import optml

STANDARD, UNIT = StandardScaler(), MinMaxScaler((-1, 1))
RBF = [  # data, scaler, C, gamma
    ("libsvm/heart_scale", None, 1, 1 / 13),
    ("libsvm/svmguide1", UNIT, 2, 2),
    ("tables/spambase.data", STANDARD, 10, 1 / 57),
    ("tables/phoneme.csv", STANDARD, 10, 1),
    ("tables/magic04.data", STANDARD, 10, 0.1),
    ("libsvm/a9a", None, 1, 0.05),
    ("libsvm/ijcnn1.trn.bz2", None, 32, 2),
    ("tables/letter-recognition.data", STANDARD, 10, 1 / 16),
    ("libsvm/pendigits", STANDARD, 10, 1 / 16),
    ("libsvm/w8a", None, 10, 0.05),
]
LINEAR = [  # data, scaler, C
    ("breast_cancer", None, 100),
    ("tables/magic04.data", STANDARD, 1),
    ("libsvm/ijcnn1.trn.bz2", None, 1),
    ("libsvm/a9a", None, 1),
    ("20000x100", None, 1),
    ("200000x50", None, 1),
]
FAMILY = [  # estimator, data, parameters; all on standardised features with the RBF kernel
    *((kind, "libsvm/abalone.trn.bz2", {"C": C}) for kind in ("SVR", "NuSVR") for C in (1, 10)),
    *(
        (kind, name, {"nu": nu})
        for kind, values in {"NuSVC": (0.3, 0.5), "NuSVR": (0.5,), "OneClassSVM": (0.1, 0.5)}.items()
        for name in ("tables/spambase.data", "tables/phoneme.csv")
        for nu in values
    ),
]
OTHER = [  # shapes that the tables above leave out
    ("iris", STANDARD, {"kernel": "rbf"}),
    ("digits", None, {"kernel": "rbf"}),
    ("5000x784", None, {"kernel": "rbf"}),
    ("tables/spambase.data", STANDARD, {"kernel": "poly", "coef0": 1}),
    ("tables/phoneme.csv", STANDARD, {"kernel": "rbf", "C": 10_000}),
    ("digits", None, {"kernel": "linear"}),
    ("500x5000", None, {"kernel": "linear"}),
    ("text", None, {"kernel": "linear"}),
]


def load(folder, name, scaler=None):
    if name[0].isdigit():
        n, d = map(int, name.split("x"))
        X, y = datasets.make_classification(n, d, n_informative=10, n_redundant=0, flip_y=0.05, random_state=0)
    elif name == "text":
        X, y = bag_of_words()
    elif "/" not in name:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    else:
        data = optml.read_data(folder / name, target=0 if "letter" in name else None)
        X, y = data.X.toarray() if sparse.issparse(data.X) else data.X, data.y
    X = X if scaler is None else scaler.fit_transform(X)
    y = y.astype(float) if "abalone" in name else np.unique(y, return_inverse=True)[1]
    return X if sparse.issparse(X) else np.ascontiguousarray(X), y


def bag_of_words(n=10_000, vocabulary=50_000, length=100):
    """Sparse rows with Zipf-distributed words, labelled by a noisy linear rule."""
    rng = np.random.default_rng(0)
    words = (vocabulary ** rng.random(n * length)).astype(np.int32)
    rows = np.repeat(np.arange(n, dtype=np.int32), length)
    counts = sparse.csr_array((np.ones(n * length), (rows, words)), shape=(n, vocabulary))
    X = normalize(counts.log1p().multiply(np.log(np.arange(vocabulary) + 2)).tocsr())
    score = X @ rng.normal(size=vocabulary) + 0.3 * rng.normal(size=n)
    return X, score > np.median(score)


def best_time(call):
    """The best of up to 25 runs that compile nothing, stopping after two seconds of them, and the last result."""
    time.sleep(0.2)  # lets the previous contestant's spinning threads go idle
    times = []
    while len(times) < 25 and sum(times) < 2:
        with event.install_recorder("numba:compiler_lock") as compiling:
            start = time.perf_counter()
            result = call()
            seconds = time.perf_counter() - start
        if not compiling.buffer:
            times.append(seconds)
    return min(times), result


def rbf_gap(model, X, y, C, gamma):
    """The worst relative duality gap over the pairs of classes."""
    gaps, owner, n_classes = [], y[model.support_], y.max() + 1
    for pair, (i, j) in enumerate(combinations(range(n_classes), 2)):
        beta = np.where(owner == i, model.dual_coef_[j - 1], 0) + np.where(owner == j, model.dual_coef_[i], 0)
        rows, used = np.flatnonzero((y == i) | (y == j)), np.flatnonzero(beta)
        vectors, beta, f = X[model.support_[used]], beta[used], np.zeros(len(y))
        for part in np.array_split(rows, len(rows) // 2000 + 1):
            f[part] = rbf_kernel(X[part], vectors, gamma=gamma) @ beta
        half_norm = beta @ f[model.support_[used]] / 2
        signs = np.where(y[rows] == (j if n_classes == 2 else i), 1, -1)
        primal = half_norm + C * np.maximum(1 - signs * (f[rows] + model.intercept_[pair]), 0).sum()
        gaps.append(abs(primal - np.abs(beta).sum() + half_norm) / primal)
    return max(gaps)


def linear_primal(w, b, X, y, C):
    return w @ w / 2 + C * np.maximum(1 - (2 * y - 1) * (X @ w + b), 0).sum()


def plain_cvxpy(X, y, C):
    w, b, slack = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
    margins = cp.multiply(2 * y - 1, X @ w + b)
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(slack)), [margins >= 1 - slack]).solve("CLARABEL")


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def label(name, X):
    return f"{Path(name).name.split('.')[0]}, {X.shape[0]:,} × {X.shape[1]:,}"


def mean(ratios):
    return f"**{np.exp(np.mean(np.log(ratios))):.1f}×**"


def rbf(folder):
    from sklearnex.svm import SVC as OneDAL

    heading("RBF training (s)", "data", "C, gamma", "optml", "LIBSVM", "oneDAL", "speed-up", "our gap", "LIBSVM's gap")
    ratios, predictions = [], []
    for name, scaler, C, gamma in RBF:
        X, y = load(folder, name, scaler)
        models = [optml.SVC(C=C, gamma=gamma), *(SVC(C=C, gamma=gamma, cache_size=2000) for SVC in (svm.SVC, OneDAL))]
        times = [best_time(lambda model=model, X=X, y=y: model.fit(X, y))[0] for model in models]
        ratios.append(min(times[1:]) / times[0])
        gaps = [f"{rbf_gap(model, X, y, C, gamma):.0e}" for model in models[:2]]
        row(label(name, X), f"{C}, {gamma:.3g}", *times, f"{ratios[-1]:.1f}×", *gaps)
        batch = X[np.random.default_rng(0).integers(len(X), size=10_000)]
        timed = [best_time(lambda model=model, batch=batch: model.predict(batch))[0] for model in models]
        single = [best_time(lambda model=model, X=X: model.predict(X[:1]))[0] for model in models[:2]]
        predictions.append((label(name, X), timed, single))
    row("geometric mean", "", "", "", "", mean(ratios), "", "")

    columns = "optml", "over LIBSVM", "over oneDAL", "one row: optml (µs)", "LIBSVM (µs)"
    heading("Predicting 10,000 rows (s)", "model", *columns)
    for name, (ours, *peers), single in predictions:
        row(name, ours, *(f"{peer / ours:.1f}×" for peer in peers), *(round(1e6 * each) for each in single))
    row("geometric mean", "", *(mean([t[k] / t[0] for _, t, _ in predictions]) for k in (1, 2)), "", "")


def linear(folder):
    columns = "optml", "LinearSVC", "cvxpy", "over LinearSVC", "over cvxpy", "our gap", "LinearSVC's excess"
    heading("Linear training (s)", "data", "C", *columns)
    over_liblinear, over_cvxpy = [], []
    for name, scaler, C in LINEAR:
        X, y = load(folder, name, scaler)
        models = optml.SVC(C=C, kernel="linear"), svm.LinearSVC(C=C, loss="hinge", random_state=0)
        ours, theirs = (best_time(lambda model=model, X=X, y=y: model.fit(X, y))[0] for model in models)
        over_liblinear.append(theirs / ours)
        convex = ["not run", ""]
        if X.size <= 5e6:
            seconds, _ = best_time(lambda X=X, y=y, C=C: plain_cvxpy(X, y, C))
            over_cvxpy.append(seconds / ours)
            convex = [seconds, f"{over_cvxpy[-1]:.0f}×"]
        beta = models[0].dual_coef_[0]
        dual = np.abs(beta).sum() - np.sum((beta @ models[0].support_vectors_) ** 2) / 2
        gaps = [f"{abs(linear_primal(m.coef_[0], m.intercept_[0], X, y, C) / dual - 1):.0e}" for m in models]
        row(label(name, X), C, ours, theirs, convex[0], f"{over_liblinear[-1]:.1f}×", convex[1], *gaps)
    row("geometric mean", "", "", "", "", mean(over_liblinear), mean(over_cvxpy), "", "")


def family(folder):
    from sklearnex import svm as onedal

    columns = "optml", "LIBSVM", "oneDAL", "speed-up", "certified gap"
    heading("The rest of the family (s)", "estimator", "data", "parameters", *columns)
    for kind, name, parameters in FAMILY:
        X, y = load(folder, name, STANDARD)
        peers = [getattr(library, kind) for library in (svm, onedal) if hasattr(library, kind)]
        models = [getattr(optml, kind)(**parameters), *(peer(cache_size=2000, **parameters) for peer in peers)]
        times = [best_time(lambda model=model, X=X, y=y: model.fit(X, y))[0] for model in models]
        shown = ", ".join(f"{key}={value}" for key, value in parameters.items())
        figures = f"{min(times[1:]) / times[0]:.1f}×", f"{models[0].certificate_.gap:.0e}"
        row(kind, label(name, X), shown, *[*times, "none"][:3], *figures)


def other(folder):
    from sklearnex.svm import SVC as OneDAL

    heading("Other shapes (s)", "data", "parameters", "optml", "fastest peer", "its time", "speed-up")
    for name, scaler, parameters in OTHER:
        X, y = load(folder, name, scaler)
        peers = {"LIBSVM": svm.SVC(cache_size=2000, **parameters), "oneDAL": OneDAL(cache_size=2000, **parameters)}
        if parameters["kernel"] == "linear":
            peers = ({} if sparse.issparse(X) else peers) | {"LinearSVC": svm.LinearSVC(loss="hinge", random_state=0)}
        models = {"optml": optml.SVC(**parameters)} | peers
        times = {key: best_time(lambda model=model, X=X, y=y: model.fit(X, y))[0] for key, model in models.items()}
        fastest, shown = min(peers, key=times.get), ", ".join(f"{key}={value}" for key, value in parameters.items())
        row(label(name, X), shown, times["optml"], fastest, times[fastest], f"{times[fastest] / times['optml']:.1f}×")


LARGE_FIT = """
import sys, time, numpy as np, optml
X, y = np.load(sys.argv[1] + "/X.npy"), np.load(sys.argv[1] + "/y.npy")
start = time.perf_counter()
model = optml.SVC(kernel=sys.argv[2]).fit(X, y)
seconds = time.perf_counter() - start
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(f"{seconds:.1f} {model.certificate_.gap:.0e} {X.nbytes / 1e6:.0f} {int(peak) * 1024 / 1e6:.0f}")
"""


def scale(folder):
    """Each fit has a process of its own, whose peak memory includes Python, the libraries and the data."""
    from tempfile import TemporaryDirectory

    heading("Large fits", "data", "kernel", "seconds", "gap", "data (MB)", "peak of the process (MB)")
    for name, kernel in (("200000x20", "rbf"), ("2000000x50", "linear")):
        with TemporaryDirectory() as scratch:
            X, y = load(folder, name)
            np.save(f"{scratch}/X.npy", X)
            np.save(f"{scratch}/y.npy", y)
            figures = subprocess.check_output([sys.executable, "-c", LARGE_FIT, scratch, kernel], text=True).split()
        row(label("synthetic", X), kernel, *figures)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    warnings.filterwarnings("ignore", module="sklearn")  # LinearSVC often stops at its iteration limit
    parts = {part.__name__: part for part in (rbf, linear, family, other, scale)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen](Path(sys.argv[1]))
