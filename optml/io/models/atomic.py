"""Output files that are either complete or as they were before."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from optml.core.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` in one step, once the block has ended without an error."""
    with _explaining(path):
        if is_stream(path):  # renaming would replace the device or pipe itself
            with Path(path).expanduser().open("ab") as stream:
                yield stream
            return
        target, draft = _target_and_draft(path)
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def require_writable(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or that is one of the `inputs`. "-" is stdin."""
    with _explaining(path):
        if is_stream(path):
            return
        target, draft = _target_and_draft(path)
        for source in filter(None, inputs):
            found = 0 if source == "-" else os.path.expanduser(source)
            if target.exists() and os.path.exists(found) and os.path.samestat(target.stat(), os.stat(found)):
                raise InputError(f"{path} is an input of this command, and would be lost. Choose another output path.")
        draft.touch(exist_ok=False)
        draft.unlink()


def is_stream(path: FilePath) -> bool:
    """Whether the path is a device or a pipe, which holds nothing that writing could lose."""
    file = Path(path).expanduser()
    return file.is_char_device() or file.is_fifo() or str(file).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))


def _target_and_draft(path: FilePath) -> tuple[Path, Path]:
    """The file behind any symbolic link, and an unused name beside it."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if str(path) in ("", "-"):
        raise InputError(f"{str(path)!r} is not the name of an output file. Give a path.")
    if target.is_dir() or str(path).endswith(os.sep):
        raise InputError(f"{str(path)!r} is a folder. Give the name of a file.")
    if not target.parent.is_dir():
        raise InputError(f"The folder {target.parent} does not exist. Create it, or choose another.")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"{path} is not a file that may be written. Choose another path.")
    return target, target.with_name(f".optml-{secrets.token_hex(8)}.tmp")


@contextmanager
def _explaining(path: FilePath) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror or error}). Choose another path.") from None
