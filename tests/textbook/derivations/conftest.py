import pytest

from optml.textbook.derivations import dual_check


@pytest.fixture(autouse=True)
def few_trials_for_a_hint(monkeypatch):
    """Most of a refutation's time goes into these."""
    monkeypatch.setattr(dual_check, "_TRIALS_FOR_A_HINT", 4)
