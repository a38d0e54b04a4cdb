"""Settings for every test, the examples in docstrings included."""

import os
import signal

import pytest


def pytest_sessionstart():
    """A shell's background job ignores Ctrl-C, and the tests that send it would then never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def examples_write_to_an_empty_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failing_if_needed((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return _failing_if_needed((yield))


def _failing_if_needed(report):
    """Where the data and the tools are meant to be present, as in CI, a test may not skip for lack of them."""
    reason = report.longrepr[2] if report.skipped and isinstance(report.longrepr, tuple) else ""
    if os.environ.get("OPTML_NO_SKIPS") and ("needs" in reason or "could not import" in reason):
        report.outcome, report.longrepr = "failed", f"{reason}, but OPTML_NO_SKIPS is set"
    return report
