"""Delimited text: clevercsv finds the dialect, pandas parses the cells, and the first rows show the header."""

import io
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple

import pandas as pd

from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits
from optml.io.tables.cell_text import IN_DOUBT, LIKE_A_NUMBER, MISSING_NUMBERS, NUMBER, decimal_mark, tidy
from optml.io.tables.dataset import Reading
from optml.io.tables.schema import Column
from optml.io.tables.table import ENOUGH_ROWS, TableFile

STARTS_A_BLOCK = 64  # a block is this many times `Text.start`: some megabytes, since pandas is slow to set one up
HEAD_ROWS, _SNIFFED_CHARACTERS, _VOTING_COLUMNS = 200, 200, 200  # enough to judge by
_MOST_LINES_A_ROW = 1000
_THREADS = 3  # more would wait for the one that cuts the text into blocks
SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}  # a space stands for any run
_USUAL_GAPS = ("?", "NA", "NaN", "nan")  # any other missing value makes a column text, which is only slower
_END, _UNUSED = "\x01", "\x02"  # control characters, which no table holds
_NO_CONTENT = re.compile(r'(?P<comment>\s*+#( .*)?|```.*)|(?:[ \t,;|]|"")*+')
_LINE_WITHOUT_CONTENT = re.compile(rf"\n(?![\w.+-])(?:{_NO_CONTENT.pattern})\n")
_OPEN_QUOTE = re.compile(r'(?<![^,;|\s])"(?:[^"]|"")*+$')
_CLOSED_QUOTES = re.compile(r'(?:[^"]|(?:"[^"]*+")++(?![^,;|\s]))*+')
_ROUNDING = {} if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1) else {"float_precision": "round_trip"}

Block = tuple[Sequence[int], list[str]]  # the places of some rows, and their text


class Text(NamedTuple):
    """A file's lines. `start` is a copy of the first ones."""

    lines: Iterator[str]
    start: list[str]
    reading: Reading


