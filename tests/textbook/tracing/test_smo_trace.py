"""SMO by hand, against a plain loop, the exact solver and planted slips."""

import json
from fractions import Fraction

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import optml
from optml.cli.output import jsonable

THREE = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
SLIPS = {
    "no clip": "not clipped",
    "box clip": "clipped to [0, C]",
    "other case": "wrong case",
    "no 2": "2 is missing",
    "no label": "yⱼ is missing|sign is reversed",
    "i stays": "αᵢ was not updated",
    "i backwards": "αᵢ moved the wrong way",
    "b stays": "b was not updated",
    "b negated": "wrong sign",
    "b midway": "midway between",
}


def problems(count, seed=0):
    rng = np.random.default_rng(seed)
    for number in range(count):
        n = int(rng.integers(4, 7))
        X, y = rng.integers(-3, 4, (n, 2)), np.append([1, -1], rng.choice([-1, 1], n - 2))
        pairs = [tuple(rng.permutation(n)[:2].tolist()) for _ in range(8)]
        if len(np.unique(X, axis=0)) == n:
            yield X, y, [Fraction(1, 10), Fraction(1), Fraction(5)][number % 3], pairs


def plain_step(K, y, C, alpha, b, i, j, slip=None):
    """One step, recomputed from α each time. Returns α and b."""
    alpha, y = list(alpha), y.tolist()

    def output(k):
        return sum(alpha[m] * y[m] * K[m][k] for m in range(len(y)))

    old_i, old_j = alpha[i], alpha[j]
    differ = (y[i] != y[j]) != (slip == "other case")
    low, high = (old_j - old_i, C + old_j - old_i) if differ else (old_i + old_j - C, old_i + old_j)
    low, high = max(low, 0), min(high, C)
    low, high = {"no clip": (-np.inf, np.inf), "box clip": (0, C)}.get(slip, (low, high))
    eta = K[i][i] + K[j][j] - (1 if slip == "no 2" else 2) * K[i][j]
    label = 1 if slip == "no label" else y[j]
    alpha[j] = min(max(old_j + label * (output(i) - y[i] - output(j) + y[j]) / eta, low), high)
    alpha[i] += {"i stays": 0, "i backwards": -1}.get(slip, 1) * y[i] * y[j] * (old_j - alpha[j])
    if abs(alpha[j] - old_j) < 1e-13 or slip == "b stays":
        return alpha, b
    ends = [y[k] - output(k) for k in (i, j)]
    free = [end for end, k in zip(ends, (i, j), strict=True) if 1e-13 < alpha[k] < C - 1e-13]
    b = free[0] if free and slip != "b midway" else sum(ends) / 2
    return alpha, -b if slip == "b negated" else b


def plain_table(X, y, C, pairs, slip=None, at=None):
    K, state, table = (X @ X.T).astype(object) * Fraction(1), ([Fraction(0)] * len(y), Fraction(0)), []
    for number, pair in enumerate(pairs, 1):
        table.append(state := plain_step(K, y, C, *state, *pair, slip if number == at else None))
    return table


def test_the_textbook_step_is_printed_with_its_working():
    run = optml.trace(*THREE, form="smo", C=1, pairs=[(0, 2)])
    assert (list(run.alpha), run.b, run.w) == ([Fraction(1, 4), 0, Fraction(1, 4)], -2, (0.5, 0.5))
    assert "1 1, 3 -1 1 8 0 1 1/4 1/4 1/4 -2 1/4" in " ".join(repr(run).split())
    assert run.certificate.ok and "This is optimal" in repr(run)
    assert json.loads(json.dumps(jsonable(run)))["steps"][0]["unclipped"] == "1/4"


def test_given_pairs_agree_with_a_plain_loop():
    for X, y, C, pairs in problems(30):
        run = optml.trace(X, y, form="smo", C=C, pairs=pairs)
        assert [(list(step.alpha), step.b) for step in run.steps] == plain_table(X, y, C, pairs)
        w = (np.array(run.alpha) * y) @ X
        assert run.dual == sum(run.alpha) - w @ w / 2 and run.w == tuple(w)


