"""What fit and tune tell an analyst, against scikit-learn's models and metrics."""

import base64
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from known import real_data
from sklearn import metrics, svm
from sklearn.datasets import dump_svmlight_file, load_iris, make_classification
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import optml

X, CODES = make_classification(300, 4, weights=[0.8], flip_y=0.1, random_state=0)
Y = np.array(["no", "yes"])[CODES]
FRAME = pd.DataFrame(X, columns=list("abcd"))


def peer(**params):
    return make_pipeline(StandardScaler(), svm.SVC(tol=1e-9, **params))


def write(name, frame, y):
    frame.assign(label=y).to_csv(name, index=False)


@pytest.fixture(autouse=True)
def files(run):
    write("train.csv", FRAME[:200], Y[:200])
    write("test.csv", FRAME[200:], Y[200:])


@pytest.mark.parametrize(
    ("option", "weight"), [("", None), ("--class-weight balanced", "balanced"), ("--class-weight yes=3", {"yes": 3})]
)
def test_every_test_score_is_scikit_learns(result_of, option, weight):
    result = result_of(f"fit train.csv --test test.csv {option}")
    model, actual = peer(class_weight=weight).fit(X[:200], Y[:200]), Y[200:]
    predicted = model.predict(X[200:])
    assert result["test_confusion"]["counts"] == metrics.confusion_matrix(actual, predicted).tolist()
    assert list(result["test_recall"].values()) == pytest.approx(metrics.recall_score(actual, predicted, average=None))
    assert result["test_balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(actual, predicted))
    assert result["test_auc"] == pytest.approx(metrics.roc_auc_score(actual, model.decision_function(X[200:])))
    assert result["test_baseline"] == {"prediction": "no", "accuracy": np.mean(actual == "no")}
    assert "cv_accuracy" not in result


def test_the_baseline_is_learnt_from_the_training_rows(result_of):
    write("rare.csv", FRAME[Y == "yes"], "yes")
    result = result_of("fit train.csv --test rare.csv")
    assert result["test_baseline"] == {"prediction": "no", "accuracy": 0} and result["test_auc"] is None
    write("low.csv", FRAME, X[:, 0])
    write("high.csv", FRAME, X[:, 0] + 5)
    baseline = result_of("fit low.csv --test high.csv --model svr")["test_baseline"]
    assert baseline["rmse"] == pytest.approx(np.hypot(5, X[:, 0].std()))


@pytest.mark.parametrize(("options", "seed", "C"), [("", 0, 1), ("--seed 3 --lambda 0.01", 3, 1 / (0.01 * 160))])
def test_cross_validation_refits_the_scaling_and_the_cost_in_each_fold(result_of, options, seed, C):
    predicted = cross_val_predict(peer(C=C), X[:200], Y[:200], cv=StratifiedKFold(5, shuffle=True, random_state=seed))
    result = result_of(f"fit train.csv {options}")
    assert result["cv_confusion"]["counts"] == metrics.confusion_matrix(Y[:200], predicted).tolist()


def test_cross_validation_is_left_out_with_its_reason(run, result_of, monkeypatch):
    assert result_of("fit train.csv --cv 0")["cv_folds"] is None
    write("lone.csv", FRAME[:9], ["a"] * 8 + ["b"])
    assert "not cross-validated" in run("fit lone.csv")[1] and run("fit lone.csv --cv 3")[0] == 2
    monkeypatch.setattr("optml.cli.jobs.score_card._CHEAP_KERNEL_ROWS", 100)
    assert "--cv 5" in run("fit train.csv")[1] and result_of("fit train.csv --cv 3")["cv_folds"] == 3


@pytest.mark.parametrize(("scoring", "score"), [("f1", metrics.f1_score), ("recall", metrics.recall_score)])
def test_tune_shows_the_score_that_it_tuned_for(result_of, scoring, score):
    result = result_of(f"tune train.csv --test test.csv --scoring {scoring} --particles 2 --iterations 1 --out model")
    predicted = optml.load("model").predict(X[200:])
    assert result["tuned_for"] == f"{scoring} of yes" and scoring in result["best_score_is"]
    assert result["test_tuned_score"] == pytest.approx(score(Y[200:], predicted, pos_label="yes"))


def test_lambda_and_sigma_stand_for_c_and_gamma(result_of):
    theirs = result_of("fit train.csv --lambda 0.01 --sigma 2")
    assert theirs["objective"] == pytest.approx(result_of("fit train.csv -C 0.5 --gamma 0.125")["objective"])


@pytest.mark.parametrize("model", ["svc", "svr --epsilon 0.1"])
def test_without_an_intercept_the_plane_meets_the_origin(result_of, model):
    write("shifted.csv", FRAME[:60] + 1, 2 * CODES[:60] - 1)
    result = result_of(f"fit shifted.csv --model {model} --kernel linear --no-intercept --scale none --out model")
    w, rows, y = cp.Variable(4), X[:60] + 1, 2 * CODES[:60] - 1
    losses = cp.pos(1 - cp.multiply(y, rows @ w)) if model == "svc" else cp.pos(cp.abs(y - rows @ w) - 0.1)
    optimum = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(losses))).solve("CLARABEL")
    assert result["objective"] == pytest.approx(optimum, rel=1e-6) and optml.load("model")[-1].intercept_ == 0


