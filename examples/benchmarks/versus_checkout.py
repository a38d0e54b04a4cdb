"""Times this optml beside another checkout of it and beside the peers, and prints Markdown tables.

    python examples/benchmarks/versus_checkout.py DATA_FOLDER OTHER_CHECKOUT [shapes] [rbf] [family] [costs] [first]

Each contestant has a process of its own, and they take turns. optml's time is the whole `fit` at the default
tolerance, certificate included; the peers run at their own, looser defaults. Compiling is left out, except in `first`.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.preprocessing import normalize
from versus_peers import FAMILY, RBF, STANDARD, bag_of_words, heading, label, load, mean, row

HERE = Path(__file__).resolve()
LIBSVM_ROWS = 20_000  # past this LIBSVM takes many times as long as oneDAL, and is not run
PATIENCE = 90  # seconds for a job, which may have to compile
FIRST_FIT = """
import optml
from sklearn.datasets import load_breast_cancer
X, y = load_breast_cancer(return_X_y=True)
optml.SVC().fit((X - X.mean(axis=0)) / X.std(axis=0), y)
"""


class Worker:
    def __init__(self, checkout):
        self.environment, self.process = os.environ | {"PYTHONPATH": str(checkout)}, None

    def time(self, library, kind, parameters, X, y, traced=False, patience=PATIENCE):
        """(seconds, MB, outcome). A job that runs out of patience counts as taking that long."""
        if self.process is None:
            command = [sys.executable, HERE.with_name("timing_worker.py")]
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self.environment
            )
        if patience < PATIENCE:  # importing must not use it up
            self.time(library, "SVC", {}, np.eye(4), np.arange(4) % 2)
        time.sleep(0.1)  # lets the previous contestant's spinning threads go idle
        pickle.dump((library, kind, parameters, X, y, traced), self.process.stdin)
        self.process.stdin.flush()
        alarm = threading.Timer(patience, self.process.kill)
        alarm.start()
        try:
            return pickle.load(self.process.stdout)
        except EOFError:
            if alarm.is_alive() and not alarm.finished.wait(1):
                raise
            self.process = None
            return float(patience), np.nan, "stopped"
        finally:
            alarm.cancel()


class Race:
    def __init__(self, folder, other):
        self.folder, self.checkouts = folder, (HERE.parents[2], other)
        self.ours, self.other, self.peers = (Worker(checkout) for checkout in (*self.checkouts, other))

    def fastest_peer(self, kind, parameters, X, y, patience=PATIENCE):
        if sparse.issparse(X):
            jobs = {"LinearSVC": ("sklearn.svm", "LinearSVC", {"loss": "hinge", **_without(parameters, "kernel")})}
        else:
            libraries = {"LIBSVM": "sklearn.svm"} if len(X) <= LIBSVM_ROWS else {}
            libraries |= {} if kind == "OneClassSVM" else {"oneDAL": "sklearnex.svm"}
            jobs = {name: (library, kind, {"cache_size": 2000, **parameters}) for name, library in libraries.items()}
        times = {name: self.peers.time(*job, X, y, patience=patience)[0] for name, job in jobs.items()}
        return min(times.items(), key=lambda item: item[1])

    def table(self, title, cases):
        columns = "optml", "other checkout", "fastest peer", "its time", "over the other", "over the peer", "our gap"
        heading(f"{title} (s)", "data", "model", *columns)
        over_other, over_peer = [], []
        for name, kind, parameters, (X, y) in cases:
            (ours, _, gap), (other, _, _) = (
                each.time("optml", kind, parameters, X, y) for each in (self.ours, self.other)
            )
            peer, theirs = self.fastest_peer(kind, parameters, X, y)
            over_other.append(other / ours)
            over_peer.append(theirs / ours)
            ratios = f"{over_other[-1]:.1f}×", f"{over_peer[-1]:.1f}×"
            row(label(name, X), _shown(kind, parameters), ours, other, peer, theirs, *ratios, f"{gap:.0e}")
        row("geometric mean", *[""] * 5, mean(over_other), mean(over_peer), "")

    def shapes(self):
        text, linear = bag_of_words(20_000, 100_000), {"kernel": "linear"}
        losses = [{"loss": loss, "C": C} for loss in ("hinge", "squared_hinge") for C in (1, 10)]
        cases = [
            ("iris", "SVC", {}, load(self.folder, "iris", STANDARD)),
            ("digits", "SVC", linear, load(self.folder, "digits")),
            ("synthetic", "SVC", {}, load(self.folder, "5000x784")),
            ("100 classes", "SVC", {}, many_classes(100)),
            *(("text", "SVC", linear | loss, text) for loss in losses),
            *(("hashed text", "SVC", linear, hashed_text(n, 2**20)) for n in (1_500, 20_000)),
        ]
        self.table("Tiny, wide, many classes and text", cases)

    def rbf(self):
        cases = (
            (name, "SVC", {"C": C, "gamma": gamma}, load(self.folder, name, scaler)) for name, scaler, C, gamma in RBF
        )
        self.table("RBF training", cases)

    def family(self):
        cases = ((name, kind, parameters, load(self.folder, name, STANDARD)) for kind, name, parameters in FAMILY)
        self.table("Regression, the ν-models and one class", cases)

    def costs(self):
        rng, linear = np.random.default_rng(0), {"kernel": "linear"}
        far, line, cube = 100 + rng.normal(size=(300, 40)), rng.uniform(-3, 3, (3000, 1)), rng.uniform(-3, 3, (2000, 5))
        cases = [  # with the seconds after which a contestant is stopped
            ("hashed text", "SVC", linear, hashed_text(1_500, 2**20), 20),
            ("300 classes", "SVC", {}, many_classes(300), 20),
            ("noise-free sine", "NuSVR", {"C": 10}, (line, np.sin(line[:, 0])), 10),
            ("noise-free plane", "NuSVR", {"C": 100}, (cube, cube @ np.arange(5.0)), 10),
            ("phoneme", "NuSVC", {"nu": 0.001}, load(self.folder, "tables/phoneme.csv", STANDARD), 12),
            ("features near 100", "SVR", {"kernel": "poly", "degree": 4}, (far, rng.normal(size=300)), 25),
        ]
        columns = "optml", "its MB", "outcome", "other checkout", "its MB", "outcome", "fastest peer", "its time"
        heading("Hard cases (s); a contestant that was stopped takes longer than shown", "data", "model", *columns)
        for name, kind, parameters, (X, y), patience in cases:
            job = "optml", kind, parameters, X, y
            seconds, (_, megabytes, outcome) = self.ours.time(*job)[0], self.ours.time(*job, traced=True)
            other = self.other.time(*job, traced=sparse.issparse(X), patience=patience)
            peer = self.fastest_peer(kind, parameters, X, y, patience=5)
            row(
                label(name, X),
                _shown(kind, parameters),
                seconds,
                megabytes,
                outcome,
                other[0],
                other[1] or "",
                other[2],
                *peer,
            )

    def first(self):
        heading("From start to exit, with no compiled code on disk (s)", "run", "optml", "other checkout", "share")
        runs = {"SVC().fit on breast cancer": ["-c", FIRST_FIT]}
        runs |= {
            f"`optml {words}`": ["-m", "optml", *words.split()]
            for words in ("fit breast-cancer", "derive soft", "verify")
        }
        for name, arguments in runs.items():
            ours, other = (_cold_seconds(checkout, arguments) for checkout in self.checkouts)
            row(name, ours, other, f"{ours / other:.2f}")


def many_classes(n_classes):
    shape = {"n_informative": 20, "n_redundant": 0, "n_clusters_per_class": 1, "class_sep": 2}
    return datasets.make_classification(3000, 30, n_classes=n_classes, random_state=0, **shape)


def hashed_text(n_rows, width, vocabulary=20_000, length=14):
    rng = np.random.default_rng(0)
    words, hashes = (vocabulary ** rng.random(n_rows * length)).astype(int), rng.integers(width, size=vocabulary)
    places = np.arange(n_rows, dtype=np.int32).repeat(length), hashes[words].astype(np.int32)
    X = normalize(sparse.csr_array((np.ones(len(words)), places), shape=(n_rows, width)))
    score = X @ rng.normal(size=width) + 0.3 * rng.normal(size=n_rows)
    return X, score > np.median(score)


def _cold_seconds(checkout, arguments):
    with tempfile.TemporaryDirectory() as empty:
        environment, start = os.environ | {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": empty}, time.perf_counter()
        subprocess.run([sys.executable, *arguments], env=environment, cwd=empty, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


def _without(parameters, name):
    return {key: value for key, value in parameters.items() if key != name}


def _shown(kind, parameters):
    values = (
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}" for key, value in parameters.items()
    )
    return f"{kind}({', '.join(values)})"


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    race = Race(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
    for part in sys.argv[3:] or ("shapes", "rbf", "family", "costs", "first"):
        getattr(race, part)()
