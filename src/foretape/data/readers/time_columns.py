"""Finding the columns that tell the time."""

import numpy as np

from foretape.data.readers import names
from foretape.data.readers.dates import split_stamp
from foretape.data.readers.numbers import parse_numbers
from foretape.data.readers.options import ReadOptions, listed
from foretape.data.readers.stamps import number_spelling
from foretape.data.readers.table import RawTable

UNNAMED = 10_000  # the rank of dates under a name that says nothing
CLOCK_NAMES = ("time", "hour", "hhmm", "hhmmss", "minute", "zeit", "uhrzeit", "heure", "hora", "czas", "时间", "время")


def find_time(
    table: RawTable, labels: list[str], options: ReadOptions, taken: set[int], events: bool = False
) -> tuple[int, ...]:
    """One column, a date and a time of day, or a year, month and day. None for undated data."""
    if options.time:
        return tuple(table.find(label, "--time") for label in listed(options.time))
    kinds, folded = table.kinds, [names.folded(label) for label in labels]
    ranks = {}
    for column, label in enumerate(labels):
        found = names.meaning(label, events)
        if column in taken or (events and found and found.role == "announced"):
            continue
        if events and found and found.role == "date":
            ranks[column] = found.rank
        elif (found := names.meaning(label)) and found.role == "time":
            ranks[column] = found.rank + 1000 * events
        elif kinds[column] == "date":
            ranks[column] = UNNAMED
    dated = sorted((column for column in ranks if kinds[column] == "date"), key=ranks.__getitem__)
    numbered = sorted((column for column in ranks if kinds[column] == "number"), key=ranks.__getitem__)
    parts = [column for part in ("year", "month", "day") for column in numbered if folded[column] == part]
    if not dated and [folded[column] for column in parts[:2]] == ["year", "month"]:
        return tuple(parts)
    spellings = {column: _spelling(table, column, labels[column]) for column in numbered}
    numeric_dates = [column for column in numbered if spellings[column] not in (None, "count")]
    # Other dates, such as an expiry, yield to a named column of numbers.
    named = [column for column in dated if ranks[column] < UNNAMED]
    candidates = named or numeric_dates or dated or _unnamed(table, labels, taken)
    if not candidates:
        unread = [
            column
            for column in ranks
            if kinds[column] == "text" or (folded[column] == "date" and kinds[column] != "empty")
        ]
        counts = [column for column in numbered if spellings[column] and not unread]
        return tuple(counts or unread or numbered)[:1]
    best = candidates[0]
    if _has_hours(table, best):
        return (best,)
    for column in range(len(labels)):
        is_beside = not labels[column] and column == best + 1
        if kinds[column] == "clock" and (column in ranks or folded[column] in CLOCK_NAMES or is_beside):
            return best, column
        if column == best or column not in ranks:
            continue
        if folded[column] in CLOCK_NAMES and kinds[column] == "number" and column not in numeric_dates:
            return best, column
        if folded[column] in ("time", "timestamp") and _has_hours(table, column):
            return (column,)
    return (best,)


def _spelling(table: RawTable, column: int, label: str) -> str | None:
    return number_spelling(parse_numbers(table.columns[column][:2000], ".")[0], label)


def _unnamed(table: RawTable, labels: list[str], taken: set[int]) -> list[int]:
    """A first column of numbers is the time if they are dates of some spelling, in order."""
    column = next((column for column, kind in enumerate(table.kinds[:2]) if kind == "number"), None)
    if column is None or column in taken or len(labels) < 2 or names.role_of(labels[column]):
        return []
    numbers = parse_numbers(table.columns[column][:2000], ".")[0]
    spelling, steps = number_spelling(numbers, ""), np.diff(numbers[np.isfinite(numbers)])
    in_order = not len(steps) or max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.95
    is_serial = spelling == "serial" and len(steps) > 8 and np.median(np.abs(steps)) <= 1
    is_epoch = spelling == "epoch" and not (numbers[:1] < 3e8).any()
    return [column] if (spelling or "").startswith("yyyymmdd") or (in_order and (is_serial or is_epoch)) else []


def _has_hours(table: RawTable, column: int) -> bool:
    if table.kinds[column] == "number":
        return _spelling(table, column, table.labels[column]) in ("epoch", "yyyymmddhhmm", "yyyymmddhhmmss")
    cells = table.columns[column].take(np.arange(0, len(table), 1 + len(table) // 7)).to_pylist()
    return any(split_stamp(str(cell))[1].strip("0:.") for cell in cells if cell is not None)
