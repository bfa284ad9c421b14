"""Tables that must be turned or cut before their columns can be read: series in rows, and several tables."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foretape.data.names import field_and_symbol, folded, role_of
from foretape.io.readers.numbers import decimal_mark, is_text, parse_numbers
from foretape.io.readers.table import RawTable, cell_text, kind_of

OF_ONE_ROW = re.compile(r"(?i)\b(start|end|open|close|entry|exit)")  # two dates of one thing, not of two series
MOST_TITLE_ROWS = 5


def upright(table: RawTable) -> RawTable:
    """A table with one series a row, as M4 has it, turned to have one a column. Any other comes back as it is."""
    kinds = table.kinds
    if len(kinds) < 8 or "text" not in kinds or "date" in kinds or len(table) > 100_000:
        return table
    start = len(kinds) - kinds[::-1].index("text")
    labels = table.labels[start:]
    dated = all(kind_of(label) == "date" for label in labels)
    numbered = all(re.fullmatch(r"([VFd]_?)?\d+", label) for label in labels)
    if len(labels) < 7 or not (dated or numbered or (len(labels) > 30 and not any(labels))):
        return table
    decimal = decimal_mark(table.columns[start:], table.separator)[0]
    series = np.array([parse_numbers(column, decimal)[0] for column in table.columns[start:]]).T.copy()
    texts = [column.to_pylist() for column, kind in zip(table.columns, kinds, strict=True) if kind == "text"]
    rows = [str(name) for name in max(texts, key=lambda names: len(set(names)))]
    columns = [pa.array(labels) if dated else pa.array(range(len(labels))), *map(pa.array, series)]
    if "close" in map(folded, rows):  # the rows are one symbol's open, close and so on
        return replace(table, labels=["time", *rows], columns=columns)
    return replace(table, labels=["time"] + ["close"] * len(rows), tickers=["", *rows], columns=columns)


def first_table(table: RawTable) -> RawTable:
    """Without further tables below it: under the same header, they start its dates again, or spell them otherwise."""
    key, last = table.kinds.index("date") if "date" in table.kinds else 0, len(table.labels) - 1
    if table.typed or not (table.labels[last] and is_text(table.columns[last])):
        return table
    headers = np.flatnonzero(pc.equal(pc.utf8_trim_whitespace(table.columns[last].cast("string")), table.labels[last]))
    if not len(headers) or not 2 < (end := int(headers[0])) < len(table) - 1:
        return table
    first, second, next_first = (cell_text(table.columns[key][n].as_py()).strip() for n in (0, 1, end + 1))
    starts_again = first == next_first != second and np.append(headers, len(table))[1] <= 2 * end + MOST_TITLE_ROWS
    if not (starts_again or (first.isdigit() and next_first.isdigit() and len(first) > len(next_first) == 4)):
        return table
    table.notes.append(f"read the first table, and not those from row {table.row_number(end)} on.")
    return table.head(end)


def side_by_side(table: RawTable) -> list[RawTable]:
    """A table for each series, where each has its own dates beside it, as terminals and spreadsheets lay them out."""
    starts = [column for column, kind in enumerate(table.kinds) if kind == "date"]
    blocks = [
        [start, *(column for column in range(start, stop) if table.kinds[column] == "number")]
        for start, stop in pairwise([*starts, len(table.labels)])
    ]
    if len(blocks) < 2 or min(map(len, blocks)) < 2 or "text" in table.kinds[: starts[0]]:
        return [table]
    dates, values = ([table.labels[block[place]] for block in blocks] for place in (0, 1))
    fields = {tuple(_field(table.labels[column]) for column in block[1:]) for block in blocks}
    is_named_alike = _are_alike(dates) or _are_alike(values) or all(map(all, fields))
    is_bare = not any(table.labels) and len(blocks[0]) > 2
    if len(fields) > 1 or not is_named_alike or is_bare or any(map(OF_ONE_ROW.search, dates)):
        return [table]

    def name(number: int) -> str:
        ticker = table.tickers[blocks[number][1]] if table.tickers else ""
        label = values[number] if _are_alike(dates) or not _are_alike(values) else dates[number]
        pair = field_and_symbol(label)
        own = "" if _are_alike(dates) and _are_alike(values) and role_of(values[0]) else pair[1] if pair else label
        return ticker or own or f"{table.name}_{number + 1}"

    return [
        replace(
            table,
            name=name(number),
            labels=["date", *(_field(table.labels[column]) or table.labels[column] for column in block[1:])],
            columns=[table.columns[column] for column in block],
            tickers=None,
            notes=table.notes if not number else [],
        )
        for number, block in enumerate(blocks)
    ]


def _field(label: str) -> str | None:
    return role_of(label) or (role_of(pair[0]) if (pair := field_and_symbol(label)) else None)


def _are_alike(labels: list[str]) -> bool:
    return len({re.sub(r"\.\d+$", "", label).lower() for label in labels}) == 1  # pandas makes the second `Date.1`