def open_delimited(text: Text, known: Sequence[Column] = (), names: list[str] | None = None) -> TableFile:
    """The table in the text. The `known` columns help to find the header, unless the format gives the `names`."""
    reading, (separator, quote) = text.reading, _dialect(text)
    text = _with_header_uncommented(text, separator)
    splitting = f"split at {SEPARATORS.get(separator, repr(separator))}s"

    def frames(as_text: Collection[int]) -> Iterator[pd.DataFrame]:
        """Nothing is read ahead until the second block is asked for, so the first may be looked at alone."""
        parse = partial(frame_of, textual.union(as_text))
        yield from map(parse, without_header([first_block]))
        yield from _on_threads(parse, without_header(blocks))

    def without_header(blocks: Iterable[Block]) -> Iterator[Block]:
        for places, rows in blocks:
            if header_row in rows:  # as where files were joined
                reading.note(f"Skipped the header's copy in line {file.line(places[rows.index(header_row)])}.", "copy")
                places = [place for place, row in zip(places, rows, strict=True) if row != header_row]
                rows = [row for row in rows if row != header_row]
            if rows:
                yield places, rows

    def frame_of(texts: set[int], block: Block) -> pd.DataFrame:
        """pandas fills up a short row in silence. So each row gets one more cell, which must end in the last column."""
        (places, rows), is_wide = block, width > len(first_block[1])
        joined = f"{separator}{_END}\n".join([separator.join(map(str, range(width))), *rows, ""])
        # Among words, these are not taken as missing yet. Single letters are found far faster than words.
        gaps = [gap for gap in _USUAL_GAPS if all(letter in joined for letter in gap) and gap in joined]
        frame = _parsed(
            joined,
            sep=r"\s+" if separator == " " else separator,
            quotechar=quote,
            header=0,
            names=range(width + 1),
            usecols=range(width + 1),
            converters=dict.fromkeys(texts, str) if is_wide else None,  # as dtype, which is slow for each column
            dtype=None if is_wide else dict.fromkeys(texts, object) | {width: "category"},
            na_values=dict.fromkeys({*range(width)} - texts, ("", *gaps)) if gaps else [""],
            decimal=file.decimal or _UNUSED,  # a number whose mark is in doubt then stays text
        )
        if (is_whole := frame.pop(width) == _END).sum() != len(rows):
            line = file.line(places[is_whole.argmin()])
            raise InputError(f"Line {line} does not have the table's {width} cells when {splitting}. Correct it.")
        return frame.set_axis(pd.Index(places))

    file = TableFile(frames, [], False, reading)
    blocks = _blocks(text, file)
    places, rows = next(blocks, ([], []))
    head = rows[: min(HEAD_ROWS, len(text.start))]
    if any(row.count(separator) >= limits.MAX_COLUMNS for row in head):
        raise SizeLimitError(f"The table is past the limit of {limits.MAX_COLUMNS:,} columns. Use LIBSVM's format.")
    cells, lines = _split(head, separator, quote), [file.line(place) for place in places[: len(head)]]
    if not cells or len(cells) != len(head):
        raise InputError("The file is empty, or has stray quotes. Give a table with one point a row.")
    start, names = (0, names) if names else _find_header(cells, lines, reading, known, separator)
    if not (data := cells[start:]):
        raise InputError("The file has no rows of data. Give one point a row, below the header.")
    file.has_header, file.names = bool(names), names or [str(at + 1) for at in range(_usual_width(cells))]
    width = len(file.names)
    file.first_place = places[start - 1] + 1 if names and start else places[start]
    reading.format = reading.format or f"{splitting}, {'header' if names else 'no header'}"
    header_row = rows[start - 1] if names and start and not all(map(NUMBER.fullmatch, names)) else None
    first_block = places[start:], rows[start:]  # kept, so that it can be looked at before the rows are read

    columns = list(zip(*(row for row in data if len(row) == width), strict=True))
    textual = {at for at, column in enumerate(columns) if not any(map(NUMBER.fullmatch, column))}
    file.decimal = reading.decimal or decimal_mark(chain.from_iterable(data))
    if file.decimal == "," and not reading.decimal:
        reading.note("Read commas in numbers as decimal marks.")
    if file.decimal is None and separator in ", ":  # a point, as programs write it, unless 1.665 stands beside 942
        in_doubt = chain.from_iterable(column for column in columns if any(map(IN_DOUBT.fullmatch, column)))
        file.decimal = None if any(re.fullmatch(r"[-+]?\d{3}", cell) for cell in in_doubt) else "."
    return file


