"""What is drawn is read back from the axes and compared with known geometry."""

import subprocess
import sys

import numpy as np
import pytest
from drawn import curves, legend, marks
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.svm import SVC

from optml import InputError, SVMProblem, trace
from optml.plots import plot_svm, plot_trace, save

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "error::RuntimeWarning", "ignore::optml.ConstantModelWarning"
)

X, Y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]  # the widest margin is x₁/2 + x₂/2 − 2
XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [-1, -1, 1, 1]
MOONS = make_moons(40, noise=0.2, random_state=0)


@pytest.mark.parametrize("solve", [lambda problem: None, SVMProblem.solve, SVMProblem.solve_exact])
@pytest.mark.parametrize("points", [X, sparse.csr_array(np.array(X)), np.add(X, 10**7)], ids=["list", "sparse", "far"])
def test_boundary_margins_and_support_vectors(points, solve):
    problem = SVMProblem(points, Y, C=None)
    ax, shift = plot_svm(problem, solve(problem)), problem.X[2, 0] - 1
    lower, upper = curves(ax, "margins f = ±1")
    for vertices, total in [(lower, 2), (curves(ax, "boundary f = 0")[0], 4), (upper, 6)]:
        assert (vertices - shift).sum(axis=1) == pytest.approx(total, abs=1e-6)
    assert (marks(ax, "support vector").get_offsets() - shift).tolist() == [[3, 3], [1, 1]]
    assert (marks(ax, "y = −1").get_offsets() - shift).tolist() == [[1, 1]]
    assert [text.get_text() for text in ax.texts] == ["1", "2", "3"]
    assert ax.get_aspect() == 1


def test_each_side_has_the_colour_of_its_class():
    ax = plot_svm(SVMProblem(X, Y, C=None))
    shade = next(part for part in ax.collections if getattr(part, "filled", False))
    for region, colour, label in zip(shade.get_paths(), shade.get_facecolor(), ["y = −1", "y = +1"], strict=True):
        assert region.contains_points(marks(ax, label).get_offsets()).all()
        assert colour[:3] == pytest.approx(marks(ax, label).get_facecolor()[0, :3])


@pytest.mark.parametrize(
    ("kernel", "exact"), [("rbf", False), ("rbf", True), ("poly", False), ("poly", True), (lambda A, B: A @ B.T, False)]
)
def test_a_kernels_boundary_is_where_libsvm_has_it(kernel, exact):
    settings = {"C": 5, "kernel": kernel, "gamma": 1, "coef0": 1}
    problem, peer = SVMProblem(*MOONS, **settings), SVC(tol=1e-8, **settings).fit(*MOONS)
    ax = plot_svm(problem, problem.solve_exact() if exact else None)
    assert peer.decision_function(curves(ax, "boundary f = 0")[0]) == pytest.approx(0, abs=0.01)
    violators = MOONS[0][(2 * MOONS[1] - 1) * peer.decision_function(MOONS[0]) < 1 - 1e-4]
    assert marks(ax, "slack").get_offsets().tolist() == violators.tolist()


def test_a_slack_runs_from_its_point_to_its_own_margin():
    ax = plot_svm(SVMProblem([[0, 0], [2, 0]], [-1, 1], C=0.25))  # f = x₁/2 − 1/2
    assert np.array(marks(ax, "slack").get_segments()) == pytest.approx(np.array([[[0, 0], [-1, 0]], [[2, 0], [3, 0]]]))
    assert ax.get_xlim()[0] < -1 and ax.get_xlim()[1] > 3


def test_one_feature_shows_the_graph_of_f():
    ax = plot_svm(SVMProblem([[0], [2]], [-1, 1], C=0.25), line=(2, "-1"))
    x, f = marks(ax, "f(x)").get_data()
    assert f == pytest.approx(x / 2 - 0.5)
    assert curves(ax, "boundary f = 0")[0][:, 0] == pytest.approx(1)
    assert curves(ax, "your line")[0][:, 0] == pytest.approx(0.5)
    assert marks(ax, "slack").get_segments()[1] == pytest.approx(np.array([[2, 1], [2, 0.5]]))


