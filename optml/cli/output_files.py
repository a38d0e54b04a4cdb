"""The guard on every file that a command writes.

A command with an output takes `force: Force = False`, and calls `check_outputs` before it reads anything:

    check_outputs([MODEL.at(out), picture_at(plot)], inputs=[data, test], force=force)

It then writes through `optml.io.models.atomic.replacing`. A new kind of output is one more `FileKind`.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Annotated

from typer import Option

from optml.core.errors import InputError

Force = Annotated[bool, Option("--force", help="Replace an output file even if it is of another kind.")]

_START_BYTES = 65_536  # holds every signature, and the header of predictions for a thousand classes


@dataclass(frozen=True)
class FileKind:
    """`signature` is a regular expression that the first bytes of every such file match, and those of no other."""

    name: str
    signature: bytes

    def at(self, path: str | None) -> "OutputFile | None":
        """A file of this kind that is to be written, or None if its option was not given."""
        return None if path is None else OutputFile(path, self)

    def may_replace(self, path: Path) -> bool:
        """Whether the file is of this kind, or holds nothing to lose."""
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
        return not start or re.match(self.signature, start, re.DOTALL) is not None


@dataclass(frozen=True)
class OutputFile:
    path: str
    kind: FileKind


MODEL = FileKind("an optml model", rb"PK\x03\x04.{26}model\.json")
CHECKPOINT = FileKind("a checkpoint", rb"")  # the search resumes from its file, and itself refuses any other
LIBSVM_MODEL = FileKind("a LIBSVM model", rb"svm_type \w+\r?\nkernel_type ")
LIBSVM_RANGES = FileKind("a file of svm-scale's ranges", rb"x\r?\n-1 1\r?\n")
REPORT = FileKind("a report from optml", rb'<!DOCTYPE html>.{0,200}<meta name="generator" content="optml')
LATEX = FileKind("a document from optml", rb"\\documentclass\{article\}.{0,200}\\emergencystretch\}\{3em\}")
PROGRAM = FileKind("a program from optml", rb"\* Written by optml\n|MATLAB 5\.0.{118,190}maximise")
COMPARISON = FileKind("a comparison of solvers", rb"solver,form,accuracy,status,verdict,")

# A paper or a photograph has the same suffix as a plot, so each signature is that of a file from matplotlib.
_PLOT_SIGNATURES = [
    rb"\x89PNG.{0,100}Software\x00Matplotlib",
    rb"%PDF-1\.\d\n%\xac\xdc \xab\xba",
    rb"<\?xml.{0,1500}<dc:title>Matplotlib",
    rb"\xff\xd8\xff\xe0\x00\x10JFIF\x00\x01\x01\x01\x00\x96\x00\x96\x00\x00\xff\xdb",  # 150 dpi, and no camera's data
]
PLOT = FileKind("a plot", b"|".join(_PLOT_SIGNATURES))


def picture_at(path: str | None) -> OutputFile | None:
    """The file of --plot, whose suffix must name a format."""
    if path is not None:
        from optml.plots.canvas import FORMATS

        if Path(path).suffix.lower().removeprefix(".") not in FORMATS:
            raise InputError(f"--plot {path} gives no picture format. End it in .{', .'.join(FORMATS)}.")
    return PLOT.at(path)


def predictions_at(path: str | None, kept: Iterable[str] = ()) -> OutputFile | None:
    """The file of predict. One with any column that this run would not write again is somebody's table."""
    if path is not None and path.lower().endswith((".xlsx", ".xls", ".ods")):
        raise InputError(f"Predictions are written as CSV, which is not what {path} promises. End --out in .csv.")
    before = b"".join(b"(%s,)?" % _header_pattern(column) for column in kept)
    after = rb'(,(decision|probability)( [^,\n]*)?|,"(decision|probability) ([^"]|"")*")*'
    return FileKind("a file of predictions", before + b"prediction" + after + rb"\r?\n").at(path)


def _header_pattern(column: str) -> bytes:
    """Matches the name of a column that was chosen by its name, in any case, or by its number."""
    from optml.io.models.predictions import cell

    if column.isdecimal():
        return rb'("([^"]|"")*"|[^,\n]*)'
    return b"(?i:%s)" % re.escape(cell(column).encode(errors="replace"))


def check_outputs(outputs: Iterable[OutputFile | None], inputs: Iterable[str | None], force: bool) -> None:
    """Refuse a path that cannot be written, is an input or is used twice, and unless forced a file of another kind."""
    from optml.io.models.atomic import is_stream, require_writable

    given, sources = [output for output in outputs if output is not None], list(inputs)
    for output in given:
        require_writable(output.path, sources)
    files = [output for output in given if not is_stream(output.path)]
    for first, second in combinations(files, 2):
        if _same_file(first.path, second.path):
            raise InputError(f"Two outputs name the same file, {second.path}. Give each its own.")
    for output in files:
        existing = Path(output.path).expanduser()
        if existing.exists() and not force and not output.kind.may_replace(existing):
            raise InputError(
                f"{output.path} exists and is not {output.kind.name}, so it would be lost. "
                "Choose another path, or pass --force to replace it."
            )


def _same_file(first: str, second: str) -> bool:
    """Names that differ only in case count as one, as they do on Windows and macOS."""
    one, other = (os.path.realpath(os.path.expanduser(path)) for path in (first, second))
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return one.casefold() == other.casefold()
