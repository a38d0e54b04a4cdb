"""One worker for all these tests, since each takes seconds to start."""

import pytest

import optml
from optml.comparison import comparing


@pytest.fixture(scope="session")
def worker():
    with optml.Worker() as worker:
        yield worker


@pytest.fixture
def compare(worker):
    return lambda *arguments, **options: optml.compare(*arguments, worker=worker, **{"time_limit": 60} | options)


@pytest.fixture
def shared_worker(worker, monkeypatch):
    """Commands and scripts use the same worker, which saves each of them seconds."""

    class Shared:
        def __enter__(self):
            return worker

        def __exit__(self, *_):
            pass

    monkeypatch.setattr(comparing, "Worker", Shared)
    monkeypatch.setattr(optml, "Worker", Shared)
