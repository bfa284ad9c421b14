"""Text with separators, as a `RawTable`."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from foretape.core.errors import InputError
from foretape.data.names import folded, meaning, role_of
from foretape.io.readers.header import ROWS_SEARCHED, Header, find_header, is_comment, known_names
from foretape.io.readers.numbers import IS_PADDED, IS_PLAIN, MISSING
from foretape.io.readers.options import ReadOptions, listed
from foretape.io.readers.pieces import Content, let_go, parse_in_pieces
from foretape.io.readers.table import RawTable, kind_of, require_few_columns, shown

SEPARATORS = "\t;|,"  # a comma last, as it may be the decimal mark beside any other
BLANKS = {" ": r"[ \t]+", "  ": r"[ \t]{2,}|\t"}
ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030", "cp932", "cp1251", "cp1250", "cp949", "big5"]
LONGEST_LINE = 8 << 20
NULLS = sorted({spelling for word in MISSING for spelling in (word, word.upper(), word.title())} | {"NaN"})
IS_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$").match
# As people type them: `March 20, 2024` with no quotes, and `2024-03-20 - Fed meeting` with no separator.
TYPED_LINES = {
    rb"(?m)((?:^|,) ?[A-Z][a-z]{2,8}\.? \d\d?(?:st|nd|rd|th)?), (\d{4})\b": rb"\1 \2",
    rb"(?m)^(\d+[-/.]\d+[-/.]\d+):? +(?:[-#] *)?([A-Za-z][A-Za-z &'-]*)(?=\r?$)": rb"\1\t\2",
}
LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")


def as_utf8(data: Content, source: str) -> Content:
    if np.frombuffer(data, np.uint8).max(initial=0) < 128:
        return data
    from charset_normalizer import from_bytes

    # The library's own ranking is made for prose. In a table of numbers, the column names are the evidence.
    def sense(match: Any) -> tuple[bool, int, int]:
        names = known_names(re.split(r'[\t;|,"\r\n]+', str(match)[:2000]))
        rank = min(map(ENCODINGS.index, match.could_be_from_charset))
        return rank == 0, names, -rank

    if (text := max(from_bytes(data[:], cp_isolation=ENCODINGS, threshold=1e9), key=sense, default=None)) is None:
        raise InputError(f"{source} is not text in a known encoding. Save it as CSV in UTF-8.")
    return str(text).removeprefix("\ufeff").encode()


def split_lines(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells. Spaces mean runs of `BLANKS`."""
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)) and hint[1] in SEPARATORS:
        return hint[1]
    lines = [line.strip("\r\n") for line in lines if line.strip() and not line.startswith(("# ", "```"))][-20:]
    agreeing = {}
    for separator in (mark for mark in SEPARATORS if any(mark in line for line in lines)):
        widths = Counter(len(row) for line in lines for row in split_lines([line], separator))
        agreeing[separator] = sum(widths.values()) - widths[1] + max(widths[w] * (w > 1) for w in widths) / 100
    best = max(agreeing, key=agreeing.__getitem__, default=",")
    if best == "," and len(lines) > 2 and "," not in lines[0] and role_of(lines[0]) == "close":
        return ";" if all(kind_of(line) == "number" for line in lines[1:]) else best  # one column, decimal commas
    if 2 * agreeing.get(best, 0) >= len(lines):
        return best
    spaced = sum(kind_of(line) == "text" and kind_of(line.split()[-1]) == "number" for line in lines)
    if 2 * spaced < len(lines) or not lines:
        return best
    # Where columns are two blanks apart, one blank may be inside a cell: `Adj Close`, or a date and its time.
    rows = [re.split(BLANKS["  "], line.strip()) for line in lines[1:]]
    is_aligned = len({len(row) for row in rows}) == 1 and all(IS_PLAIN(row[-1]) and len(row) > 1 for row in rows)
    return "  " if is_aligned and all(kind_of(cell) != "text" for cell in rows[-1] if " " in cell) else " "


def read_delimited(data: Content, source: str, name: str, options: ReadOptions) -> RawTable:
    data = as_utf8(data, source)
    try:
        return _read(data, source, name, options)
    except csv.Error as error:
        raise InputError(f"{source} is not a table: {error}. Look for a quote that is never closed.") from None


def _read(data: Content, source: str, name: str, options: ReadOptions) -> RawTable:
    if data[:1000].count(0) > 100:
        raise InputError(f"{source} is not a table, or is UTF-16 without its mark. Save it as CSV in UTF-8.")
    lines = _first_lines(data, source)
    for pattern, replacement in TYPED_LINES.items():
        if 2 * sum(bool(re.search(pattern, line.encode())) for line in lines if len(line) < 500) >= len(lines) > 0:
            data = re.sub(pattern, replacement, data)
            lines = _first_lines(data, source)
    separator = found = find_separator(lines)
    if separator in BLANKS:
        data, separator = re.sub(rb"(?m)^[ \t]+|[ \t]+(?=\r?$)", b"", data), "\t"
        data = re.sub(BLANKS[found].encode(), b"\t", data)
        lines = _first_lines(data, source)
    require_few_columns(max((line.count(separator) for line in lines), default=0), source)
    reader: Any = split_lines(lines, separator)
    rows: list[list[str]] = []
    ends = [0]
    for row in reader:
        rows.append([] if not rows and lines[0].lower().lstrip('"').startswith("sep=") else row)
        ends.append(reader.line_num)
    header = find_header(rows)
    if header.start >= len(rows):
        has_text = any(cell.strip() for row in rows for cell in row)
        raise InputError(f"{source} has no rows of dates or numbers." if has_text else f"{source} is empty.")
    first_row = ends[header.start] + 1
    start = sum(len(line.encode()) for line in lines[: first_row - 1])
    notes = [*header.notes]
    remarks: list[str] = []
    columns = None
    if not any(f'{separator} "' in line for line in lines):  # Arrow takes a quote only straight after a separator
        types = _types(header, rows[header.start :], options)
        for attempt in (types, [pa.string()] * len(types)):
            columns = columns or _by_arrow(data, start, separator, attempt, remarks)
    body = pa.py_buffer(data)[start:]
    columns = columns or _row_by_row(body, separator, len(header.labels), f"{source}, row", first_row, notes, remarks)
    if remarks:
        notes.append(f"left out lines of text, such as {shown(min(remarks))}.")
    return RawTable(
        source=source,
        name=name,
        labels=header.labels,
        tickers=header.tickers,
        columns=columns,
        first_row=first_row,
        separator=found,
        notes=notes,
    )


