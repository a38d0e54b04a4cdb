"""Model files that optml 0.1.0 wrote, from made-up data, open whole and predict what they did then.

Never remake these files: they stand for the ones that users have.
"""

import json

import numpy as np
import pandas as pd
import pytest
from known import ROOT

import optml

FOLDER = ROOT / "tests/cases/version-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
FROM_THE_COMMAND_LINE = [name for name, case in EXPECTED.items() if "file" in case]


def rows_for(model, case, folder):
    if "file" in case:
        (folder / "new.txt").write_text(case["file"])
        return next(optml.read_batches(folder / "new.txt", model.schema_)).X
    rows = np.array(case["rows"], dtype=float)
    return pd.DataFrame(rows, columns=model.feature_names_in_) if hasattr(model, "feature_names_in_") else rows


def assert_same(found, expected):
    if isinstance(np.ravel(expected)[0], float):
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-11)
    else:
        assert list(found) == expected


@pytest.mark.parametrize("name", EXPECTED)
def test_it_opens_whole_and_predicts_the_same_also_once_saved_again(name, tmp_path):
    case, old = EXPECTED[name], optml.load(FOLDER / f"{name}.optml")
    optml.save(old, tmp_path / "again.optml")
    for model in (old, optml.load(tmp_path / "again.optml")):
        for method, expected in case["outputs"].items():
            assert_same(getattr(model, method)(rows_for(model, case, tmp_path)), expected)
        estimator = model[-1] if hasattr(model, "steps") else model
        assert type(estimator).__name__ == case["class"]
        assert [name for name in case["attributes"] if not hasattr(estimator, name)] == []
        if "objective" in case:
            assert estimator.certificate_.ok and estimator.certificate_.primal == case["objective"]
            assert estimator.support_.tolist() == case["support"] and str(estimator.certificate_)


@pytest.mark.parametrize("name", FROM_THE_COMMAND_LINE)
def test_the_command_predicts_the_same(name, result_of, tmp_path):
    (tmp_path / "new.txt").write_text(EXPECTED[name]["file"])
    (tmp_path / "model").write_bytes((FOLDER / f"{name}.optml").read_bytes())
    assert_same(result_of("predict model new.txt")["predictions"], EXPECTED[name]["outputs"]["predict"])
