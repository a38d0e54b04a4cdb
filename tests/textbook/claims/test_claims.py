"""`verify`: the catalogue holds, and says so only on evidence of the right kind."""

import json
from dataclasses import replace

import numpy as np
import pytest

import optml
from optml.cli.output import jsonable
from optml.textbook.claims import CLAIMS, ClaimResult, small_data
from optml.textbook.claims.claim import counterexample, proof, remark, sample
from optml.textbook.claims.identities import (
    DUAL_OBJECTIVE,
    WEIGHTED_SUM,
    alpha,
    dot,
    f,
    identical,
    norm_squared,
    total,
    vector,
    w,
    x,
    y,
)

PROOF, COUNTEREXAMPLE, REMARK = proof("p", True), counterexample("c", True), remark("r", True)
SAMPLE = sample("s", [1], bool)


@pytest.fixture(scope="module")
def report():
    return optml.verify()


def result_with(check, **changes):
    return ClaimResult.of(replace(CLAIMS["novikoff"], check=check, **changes), seed=0)


@pytest.mark.parametrize("name", CLAIMS)
def test_each_verdict_is_confirmed(report, name):
    assert report.results[name].ok, report.results[name]


def test_another_seed_confirms_them_too():
    assert optml.verify(seed=2024).failed == []


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("dropping-the-norm", ["losses (1, 1/5)", "distances (1, 2)"]),
        ("steady-progress", ["(1, 1, 1, 2, 1, 1, 0)", "(7, 4, 1, 4, 5, 2, 0)"]),
        ("single-point-steps", ["in 7 steps", "descent in 12"]),
        ("perceptron-stops", ["every 2 updates", "every 4 updates"]),
        ("novikoff", ["are 5 updates", "allow 4", "bound is 10", "45 updates"]),
        ("intercept-formula", ["b is 0 and the formula gives -1/2", "b is -1/2 and the formula gives 0"]),
        ("lagrangian-minimum", ["(3/2, -1, 1/2)", "(0, -1/2, 0)"]),
        ("sigmoid-kernel", ["-0.762", "-0.168", "-0.0262"]),
        ("no-local-optima", ["is 5/2", "is 3"]),
        ("kfold-unbiased", ["mean is 1/2", "error 1/4"]),
    ],
)
def test_counterexamples_give_the_known_figures(report, name, figures):
    text = " ".join(finding.text for finding in report.results[name].findings)
    assert [figure for figure in figures if figure not in text] == []


def test_the_report_prints_and_converts(report):
    assert report.ok and report and f"Verdicts confirmed: {len(CLAIMS)} of {len(CLAIMS)}" in str(report)
    assert "ξ &lt; 1" in report._repr_html_()
    data = json.loads(json.dumps(jsonable(report), allow_nan=False))
    assert (data["ok"], data["seed"], data["failed"]) == (True, 0, [])
    assert [claim["name"] for claim in data["claims"]] == list(CLAIMS)
    assert set(data["claims"][0]["findings"][0]) == {"kind", "text", "ok"}


def test_claims_and_topics_are_chosen_by_name(report):
    assert list(optml.verify("novikoff").results) == ["novikoff"]
    chosen = optml.verify(["unique-alpha", "loss", "zero-loss"]).results
    assert list(chosen) == ["unique-alpha", *(name for name, claim in CLAIMS.items() if claim.topic == "loss")]
    assert chosen["unique-alpha"].findings == report.results["unique-alpha"].findings


def test_the_seed_picks_the_cases():
    def draws(seed):
        claim = replace(CLAIMS["novikoff"], check=lambda rng: [remark(str(small_data.separable(rng)), True)])
        return ClaimResult.of(claim, seed).findings

    assert draws(1) == draws(1) != draws(2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"names": ["novikov"]}, "Did you mean novikoff"),
        ({"names": "Sigmoid"}, "Did you mean sigmoid-kernel"),
        ({"names": "zzz"}, "Choose from loss"),
        ({"names": 7}, "no claim or topic called 7"),
        ({"names": [["loss"]]}, "no claim or topic"),
        ({"names": []}, "names is empty"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"seed": 0.5}, "seed must be a whole number"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(optml.InputError, match=message):
        optml.verify(**arguments)


def test_a_check_that_raises_fails_and_the_others_still_run(monkeypatch):
    def broken(rng):
        yield SAMPLE
        raise ZeroDivisionError("oops")

    monkeypatch.setitem(CLAIMS, "novikoff", replace(CLAIMS["novikoff"], check=broken))
    report = optml.verify(["novikoff", "zero-loss"])
    assert not report and report.failed == ["novikoff"] and report.results["novikoff"].findings == (SAMPLE,)
    assert "ZeroDivisionError: oops" in str(report) and "FAILED: novikoff" in str(report)


@pytest.mark.parametrize(
    ("verdict", "basis", "findings", "ok"),
    [
        ("true", "proved", [PROOF, SAMPLE], True),
        ("true", "proved", [SAMPLE, REMARK], False),
        ("true", "sampled", [SAMPLE, COUNTEREXAMPLE], False),
        ("true", "sampled", [], False),
        ("conditional", "sampled", [SAMPLE, COUNTEREXAMPLE], True),
        ("conditional", "sampled", [SAMPLE], False),
        ("conditional", "proved", [COUNTEREXAMPLE], False),
        ("false", "proved", [COUNTEREXAMPLE, SAMPLE], True),
        ("false", "proved", [COUNTEREXAMPLE, PROOF], False),
        ("false", "proved", [REMARK], False),
        ("false", "proved", [COUNTEREXAMPLE, remark("r", False)], False),
    ],
)
def test_a_verdict_needs_evidence_of_its_kind(verdict, basis, findings, ok):
    assert result_with(lambda rng: findings, verdict=verdict, basis=basis).ok == ok


def test_a_sample_names_its_failing_case_and_needs_at_least_one():
    failed = sample("It is odd", [1, 3, 8, 5], lambda number: number % 2)
    assert not failed.ok and "case 3, 8" in failed.text
    assert not sample("It is odd", [], bool).ok


def test_wrong_identities_are_refused():
    assert identical(dot(w, WEIGHTED_SUM), total(alpha * y * dot(x, w)))
    assert not identical(DUAL_OBJECTIVE, total(alpha) - norm_squared(WEIGHTED_SUM))
    assert not identical(norm_squared(WEIGHTED_SUM), total(norm_squared(alpha * y * x)))
    assert not identical(f(vector("u")), f(vector("v")))


def test_sampled_data_are_of_the_kind_promised():
    rng = np.random.default_rng(0)
    assert all(optml.separability(*data.floats) for data in small_data.separable(rng))
    assert not any(optml.separability(*data.floats) for data in small_data.overlapping(rng))
