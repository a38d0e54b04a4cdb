"""The worker's side: it runs the jobs that arrive on one pipe, and answers on another."""

import faulthandler
import os
import pickle
import queue
import signal
import sys
import threading
from typing import Any, BinaryIO

_ORPHAN_GRACE = 5.0  # seconds past a job's limit, by which a living parent has long ended the worker


def serve(replies: BinaryIO) -> None:
    """A job is (function, arguments, seconds). A reply is ("clock", running), ("done", value) or ("failed", error)."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_jobs, args=(jobs,), daemon=True).start()

    from optml.comparison.clock import Clock
    from optml.core.errors import OptmlError

    def reply(kind: str, value: Any) -> None:
        replies.write(pickle.dumps((kind, value)))
        replies.flush()

    def announce(running: bool) -> None:
        # A solver that holds the GIL keeps `_read_jobs` from seeing a killed parent. This timer needs no GIL.
        faulthandler.cancel_dump_traceback_later()
        if running:
            faulthandler.dump_traceback_later(min(seconds, 1e9) + _ORPHAN_GRACE, exit=True)
        reply("clock", running)

    seconds = 0.0
    clock = Clock(announce)
    while True:
        try:
            function, arguments, seconds = pickle.loads(jobs.get())
            reply("done", function(clock, *arguments))
        except (OptmlError, MemoryError) as error:
            reply("failed", error)
        except Exception as error:  # another library's error may not survive pickling
            reply("failed", RuntimeError(f"{type(error).__name__}: {error}"))


def _read_jobs(jobs: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes when the parent ends, in whatever way."""
    try:
        while True:
            jobs.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)