def test_rbf_steps_agree_with_a_plain_loop_and_rounded_decimals_pass():
    for X, y, C, pairs in problems(8):
        state, table = ([0.0] * len(y), 0.0), []
        for pair in pairs:
            table.append(state := plain_step(rbf_kernel(X, gamma=0.25), y, float(C), *state, *pair))
        options = {"form": "smo", "C": C, "pairs": pairs, "kernel": "rbf", "gamma": "1/4"}
        assert optml.trace(X, y, claimed=table, **options).ok
        typed = [([f"{value:.3f}" for value in alpha], f"{b:.3f}") for alpha, b in table]
        assert optml.trace(X, y, claimed=typed, **options).ok
        typed[4] = typed[4][0], f"{table[4][1] + 0.004:.3f}"
        assert optml.trace(X, y, claimed=typed, **options).bad_step.number == 5


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("rule", ["max-violation", "platt"])
def test_each_rule_climbs_to_the_optimum(rule, kernel):
    for X, y, C, _ in problems(10):
        run = optml.trace(X, y, form="smo", C=C, pairs=rule, kernel=kernel, gamma="1/2", tol="1e-5")
        best = optml.SVMProblem(X, y, C=C, kernel=kernel, gamma="1/2").solve_exact().objective
        duals = [step.dual for step in [run.start, *run.steps]]
        assert run.converged and duals == sorted(set(duals))
        assert float(run.dual) == pytest.approx(float(best), rel=1e-4)
        assert run.certificate.dual - Fraction(1e-25) <= best <= run.certificate.primal + Fraction(1e-25)
        assert ("This is optimal" in repr(run)) <= (run.dual == best)
        json.dumps(jsonable(run))


def test_the_maximal_violating_pair_is_that_of_the_gradient():
    for X, y, C, _ in problems(10):
        run = optml.trace(X, y, form="smo", C=C, max_updates=6)
        for before, step in zip([run.start, *run.steps], run.steps, strict=False):
            alpha = np.array(before.alpha)
            slope = y - X @ ((alpha * y) @ X)
            up, down = np.where(y > 0, alpha < C, alpha > 0), np.where(y > 0, alpha > 0, alpha < C)
            assert step.pair == (np.where(up, slope, -np.inf).argmax(), np.where(down, slope, np.inf).argmin())


@pytest.mark.parametrize("slip", SLIPS)
def test_a_planted_slip_is_found_at_its_step(slip):
    found = named = 0
    for X, y, C, pairs in problems(25, seed=1):
        right = plain_table(X, y, C, pairs)
        for at in (1, 3, 6):
            table = plain_table(X, y, C, pairs[:at], slip, at)
            if table[-1] != right[at - 1]:
                bad = optml.trace(X, y, form="smo", C=C, pairs=pairs, claimed=table).bad_step
                assert bad.number == at and set(bad.pair) == set(pairs[at - 1])
                found += 1
                named += any(words in bad.reason for words in SLIPS[slip].split("|"))
    assert found >= 3 and named >= 0.8 * found  # many slips can give the same numbers


