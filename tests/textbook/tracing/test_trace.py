"""The perceptron's table in exact arithmetic."""

import json
from fractions import Fraction

import numpy as np
import pytest
from known import PITFALLS, WORKED
from sklearn.metrics.pairwise import pairwise_kernels

import optml
from optml.cli.output import jsonable

THREE = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [-1, 1, 1, -1]


def fractions(texts):
    return tuple(map(Fraction, texts))


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("case", WORKED["perceptron"], ids=lambda case: case["id"])
def test_worked_examples_fraction_for_fraction(case, form):
    order, expect = case["order"], case["expect"]
    order = order.removesuffix("-misclassified") if isinstance(order, str) else [int(i) - 1 for i in order]
    result = optml.trace(case["X"], case["y"], form=form, order=order, eta=case["eta"])
    steps = [(int(step["i"]) - 1, fractions(step["w"]), Fraction(step["b"])) for step in expect["trace"]]
    assert [(step.index, step.w, step.b) for step in result.steps] == steps
    assert result.ok and result.converged == expect["converged"]
    if result.converged:
        assert (result.w, result.b) == (fractions(expect["w"]), Fraction(expect["b"]))
        assert result.alpha == fractions(expect["alpha"])
        assert result.updates == int(expect["updates"]) <= result.novikoff.bound
    else:
        assert (result.cycle_start, result.cycle_length) == (int(expect["cycle_start"]), int(expect["cycle_length"]))
        assert result.novikoff.bound is None
    if "gram" in expect:
        assert list(map(tuple, result.gram)) == list(map(fractions, expect["gram"]))


def test_novikoff_is_exact_and_printed():
    result = optml.trace(*THREE, form="dual")
    theorem = result.novikoff
    assert (theorem.radius_squared, theorem.margin_squared, theorem.bound) == (26, Fraction(2, 9), 117)
    assert "Gram matrix" in repr(result)
    assert "more than 117 updates" in repr(result)
    assert json.loads(json.dumps(jsonable(result)))["novikoff"]["margin_squared"] == "2/9"


def test_every_run_ends_within_the_bound_or_in_a_true_cycle():
    rng, endings = np.random.default_rng(0), set()
    for seed in range(60):
        X, y = rng.integers(-2, 3, (5, 2)), np.append([1, -1], rng.choice([-1, 1], 3))
        options = {"eta": "2/3", "w0": rng.integers(-9, 9, 2), "b0": "1/2", "order": ["first", "cyclic"][seed % 2]}
        result = optml.trace(X, y, **options)
        endings.add(result.converged)
        assert result.converged == (result.novikoff.bound is not None)
        if result.converged:
            assert result.updates <= result.novikoff.bound
            assert min(y * (X @ np.array(result.w) + result.b)) > 0
        else:
            earlier = [result.start, *result.steps][result.cycle_start]
            assert (earlier.w, earlier.b) == (result.w, result.b)
            assert result.cycle_length > 0
    assert endings == {True, False}


def test_a_dual_start_equals_the_primal_start_that_it_stands_for():
    dual = optml.trace(*THREE, form="dual", alpha0=[0, 1, 9], b0=2)
    as_kernel = optml.trace(*THREE, form="dual", alpha0=[0, 1, 9], b0=2, kernel="poly", degree=1, gamma=1)
    primal = optml.trace(*THREE, w0=[-5, -6], b0=2)
    assert (dual.w, dual.b, dual.novikoff) == (primal.w, primal.b, primal.novikoff)
    assert (as_kernel.w, as_kernel.alpha, as_kernel.novikoff) == (None, dual.alpha, primal.novikoff)


def test_gamma_scale_means_what_it_means_in_scikit_learn():
    result = optml.trace(*XOR, form="dual", kernel="poly", degree=2, coef0=1)
    assert result.gram[3, 3] == (2 / (2 * np.var(XOR[0])) + 1) ** 2
    assert result.converged


def test_decimals_are_exact():
    result = optml.trace([["0.1"], [0.3]], [-1, 1], w0=[3], b0="-0.3", eta="1/3")
    assert result.start.margins[0] == 0
    assert result.steps[0].w == (Fraction(89, 30),)