@pytest.mark.parametrize("model", ["svc", "perceptron --form sgd"])
def test_scaling_puts_no_intercept_back(run, model):
    assert run(f"fit train.csv --model {model} --kernel linear --no-intercept --out model")[0] == 0
    assert optml.load("model").decision_function(np.zeros((1, 4))) == 0


@pytest.mark.parametrize(("criterion", "cv"), [("kfold", StratifiedKFold(5)), ("loo", LeaveOneOut())])
def test_a_search_scores_the_model_without_its_intercept(result_of, criterion, cv):
    write("few.csv", FRAME[:40], Y[:40])
    line = f"tune few.csv --no-intercept --gamma 5 --space C=0.1,0.2 --scale none --no-shuffle --criterion {criterion}"
    result = result_of(line)
    scores = [
        cross_val_score(optml.SVC(result["params"]["C"], gamma=5, intercept=intercept), X[:40], Y[:40], cv=cv).mean()
        for intercept in (False, True)
    ]
    assert result["best_score"] == pytest.approx(scores[0]) != scores[1]


def test_tune_takes_lambda_and_sigma(result_of):
    params = result_of("tune train.csv --lambda 0.01 --space σ=1,2 --method grid")["params"]
    assert params["C"] == pytest.approx(0.5) and params["gamma"] in (0.5, 0.125)
    result = result_of("tune train.csv --sigma 2 --space lambda=0.04,0.02 --method grid")
    assert result["params"]["C"] == pytest.approx(1 / (200 * result["best_params"]["lambda"]))
    assert result["params"]["gamma"] == 0.125 and result["cv_tuned_score"] == pytest.approx(result["best_score"])


def test_a_named_solvers_own_figures_are_shown(run, result_of):
    result = result_of("fit train.csv --solver CLARABEL --cv 0")
    assert result["solved_by"] == "CLARABEL" and result["gap"] < result["raw_certificate"]["gap"] < 1e-3
    assert "CLARABEL's own answer" in run("fit train.csv --solver CLARABEL --cv 0")[1]


def test_weights_carry_the_names_of_their_columns(result_of):
    colour = np.where(X[:, 1] > 0.5, "red", "blue")
    write("mixed.csv", FRAME.assign(b=colour), Y)
    encoded = np.column_stack([StandardScaler().fit_transform(X[:, [0, 2, 3]]), colour == "blue", colour == "red"])
    w = svm.SVC(kernel="linear", tol=1e-9).fit(encoded, Y).coef_[0]
    weights = result_of("fit mixed.csv --kernel linear")["largest_weights"]
    expected = dict(zip(["a", "c", "d", "b = blue", "b = red"], w, strict=True))
    assert {entry["feature"]: entry["weight"] for entry in weights} == pytest.approx(expected, abs=1e-4)
    assert [abs(entry["weight"]) for entry in weights] == pytest.approx(sorted(abs(w), reverse=True), abs=1e-4)
    assert all((entry["favours"] == "yes") == (entry["weight"] > 0) for entry in weights)
    assert result_of("fit mixed.csv")["largest_weights"] == []


