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
from typing import Any, Self

import cloudpickle
import psutil

from optml.core.errors import SolverError

UNTIMED_SECONDS = 600.0  # for what the clock leaves out: imports, compiling, and judging an answer
_LOOK_EVERY = 0.02  # seconds
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "RAYON")
# Replies get a descriptor of their own before any library loads. What solvers print then goes nowhere.
_START = "import os; f = open(os.dup(1), 'wb'); os.dup2(2, 1); from optml.comparison.child import serve; serve(f)"


class Lost(SolverError):
    """The job ended with its process. `status` is "timed_out", "out_of_memory" or "crashed"."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


class Worker:
    """Starts its process on first use, and ends it with the `with` block. Several comparisons may share one in turn."""

    def __init__(self) -> None:
        self._process: psutil.Popen | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> psutil.Popen:
        """The running process."""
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
        family = [process]
        with suppress(psutil.NoSuchProcess):
            family += process.children(recursive=True)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
        with suppress(OSError):
            process.stdin.close()
        self._process = None

    def call(self, function: Callable[..., Any], *arguments: Any, seconds: float, memory: float) -> Any:
        """`function(clock, *arguments)`. It may keep the clock running for `seconds`, and hold `memory` bytes."""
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
        left, running, before = {True: seconds, False: seconds + UNTIMED_SECONDS}, False, time.monotonic()
        while True:
            try:
                kind, value = self._replies.get(timeout=_LOOK_EVERY)
            except queue.Empty:
                kind, value = "clock", running
            if kind in ("done", "failed"):
                return kind, value
            if kind == "closed":
                raise Lost("crashed", _how_it_ended(process.wait()))
            now = time.monotonic()
            left[running], running, before = left[running] - (now - before), value, now
            if left[running] < 0:
                raise Lost("timed_out", "It was ended at the time limit.")
            with suppress(psutil.NoSuchProcess):
                if process.memory_info().rss > memory:
                    raise Lost("out_of_memory", f"It was ended at the memory limit of {memory / 1e9:.3g} GB.")


def _read_replies(pipe: Any, replies: "queue.SimpleQueue[tuple[str, Any]]") -> None:
    with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            replies.put(pickle.load(pipe))
    replies.put(("closed", None))


def _how_it_ended(code: int) -> str:
    if code >= 0:
        return f"Its process ended with exit code {code}."
    return f"Its process ended by signal {int(-code)} ({signal.strsignal(-code)})."