def test_a_long_run_is_cut_short_in_print_and_at_its_limit():
    case = PITFALLS["perceptron-early-stop"]
    result = optml.trace(case["X"], case["y"])
    assert result.converged
    assert len(repr(result).splitlines()) < 110 < result.updates
    stopped = optml.trace(case["X"], case["y"], max_updates=5)
    assert (stopped.updates, stopped.converged, stopped.cycle_start) == (5, False, None)
    assert "Not separated after 5 updates" in repr(stopped)


def test_an_update_on_a_right_point_is_the_first_bad_step():
    result = optml.trace(*THREE, order=[0, 2, 1, 1])
    assert (result.ok, result.updates, result.bad_step.number, result.bad_step.index) == (False, 2, 3, 1)
    assert "Point 2 has y·f = 14 > 0" in result.bad_step.reason


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        (([4, 4], 2), "b was not updated"),
        (([6, 6], 0), "Only b was updated"),
        (([8, 8], 4), "subtracted instead of added"),
        (([8, 8], 0), "label y is missing"),
        (([4, 4], 4), "b moved the wrong way"),
        (([5, 5], 1), "η = 2 was left out."),
        (([6, 6], 2), "Nothing was updated"),
        (([14, 12], 4), "update on point 2, which is not a mistake"),
        (([4, 3], 0), "entry 2 of w."),
    ],
)
def test_a_students_slip_is_named(second, reason):
    result = optml.trace(*THREE, eta=2, claimed=[([6, 6], 2), second, ([0, 0], 0)])
    assert result.bad_step.number == 2
    assert "gives w = (4, 4), b = 0" in result.bad_step.reason
    assert reason in result.bad_step.reason


def test_a_signed_alpha_is_named():
    result = optml.trace(*THREE, form="dual", claimed=[([1, 0, 0], 1), ([1, 0, -1], 0)])
    assert "whatever the label" in result.bad_step.reason


def test_a_right_table_passes_and_a_step_past_the_end_does_not():
    table = [(step.w, step.b) for step in optml.trace(*THREE).steps]
    assert optml.trace(*THREE, claimed=table).ok
    assert optml.trace(*THREE, claimed=table[:3]).converged
    late = optml.trace(*THREE, claimed=[*table, table[-1]]).bad_step
    assert late.number == 8 and "has stopped" in late.reason
    assert "names no point" in optml.trace(*THREE, order=[0], claimed=table).bad_step.reason


def test_claims_are_checked_beyond_a_cycle():
    table = [(step.w, step.b) for step in optml.trace(*XOR, order="cyclic").steps]
    assert optml.trace(*XOR, order="cyclic", claimed=table * 2).cycle_length == 4
    assert optml.trace(*XOR, order="cyclic", claimed=[*table, ([9, 9], 9)]).bad_step.number == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": [0, 3]}, "indices 0 to 2"),
        ({"order": [-1]}, "at least 0"),
        ({"order": "random"}, "Choose from"),
        ({"order": 2}, "list of point indices"),
        ({"eta": "-1/2"}, "positive"),
        ({"w0": [1]}, "2 entries"),
        ({"alpha0": [0, 0, 0]}, "dual"),
        ({"kernel": "poly"}, "dual"),
        ({"form": "dual", "kernel": "rbf", "gamma": 10**6}, "lower gamma"),
        ({"pairs": [(0, 1)]}, "belongs to SMO"),
        ({"intercept": False, "b0": 1}, "stays at 0"),
        ({"form": "dual", "kernel": "precomputed"}, "square"),
        ({"form": "dual", "kernel": "poly", "w0": [1, 1]}, "alpha0"),
        ({"form": "dual", "kernel": "poly", "degree": 99}, "limited"),
        ({"claimed": [[3, 3, 1]]}, "one pair"),
        ({"max_updates": 10**9}, "limited"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(optml.InputError, match=message):
        optml.trace(*THREE, **options)


def test_large_data_are_refused():
    with pytest.raises(optml.SizeLimitError, match="Use Perceptron"):
        optml.trace(np.zeros((501, 2)), np.arange(501) % 2)


def test_claims_without_an_order_may_take_any_mistake():
    order = [0, 2, 2, 2, 1, 2, 2, 2, 0, 2, 2]
    table = [(step.w, step.b) for step in optml.trace(*THREE, order=order).steps]
    replay = optml.trace(*THREE, claimed=table)
    assert replay.ok and [step.index for step in replay.steps] == order
    slip = optml.trace(*THREE, claimed=[([4, 3], 0)]).bad_step
    assert slip.index == 1 and "b was not updated" in slip.reason


def plain_loop(K, y, constant, limit=300):
    """The cyclic dual perceptron in floats: the points that it updates on."""
    alpha, updated, k, clean = np.zeros(len(y)), [], 0, 0
    while clean < len(y) and len(updated) < limit:
        clean += 1
        if y[k] * ((alpha * y) @ (K[k] + constant)) <= 1e-12:
            alpha[k], clean = alpha[k] + 1, 0
            updated.append(k)
        k = (k + 1) % len(y)
    return updated


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "sigmoid"])
def test_traces_agree_with_a_plain_loop(kernel, intercept):
    rng = np.random.default_rng(1)
    for _ in range(12):
        X, y = rng.integers(-2, 3, (6, 2)), np.append([1, -1], rng.choice([-1, 1], 4))
        options = {"kernel": kernel, "gamma": "1/4", "intercept": intercept, "max_updates": 300}
        run = optml.trace(X, y, form="dual", order="cyclic", **options)
        K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.25, coef0=0)
        expected = plain_loop(K, y, intercept)
        assert run.gram.astype(float) == pytest.approx(K, abs=1e-14)
        assert [step.index for step in run.steps] == expected[: run.updates]
        assert run.converged == (len(expected) < 300)
        if kernel != "sigmoid":
            assert run.updates <= run.novikoff.bound if run.converged else run.novikoff.bound is None
        json.dumps(jsonable(run))