def _first_lines(data: Content, source: str) -> list[str]:
    lines = []
    for found in islice(LINE.finditer(data, 0, 4 * LONGEST_LINE), ROWS_SEARCHED):
        if len(found[0]) > LONGEST_LINE:
            raise InputError(f"{source} has a line longer than {LONGEST_LINE >> 20} MB, which is the limit.")
        if found[0] and (found.end() < 4 * LONGEST_LINE):
            lines.append(found[0].decode())
    return lines


def _types(header: Header, rows: list[list[str]], options: ReadOptions) -> list[Any]:
    """What the first rows suggest, so that Arrow can convert clean columns as it reads them."""
    named = {folded(name) for name in listed(options.symbol)}
    rows = [row for row in rows[:20] if len(row) == len(header.labels)]
    types, has_odd_numbers = [], options.decimal == ","
    for position, label in enumerate(header.labels):
        cells = [cell for row in rows if (cell := row[position].strip()).lower() not in MISSING]
        meanings = (meaning(label), meaning(label, True))
        is_name = any(found and found.role in ("symbol", "event", "timing") for found in meanings)
        if cells and all(map(IS_ISO, cells)):
            types.append(pa.timestamp("us"))
        elif (is_name and role_of(label) != "time") or named & {folded(label), str(position + 1)}:
            types.append(pa.dictionary(pa.int32(), pa.string()))
        elif role_of(label) == "time" and any(map(IS_PADDED, cells)):
            types.append(pa.string())
        elif all(map(IS_PLAIN, cells)):
            types.append(pa.float64())
        else:
            types.append(pa.string())
            has_odd_numbers |= any("," in cell or cell.count(".") > 1 for cell in cells if kind_of(cell) == "number")
    # 119.380 is not plain where another column has 8,73.
    return [pa.string() if has_odd_numbers and kind == pa.float64() else kind for kind in types]


def _is_remark(row: list[str], remarks: list[str]) -> bool:
    """Whether a row of odd length may be left out. One that is not marked as a comment is added to `remarks`."""
    if is_comment(row) or not "".join(row).strip():
        return True
    if re.match(r"\W*\d", row[0]) or any(kind_of(cell) in ("number", "date") for cell in row):
        return False
    remarks.append(" ".join(row))
    return True


def _by_arrow(data: Content, start: int, separator: str, types: list[Any], remarks: list[str]) -> list[Any] | None:
    """None if some row does not fit the types."""
    names = [str(position) for position in range(len(types))]

    def on_ragged(row: Any) -> str:
        return "skip" if len(row.text) < 2000 and _is_remark(row.text.split(separator), remarks) else "error"

    has_quotes = data.find(b'"', start) >= 0
    let_go(data, 0, len(data))
    block = max(8 << 20, min(len(types) << 14, 1 << 30))  # many rows in a block, however wide they are
    reading = pyarrow.csv.ReadOptions(
        column_names=names, use_threads=has_quotes and len(data) > block, block_size=block
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=separator,
        quote_char=has_quotes and '"',
        newlines_in_values=has_quotes,
        ignore_empty_lines=False,  # so that row numbers are the file's
        invalid_row_handler=on_ragged,
    )
    converting = pyarrow.csv.ConvertOptions(column_types=dict(zip(names, types, strict=True)), null_values=NULLS)

    def parse(text: Any) -> pa.Table:
        return pyarrow.csv.read_csv(pa.BufferReader(text), reading, parsing, converting)

    try:
        return list(parse(pa.py_buffer(data)[start:]).columns) if has_quotes else parse_in_pieces(data, start, parse)
    except pa.ArrowInvalid:
        return None


def _row_by_row(
    body: Any, separator: str, width: int, where: str, first_row: int, notes: list[str], remarks: list[str]
) -> list[Any]:
    """For rows of uneven length."""
    text = io.TextIOWrapper(pa.BufferReader(body), encoding="utf-8", newline="")
    rows = enumerate(split_lines(text, separator), first_row)
    chunks, short = [], []
    while block := list(islice(rows, 1 + 1_000_000 // width)):
        for number, row in block:
            if len(row) != width and _is_remark(row, remarks):
                row.clear()
            elif any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{where} {number}: {len(row)} cells, where the table has {width} columns. "
                    f"A value that holds {separator!r} needs quotes."
                )
            elif len(row) < width:
                short.append(number)
            row[:] = (row + [""] * width)[:width]
        chunks.append([pa.array(cells, pa.string()) for cells in zip(*(row for _, row in block), strict=True)])
    if short:
        notes.append(f"{len(short):,} rows end early, from row {short[0]}; their last cells are read as missing.")
    return [pa.chunked_array(parts) for parts in zip(*chunks, strict=True)]
