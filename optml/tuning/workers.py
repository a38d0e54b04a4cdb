"""Runs tasks on threads, or on whichever backend `joblib.parallel_config` names, such as a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib
from joblib.parallel import ThreadingBackend, get_active_backend

from optml.core import threads
from optml.core.alerts import CertificateWarning
from optml.core.errors import InputError

T = TypeVar("T")


class Workers:
    """A task must depend on its arguments alone. Then no result depends on where or when it ran."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_threads = threads.thread_count(n_jobs)
        self.backend, configured = get_active_backend(prefer="threads")
        self.n_jobs = n_jobs or configured or -1
        self.local = isinstance(self.backend, ThreadingBackend)
        self._sent: dict[int, tuple[Any, Any]] = {}

    @property
    def count(self) -> int:
        return self.n_threads if self.local else self.backend.effective_n_jobs(self.n_jobs)

    def map(self, function: Callable[[Any, Any], T], shared: Any, tasks: Sequence[Any]) -> list[T]:
        """`[function(shared, task) for task in tasks]`. A cluster is sent each `shared` object once."""
        if self.local:  # joblib looks for results every 10 ms, which is longer than a round of small fits takes
            with threads.using(self.n_threads):
                return threads.each(lambda task: function(shared, task), tasks)
        if hasattr(self.backend, "client") and self.count > 1:
            shared = self._on_cluster(shared)
        return joblib.Parallel(self.n_jobs)(joblib.delayed(_run_alone)(function, shared, task) for task in tasks)

    def _on_cluster(self, shared: Any) -> Any:
        if id(shared) not in self._sent:
            self._sent[id(shared)] = shared, self.backend.client.scatter([shared], broadcast=True, hash=False)[0]
        return self._sent[id(shared)][1]


def _run_alone(function: Callable[[Any, Any], T], shared: Any, task: Any) -> T:
    with quiet_fits():
        return function(shared, task)


@contextmanager
def quiet_fits() -> Iterator[None]:
    """BLAS threads would compete with the fits, and could change a sum's last digit. A candidate that misses its
    tolerance is marked in the results; only the winner's refit warns."""
    with threads.using(1), warnings.catch_warnings(action="ignore", category=CertificateWarning):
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
