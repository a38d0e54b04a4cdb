"""The particle swarm, on a function whose minimum is known."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from known import PITFALLS

from optml.tuning.methods import MethodOptions
from optml.tuning.methods.swarm import NoCandidateError, minimise


def sphere(positions):
    return ((positions - 1) ** 2).sum(axis=1)


def fly(case, costs_of=sphere, seed=0, patience=None):
    params = PITFALLS[case]["params"]
    weights = [params["options"][name] for name in ("w", "c1", "c2")]
    settings = MethodOptions(
        params["n_particles"], params["iters"], patience or params["iters"], *weights, params.get("ftol", 0.0)
    )
    low, high = np.array(params["bounds"], dtype=float)
    return minimise(costs_of, low, high, settings, np.random.default_rng(seed))


def recording(seen):
    def costs_of(positions):
        seen.append(positions.copy())
        return sphere(positions)

    return costs_of


def test_logging_and_the_directory_are_left_alone(tmp_path):
    script = """
import logging, numpy as np
root, handler = logging.getLogger(), logging.StreamHandler()
root.addHandler(handler)
root.setLevel(logging.DEBUG)
from optml.tuning.methods.swarm import MethodOptions, minimise
minimise(lambda x: x[:, 0], np.zeros(1), np.ones(1), MethodOptions(4, 3, 3, 0.7, 1.5, 1.5), np.random.default_rng(0))
assert root.handlers == [handler] and root.level == logging.DEBUG
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == PITFALLS["pso-logging"]["expect"]["files_created"]


def test_a_seed_fixes_the_result_even_in_threads_and_the_global_state_is_unused():
    before = np.random.get_state()
    with ThreadPoolExecutor(4) as pool:
        histories = list(pool.map(lambda seed: fly("pso-seed", seed=seed).history.tolist(), [7, 7, 7, 8]))
    assert histories[0] == histories[1] == histories[2] != histories[3]
    np.testing.assert_equal(np.random.get_state(), before)


def test_a_step_follows_the_textbook_rule():
    """Without inertia, each particle's first move is a random share of c₂ times its way to the best one."""
    seen, low, high = [], np.full(2, -3.0), np.full(2, 3.0)
    minimise(recording(seen), low, high, MethodOptions(30, 2, 2, 0.0, 2.0, 0.5), np.random.default_rng(0))
    leader = sphere(seen[0]).argmin()
    shares = np.delete(seen[1] - seen[0], leader, 0) / np.delete(seen[0][leader] - seen[0], leader, 0)
    assert 0 <= shares.min() < 0.1 and 0.4 < shares.max() <= 0.5


def test_velocity_and_position_are_clamped():
    seen, low, high = [], np.array([2.0, -4.0]), np.array([4.0, 4.0])
    result = minimise(recording(seen), low, high, MethodOptions(10, 30, 30, 2.0, 4.0, 4.0), np.random.default_rng(0))
    assert np.abs(np.diff(seen, axis=0)).max(axis=(0, 1)) == pytest.approx([1, 4])
    assert (low <= np.array(seen)).all() and (np.array(seen) <= high).all()
    assert result.position[0] == 2  # the optimum lies on this bound


@pytest.mark.parametrize("cost", [np.inf, -np.inf, np.nan])
def test_no_finite_cost_is_an_error(cost):
    with pytest.raises(NoCandidateError, match="No candidate could be evaluated"):
        fly("pso-failed-candidate", lambda positions: np.full(len(positions), cost))


def test_a_failing_particle_is_skipped_and_counted():
    result = fly("pso-failed-candidate", lambda positions: np.r_[np.nan, sphere(positions)[1:]])
    assert result.n_failed == 20
    assert result.cost == sphere(result.position[None])[0]
    assert result.position == pytest.approx([1, 1], abs=0.2)


def test_the_swarm_recovers_from_a_first_iteration_that_failed_whole():
    factors = iter([np.nan] + [1.0] * 19)
    result = fly("pso-failed-candidate", lambda positions: next(factors) * sphere(positions))
    assert result.n_failed == 8
    assert result.position == pytest.approx([1, 1], abs=0.2)


def test_a_dimension_of_no_width_stays_fixed():
    seen, expect = [], PITFALLS["pso-fixed-dimension"]["expect"]
    result = fly("pso-fixed-dimension", recording(seen))
    assert (np.array(seen)[..., 1] == 2).all() and (np.abs(np.array(seen)[..., 0]) <= 3).all()
    assert result.position == pytest.approx(expect["x"], abs=0.05)
    assert result.cost == pytest.approx(expect["cost"], abs=0.01)


def test_one_iteration_without_gain_is_not_convergence():
    patient = [fly("pso-ftol", seed=seed, patience=25).cost for seed in range(20)]
    hasty = [fly("pso-ftol", seed=seed, patience=1).cost for seed in range(20)]
    assert max(patient) < 1e-2 < np.median(hasty)


def test_a_flat_function_stops_after_the_patience():
    assert len(fly("pso-ftol", lambda positions: np.zeros(len(positions)), patience=4).history) == 5
