"""Runs tasks on threads, or on whichever backend `joblib.parallel_config` names, such as a Dask cluster."""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib
import sklearn
from joblib.parallel import ThreadingBackend, get_active_backend

from optml.core import threads
from optml.core.alerts import CertificateWarning, ConstantModelWarning
from optml.core.errors import InputError

Shared = TypeVar("Shared")
Item = TypeVar("Item")
T = TypeVar("T")


class BudgetSpent(Exception):
    """Ends a method. The message names the budget."""


class Workers:
    """A task must depend on its arguments alone. Then no result depends on where or when it ran."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_threads = threads.thread_count(n_jobs)
        self.backend, configured = get_active_backend(prefer="threads")
        self.n_jobs = n_jobs or configured or -1
        self.local = isinstance(self.backend, ThreadingBackend)
        self.deadline = math.inf
        self._sent: dict[int, tuple[Any, Any]] = {}

    @property
    def count(self) -> int:
        return self.n_threads if self.local else self.backend.effective_n_jobs(self.n_jobs)

    @contextmanager
    def until(self, deadline: float) -> Iterator[None]:
        """Within this, no task is begun after the deadline, on `time.monotonic`'s clock: `map` raises instead."""
        self.deadline = deadline
        try:
            yield
        finally:
            self.deadline = math.inf

    def map(self, function: Callable[[Shared, Item], T], shared: Shared, tasks: Sequence[Item]) -> list[T]:
        """`[function(shared, task) for task in tasks]`. A cluster is sent each `shared` object once."""
        config = sklearn.get_config()  # each thread has its own

        def run_here(task: Item) -> T:
            self._check_deadline()
            with sklearn.config_context(**config):
                return function(shared, task)

        def calls() -> Iterator[object]:
            for task in tasks:
                self._check_deadline()
                yield joblib.delayed(_run_alone)(function, shared, task, config)

        if self.local:  # joblib looks for results every 10 ms, which is longer than a round of small fits takes
            with threads.using(self.n_threads):
                return threads.each(run_here, tasks)
        if hasattr(self.backend, "client") and self.count > 1:
            shared = self._on_cluster(shared)
        return joblib.Parallel(self.n_jobs)(calls())

    def _check_deadline(self) -> None:
        if time.monotonic() >= self.deadline:
            raise BudgetSpent("max_seconds")

    def _on_cluster(self, shared: Any) -> Any:
        if id(shared) not in self._sent:
            self._sent[id(shared)] = shared, self.backend.client.scatter([shared], broadcast=True, hash=False)[0]
        return self._sent[id(shared)][1]


def _run_alone(function: Callable[[Shared, Item], T], shared: Shared, task: Item, config: dict[str, Any]) -> T:
    with quiet_fits(), sklearn.config_context(**config):
        return function(shared, task)


@contextmanager
def quiet_fits() -> Iterator[None]:
    """BLAS threads would compete with the fits, and could change a sum's last digit. A candidate that misses its
    tolerance is marked in the results, and a constant one scores badly; only the winner's refit warns."""
    with threads.using(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", CertificateWarning)
        warnings.simplefilter("ignore", ConstantModelWarning)
        yield


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Run the searches inside on the Dask scheduler at this address, or with None on this machine."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask. Install the "dask" extra: pip install ".[dask]".') from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}. Check the address.") from None
    with client, joblib.parallel_config(backend="dask"):
        yield