@pytest.mark.parametrize("options", ["--kernel linear", "--model perceptron --form lp"])
def test_a_weight_favours_the_class_with_the_longer_petals(result_of, options):
    """Petals grow from class 0 to class 2."""
    petals = [entry for entry in result_of(f"fit iris {options}")["largest_weights"] if "petal" in entry["feature"]]
    rank = {0: 0, 1: 1, 2: 2, None: 1}
    assert petals and all(rank[entry["favours"]] >= rank[entry["over"]] for entry in petals)


SORTED = np.sort(Y)


@pytest.mark.parametrize(
    "column",
    [
        np.arange(300) * 1.5,
        np.where(SORTED == "yes", np.nan, X[:, 0]),
        np.where(SORTED == "yes", 1, np.arange(300) % 2 * 2),
        np.where(SORTED == "yes", "called", np.array(["lost", "idle"])[np.arange(300) % 2]),
    ],
    ids=["counter", "missing", "code", "category"],
)
def test_a_column_that_gives_the_target_away_is_named(run, result_of, column):
    write("leaky.csv", FRAME.assign(extra=column), SORTED)
    assert result_of("fit leaky.csv --cv 0")["perfect_predictors"] == ["extra"]
    assert "the column extra alone predicts" in run("fit leaky.csv --cv 0")[1]
    write("leaky.csv", FRAME.assign(extra=column), ["yes", *SORTED[1:]])
    assert result_of("fit leaky.csv --cv 0")["perfect_predictors"] == []


def test_a_leak_is_found_for_a_quantity_and_in_sparse_data(result_of):
    write("prices.csv", FRAME, np.exp(-X[:, 2]))
    assert result_of("fit prices.csv --model svr --cv 0")["perfect_predictors"] == ["c"]
    thin = np.random.default_rng(0).random((300, 80)) < 0.02
    thin[:, 40] = CODES
    dump_svmlight_file(1.0 * thin, CODES, "thin", zero_based=False)
    assert result_of("fit thin --cv 0")["perfect_predictors"] == ["41"]


def test_chance_and_repeated_rows_are_no_leak(result_of):
    write("wide.csv", pd.DataFrame(np.random.default_rng(0).normal(size=(8, 300))).add_prefix("g"), list("aaaabbbb"))
    write("twice.csv", pd.concat([FRAME] * 3), np.tile(Y, 3))
    assert all(result_of(f"fit {name} --cv 0")["perfect_predictors"] == [] for name in ("wide.csv", "twice.csv"))


def test_a_linear_one_class_model_is_not_given_centred_rows(result_of):
    (FRAME + 10).to_csv("far.csv", index=False)
    assert result_of("fit far.csv --model one-class --kernel linear --nu 0.2")["train_inliers"] == pytest.approx(
        0.8, 0.02
    )


def write_kernel(name, K, y, style):
    if style == "table":
        np.savetxt(name, np.column_stack([K, y]), delimiter=",")
    else:
        numbered = np.column_stack([np.arange(1, len(K) + 1), K]) if style == "numbered" else K
        dump_svmlight_file(numbered, y, name, zero_based=style != "from 1")


@pytest.mark.parametrize("style", ["table", "numbered", "from 0", "from 1"])
def test_a_precomputed_kernel_gives_the_model_of_its_formula(result_of, style):
    K = metrics.pairwise.rbf_kernel(X[:90], X[:60], gamma=0.3)
    write_kernel("K", K[:60], CODES[:60], style)
    write_kernel("K.t", K[60:], CODES[60:90], style)
    write("points.csv", FRAME[:60], CODES[:60])
    result = result_of("fit K --kernel precomputed --test K.t --cv 3 --out model")
    expected = result_of("fit points.csv --scale none --gamma 0.3 --cv 3")
    assert result["objective"] == pytest.approx(expected["objective"])
    assert result["cv_confusion"] == expected["cv_confusion"]
    predicted = svm.SVC(gamma=0.3).fit(X[:60], CODES[:60]).predict(X[60:90])
    assert result_of("predict model K.t")["predictions"] == predicted.tolist()
    assert result["test_accuracy"] == np.mean(predicted == CODES[60:90])
    assert result_of("tune K --kernel precomputed --particles 2 --iterations 1 --cv 2")["certified"]


