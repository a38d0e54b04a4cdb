"""How many threads a call may use, and how work is spread over them so that Ctrl-C still stops it."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads scipy's BLAS, so that it is found below)
from threadpoolctl import ThreadpoolController

from optml.core.errors import InputError

T = TypeVar("T")

_SMALLEST_SHARE = 1e5  # nanoseconds of work worth waking a thread for
_LARGEST_SHARE = 2e7  # nanoseconds of work between two looks at Ctrl-C


class _Cancelled(Exception):
    """Another thread of the same job failed or was interrupted."""


class _Job(threading.local):
    threads = 1
    failures: Sequence[BaseException] = ()


class _Shared:
    """State of the whole process. A forked child starts afresh, since it has none of its parent's threads."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max(32, os.cpu_count() or 1), thread_name_prefix="optml")
        self.lock = threading.Lock()
        self.holders = 0
        self.blas_limits: list[int] = []


_job, _shared = _Job(), _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Shared.__init__(_shared))
_cores = cache(joblib.cpu_count)


@cache
def _blas() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def thread_count(n_jobs: int | None) -> int:
    """None means every core, within the BLAS thread limit; −1 means every core, −2 all but one."""
    if n_jobs is None:
        with _shared.lock:
            limits = _shared.blas_limits if _shared.holders else [library.num_threads for library in _blas()]
        return max(1, min([_cores(), *limits]))
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return min(int(n_jobs), _cores()) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs))


@contextmanager
def using(n_jobs: int | None) -> Iterator[None]:
    """Let `each` use this many threads. BLAS is held to one meanwhile: its idle threads spin and would slow ours."""
    threads, before = thread_count(n_jobs), _job.threads
    with _shared.lock:
        if not _shared.holders:
            _shared.blas_limits = [library.num_threads for library in _blas()]
            _limit_blas([1] * len(_blas()))
        _shared.holders += 1
    try:
        _job.threads = threads
        yield
    except SystemError as error:  # numba wraps a Ctrl-C that lands while a compiled call hands back its arrays
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        raise cause if isinstance(cause, KeyboardInterrupt) else error from None
    finally:
        _job.threads = before
        with _shared.lock:
            _shared.holders -= 1
            if not _shared.holders:
                _limit_blas(_shared.blas_limits)


def _limit_blas(limits: list[int]) -> None:
    for library, limit in zip(_blas(), limits, strict=True):
        library.set_num_threads(limit)


def checkpoint() -> None:
    """Stop here if another thread of the job has failed or was interrupted."""
    if _job.failures:
        raise _Cancelled


def each(function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`[function(item) for item in items]`, on the calling thread and as many more as `using` allows."""
    results: list[Any] = [None] * len(items)
    queue = iter(range(len(items)))
    failures: list[BaseException] = []

    def drain() -> None:
        for position in queue:
            checkpoint()
            results[position] = function(items[position])

    def share() -> None:
        before = _job.threads, _job.failures
        _job.threads, _job.failures = 1, failures
        try:
            drain()
        except BaseException as error:
            failures.append(error)
        finally:
            _job.threads, _job.failures = before

    if min(_job.threads, len(items)) <= 1:
        drain()
        return results
    helpers = [_shared.pool.submit(share) for _ in range(min(_job.threads, len(items)) - 1)]
    try:
        share()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException as error:
        failures.append(error)
    if failures:
        raise failures[0]
    return results


def in_spans(function: Callable[[int, int], T], length: int, nanoseconds: float, step: int = 1) -> list[T]:
    """Call `function(start, stop)` over 0..length, cut at multiples of `step`; each item costs about `nanoseconds`."""
    work = length * nanoseconds
    if work < 2 * _SMALLEST_SHARE:
        checkpoint()
        return [function(0, length)]
    # The cuts depend on the work alone, so sums come out the same on any number of threads.
    spans = max(2 ** (int(work / _SMALLEST_SHARE).bit_length() // 2), work / _LARGEST_SHARE)
    size = step * int(-(-length // (spans * step)))
    return each(lambda start: function(start, min(start + size, length)), range(0, length, size))


def interruptible(function: Callable[[], T]) -> T:
    """Run one long library call on a thread of its own, so that Ctrl-C need not wait for it."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([outcome], timeout=0.1).done:
        checkpoint()
    return outcome.result()
