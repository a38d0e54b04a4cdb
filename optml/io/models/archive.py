"""A JSON document and its arrays, in an uncompressed ZIP file."""

import json
import math
import os
import zipfile
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy

import optml
from optml.core.errors import InputError


class ArchiveKind(NamedTuple):
    """What an archive holds: its format's name and latest version, and the name of its JSON member."""

    format: str
    version: int
    document: str


FORMAT, VERSION = "optml-model", 2
_MODEL = ArchiveKind(FORMAT, VERSION, "model.json")
_FOREIGN = "This is not an optml model file. Make one with `optml fit --out` or optml.save."


class DamagedError(InputError):
    """A model file that breaks the format."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"The model file is cut short or damaged: {fault}. Copy it again, or save the model anew.")
        self.fault = fault


def write_archive(file: BinaryIO, document: dict[str, Any], kind: ArchiveKind = _MODEL) -> None:
    """Each array in the document becomes a .npy member, named for its place. Equal documents give equal bytes."""
    arrays: dict[str, np.ndarray] = {}
    head = {"format": kind.format, "version": kind.version, "written_by": f"optml {optml.__version__}"}
    text = json.dumps(_without_arrays(head | document, (), arrays), indent=1, allow_nan=False)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(kind.document), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_archive(file: BinaryIO, kind: ArchiveKind = _MODEL) -> dict[str, Any]:
    """The document with its arrays in place. No size that the file declares is trusted beyond the file's own."""
    start = file.read(30 + len(kind.document))  # a ZIP file starts with 30 bytes and the name of its first member
    if not start:
        raise DamagedError("it is empty")
    if not b"PK\x03\x04".startswith(start[:4]):
        raise InputError(_FOREIGN)
    try:
        with zipfile.ZipFile(file) as archive:
            if kind.document not in archive.namelist():
                raise (
                    DamagedError("it has no model.json")
                    if start.endswith(kind.document.encode())
                    else InputError(_FOREIGN)
                )
            members = _Members(archive, file.seek(0, os.SEEK_END))
            with members.open(kind.document) as member:
                document = json.load(member)
            _require_our_version(document, kind)
            return _with_arrays(document, members.array)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile, json and numpy raise a dozen kinds of error on bad bytes
        fault = "its end is missing" if "not a zip file" in str(error) else str(error)[:100] or type(error).__name__
        raise DamagedError(fault) from None


def as_read(document: dict[str, Any]) -> dict[str, Any]:
    """The document as it would come back from a file."""
    arrays: dict[str, np.ndarray] = {}
    return _with_arrays(json.loads(json.dumps(_without_arrays(document, (), arrays))), arrays.__getitem__)


def _require_our_version(document: Any, kind: ArchiveKind) -> None:
    if not isinstance(document, dict) or document.get("format") != kind.format:
        raise InputError(_FOREIGN)
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise DamagedError("it names no version")
    if version > kind.version:
        raise InputError(
            f"The model file has format version {version}, and this optml reads up to version {kind.version}. "
            "Update optml."
        )


def _without_arrays(value: Any, place: tuple[Any, ...], arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        name = "/".join(map(str, place)) + ".npy"
        arrays[name] = value
        return {"$array": name}
    if isinstance(value, dict):
        return {key: _without_arrays(entry, (*place, key), arrays) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(entry, (*place, key), arrays) for key, entry in enumerate(value)]
    value = value.item() if isinstance(value, np.generic) else value
    return {"$number": str(value)} if isinstance(value, float) and not math.isfinite(value) else value


def _with_arrays(value: Any, array_named: Callable[[str], np.ndarray]) -> Any:
    if isinstance(value, list):
        return [_with_arrays(entry, array_named) for entry in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$array"}:
        return array_named(value["$array"])
    if value.keys() == {"$number"}:
        return float(value["$number"])
    return {key: _with_arrays(entry, array_named) for key, entry in value.items()}


class _Members:
    """Reads members, but in all no more bytes than the file has."""

    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        self.archive, self.unread = archive, size

    def open(self, name: str) -> Any:
        info = self.archive.getinfo(name)
        if info.compress_type != zipfile.ZIP_STORED:
            raise DamagedError(f"{name} is compressed")
        self.unread -= max(info.file_size, info.compress_size)
        if self.unread < 0:
            raise DamagedError(f"{name} claims more bytes than the file holds")
        return self.archive.open(info)

    def array(self, name: str) -> np.ndarray:
        with self.open(name) as member:
            npy.read_magic(member)
            shape, _, dtype = npy.read_array_header_1_0(member)
            if dtype.kind not in "biufUSMm" or not dtype.itemsize:
                raise DamagedError(f"{name} holds neither numbers nor text")
            if math.prod(shape) * dtype.itemsize != self.archive.getinfo(name).file_size - member.tell():
                raise DamagedError(f"{name} does not hold the {shape} entries that it claims")
            member.seek(0)
            array = npy.read_array(member, allow_pickle=False)
        return array.astype(dtype.newbyteorder("="), copy=False)
