"""Every form of the perceptron, and the SVM, on horse colic: will the horse live?

The data are downloaded once, unless OPTML_DATA names a folder with horse-colic.data and horse-colic.test.
"""

import warnings

import numpy as np
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import optml

PUBLISHED = 32.8  # the perceptron's published average test error, in percent
SEEDS = range(60)

X, y, X_test, y_test = optml.load_horse_colic()
print(f"{len(y)} training and {len(y_test)} test horses; separable: {optml.separability(X, y).separable}")
warnings.simplefilter("ignore", ConvergenceWarning)  # so no perceptron can converge


def perceptrons(method):
    return [optml.Perceptron(method, max_updates=10_000, random_state=seed) for seed in SEEDS]


def standardised(model):
    return make_pipeline(StandardScaler(), model)


# The last five have no randomness, so one run each says everything.
models = {
    "SGD": perceptrons("sgd"),
    "SGD, standardised": [standardised(model) for model in perceptrons("sgd")],
    "dual": perceptrons("dual"),  # the updates of SGD, counted in α
    "pocket": perceptrons("pocket"),
    "averaged": perceptrons("averaged"),
    "batch": [optml.Perceptron("batch", max_iter=10_000)],
    "LP, least total slack": [optml.Perceptron("lp")],
    "linear SVM": [optml.SVC(kernel="linear")],
    "linear SVM, standardised": [standardised(optml.SVC(kernel="linear"))],
    "RBF SVM, standardised": [standardised(optml.SVC())],
}
errors = {name: [100 * (1 - m.fit(X, y).score(X_test, y_test)) for m in runs] for name, runs in models.items()}
always_lived = 100 * np.mean(y_test != 1)

print(f"\n{'test error':26}%")
for name, values in errors.items():
    print(f"{name:26}{np.mean(values):.1f}" + (f" ± {np.std(values):.1f}" if len(values) > 1 else ""))
print(f"{'published perceptron':26}{PUBLISHED:.1f}\n{'always lived':26}{always_lived:.1f}")
sampling = np.sqrt(always_lived * (100 - always_lived) / len(y_test))
print(
    f"\n± is the spread over {len(SEEDS)} seeds. A test set this small adds a standard error of {sampling:.1f} points."
)
print(models["LP, least total slack"][0].solutions_[0])

ax = Figure(figsize=(8, 5), layout="constrained").subplots()
jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(SEEDS))
for row, values in enumerate(errors.values()):
    if len(values) > 1:
        seeds = ax.scatter(values, row + jitter, s=12, alpha=0.4, color="#009E73")
means = ax.scatter([np.mean(values) for values in errors.values()], range(len(errors)), marker="D", color="black")
lines = [ax.axvline(PUBLISHED, color="#D55E00", linestyle="--"), ax.axvline(always_lived, color="0.4", linestyle=":")]
ax.legend([seeds, means, *lines], ["one seed", "mean", "published perceptron", 'always "lived"'], loc="lower right")
ax.set_yticks(range(len(errors)), errors)
ax.invert_yaxis()
ax.set(xlabel="test error (%)", title="Horse colic: 299 training and 67 test rows")
optml.plots.save(ax, "horse_colic.png")