def test_steps_without_pairs_may_take_any_pair():
    for X, y, C, pairs in problems(10):
        table = plain_table(X, y, C, pairs)
        assert optml.trace(X, y, form="smo", C=C, claimed=table, max_updates=1).ok
        table[5] = table[5][0], table[5][1] + Fraction(1, 7)
        assert optml.trace(X, y, form="smo", C=C, claimed=table).bad_step.number == 6


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, None),
        ({"eta": -8, "alpha": ["0.25", 0, 0.25]}, None),
        ({"pair": (2, 0), "E": (1, -1)}, None),
        ({"eta": 14}, "η = 8, not 14. Likely slip: the 2 is missing"),
        ({"E": (0, 0)}, "labels are missing"),
        ({"H": 2}, "H = 1, not 2"),
        ({"alpha": [0.3, 0, 0.3]}, "α = (1/4, 0, 1/4), not (3/10, 0, 3/10)"),
        ({"alpha": ["1/4", 1, "1/4"]}, "that of point 2 did"),
        ({"dual": "1/2"}, "the dual value = 1/4"),
        ({"pair": (1, 2)}, "next pair is points 1 and 3, not 2 and 3"),
    ],
)
def test_the_working_is_marked_too(change, words):
    step = {"E": (-1, 1), "eta": 8, "L": 0, "H": 1, "unclipped": "1/4", "b": -2, "dual": "1/4"} | change
    run = optml.trace(*THREE, form="smo", pairs="max-violation", claimed=[step])
    assert run.ok if words is None else words in run.bad_step.reason


def test_a_step_past_the_end_is_wrong():
    step = ["1/4", 0, "1/4"], -2
    assert "has stopped" in optml.trace(*THREE, form="smo", pairs="platt", claimed=[step, step]).bad_step.reason


def test_equal_points_with_both_labels():
    data = [[1], [1]], [1, -1]
    run = optml.trace(*data, form="smo", C=3)
    assert run.alpha == (3, 3) and run.steps[0].unclipped is None and run.certificate.ok
    hard = optml.trace(*data, form="smo", C=None)
    assert not hard.converged and "no hard margin" in repr(hard)


def test_a_hard_margin_that_does_not_exist_stops_at_the_limit():
    run = optml.trace([[0], [1], [2]], [1, -1, 1], form="smo", C=None, max_updates=150)
    assert not run.converged and "may have no hard margin" in repr(run) and len(repr(run).splitlines()) < 120


def test_a_b_that_the_last_pair_leaves_wrong_is_pointed_out():
    run = optml.trace([[0], [1], [2], [9]], [-1, -1, 1, 1], form="smo", C="1/100", pairs=[(0, 3), (1, 2)], b0=0)
    low, high = optml.SVMProblem([[0], [1], [2], [9]], [-1, -1, 1, 1], C="1/100").solve_exact().b_interval
    assert run.certificate.ok and low <= run.b <= high
    off = optml.trace([[0], [1], [2], [9]], [-1, -1, 1, 1], form="smo", C="1/100", alpha0=run.alpha, b0=5)
    assert not off.certificate.ok and f"b between {low} and {high}" in repr(off)


def test_an_indefinite_kernel_proves_nothing():
    run = optml.trace([[0, 1], [1, 0]], [1, -1], form="smo", kernel="precomputed")
    assert run.alpha == (1, 1) and run.certificate is None and "Nothing is proved" in repr(run)


def test_long_fractions_are_rounded_and_say_so():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 2)), np.tile([1, -1], 6)
    run = optml.trace(X, y, form="smo")
    assert not run.exact and run.converged and np.array(run.alpha) @ y == 0
    assert isinstance(run.as_dict()["b"], float)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": [(0, 0)]}, "twice"),
        ({"pairs": [(0, 3)]}, "0 to 2"),
        ({"pairs": (0, 2)}, "two point indices"),
        ({"pairs": "random"}, "Choose from"),
        ({"pairs": 3}, "a list such as"),
        ({"C": 0}, "positive"),
        ({"tol": -1}, "0 or more"),
        ({"alpha0": [1, 0, 0]}, "Σαy = 1"),
        ({"alpha0": [2, 0, 2]}, "leaves 0 ≤ α ≤ C"),
        ({"eta": 2}, "belongs to the perceptron"),
        ({"intercept": False}, "Keep the intercept"),
        ({"claimed": [[1, 2, 3]]}, "one pair"),
        ({"claimed": [([1, 2], 3)]}, "3 entries"),
        ({"claimed": [{"nu": 1}]}, "may hold"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(optml.InputError, match=message):
        optml.trace(*THREE, form="smo", **options)
