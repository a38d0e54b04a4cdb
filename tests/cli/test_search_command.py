"""The options of `optml tune` that steer the search."""

import pytest
from known import real_data
from matplotlib.image import imread


def test_a_typed_space_is_searched_and_its_edge_pointed_out(run, result_of):
    command = "tune iris --method grid --space C=0.001:0.1 --space kernel=linear,rbf --gamma 0.1 --max-evaluations 6"
    result = result_of(command)
    assert result["space"] == {"C": [0.001, 0.1], "gamma": [0.1], "kernel": ["linear", "rbf"]}
    assert result["n_candidates"] == 6 and result["best_params"] == {"C": 0.1, "gamma": 0.1, "kernel": "linear"}
    assert result["on_edge"] == {"C": "high"} and "optimistic" in result["best_score_is"]


def test_none_true_and_false_in_a_typed_list_are_no_text(result_of):
    result = result_of("tune iris -C 1 --gamma 1 --space class_weight=None,balanced --space break_ties=true,false")
    assert result["space"]["class_weight"] == [None, "balanced"] and result["space"]["break_ties"] == [True, False]
    assert result["n_failed"] == 0


def test_a_checkpoint_resumes_and_a_picture_and_nested_score_come_with_it(result_of, tmp_path):
    command = "tune iris --method ga --particles 4 --iterations 3 --cv 3"
    whole, state = result_of(command), tmp_path / "state"
    assert result_of(f"{command} --checkpoint {state} --max-evaluations 6")["stopped_by"] == "max_evaluations"
    resumed = result_of(f"{command} --checkpoint {state} --nested 2 --plot {tmp_path / 'search.png'}")
    assert all(resumed[name] == whole[name] for name in ("best_params", "best_score", "n_candidates", "objective"))
    assert len(resumed["nested_scores"]) == 2 and resumed["nested_score"] > 0.9
    assert imread(tmp_path / "search.png").shape[0] > 300


def test_a_file_sorted_by_its_target_is_shuffled_or_dealt(result_of, tmp_path):
    (file := tmp_path / "sorted.csv").write_text("x,y\n" + "".join(f"{k / 7},{(k / 7) ** 2}\n" for k in range(60)))
    command = f"tune {file} --model svr --particles 3 --iterations 1"
    shuffled, in_order = result_of(command), result_of(f"{command} --no-shuffle")
    assert min(shuffled["best_score"], in_order["best_score"]) > 0.9
    assert in_order["rows_dealt"] and not shuffled["rows_dealt"]
    assert in_order["cv_tuned_score"] == pytest.approx(in_order["best_score"], abs=1e-4)


def test_the_defaults_come_near_the_published_accuracy_on_svmguide1(result_of):
    folder = real_data("libsvm")
    assert result_of(f"tune {folder / 'svmguide1'} --test {folder / 'svmguide1.t'}")["test_accuracy"] >= 0.965


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--space C", "cannot be read"),
        ("--space C=1:2:3", "cannot be read"),
        ("--space C=a:2", "Each end of --space C"),
        ("--space cost=1:2", "not a parameter"),
        ("--space C=1:2 -C 3", "both given and in --space"),
        ("--plot search.txt", "no picture format"),
        ("--max-seconds 0", "max_seconds must be a positive"),
        ("--per-feature", 'method="gradient"'),
        ("--method ga --particles 1", "two parents"),
    ],
)
def test_a_bad_option_is_named(run, options, message):
    code, out, err = run(f"tune iris {options}")
    assert (code, out) == (2, "") and message in err


@pytest.mark.parametrize(
    ("scoring", "fix"), [("f1", "f1_macro"), ("roc_auc", "roc_auc_ovr"), ("neg_log_loss", "--probability")]
)
def test_a_score_that_no_candidate_could_have_names_the_option_to_change(run, scoring, fix):
    code, _, err = run(f"tune iris --scoring {scoring}")
    assert code == 2 and fix in err


def test_a_one_class_model_is_refused_with_advice_that_can_be_followed(run):
    code, _, err = run("tune iris --model one-class --scoring roc_auc")
    assert code == 2 and "optml fit with --nu" in err