def test_every_form_of_the_perceptron_is_trained(result_of):
    result = result_of(
        "fit train.csv --test test.csv --model perceptron --max-updates 500 --repeats 3 --seed 4 --out m"
    )
    assert list(result["forms"]) == ["sgd", "batch", "dual", "pocket", "averaged", "lp"]
    for form, figures in result["forms"].items():
        models = [optml.Perceptron(form, max_updates=500, random_state=4 + k) for k in range(figures["n_seeds"])]
        with pytest.warns(UserWarning, match="did not separate"):
            scores = [make_pipeline(StandardScaler(), m).fit(X[:200], Y[:200]).score(X[200:], Y[200:]) for m in models]
        assert figures["test_error"] == pytest.approx(1 - np.mean(scores))
        assert figures["n_seeds"] == (1 if form in ("batch", "lp") else 3)
    assert result_of("predict m test.csv")["accuracy"] == result["test_accuracy"]


def test_a_form_past_its_limit_is_skipped_with_the_reason(result_of, monkeypatch):
    def refuse(*arguments, **options):
        raise optml.SizeLimitError("Too large.")

    monkeypatch.setattr(optml.Perceptron, "_solve_programs", refuse)
    assert result_of("fit train.csv --model perceptron --max-passes 2 --cv 0")["skipped_forms"] == {"lp": "Too large."}


def test_the_horse_colic_study_is_one_command(result_of, monkeypatch):
    monkeypatch.setenv("OPTML_DATA", str(real_data("horse").resolve()))
    result = result_of("fit horse-colic --model perceptron --scale none --max-updates 10000")
    assert result["forms"]["lp"]["test_error"] == pytest.approx(16 / 67)
    assert result["test_baseline"]["accuracy"] == pytest.approx(47 / 67)
    assert result_of("fit horse-colic --model perceptron --scale none --form lp")["objective"] == pytest.approx(
        173.102321
    )


class Page(HTMLParser):
    """The tags, the text and the pictures of a report."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        assert {name for name, _ in attributes} <= {
            "lang",
            "charset",
            "name",
            "content",
            "http-equiv",
            "class",
            "alt",
            "src",
        }
        if source := dict(attributes).get("src"):
            svg = ElementTree.fromstring(base64.b64decode(re.fullmatch(r"data:image/svg\+xml;base64,(.*)", source)[1]))
            self.pictures.append("".join(svg.itertext()))

    def handle_data(self, text):
        self.text += text


def test_users_text_stays_text_in_a_report(run):
    label, column = '<b x="1">$\\好$', "<i>size</i>"
    write("<u>.csv", FRAME.rename(columns={"a": column}), np.where(CODES, label, "&amp;"))
    assert run("fit <u>.csv --kernel linear --report page.html")[::2] == (0, "")
    page = Page("page.html")
    assert not page.tags & {"b", "i", "u", "script", "link"}
    assert all(text in page.text for text in (label, column, "&amp;", "<u>.csv", "duality gap", "Confusion matrix"))
    assert f"ROC curve for {label}" in page.pictures[0]


@pytest.mark.parametrize(
    ("line", "pictures"),
    [
        ("fit iris", ["against the rest"]),
        ("fit train.csv --model svr --target a --ignore label", ["Targets", "Residuals"]),
        ("fit train.csv --model one-class --ignore label", ["Decision values"]),
        ("tune train.csv --particles 2 --iterations 1 --cv 2", ["ROC", "Precision", "winner"]),
    ],
)
def test_a_report_has_the_plots_that_suit_its_model(run, line, pictures):
    assert run(line, "--report", "page.html")[::2] == (0, "")
    assert all(words in text for words, text in zip(pictures, Page("page.html").pictures, strict=True))


def test_many_classes_list_their_commonest_confusions(run, monkeypatch):
    monkeypatch.setattr("optml.cli.jobs.scores.MAX_MATRIX_CLASSES", 2)
    iris = load_iris()
    counts = metrics.confusion_matrix(iris.target, peer().fit(iris.data, iris.target).predict(iris.data))
    assert re.search(rf"Commonest confusions.*\n.*\n(.*\n)? +1 +2 +{counts[1, 2]}\n", run("fit iris --cv 0")[1])
