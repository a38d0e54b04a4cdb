"""Statements on the command line: typed or in a file, with values for their letters."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Any

from optml.core.errors import InputError, SizeLimitError

_LARGEST_FILE = 1_000_000  # bytes, well above the longest text that the reader takes
_TEXT_FILES = (".txt", ".tex", ".md")
_OPENS_A_STATEMENT = re.compile(r"(?is)\W*((?<=\\).*?\b)?(min|max)(imi[sz]e)?(?![a-z,;\t])")  # not a column's name
_COMMAND_ONLY = ("perceptron",)


def typed_or_read(word: str, encoding: str | None = None) -> str:
    """The text of the file that a word names, or else the word."""
    path = Path(word)
    try:
        is_file = path.is_file()
    except (OSError, ValueError):  # a statement may be too long to be a file's name
        is_file = False
    if not is_file:
        if path.suffix in _TEXT_FILES and " " not in word:
            raise InputError(f"{word} is not a file.")
        return word
    if path.stat().st_size > _LARGEST_FILE:
        raise SizeLimitError(f"{word} is too large to be a statement or a derivation.")
    try:
        return path.read_text(encoding=encoding or "utf-8-sig")
    except (UnicodeError, LookupError):
        raise InputError(
            f"{word} is not in {encoding or 'UTF-8'}. Give its --encoding, such as cp1252 or gbk."
        ) from None


def model_from(word: str | None) -> str | None:
    """What --model stands for: a model's own name, or the text of a statement. A name goes before a file."""
    if word is None or word in _COMMAND_ONLY:
        return word
    from optml.problems.registry import MODELS, is_statement, model_for

    if word in MODELS:
        return word
    if is_statement(text := typed_or_read(word)):
        return text
    if text != word:
        raise InputError(f"{word} holds no statement. One starts with minimise or maximise.")
    return model_for(word).name


def is_stated(model: str | None) -> bool:
    """Whether this model is solved from its statement, as all but the five classics and the perceptron are."""
    from optml.problems.registry import model_for

    return model not in (None, *_COMMAND_ONLY) and not model_for(str(model)).by_hand


def statement_in(words: list[str]) -> str | None:
    """The statement that stands in the place of DATA, if one does."""
    text = " ".join(words)
    if text.endswith(_TEXT_FILES) and Path(text).is_file():
        with Path(text).open(encoding="utf-8-sig", errors="replace") as file:
            return typed_or_read(text) if _OPENS_A_STATEMENT.match(file.read(1000)) else None
    return text if " " in text.strip() and _OPENS_A_STATEMENT.match(text) else None


def named_values(entries: list[str] | None, option: str) -> dict[str, str]:
    """From NAME=VALUE, with a Greek letter spelt out."""
    named = {}
    for entry in entries or []:
        from optml.symbolic.typed import read_name

        name, _, value = (part.strip() for part in entry.partition("="))
        if not (name and value):
            raise InputError(f"{option} takes a letter and its value, such as tau=0.3, and not {entry}.")
        name = name if name.isascii() and name.isidentifier() else read_name(name)
        if name in named:
            raise InputError(f"{option} gives {name} twice. Give it once.")
        named[name] = value
    return named


def with_settings(options: dict[str, Any], settings: list[str] | None) -> dict[str, Any]:
    """The letters that have options of their own, such as -C, and those of --set, which may be lists or matrices."""
    letters = {name: _numbers(value, name) for name, value in named_values(settings, "--set").items()}
    if twice := letters.keys() & options.keys():
        raise InputError(f"{min(twice)} is given twice, by its own option and by --set. Give it once.")
    return options | letters


def _numbers(typed: str, name: str) -> Fraction | list[Any]:
    """One number, a list such as 1,2, or a matrix such as 1,2;3,4 or [[1, 2], [3, 4]]."""
    from optml.svm.irrationals import read_rational

    def listed(row: str) -> list[Fraction]:
        return [read_rational(cell, name) for cell in row.strip("[] ").split(",") if cell.strip()]

    if ";" in typed or typed.startswith("[["):
        return [listed(row) for row in re.split(r";|\]\s*,", typed) if row.strip()]
    return listed(typed) if "," in typed or "[" in typed else read_rational(typed, name)
