"""Text with separators, as a `RawTable`."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv_io

from foretape.core.errors import InputError
from foretape.data.names import folded, meaning, role_of
from foretape.io.readers.header import ROWS_SEARCHED, Header, find_header, is_comment
from foretape.io.readers.numbers import IS_PADDED, IS_PLAIN, MISSING
from foretape.io.readers.options import ReadOptions, listed
from foretape.io.readers.table import RawTable, kind_of, require_few_columns, shown
from foretape.io.readers.text import Content, as_utf8

SEPARATORS = "\t;|,"  # a comma last, as it may be the decimal mark beside any other
BLANKS = {" ": r"[ \t]+", "  ": r"[ \t]{2,}|\t"}
LONGEST_LINE = 8 << 20
NULLS = sorted({spelling for word in MISSING for spelling in (word, word.upper(), word.title())} | {"NaN"})
IS_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$").match
# As people type them: `March 20, 2024` with no quotes, and `2024-03-20 - Fed meeting` with no separator.
TYPED_LINES = {
    rb"(?m)((?:^|,) ?[A-Z][a-z]{2,8}\.? \d\d?(?:st|nd|rd|th)?), (\d{4})\b": rb"\1 \2",
    rb"(?m)^(\d+[-/.]\d+[-/.]\d+):? +(?:[-#] *)?([A-Za-z][A-Za-z &'-]*)(?=\r?$)": rb"\1\t\2",
}
LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")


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
    data, guessed = as_utf8(data, source, options.encoding)
    try:
        return replace(_read(data, source, name, options), encoding=guessed)
    except (csv.Error, pa.ArrowInvalid, UnicodeError) as error:
        way_out = "Look for a quote that is never closed, or give --encoding."
        raise InputError(f"{source} is not a table: {str(error)[:100]}. {way_out}") from None


def _read(data: Content, source: str, name: str, options: ReadOptions) -> RawTable:
    if data[:1000].count(0) > 100:
        raise InputError(f"{source} is not a table, or is UTF-16 without its mark, and needs --encoding utf-16-le.")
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
    preamble = "".join(lines[: first_row - 1])
    start, notes = len(preamble.encode()), [*header.notes]
    if any(f'{separator} "' in line for line in lines):  # Arrow takes a quote only straight after a separator
        data, start = re.sub(f'(?<=[{separator}]) +"'.encode(), b'"', data[start:]), 0
    table = RawTable(source=source, name=name, labels=header.labels, tickers=header.tickers, columns=[], notes=notes)
    table = replace(table, first_row=first_row, separator=found, preamble=preamble[:10_000])
    parse = partial(_parse, data, start, separator)
    return replace(table, columns=_columns(parse, separator, _types(header, rows[header.start :], options), table))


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


def _parse(data: Content, start: int, separator: str, types: list[Any], on_uneven: Callable[[Any], str]) -> pa.Table:
    names = [str(position) for position in range(len(types))]
    is_text = set(types) == {pa.string()}  # then rows are counted, which threads cannot do
    block = max(LONGEST_LINE if is_text else 1 << 20, min(len(types) << 14, 1 << 30))  # many rows, however wide
    reading = csv_io.ReadOptions(column_names=names, use_threads=len(data) > block and not is_text, block_size=block)
    # Empty lines are kept, so that row numbers are the file's.
    parsing = csv_io.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=on_uneven)
    parsing.newlines_in_values = data.find(b'"', start) >= 0
    converting = csv_io.ConvertOptions(column_types=dict(zip(names, types, strict=True)), null_values=NULLS)
    return csv_io.read_csv(pa.BufferReader(pa.py_buffer(data)[start:]), reading, parsing, converting)


def _columns(parse: Callable[..., pa.Table], separator: str, types: list[Any], table: RawTable) -> list[Any]:
    """Converted as they are read if every row fits the types; else as text, with uneven rows filled out."""
    remarks: list[str] = []
    uneven: dict[int, list[str]] = {}

    def skip_remark(row: Any) -> str:
        return "skip" if len(row.text) < 2000 and _is_remark(row.text.split(separator), remarks) else "error"

    def set_aside(row: Any) -> str:
        cells = next(split_lines([row.text], separator), [])
        uneven[row.number - 1] = [] if _is_remark(cells, remarks) else cells
        return "skip"

    try:
        columns = parse(types, skip_remark).columns
    except pa.ArrowInvalid:
        columns = _filled_out(parse([pa.string()] * len(types), set_aside), uneven, table).columns
    for position, column in enumerate(columns):  # one by one, so that each frees its chunks
        columns[position] = column.combine_chunks() if pa.types.is_primitive(column.type) else column
    if remarks:
        table.notes.append(f"left out lines of text, such as {shown(min(remarks))}.")
    return list(columns)


def _filled_out(even: pa.Table, uneven: dict[int, list[str]], table: RawTable) -> pa.Table:
    width = even.num_columns
    for place, row in uneven.items():
        if any(cell.strip() for cell in row[width:]):
            problem = f"{len(row)} cells, where the table has {width} columns. A value with a separator needs quotes."
            raise InputError(f"{table.source}, row {table.row_number(place)}: {problem}")
    if short := [table.row_number(place) for place, row in uneven.items() if 0 < len(row) < width]:
        table.notes.append(f"{len(short):,} rows end early, from row {short[0]}; their last cells are read as missing.")
    rows = [dict(zip(even.column_names, row + [""] * width, strict=False)) for row in uneven.values()]
    order = np.argsort(np.isin(np.arange(len(even) + len(rows)), list(uneven)), kind="stable").argsort()
    return pa.concat_tables([even, pa.Table.from_pylist(rows, even.schema)]).take(order) if rows else even