def test_rbf_signs_are_right_where_float64_sees_zero():
    run = optml.trace([[0], [40], [100]], [1, 1, -1], form="dual", kernel="rbf", gamma=1, intercept=False)
    assert [step.index for step in run.steps] == [0, 2]  # point 2 has y·f = exp(−1600) − exp(−3600) > 0
    assert not run.exact and "≈1.34533e-695" in repr(run)
    tie = optml.trace([[-1], [1], [0]], [1, -1, 1], form="dual", kernel="rbf", gamma=1, order=[0, 1])
    assert tie.steps[-1].margins[2] == 0 and tie.mistakes == [2]


def test_a_table_through_the_origin_has_no_b_and_is_marked_without_one():
    data = [[-1, -1], [1, 0], [-1, "1.5"]], [1, -1, 1]
    run = optml.trace(*data, order="cyclic", intercept=False)
    assert (run.updates, run.w, run.b) == (2, (-2, Fraction(1, 2)), 0)
    assert " b" not in repr(run).replace(" before", "")
    assert optml.trace(*data, intercept=False, claimed=[[-1, -1], ([-2, "1/2"], 0)]).ok
    assert "no intercept" in optml.trace(*data, intercept=False, claimed=[([-1, -1], 1)]).bad_step.reason
    assert "not separable through the origin" in repr(optml.trace([[1], [2]], [-1, 1], intercept=False))
    assert optml.trace([[0], [2]], [-1, 1], intercept=False).cycle_length == 1


def test_steps_may_be_typed_as_students_write_them():
    assert optml.trace(*THREE, eta=r"\frac{1}{2}", claimed=[("（3/2，1.5）", r"\frac12"), ("(1, 1)", "0")]).ok
    assert optml.trace([[1, 2], [-1, 0]], [1, -1], intercept=False, claimed=["(1, 2)"]).ok
    assert optml.trace([[1, 2], [-1, 0]], [1, -1], intercept=False, claimed=[("(1, 2)", 0)]).ok
    step = {"alpha": "(1.582, 1/(1 - exp(-1)))", "E": "(−1, 1)", "eta": "2 - 2/e"}
    assert optml.trace([[0], [1]], [1, -1], form="smo", C=None, kernel="rbf", gamma=1, claimed=[step]).ok


def test_rbf_with_one_point_in_both_classes_has_no_bound():
    assert optml.trace([[0], [1], [1]], [1, 1, -1], form="dual", kernel="rbf").novikoff.bound is None
