"""The playground's scenes, and its notebook run from top to bottom."""

import io
import runpy

import numpy as np
import pytest
from known import ROOT
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from sklearn.svm import SVC

from optml.plots import playground
from optml.plots.canvas import BLUE

POINTS = playground.starting_points()
MOONS = np.array(POINTS["two moons, 200 points"])


def test_a_scene_holds_the_certified_solution():
    scene = playground.scene(MOONS, kernel="rbf", C=5, gamma=0.5)
    expected = SVC(C=5, gamma=0.5, tol=1e-9).fit(MOONS[:, :2], MOONS[:, 2]).decision_function(MOONS[:, :2])
    assert scene.solution.decision == pytest.approx(expected, abs=1e-4)
    assert "Certificate: optimal" in scene.html and "duality gap" in scene.html and "α" in scene.html


@pytest.mark.parametrize("points", [[[2, -1, 1]], [[2, -1, 1], [-2, 2, -1]]], ids=["unsolved", "solved"])
def test_a_point_is_drawn_at_the_pixel_where_a_click_would_add_it(points):
    pixels = imread(io.BytesIO(playground.scene(points).picture))
    left, bottom, width, height = playground.AXES_PIXELS
    assert pixels.shape[:2] == playground.PIXELS[::-1]
    assert pixels[-(bottom + height // 3), left + width * 5 // 6, :3] == pytest.approx(to_rgb(BLUE), abs=0.01)


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("no points", {}, "Click to add"),
        ("exclusive or", {"model": "hard margin"}, "Not separable"),
        ("exclusive or", {}, "constant"),
        ("three points", {"model": "ν-SVM", "nu": 1}, "No solution"),
        ("three points", {"model": "squared hinge", "kernel": "exp(-gamma ||x - z||)"}, "Certificate: optimal"),
        (
            "two clouds",
            {"model": playground.TYPED, "statement": "minimise ||w||^2 over w s.t. y_i w.x_i >= k"},
            "value for k",
        ),
        ("two clouds", {"model": playground.TYPED, "statement": "minimise"}, "No solution"),
        ("three points", {"kernel": "<b>(x.z"}, "&lt;b&gt;"),
    ],
)
def test_whatever_happens_is_shown(name, settings, words):
    scene = playground.scene(POINTS[name], **settings)
    assert words in scene.html and scene.picture.startswith(b"\x89PNG")


@pytest.mark.parametrize("model", playground.MODELS)
def test_every_model_is_solved(model):
    assert playground.scene(POINTS["three points"], model, C=2).solution.certificate.ok


def test_a_typed_statement_takes_the_sliders():
    typed = playground.scene(MOONS, playground.TYPED, "rbf", C=4).solution  # it charges C/2 for each ξ²
    assert typed.objective == pytest.approx(playground.scene(MOONS, "squared hinge", "rbf", C=2).solution.objective)


def test_the_notebook_runs():
    _, names = runpy.run_path(str(ROOT / "examples/playground.py"))["app"].run()
    assert names["scene"].solution.w == pytest.approx([0.5, 0.5])
    assert names["board"].widget.picture == names["scene"].picture
