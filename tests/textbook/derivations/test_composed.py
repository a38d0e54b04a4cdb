"""Generated statements: the dual meets the primal, reads back, and no slip that changes its optimum is accepted.

A few seeds run here. OPTML_STATEMENTS=500 runs that many.
"""

import os
from itertools import islice

import pytest
from composed_statements import composed, with_slip

import optml
from optml.symbolic.lagrange import dualise
from optml.symbolic.reading import read_statement
from optml.textbook.derivations import dual_check
from optml.textbook.derivations.optima import minimum_of
from optml.textbook.derivations.text_pair import TextPair


@pytest.mark.parametrize("seed", range(int(os.environ.get("OPTML_STATEMENTS", 8))))
def test_a_composed_statement(seed, monkeypatch):
    monkeypatch.setattr(dual_check, "shrink", lambda instance, fails: instance)  # only the verdict matters here
    monkeypatch.setattr(dual_check, "_TRIALS_FOR_A_HINT", 0)
    text = composed(seed)
    dual = dualise(read_statement(text))
    derived = TextPair(dual.primal, dual.statement)
    fresh = list(islice(derived.instances(seed + 1), seed % 7, seed % 7 + 3))
    verdicts = [derived.trial(instance).agrees for instance in fresh]
    assert False not in verdicts and True in verdicts, text
    for printed in (str(dual), dual.statement.latex()):
        differences = TextPair.of(text, printed).differences
        assert differences is not None and not differences, printed

    slipped = with_slip(str(dual), seed)
    try:
        accepted = optml.check_dual(text, slipped).ok
    except optml.InputError:
        accepted = False
    if accepted:
        claimed = TextPair.of(text, slipped).dual
        for values in (instance.values_for(dual.primal) for instance in fresh):
            optima = [minimum_of(side, values).number for side in (claimed, dual.statement)]
            assert optima[0] == pytest.approx(optima[1], rel=1e-4, abs=1e-6, nan_ok=True), slipped
