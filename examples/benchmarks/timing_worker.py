"""Times fits for versus_checkout.py. It reads jobs from its input, and imports whichever optml its path has."""

import importlib
import pickle
import sys
import time
import tracemalloc
import warnings

from numba.core import event

MOST_RUNS, ENOUGH_SECONDS = 25, 0.5


def timed(library, kind, parameters, X, y, traced):
    """The best time of a few fits, their peak memory in MB, and the certified gap or the name of the refusal."""
    model, times, outcome = getattr(importlib.import_module(library), kind)(**parameters), [], None
    if traced:
        tracemalloc.start()
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        tracemalloc.reset_peak()
        with event.install_recorder("numba:compiler_lock") as compiling:
            start = time.perf_counter()
            try:
                model.fit(X, y)
                outcome = model.certificate_.gap if library == "optml" else None
            except (ValueError, MemoryError) as error:
                outcome = type(error).__name__
            seconds = time.perf_counter() - start
        if not compiling.buffer:
            times.append(seconds)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return min(times), peak, outcome


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")  # LinearSVC often stops at its iteration limit
    while sys.stdin.buffer.peek(1):
        pickle.dump(timed(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)  # only from the script that started it
        sys.stdout.flush()
