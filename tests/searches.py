"""What the tests of the search share."""

import numpy as np


def assert_same(one, other):
    """Two searches have the same results, but for the times."""
    tables = [{name: column for name, column in run.cv_results_.items() if "_time" not in name} for run in (one, other)]
    np.testing.assert_equal(*tables)
    assert one.path_ == other.path_