def test_a_students_line():
    problem = SVMProblem(X, Y, C=None)
    assert curves(plot_svm(problem, line=([1, "1/3"], -3)), "your line")[0] @ [1, 1 / 3] == pytest.approx(3)
    assert "your line (out of view)" in legend(plot_svm(problem, line=([1, 1], 1000)))
    assert "your w is 0: no line" in legend(plot_svm(problem, line=([0, 0], 1)))


@pytest.mark.parametrize(("data", "level"), [(XOR, 0), (([[0], [1], [2]], [1, -1, 1]), 1), (([[5, 5]] * 2, [0, 1]), 0)])
def test_a_zero_w_draws_no_boundary(data, level):
    ax = plot_svm(SVMProblem(*data))
    assert f"w = 0, so f(x) = {level} everywhere" in ax.get_title()
    assert not any("boundary" in label for label in legend(ax))


def test_inseparable_classes_show_their_hulls_and_the_witness():
    square = [[0, 0], [2, 2], [0, 2], [2, 0], [1, 0.5]]
    ax = plot_svm(SVMProblem([*square, [1, 1], [9, 9]], [1] * 5 + [-1, -1], C=None, sample_weight=[1] * 6 + [0]))
    assert marks(ax, "hull of y = +1").get_path().contains_points([[0.1, 1], [1, 0.1], [1.9, 1], [1, 1.9]]).all()
    assert np.unique(marks(ax, "hull of y = −1").get_xy(), axis=0).tolist() == [[1, 1]]
    assert marks(ax, "in both hulls").get_offsets().tolist() == [pytest.approx([1, 1])]
    assert marks(ax, "weight 0").get_offsets().tolist() == [[9, 9]]


@pytest.mark.parametrize(
    ("points", "kernel", "label"),
    [
        ([[0], [1], [2], [3], [4]], "linear", "in both hulls: (2)"),
        ([[i, i] for i in range(5)], "linear", "in both hulls: (2, 2)"),
        ([[0, 0], [1, 1], [1, 1], [3, 0], [4, 4]], "rbf", "weighted in the witness"),
    ],
)
def test_flat_hulls_and_kernels_without_a_hard_margin(points, kernel, label):
    ax = plot_svm(SVMProblem(points, [0, 0, 1, 0, 0], C=None, kernel=kernel))
    assert label in legend(ax) and ax.get_title().startswith("No hard margin")


def test_labels_stay_text(tmp_path):
    ax = save(plot_svm(SVMProblem(X, ["_a\n" + "b" * 99] * 2 + [r"$\nonsense{$"])), tmp_path / "labels.png")
    assert legend(ax)[:2] == [r"y = +1 (_a\n" + "b" * 19 + "…)", r"y = −1 ($\nonsense{$)"]


def test_the_steps_of_the_perceptron():
    ax = plot_trace(trace(X, Y))
    assert curves(ax, "step 1, on point 1")[0] @ [3, 3] == pytest.approx(-1)
    assert curves(ax, "step 7, on point 3")[0] @ [1, 1] == pytest.approx(3)
    assert "step 4, on point 3: w = 0, no line" in legend(ax)
    assert ax.get_title().endswith(": separated after 7 updates")
    arrows = [text for text in ax.texts if getattr(text, "arrow_patch", None)]
    assert len(arrows) == 6 and all(sum(arrow.xyann) > sum(arrow.xy) for arrow in arrows)


@pytest.mark.parametrize(
    ("run", "title", "label"),
    [
        (trace(*XOR), "repeat for ever", "still a mistake"),
        (trace(X, Y, order=[0, 0]), "step 2 is wrong", "step 1, on point 1"),
        (trace(X, Y, w0=[1, 1], b0=-3), "separated after 0 updates", "start"),
        (trace(X, Y, order=[]), "not separated after 0 updates", "start: w = 0, no line"),
        (trace([[1], [2], [4]], [-1, -1, 1]), "separated after 14 updates", "step 14, on point 2"),
    ],
    ids=["cycle", "bad step", "right at once", "no steps", "one feature"],
)
def test_other_runs(run, title, label):
    ax = plot_trace(run)
    assert title in ax.get_title() and label in legend(ax)
    assert sum(entry.startswith("step") for entry in legend(ax)) <= 8


