"""Stops a function that is written in Python and does not end."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(BaseException):
    """Not an Exception, so that a loop with `except Exception` cannot swallow it."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise OutOfTime in this thread after so long. Unlike a signal, this works in any thread and on Windows."""
    thread, guard = ctypes.c_ulong(threading.get_ident()), threading.Lock()

    def interrupt() -> None:
        if guard.acquire(blocking=False):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(OutOfTime))

    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), interrupt)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        guard.acquire(blocking=False)  # from here on, the timer does nothing
        timer.cancel()
