"""Which names are those of program files. Commands ask this before they load any library."""

import os

TEXT_SUFFIXES = (".mps", ".qps", ".mps.gz", ".qps.gz")


def names_program(path: object) -> bool:
    """Whether this is a path with the suffix of a program file."""
    return isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith((*TEXT_SUFFIXES, ".mat"))