def test_a_run_without_a_line_is_charted():
    ax = plot_trace(trace([[1, 0, 0], [-1, 0, 0]], [1, -1]))
    assert ax.images[0].get_array().tolist() == [[1, 0, 0], [1, 1, 0]]
    assert marks(ax, "updated next").get_offsets().tolist() == [[0, 1], [1, 2]]
    kernel_run = trace(*XOR, form="dual", kernel="poly", degree=2, gamma=1, coef0=1)
    assert plot_trace(kernel_run).images[0].get_array().shape == (4, kernel_run.updates + 1)


def test_the_callers_axes_are_used_even_in_a_subfigure(tmp_path):
    figure = Figure()
    left, right = (part.subplots() for part in figure.subfigures(1, 2))
    assert plot_svm(SVMProblem(X, Y), ax=left) is left and not right.has_data()
    assert save(plot_trace(trace(X, Y), right), tmp_path / "both.png") is right
    assert figure.axes == [left, right]


def test_pyplot_and_the_settings_are_left_alone(tmp_path):
    script = (
        "import sys, matplotlib, optml; before = dict(dict.items(matplotlib.rcParams));"
        f"optml.plots.save(optml.plots.plot_svm(optml.SVMProblem({X}, {Y})), 'a.png');"
        "assert 'matplotlib.pyplot' not in sys.modules and dict(dict.items(matplotlib.rcParams)) == before"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=300)
    assert [file.name for file in tmp_path.iterdir()] == ["a.png"]


