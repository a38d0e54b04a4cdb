"""Refuses work that would not fit in the memory that is free. Solvers written in C or Rust abort when they run out."""

from contextlib import suppress
from pathlib import Path

import psutil

from optml.core.errors import SizeLimitError

_CONTAINER = Path("/sys/fs/cgroup")


def free_bytes() -> int:
    """The least of what the machine, the container and this process's own limits leave."""
    free, process = [psutil.virtual_memory().available], psutil.Process()
    if hasattr(process, "rlimit"):
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit = process.rlimit(kind)[0]
            if limit != psutil.RLIM_INFINITY:
                free.append(limit - taken)
    with suppress(OSError, ValueError):  # there is no container, or its limit is "max"
        free.append(int((_CONTAINER / "memory.max").read_text()) - process.memory_info().rss)
    return max(min(free), 0)


def require_memory(n_bytes: float, purpose: str, way_on: str) -> None:
    """Refuse before anything is allocated. `purpose` names the work, and `way_on` says what to do instead."""
    small = n_bytes < 1e7  # not worth the system calls
    if not small and n_bytes > (free := free_bytes()):
        raise SizeLimitError(
            f"{purpose} needs about {n_bytes / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free. {way_on}"
        )