def _dialect(text: Text) -> tuple[str, str]:
    """The separator and the quotation mark. The sniffer chooses among the marks that most lines have."""
    lines = [line for line in text.start[:1000] if not _NO_CONTENT.fullmatch(line)][:HEAD_ROWS]
    lines = lines[len(lines) // 2 :][:ENOUGH_ROWS]  # past any title
    bare = [re.sub(r'"[^"]*"', "0", line) for line in lines]
    marks = [mark for mark in ",;\t|" if 2 * sum(mark in line for line in bare) >= max(len(lines), 1)]
    pieces = [re.split(r"[;|\s]+", tidy(line)) for line in bare if "," in marks]
    if all(len(row) > 1 and all(NUMBER.fullmatch(c) and c[-1] != "," for c in row if "," in c) for row in pieces):
        marks = [mark for mark in marks if mark != ","]  # they are decimal commas, as in "1,5 2,5 a"
    marks = [text.reading.separator] if text.reading.separator else marks or [" "]
    sample = re.sub(r"([,;| ])[ \t]+", r"\1", "\n".join(line[:_SNIFFED_CHARACTERS] for line in lines))
    if len(marks) == 1 and ("'" not in sample or '"' in sample):  # nothing to choose from, so spare the slow import
        return marks[0], '"'
    import clevercsv

    found = clevercsv.Sniffer().sniff(sample, delimiters=marks)
    if found and found.delimiter in marks:
        return found.delimiter, "'" if found.quotechar == "'" and '"' not in sample else '"'
    if len(marks) > 1:
        raise InputError(f"The columns may be separated by any of {marks}. Say which with --separator.")
    return marks[0], '"'


def _with_header_uncommented(text: Text, separator: str) -> Text:
    """Names above numbers are no comment, though numpy writes them after "# " and a name may be "# of rooms"."""
    if len(text.start) < 2 or not text.start[0].startswith("# ") or separator == " " or text.reading.header is False:
        return text
    names, below = (line.split(separator) for line in text.start[:2])
    are_names = not any(name.startswith(" ") or '"' in name or NUMBER.fullmatch(name) for name in names)  # not prose
    if not (are_names and len(names) == len(below) and any(map(NUMBER.fullmatch, below))):
        return text
    header = separator.join([f'"{names[0]}"', *names[1:]])
    return text._replace(lines=chain([header], islice(text.lines, 1, None)))


def _blocks(text: Text, file: TableFile) -> Iterator[Block]:
    """The places and the text of the rows that have content. An empty row takes a place, and a comment does not."""
    place = 0
    while block := list(islice(text.lines, STARTS_A_BLOCK * len(text.start))):
        joined = "\n".join(["", *block, ""])
        if not (_LINE_WITHOUT_CONTENT.search(joined) or ('"' in joined and any(row.count('"') % 2 for row in block))):
            yield range(place, place + len(block)), block
            place += len(block)
            continue
        rows, lines = {}, iter(block)
        for row in lines:
            if not (empty := _NO_CONTENT.fullmatch(row)):
                rows[place] = _with_closing_quote(row, chain(lines, text.lines), file, place) if '"' in row else row
            elif empty["comment"]:
                if row != "#":
                    file.reading.note(f"Skipped comments, the first in line {file.line(place)}.", "comments")
                file.extra_lines.append(place)
                continue
            place += 1
        if rows:
            yield list(rows), list(rows.values())


def _on_threads(parse: Callable[[Block], pd.DataFrame], blocks: Iterable[Block]) -> Iterator[pd.DataFrame]:
    """`map(parse, blocks)`, a few at a time, since `Executor.map` would take the whole file into memory."""
    pending: deque[Future[pd.DataFrame]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for block in blocks:
            pending.append(pool.submit(parse, block))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _with_closing_quote(row: str, lines: Iterator[str], file: TableFile, place: int) -> str:
    """The row with its next lines, if a quoted cell goes on in them."""
    if not (row.count('"') % 2 and _OPEN_QUOTE.search(row)):
        return row
    for line in islice(lines, _MOST_LINES_A_ROW):
        row += "\n" + line
        file.extra_lines.append(place + 1)
        if line.count('"') % 2:
            break
    if not _CLOSED_QUOTES.fullmatch(row):
        raise InputError(f"Line {file.line(place)} has a quotation mark that is never closed.")
    return row


def _parsed(text: str, **options: object) -> pd.DataFrame:
    fixed = {"index_col": False, "skipinitialspace": True, "keep_default_na": False, "low_memory": False}
    try:
        return pd.read_csv(io.BytesIO(text.encode()), **fixed, **_ROUNDING, **options)
    except pd.errors.ParserError:
        raise InputError("A quotation mark is never closed. Check the file's quotes.") from None


def _split(rows: Iterable[str], separator: str, quote: str) -> list[list[str]]:
    """The cells of rows that may differ in length. pandas gets them as one long column, and so fills up none."""
    text = "".join(f"{row}{separator}{_END}{separator}" for row in rows)
    text = re.sub(r"\s+", " ", text).lstrip() if separator == " " else text
    layout = {"sep": _UNUSED, "lineterminator": separator, "quotechar": quote, "skip_blank_lines": False}
    cells = _parsed(text, names=[0], dtype=object, **layout)[0].tolist()
    joined = tidy(_UNUSED.join(map(str.strip, cells)) + _UNUSED)
    return [row.split(_UNUSED) for row in joined.split(f"{_UNUSED}{_END}{_UNUSED}")[:-1]]


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, reversed(rows[len(rows) // 2 :]))).most_common(1)[0][0]


def _find_header(
    rows: list[list[str]], lines: list[int], reading: Reading, known: Sequence[Column], separator: str
) -> tuple[int, list[str] | None]:
    """The first row of data, and the names above it if any: the fullest row whose cells are unlike their columns."""
    width, header = _usual_width(rows), reading.header
    columns = list(zip(*_without_copied_header([row for row in rows if len(row) == width]), strict=True))
    words = {column.name: "name" for at, column in enumerate(known, 1) if column.name != str(at)}
    words |= {word: "data" for column in known for word in column.categories}
    telling = columns[-1:] if any(map(NUMBER.fullmatch, rows[-1])) else columns  # a rare category is no name

    @cache
    def votes(at: int) -> Counter[str]:
        pairs = list(zip(rows[at], columns, strict=False))[-_VOTING_COLUMNS:]
        return Counter(words.get(cell) or _vote(cell, column, telling) for cell, column in pairs if cell)

    as_wide = [at for at, row in enumerate(rows) if len(row) == width]
    start = next((at for at in as_wide if votes(at)["data"] > votes(at)["name"]), len(rows))
    above = [at for at in range(start) if any(rows[at][1:]) or width == 1]  # a title has one cell
    if header is False or separator == " ":  # or is any sentence
        widths = (width,) if header is False else (width, width - 1)
        above = [at for at in above if len(rows[at]) in widths or NUMBER.fullmatch(rows[at][0])]
    fullness = {at: (at in as_wide, sum(map(bool, rows[at][1:]))) for at in above if header is not False}
    top = max(fullness, key=fullness.__getitem__, default=min([*above, start, len(rows) - 1]))
    if top:
        reading.note(f"Skipped line{'s' * (top > 1)} {', '.join(map(str, lines[:top]))}, above the table.")
    names, data = rows[top], rows[top + 1 :]
    is_numbered = names[:3] in (["0", "1", "2"], ["", "0", "1"]) and any("." in "".join(row) for row in data)  # pandas'
    if header is None and top in as_wide and (is_numbered or votes(top)["data"] >= votes(top)["name"] > 0):
        raise InputError(f"Line {lines[top]} may be a header or data. Say which with --header or --no-header.")
    if header is None and top + 1 in fullness and votes(top + 1)["name"] > votes(top + 1)["data"]:
        raise InputError(f"Lines {lines[top]} and {lines[top + 1]} both look like a header. Remove any title or units.")
    if not (header or fullness):
        return top, None
    if len(names) == width - 1 and not any(row[-1] for row in data):  # a spare separator ends each row
        names = [*names, ""]
    elif len(names) == width - 1 and separator in " \t" and len({row[0] for row in data}) == len(data):
        has_row_names = data[0][0] == "1" or not NUMBER.fullmatch(data[0][0])  # as R writes them
        names = ["", *names] if has_row_names and not any(map(NUMBER.fullmatch, names)) else names
    if len(names) < width or any(names[width:]):
        raise InputError(
            f"Line {lines[top]} has {len(names)} cells, but the rows below it have {width}. Give each column one name, "
            "or pass --no-header if the line is a title."
        )
    return top + 1, names[:width]


def _without_copied_header(rows: list[list[str]]) -> list[list[str]]:
    """Words that repeat look like data. So a first row of words above numbers counts once, however often it recurs."""
    others = [row for row in rows if row != rows[0]]
    has_numbers = all(any(map(NUMBER.fullmatch, row)) for row in others)
    return [rows[0], *others] if others and has_numbers and not any(map(NUMBER.fullmatch, rows[0])) else rows


def _vote(cell: str, column: Sequence[str], telling: Sequence[Sequence[str]]) -> str:
    """Whether the cell looks like "data" or a "name" in this column, or "either". The later half is past any title."""
    if cell.lower() in MISSING_NUMBERS or LIKE_A_NUMBER.fullmatch(cell):
        return "data"
    counts, later = Counter(map(str.casefold, column)), column[len(column) // 2 :]
    if counts[cell.casefold()] > 1:
        return "data"
    all_repeat = len(column) >= ENOUGH_ROWS and all(counts[other.casefold()] > 1 for other in later)
    return "name" if any(map(LIKE_A_NUMBER.fullmatch, later)) or (all_repeat and column in telling) else "either"
