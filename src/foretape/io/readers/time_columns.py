"""Finding the columns that tell the time."""

import re
from itertools import takewhile

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data import names
from foretape.data.dates import parse_clock, split_stamp
from foretape.io.readers.numbers import parse_numbers
from foretape.io.readers.options import ReadOptions, listed
from foretape.io.readers.stamps import COMPACT, number_spelling
from foretape.io.readers.table import RawTable

HINTED, UNNAMED = 9_000, 10_000  # the ranks of dates under a name that only hints at them, or says nothing
ANNOUNCED, UNTIMELY = 20_000, 30_000
# An event is not known at the end of the period that it reports on.
UNTIMELY_NAME = re.compile(r"period|fiscal|quarter|month|year|pends|pay|record|^end")
HINT = re.compile(r"(?!.*(expir|matur|updat)).*(date|time|dt|start|stamp)")
CLOCK_NAMES = frozenset(names.words("time hour hhmm hhmmss minute zeit uhrzeit heure hora ora czas 时间 時刻 время"))
WITHIN_THE_BAR = frozenset({"last", "high", "low", "update", "updated"})  # as in `Last Trade Time`
DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")


def find_time(
    table: RawTable, labels: list[str], options: ReadOptions, taken: set[int], events: bool = False
) -> tuple[int, ...]:
    """One column, a date and a time of day, or a year, a month and so on. None for undated data."""
    if options.time:
        return tuple(table.find(label, "--time") for label in listed(options.time))
    kinds, folded = table.kinds, [names.folded(label) for label in labels]
    free = [column for column in range(len(labels)) if column not in taken]
    ranks = {column: rank for column in free if (rank := _rank(table, column, labels[column], events)) is not None}
    dated = sorted((column for column in ranks if kinds[column] == "date"), key=ranks.__getitem__)
    numbered = sorted((column for column in ranks if kinds[column] == "number"), key=ranks.__getitem__)
    parts = tuple(map(folded.index, takewhile(folded.__contains__, DATE_PARTS)))
    if not dated and len(parts) > 1 and kinds[parts[0]] == "number":
        return parts
    spellings = {column: _spelling(table, column, labels[column]) for column in numbered}
    numeric_dates = [column for column in numbered if spellings[column] not in (None, "count")]
    # Other dates, such as an expiry, yield to a named column of numbers.
    named = [column for column in dated if ranks[column] < HINTED]
    hinted = [column for column in numeric_dates if ranks[column] >= HINTED]
    numeric_dates = [column for column in numeric_dates if column not in hinted]
    candidates = named or numeric_dates or dated or hinted or _unnamed(table, labels, free)
    if not candidates:
        unread = [c for c in ranks if kinds[c] == "text" or (folded[c] == "date" and kinds[c] != "empty")]
        counts = [column for column in numbered if spellings[column] and not unread]
        return tuple(counts or unread or numbered)[:1]
    best, *rest = candidates
    if events and rest and HINTED <= ranks.get(best, 0) == ranks.get(rest[0]):
        both = f"{table.title(best)} and {table.title(rest[0])}"
        raise InputError(f"{table.source} has dates in {both}. Give each event a row, and head its date `date`.")
    if _has_hours(table, best):
        return (best,)
    for column in (column for column in free if column != best):
        words = set(names.words(labels[column]))
        is_named = words & CLOCK_NAMES and not words & WITHIN_THE_BAR
        is_beside = not labels[column] and column == best + 1
        if kinds[column] == "clock" and (column in ranks or is_named or is_beside):
            return best, column
        if folded[column] in ("time", "timestamp") and kinds[column] != "text" and _has_hours(table, column):
            return (column,)
        if folded[column] in CLOCK_NAMES and _may_be_clock(table, column):
            return best, column
    return (best,)


def _rank(table: RawTable, column: int, label: str, events: bool) -> int | None:
    """How well a column's name suits the time, the best lowest. None if it cannot be the time."""
    if events and (found := names.meaning(label, True)) and found.role in ("date", "announced"):
        return found.rank if found.role == "date" else ANNOUNCED
    if events and table.kinds[column] == "date" and UNTIMELY_NAME.search(names.folded(label)):
        return UNTIMELY
    if (found := names.meaning(label)) and found.role == "time":
        return found.rank + 1000 * events
    kind, is_hinted = table.kinds[column], HINT.match(names.folded(label))
    if kind == "date":
        return HINTED if is_hinted else UNNAMED
    return HINTED if kind == "number" and is_hinted and _are_times(table, column) else None


def _may_be_clock(table: RawTable, column: int) -> bool:
    """Times of day that look like something else: 1330, or 13.30.00."""
    if table.kinds[column] == "number":
        return _spelling(table, column, "") in (None, "count", "serial", "yyyymm")
    return table.kinds[column] == "date" and parse_clock(str(table.columns[column][0].as_py())) is not None


def _spelling(table: RawTable, column: int, label: str) -> str | None:
    return number_spelling(_first_numbers(table, column), label)


def _unnamed(table: RawTable, labels: list[str], free: list[int]) -> list[int]:
    """Columns of numbers that are dates of some spelling, in order. Under a header, only the first may be."""
    numbers = [c for c in free[:30] if table.kinds[c] == "number" and names.role_of(labels[c]) in (None, "symbol")]
    found = [column for column in numbers if len(labels) > 1 and _are_times(table, column)]
    first = [column for column in found[:1] if column == numbers[0] and column < 3]
    epochs = {column: _first_numbers(table, column) for column in found if _spelling(table, column, "") == "epoch"}
    if any(labels) or (first and first[0] not in epochs):
        return first
    # Trades may have their time anywhere. An id has fewer digits than milliseconds, and goes up by one at each row.
    seconds = [c for c, its in epochs.items() if 1e9 < its[0] < 2.2e9 and (abs(np.diff(its)) != 1).any()]
    return [column for column, its in epochs.items() if its[0] > 1e11] or seconds[:1] or first


def _first_numbers(table: RawTable, column: int) -> Array:
    numbers = parse_numbers(table.columns[column][:2000], ".")[0]
    return np.asarray(numbers[np.isfinite(numbers)])


def _are_times(table: RawTable, column: int) -> bool:
    numbers = _first_numbers(table, column)
    spelling, steps = number_spelling(numbers, ""), np.diff(numbers)
    in_order = not len(steps) or max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.95
    is_serial = spelling == "serial" and len(steps) > 8 and np.median(np.abs(steps)) <= 1
    is_epoch = spelling == "epoch" and numbers[0] > 3e8
    is_monthly = spelling == "yyyymm" and len(steps) > 2 and np.median(np.abs(steps)) <= 3 and not table.labels[column]
    return (spelling or "").startswith("yyyymmdd") or bool(in_order and (is_serial or is_epoch or is_monthly))


def _has_hours(table: RawTable, column: int) -> bool:
    if table.kinds[column] == "number":
        return _spelling(table, column, table.labels[column]) in ("epoch", *COMPACT[2:])
    cells = table.columns[column].take(np.arange(0, len(table), 1 + len(table) // 7)).to_pylist()
    return any(split_stamp(str(cell))[1].strip("0:.") for cell in cells if cell is not None)
