"""Which names are those of program files. Commands ask this before they load any library."""

import os

from optml.core.errors import InputError

_WRITTEN = (".mps", ".qps", ".mat")
_READ = (*_WRITTEN, ".mps.gz", ".qps.gz")


def names_program(path: object) -> bool:
    """Whether this is a path with the suffix of a program file."""
    return isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith(_READ)


def require_written_suffix(path: str) -> str:
    if not path.lower().endswith(_WRITTEN):
        raise InputError(f"{path} gives no format for a program. End it in {', '.join(_WRITTEN)}.")
    return path
