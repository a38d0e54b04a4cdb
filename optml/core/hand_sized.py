"""Lets compiled loops run as plain Python on a hand-sized problem, for which compiling would take far longer.

This file imports nothing heavy, so that a command can use it before it knows whether it needs the engine.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ROWS, _ENTRIES = 64, 512  # the most that a hand-sized table has


class _Mode(threading.local):
    sparing = False


_mode = _Mode()


def is_hand_sized(shape: tuple[int, ...]) -> bool:
    return shape[0] <= _ROWS and shape[0] * shape[-1] <= _ENTRIES


@contextmanager
def sparing_the_compiler(wanted: bool = True) -> Iterator[None]:
    """Within this, a loop that is not loaded yet runs as plain Python while its arguments are small."""
    before = _mode.sparing
    _mode.sparing = before or wanted
    try:
        yield
    finally:
        _mode.sparing = before


def is_sparing() -> bool:
    return _mode.sparing
