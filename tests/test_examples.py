"""Runs every script in examples/, and checks what it prints and the figure that it saves."""

import re
import runpy

import numpy as np
import pytest
from known import ROOT, real_data
from matplotlib.image import imread
from offline import isolate
from sklearn.datasets import make_blobs, make_moons
from sklearn.svm import SVC

SCRIPTS = sorted(set((ROOT / "examples").glob("*.py")) - {ROOT / "examples/playground.py"})  # tested in plots/


def numbers(output, start):
    """The numbers that follow `start` on the first line that begins with it."""
    line = next(line.strip() for line in output.splitlines() if line.strip().startswith(start))
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?", line.removeprefix(start))]


def libsvm_objective(X, y, **settings):
    model = SVC(tol=1e-9, **settings).fit(X, y)
    beta = model.dual_coef_[0]
    return abs(beta).sum() - beta @ model.decision_function(model.support_vectors_) / 2


def primal_equals_dual(output):
    rows = np.loadtxt(output.split("\n\n")[0].splitlines()[1:])
    assert len(rows) == 9
    assert rows[:, 1] == pytest.approx(rows[:, 2], rel=1e-8)
    X, y = make_blobs(40, centers=[(-1, -1), (1, 1)], random_state=3)
    assert rows[rows[:, 0] == 1, 1] == pytest.approx([libsvm_objective(X, y, kernel="linear")], rel=1e-5)
    assert "Certificate: optimal to 1e-08" in output


def four_kernels(output):
    rows = {kernel: numbers(output, kernel) for kernel in ("linear", "poly", "rbf", "sigmoid")}
    X, y = make_moons(80, noise=0.2, random_state=0)
    for kernel in ("linear", "poly", "rbf"):
        assert rows[kernel][1] == pytest.approx(libsvm_objective(X, y, C=10, kernel=kernel, gamma=1, coef0=1), rel=1e-4)
    assert all(gap <= 1e-8 for _, _, gap, _ in rows.values())
    assert rows["rbf"][3] > rows["linear"][3] + 5
    assert re.findall(r"holds|fails", output) == ["holds", "holds", "holds", "fails"]
    assert output.count(" yes ") == 4


def perceptron_lp_and_sgd(output):
    widest, gap = numbers(output, "hard-margin SVM")
    _, narrowest_sgd, widest_sgd = numbers(output, "SGD,")
    _, most_updates, bound = numbers(output, "SGD made")
    assert 0 < narrowest_sgd < widest_sgd <= widest
    assert 0 < numbers(output, "feasibility LP")[0] <= widest
    assert gap <= 1e-8
    assert most_updates <= bound


def horse_colic(output):
    assert "299 training and 67 test" in output
    assert numbers(output, "total slack") == [173.102321]
    assert numbers(output, "LP, least total slack") == [round(100 * 16 / 67, 1)]
    assert numbers(output, "always lived") == [round(100 * 20 / 67, 1)]
    assert numbers(output, "published perceptron") == [32.8]
    assert numbers(output, "pocket")[0] < numbers(output, "SGD")[0]


def pso_search(output):
    history = numbers(output, "best R² after each iteration:")
    assert history == sorted(history) and history[-1] > history[0] + 0.1
    assert all(0.7 < score <= 1 for score in numbers(output, "cross-validated R²"))
    assert "Certificate: optimal to 1e-08" in output


def path_over_c(output):
    rows = np.loadtxt(output.splitlines()[2:-1], usecols=(2, 4))
    assert (np.diff(rows[:, 0]) > 0).all() and (np.diff(rows[:, 1]) <= 0).all()
    assert "15 of 15 points are certified" in output


def widest_margin(output):
    assert "(1/2, 1/2)" in output and "optimal exactly" in output


def smo_by_hand(output):
    assert "w = (2, 0), b = -3" in output and "This is optimal" in output


def search_race(output):
    for method in ("pso", "ga", "grid", "gradient"):
        count, C, gamma, cross_validated, on_test = numbers(output, method)
        assert 9 <= count <= 64 and C > 0 and gamma > 0
        assert 0.96 < cross_validated <= 1 and 0.92 < on_test <= 1


def family(output):
    for model in ("nu-svc", "one-class", "nu-svr"):
        _, with_slack, nu, support, gap = numbers(output, model)
        assert 0 < with_slack <= nu <= support < 1 and gap <= 1e-8


def fair_svm(output):
    plain, signs, fair = (numbers(output, name) for name in ("plain", "signs", "and fair"))
    assert plain[0] < signs[0] < fair[0] and output.count(" yes ") == 3
    assert abs(fair[2] - fair[3]) < 10 < 30 < plain[2] - plain[3]


def robust_svm(output):
    (_, plain_clearance), (objective, clearance) = numbers(output, "plain"), numbers(output, "robust")
    assert plain_clearance < clearance == pytest.approx((2 * objective) ** -0.5, rel=1e-4)
    assert "Certificate: optimal to 1e-06, proved" in output


def crammer_singer(output):
    assert numbers(output, "primal") == pytest.approx(numbers(output, "dual"), rel=1e-6)
    assert output.count("proved: True") == 2 and numbers(output, "The two W differ by")[0] < 1e-4


def solver_profile(output):
    assert numbers(output, "problems") == [12]
    assert max(numbers(output, solver)[0] for solver in ("CLARABEL", "HIGHS", "OSQP", "SCS")) >= 9


EXAMPLES = primal_equals_dual, four_kernels, perceptron_lp_and_sgd, horse_colic, family, pso_search, search_race
PROGRAMS = fair_svm, robust_svm, crammer_singer, solver_profile
CHECKS = {check.__name__: check for check in (*EXAMPLES, *PROGRAMS, path_over_c, widest_margin, smo_by_hand)}


def test_every_example_has_a_check():
    assert {script.stem for script in SCRIPTS} == set(CHECKS)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_the_example_prints_its_result_and_saves_one_figure(script, tmp_path, monkeypatch, capsys):
    if script.stem == "horse_colic":
        monkeypatch.setenv("OPTML_DATA", str(real_data("horse").resolve()))
    isolate(monkeypatch, tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    CHECKS[script.stem](capsys.readouterr().out)

    assert [file.name for file in tmp_path.iterdir()] == [f"{script.stem}.png"]
    pixels = imread(tmp_path / f"{script.stem}.png")[..., :3]
    assert min(pixels.shape[:2]) >= 300
    assert (np.ptp(pixels, axis=2) > 0.2).mean() > 0.001, "empty axes have no colour"
