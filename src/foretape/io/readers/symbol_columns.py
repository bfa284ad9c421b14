"""Finding the columns that tell series apart."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foretape.core.arrays import Array
from foretape.data import names
from foretape.data.panel import BAR_COLUMNS
from foretape.io.readers.numbers import parse_numbers
from foretape.io.readers.symbols import coded
from foretape.io.readers.table import RawTable

MOST_TRIED, ROWS_JUDGED = 12, 20_000
VAGUE = ("id", "name")
FLAG_WORDS = {"true", "false", "buy", "sell"}
NAMES_A_CODE = re.compile(r"(symbol|ticker|code|\bid)$").search


def ticker_columns(table: RawTable) -> set[int]:
    """Columns whose names would mean something, but are tickers like the others: LOW, MO, COIN or DAY."""
    labels = {column: table.labels[column] for column, kind in enumerate(table.kinds) if kind == "number"}
    roles = {column: role for column, label in labels.items() if (role := names.role_of(label))}
    fields = [labels[column] for column, role in roles.items() if role in BAR_COLUMNS]
    fewest_others = 4 if {"close", "volume"} & set(roles.values()) else 1
    others = sum(label.isupper() for column, label in labels.items() if column not in roles)
    if others < fewest_others or not all(label.isupper() and len(label) < 5 and label != "HIGH" for label in fields):
        return set()
    return {c for c, role in roles.items() if labels[c].isupper() and (role in BAR_COLUMNS or _has_fractions(table, c))}


def _has_fractions(table: RawTable, column: int) -> bool:
    numbers = parse_numbers(table.columns[column], ".")[0]
    return bool(np.nansum(numbers % 1)) and np.nanmedian(numbers) < 20_000  # above that, they may be serial dates


def find_symbol(table: RawTable, labels: list[str], free: list[int], time: tuple[int, ...]) -> tuple[int, ...]:
    named = [(found.rank, c) for c in free if (found := names.meaning(labels[c])) and found.role == "symbol"]
    for _, column in sorted(named):
        name, kind = names.folded(labels[column]), table.kinds[column]
        is_serial = name == "id" and names_rows(table, column, time)
        is_serial = is_serial or (kind == "number" and name in VAGUE and _distinct(table, column) in (1, len(table)))
        if not is_serial and (kind != "empty" or "NA" in coded(table.columns[column])[0]):  # NA is also a bank
            return (column,)
    texts = [column for column in free if table.kinds[column] == "text" and not names.role_of(labels[column])]
    texts = [c for c in texts if {str(cell).lower() for cell in table.columns[c][:50].to_pylist()} - FLAG_WORDS]
    if texts[:1] == [0] and not any(labels) and not names_rows(table, 0, time):
        return (0,)
    codes = [column for column in free if NAMES_A_CODE(" ".join(names.words(labels[column])))]
    codes = [column for column in codes if not names_rows(table, column, time)]
    if (codes or texts) and time and 3 * _distinct(table, *time) <= 2 * len(table):
        # Times repeat, so a column may tell series apart. The side of a trade does not leave one row for each time.
        for column in (codes + texts)[: 2 * MOST_TRIED]:
            if _distinct(table, column) <= len(table) // 2 and _distinct(table, column, *time) >= 0.9 * len(table):
                return (column,)
    return ()


def names_rows(table: RawTable, column: int, time: tuple[int, ...]) -> bool:
    """As a trade's id does. In a table of a date or two, each row may well be a symbol."""
    some = table.head(ROWS_JUDGED)
    return bool(time) and 2 * _distinct(some, column) > len(some) and _distinct(some, *time) > max(2, len(some) / 1000)


def _distinct(table: RawTable, *columns: int) -> int:
    part = pa.table({str(column): table.columns[column] for column in columns})
    return len(part.unify_dictionaries().group_by(part.column_names).aggregate([]))


def telling_columns(table: RawTable, symbol: tuple[int, ...], others: list[int], time: Array) -> list[int] | None:
    """The columns that, as the symbol, would leave no two rows at one time; None if there are none."""
    few = [c for c in others[:50] if 1 < len(pc.unique(table.columns[c])) <= max(2, len(table) // 3)][:MOST_TRIED]
    keys = pd.DataFrame({-1: time} | {column: coded(table.columns[column])[1] for column in (*symbol, *few)})
    if not few or keys.duplicated([-1, *symbol, *few]).mean() > 0.01:
        return None
    clashes = keys.duplicated([-1, *symbol, *few]).sum()
    if len(keys[[*symbol, *few]].drop_duplicates()) * 3 <= len(keys) and len(few) < 3:
        return [*symbol, *few]  # all of them describe the series, though fewer might do today
    for column in reversed(few[:]):
        if keys.duplicated([-1, *symbol, *(other for other in few if other != column)]).sum() == clashes:
            few.remove(column)
    return [*symbol, *few] if few else None