def test_each_format_and_the_notebook(tmp_path):
    ax = plot_svm(SVMProblem(X, Y))
    for name, start in [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml"), ("a.jpg", b"\xff\xd8")]:
        save(ax, str(tmp_path / name))
        assert (tmp_path / name).read_bytes().startswith(start)
    assert ax._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.txt", r"End it in \.png"), ("a", "no picture format"), ("no/a.png", "does not exist"), ("d.png", "written")],
)
def test_a_bad_path(name, message, tmp_path):
    (tmp_path / "d.png").mkdir()
    with pytest.raises(InputError, match=message):
        save(Figure().subplots(), tmp_path / name)
    assert [file.name for file in tmp_path.iterdir()] == ["d.png"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot_svm(SVMProblem(np.eye(3), Y)), "X has 3"),
        (lambda: plot_svm(SVMProblem(np.eye(2), [0, 1], kernel="precomputed")), "no coordinates"),
        (lambda: plot_svm(X, Y), "needs an SVMProblem"),
        (lambda: plot_svm(SVMProblem(X, Y), Y), "must come from solve"),
        (lambda: plot_svm(SVMProblem(X, Y), SVMProblem(*XOR).solve()), "another problem"),
        (lambda: plot_svm(SVMProblem(X, Y), SVMProblem(np.add(X, 1), Y).solve()), "another problem"),
        (lambda: plot_svm(SVMProblem(X, Y), SVMProblem(X, Y, C=0.1).solve_exact()), "another problem"),
        (lambda: plot_svm(SVMProblem(X, Y), SVMProblem(X, Y, kernel="rbf").solve_exact()), "another problem"),
        (lambda: plot_svm(SVMProblem(X, Y), line=[1, 1, -4]), "a pair"),
        (lambda: plot_svm(SVMProblem(X, Y), line=([1], 0)), "it has 1"),
        (lambda: plot_svm(SVMProblem(X, Y), line=([1, np.nan], 0)), "not a finite number"),
        (lambda: plot_svm(SVMProblem(X, Y), ax=Figure()), "Axes"),
        (lambda: plot_trace(SVMProblem(X, Y)), "optml.trace"),
        (lambda: save(None, "a.png"), "Axes"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_witness_at_the_origin_is_labelled_without_rounding_error():
    ax = plot_svm(SVMProblem([[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, -1, -1], C=None))
    assert "in both hulls: (0, 0)" in [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("model", ["svc", "svr", "one-class"])
@pytest.mark.parametrize("width", [1, 2])
def test_the_data_alone_are_drawn_without_solving(model, width, monkeypatch):
    problem = SVMProblem(np.array(X)[:, :width], Y, model=model)
    monkeypatch.delattr(SVMProblem, "solve")
    ax = plot_svm(problem, data_only=True)
    assert legend(ax) == {"svc": ["y = +1", "y = −1"], "svr": ["target t" if width == 1 else "points"]}.get(
        model, ["points"]
    )
    assert not ax.get_title() and [text.get_text() for text in ax.texts] == ["1", "2", "3"]


def arrow(ax, name):
    mark = next(text for text in ax.texts if text.get_gid() == name)
    return np.array(mark.xyann), np.array(mark.xy)


def test_w_stands_on_the_boundary_and_the_width_joins_the_margins():
    ax = plot_svm(SVMProblem(X, Y, C=None), show_w=True)
    (foot, tip), ends = arrow(ax, "w"), arrow(ax, "width")
    assert foot.sum() == pytest.approx(4) and tip - foot == pytest.approx([0.5, 0.5])
    assert sorted(end.sum() for end in ends) == pytest.approx([2, 6])
    assert np.linalg.norm(ends[0] - ends[1]) == pytest.approx(8**0.5)
    assert {"width 2/‖w‖ = 2.828", "w = (0.5, 0.5)"} <= set(legend(ax))
    assert "w = (0.005, 0.005), not to scale" in legend(plot_svm(SVMProblem(np.multiply(X, 100), Y), show_w=True))
    assert sorted(
        end[0] for end in arrow(plot_svm(SVMProblem([[1], [4]], [1, -1]), show_w=True), "width")
    ) == pytest.approx([1, 4])
    assert any("in feature space" in label for label in legend(plot_svm(SVMProblem(X, Y, kernel="rbf"), show_w=True)))


def test_a_window_is_kept():
    ax = plot_svm(SVMProblem(X, Y), window=((-1, 5), (0, 4)))
    assert (ax.get_xlim(), ax.get_ylim()) == ((-1, 5), (0, 4))
    with pytest.raises(InputError, match="low, high"):
        plot_svm(SVMProblem(X, Y), window=((5, 1), (0, 4)))


def test_pictures_without_an_intercept():
    points, labels = [[1, 3], [2, 4], [3, 1]], [1, 1, -1]  # w = (−1/2, 1/2)
    ax = plot_svm(SVMProblem(points, labels, C=None, intercept=False))
    assert curves(ax, "boundary f = 0")[0] @ [1, -1] == pytest.approx(0, abs=1e-6)
    assert "no intercept" in ax.get_title() and "origin" in legend(ax) and ax.get_xlim()[0] < 0
    refused = plot_svm(SVMProblem([[3, 3], [4, 2], [2, 4], [1, 1]], [1, 1, 1, -1], C=None, intercept=False))
    assert marks(refused, "hull of the points y·x").get_path().contains_point((0, 0))
    assert "through the origin" in plot_trace(trace(points, labels, intercept=False)).get_title()


def test_the_steps_of_smo():
    ax = plot_trace(trace(X, Y, form="smo"))
    assert curves(ax, "step 1, on points 1 and 3")[0].sum(axis=1) == pytest.approx(4)
    run = trace(*XOR, form="smo", kernel="rbf", C=10)
    assert marks(plot_trace(run), "dual value").get_ydata()[-1] == pytest.approx(float(run.dual))


@pytest.mark.parametrize(
    "solve", [lambda problem: None, lambda problem: problem.solve_exact()], ids=["floats", "exact"]
)
def test_a_statement_is_drawn_with_its_own_margins(solve):
    problem = SVMProblem(
        X, Y, model="minimise 1/2 ||w||^2 over w, b subject to y_i (w.x_i + b) >= k", parameters={"k": "2"}
    )
    ax = plot_svm(problem, solve(problem))
    assert curves(ax, "boundary f = 0")[0].sum(axis=1) == pytest.approx(4)
    assert curves(ax, "margins f = ±2")[1].sum(axis=1) == pytest.approx(6)
    assert "k = 2" in ax.get_title()


def test_a_ball_is_drawn_as_a_circle():
    ax = plot_svm(SVMProblem([[0, 0], [2, 0], [1, 0.5]], model="svdd"))
    assert np.linalg.norm(curves(ax, "boundary f = 0")[0] - [1, 0], axis=1) == pytest.approx(1, abs=1e-3)
