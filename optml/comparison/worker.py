"""A process that runs one job at a time under a time and a memory limit, and is replaced when a job kills it.

It is a fresh interpreter. multiprocessing would run the user's script again, and a fork is not safe beside threads.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, Self

import cloudpickle
import psutil

from optml.core.errors import SolverError

UNTIMED_SECONDS = 600.0  # for what the clock leaves out: imports, compiling, and judging an answer
_LOOK_EVERY = 0.02  # seconds
_LIST_EVERY = 0.1  # seconds; finding a process's children reads the whole table of processes
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "RAYON")
# Replies get a descriptor of their own before any library loads. What solvers print then goes nowhere.
_START = """
import os
replies = open(os.dup(1), "wb")
os.dup2(2, 1)
from optml.comparison.worker_process import serve
serve(replies)
"""


class Lost(SolverError):
    """The job ended with its process. `status` is "timed_out", "out_of_memory" or "crashed"."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


class Worker:
    """The process in which `optml.compare` runs solvers. Calls that share one save its start-up of a few seconds.

    It starts on first use, and ends with the `with` block.

    Examples
    --------
    >>> import optml
    >>> with optml.Worker() as worker:
    ...     for floor in (1, 2):
    ...         result = optml.compare(f"minimise x^2 over x subject to x >= {floor}", "CLARABEL", worker=worker)
    ...         print(round(result.rows[0].primal, 4))
    1.0
    4.0
    """

    def __init__(self) -> None:
        self._process: psutil.Popen | None = None
        self._descendants: set[psutil.Process] = set()  # remembered, since they outlive a parent that crashes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> psutil.Popen:
        """Start the process unless it is running, and return it."""
        if self._process is not None and self._process.poll() is None:
            return self._process
        self.stop()
        environment = os.environ | {f"{name}_NUM_THREADS": "1" for name in _ONE_THREAD}
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = psutil.Popen([sys.executable, "-P", "-c", _START], env=environment, **pipes)
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=_read_replies, args=(self._process.stdout, self._replies), daemon=True).start()
        return self._process

    def stop(self) -> None:
        """End the process, and any that a solver started."""
        if (process := self._process) is None:
            return
        self._list_descendants(process)
        for member in (process, *self._descendants):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
        with suppress(OSError):
            process.stdin.close()
        self._process, self._descendants = None, set()

    def call(self, function: Callable[..., Any], *arguments: Any, seconds: float, memory: float) -> Any:
        """Run `function(clock, *arguments)` in the process, and return what it returns.

        Parameters
        ----------
        function : callable
        *arguments
            They must pickle.
        seconds : float
            How long it may keep the clock running.
        memory : float
            The bytes that it may hold, together with any processes that it starts.
        """
        job, process = cloudpickle.dumps((function, arguments, seconds)), self.start()
        try:
            with suppress(OSError):  # a dead process is reported below
                pickle.dump(job, process.stdin)
                process.stdin.flush()
            kind, value = self._outcome(process, seconds, memory)
        except BaseException:
            self.stop()
            raise
        if kind == "done":
            return value
        if isinstance(value, MemoryError):
            self.stop()
            raise Lost("out_of_memory", "It asked for more memory than the system would give.")
        raise value

    def _outcome(self, process: psutil.Popen, seconds: float, memory: float) -> tuple[str, Any]:
        seconds_left = {True: seconds, False: seconds + UNTIMED_SECONDS}  # by whether the clock is running
        is_running = False
        looked = listed = time.monotonic()
        while True:
            try:
                kind, value = self._replies.get(timeout=_LOOK_EVERY)
            except queue.Empty:
                kind, value = "clock", is_running
            if kind in ("done", "failed"):
                return kind, value
            if kind == "closed":
                raise Lost("crashed", _how_it_ended(process.wait()))
            now = time.monotonic()
            seconds_left[is_running] -= now - looked
            is_running, looked = value, now
            if seconds_left[is_running] < 0:
                raise Lost("timed_out", "It was ended at the time limit.")
            if now - listed > _LIST_EVERY:
                self._list_descendants(process)
                listed = now
            if _holds_more([process, *self._descendants], memory):
                raise Lost("out_of_memory", f"It was ended at the memory limit of {memory / 1e9:.3g} GB.")

    def _list_descendants(self, process: psutil.Popen) -> None:
        self._descendants = {member for member in self._descendants if member.is_running()}
        with suppress(psutil.NoSuchProcess):
            self._descendants.update(process.children(recursive=True))


def _holds_more(family: list[psutil.Process], limit: float) -> bool:
    """Forked processes share pages, which the quick figure counts in each. The slow one is asked only if it matters."""
    if _total(family, lambda member: member.memory_info().rss) <= limit:
        return False
    return len(family) == 1 or _total(family, _own_share) > limit


def _own_share(member: psutil.Process) -> int:
    try:
        used = member.memory_full_info()
    except psutil.AccessDenied:
        return member.memory_info().rss
    return getattr(used, "pss", used.uss)  # only Linux divides shared pages among their users


def _total(family: list[psutil.Process], measure: Callable[[psutil.Process], int]) -> int:
    total = 0
    for member in family:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            total += measure(member)
    return total


def _read_replies(pipe: BinaryIO, replies: "queue.SimpleQueue[tuple[str, Any]]") -> None:
    with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            replies.put(pickle.load(pipe))
    replies.put(("closed", None))


def _how_it_ended(code: int) -> str:
    if code >= 0:
        return f"Its process ended with exit code {code}."
    return f"Its process ended by signal {int(-code)} ({signal.strsignal(-code)})."
