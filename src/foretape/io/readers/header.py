"""Finding the table among a file's first rows: titles, one to three header rows, then the data."""

import re
from bisect import bisect
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from foretape.data.names import meaning, role_of
from foretape.io.readers.numbers import MISSING
from foretape.io.readers.table import Kind, kind_of, shown

ROWS_SEARCHED = 100
ROWS_COMPARED = 9
STARTS_AS_A_DATE = re.compile(r"\d{4}[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d")


class Header(NamedTuple):
    labels: list[str]
    tickers: list[str] | None
    start: int  # the first row of data
    notes: tuple[str, ...] = ()


def is_comment(row: list[str]) -> bool:
    first = row[0].strip() if row else ""
    return first.startswith(("#", "```")) and first.lower() not in MISSING and (len(first) > 1 or len(row) == 1)


def known_names(row: list[str]) -> int:
    return sum(bool(meaning(cell) or meaning(cell, True)) for cell in row[:50] if cell and not cell[-1].isdigit())


def find_header(rows: list[list[str]]) -> Header:
    """Data starts at the first row that is shaped like the later ones. The header is the best-named row above it."""
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [number for number, row in enumerate(rows) if any(row)]
    body = [rows[number] for number in filled if not is_comment(rows[number])][-ROWS_COMPARED:]
    key, kind = _key_column(body)

    def is_data(number: int) -> bool:
        row = rows[number]
        if kind == "text":
            return number != filled[0] and not is_comment(row)
        return key < len(row) and not is_comment(row) and kind_of(row[key]) == kind

    start = next(filter(is_data, filled), len(rows))
    best_above = max([1, *(known_names(rows[number]) for number in filled if number < start)])
    worded = (n for n in filled if n > start and not "".join(rows[n][key : key + 1])[:1].isdigit())
    for below in (n for n in worded if known_names(rows[n]) > best_above and not is_data(n)):
        data = list(filter(is_data, filled))
        # What looked like data was a title, such as the day of the export, or a summary.
        if below < start + 6 or (best_above > 1 and 2 * bisect(data, below) < len(data)):
            start = next((number for number in data if number > below), len(rows))
            break
    width = max(Counter(len(row) for row in body).most_common(1), default=(0, 0))[0]
    above = [rows[number] for number in filled if number < start]
    above = [row for row in above if not is_comment(row) or (len(row) == width > 1 and known_names(row) > 1)]
    above = _below_summaries(above)
    used = sum(any(position < len(row) and row[position] for row in body) for position in range(min(width, 50)))
    candidates = [n for n, row in enumerate(above) if 2 * _filled(row) >= used - (not row[0]) or known_names(row) > 1]
    if not candidates:
        return Header([""] * width, None, start)
    known = {n: known_names(above[n]) for n in candidates}
    dated = [n for n in candidates if known[n] > 1 and role_of("".join(above[n][key : key + 1])) == "time"]
    best = max(dated or candidates, key=lambda n: (min(known[n], 3), _filled(above[n]), known[n], n))
    labels = above[best]
    if kind == "date" and key < len(labels) and STARTS_AS_A_DATE.match(labels[key]) and not known_names(labels):
        return Header([""] * width, None, rows.index(labels))  # a first row with a slip in it, which must not be lost
    is_one_short = len(labels) == width - 1 > key and body[-1][-1] and kind == "date"
    if is_one_short and role_of(labels[key]) != "time" and known_names(labels):
        labels = ["", *labels]  # R leaves out the name of the row names
    width = max(width, max((position + 1 for position, label in enumerate(labels) if label), default=0))
    labels = _padded(labels, width)
    neighbours = [(n > best, _padded(above[n], width)) for n in (best + 1, best - 1, best - 2) if 0 <= n < len(above)]
    tickers = next(filter(None, (_tickers(labels, row, is_below) for is_below, row in neighbours)), None)
    if best < len(above) - 1 and _filled(above[-1]) == 1 and key < len(above[-1]) and above[-1][key]:
        labels[key] = above[-1][key]  # pandas puts the index's name on a row of its own
    undated = [row for row in above[best + 1 :] if any(kind_of(cell) == "number" for cell in row[:50])]
    notes = [f"left out a row with no date, below the header: {shown(' '.join(row))}." for row in undated[:1]]
    return Header(labels, tickers, start, () if tickers else tuple(notes))


def _below_summaries(above: list[list[str]]) -> list[list[str]]:
    """Rows with figures in them belong to another table, if a header comes after them."""
    figures = [n for n, row in enumerate(above[:-1]) if any(kind_of(cell) in ("number", "date") for cell in row[:50])]
    rest = above[figures[-1] + 1 :] if figures else above
    is_header = (_filled(row) > 1 and (known_names(row) > 1 or role_of(row[0]) == "time") for row in rest)
    return rest if any(is_header) else above


def _key_column(body: list[list[str]]) -> tuple[int, Kind]:
    """The column that tells data from other rows: the first of dates, else the first of numbers."""
    wanted: Kind
    for wanted in ("date", "number"):
        for position in range(min(max(map(len, body), default=0), 50)):
            kinds = [kind_of(row[position]) for row in body if position < len(row)]
            if 3 * kinds.count(wanted) >= len(body) or (wanted == "date" and kinds.count(wanted) > 1):
                return position, wanted
    return 0, "text"


def _filled(row: list[str]) -> int:
    return sum(cell not in ("", "-") for cell in row)


def _padded(row: list[str], width: int) -> list[str]:
    return (row + [""] * width)[:width]


def _carried(earlier: str, cell: str) -> str:
    """A merged cell names those to its right."""
    return cell or earlier


def _tickers(labels: list[str], row: list[str], is_below: bool) -> list[str] | None:
    """The row beside the names, if it gives each column's symbol."""
    roles = [role_of(label) for label in labels[1:]]
    cells = [cell for cell, label in zip(row[1:], labels[1:], strict=True) if label]
    if role_of(row[0]) == "symbol" and all(cells):
        return row
    are_fields = all(role_of(cell) for cell in cells if cell)  # the names again, in other words
    if max(roles.count("close"), roles.count("adj_close")) > 1 and len({*row} - {""}) > 1 and not are_fields:
        return list(accumulate(row, _carried))
    is_one_ticker = is_below and "volume" in roles and len(set(cells)) == 1 and kind_of(cells[0]) == "text"
    return row if is_one_ticker else None
