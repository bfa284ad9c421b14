"""Which column is what: decided by name, and by content where the names say nothing."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations
from typing import NamedTuple, final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data.panel import BAR_COLUMNS
from foretape.data.readers import names
from foretape.data.readers.numbers import decimal_mark, parse_numbers
from foretape.data.readers.options import ReadOptions, listed
from foretape.data.readers.stamps import NO_TIME, read_stamps
from foretape.data.readers.symbols import coded
from foretape.data.readers.table import RawTable, kind_of
from foretape.data.readers.time_columns import find_time

ROWS_SAMPLED = 500
OHLC = ("open", "high", "low", "close")
ROW_NUMBERS = re.compile(r"(unnamed\d*|index|level0|row|no|nr|sno|srno|id|)$")


class Value(NamedTuple):
    column: int
    name: str
    symbol: str | None = None  # in a wide table


@final
@dataclass(frozen=True)
class Layout:
    time: tuple[int, ...]
    symbol: tuple[int, ...]
    values: tuple[Value, ...]

    @property
    def is_wide(self) -> bool:
        return self.values[0].symbol is not None


def upright(table: RawTable) -> RawTable:
    """A table with one series a row, as M4 has it, turned to have one a column. Any other comes back as it is."""
    kinds, labels = table.kinds, table.labels[1:]
    if len(kinds) < 8 or kinds[0] != "text" or set(kinds[1:]) - {"number", "empty"} or len(table) > 100_000:
        return table
    dated = all(kind_of(label) == "date" for label in labels)
    numbered = all(re.fullmatch(r"([VFd]_?)?\d+", label) for label in labels)
    if not (dated or numbered or (len(labels) > 30 and not any(labels))):
        return table
    series = np.array([parse_numbers(column, ".")[0] for column in table.columns[1:]]).T.copy()
    symbols = [str(name) for name in table.columns[0].to_pylist()]
    columns = [pa.array(labels) if dated else pa.array(range(len(labels))), *map(pa.array, series)]
    return replace(table, labels=["time"] + ["close"] * len(symbols), tickers=["", *symbols], columns=columns)


def find_layout(table: RawTable, options: ReadOptions) -> Layout:
    labels = _spelled_out(table.labels)
    chosen = {name: table.find(label, "--column") for name, label in options.columns.items()}
    symbol = tuple(table.find(label, "--symbol") for label in listed(options.symbol))
    time = find_time(table, labels, options, taken={*chosen.values(), *symbol})
    free = [c for c in range(len(labels)) if c not in (*time, *symbol, *chosen.values())]
    if not time and not table.typed and len(labels) > 1:
        table.notes.append("found no dates, so the bars are numbered; --time names their column.")
    if not symbol and table.tickers is None:
        symbol = _find_symbol(table, labels, free, time)

    def sample(column: int) -> Array:
        """Some of a column's numbers, oldest first."""
        cells = table.columns[column][:ROWS_SAMPLED]
        numbers = parse_numbers(cells, options.decimal or decimal_mark([cells], table.separator)[0])[0]
        return numbers[::-1] if is_newest_first() else numbers

    @cache
    def is_newest_first() -> bool:
        times = read_stamps(table, time, options.date_order).micros if time else np.zeros(1)
        return bool(np.sign(np.diff(times[times != NO_TIME][:ROWS_SAMPLED])).sum() < 0)

    def is_value(column: int) -> bool:
        role, kind = names.role_of(labels[column]), table.kinds[column]
        if kind == "number" and len(table) > 2 and len(labels) > 1 and ROW_NUMBERS.match(names.folded(labels[column])):
            steps = np.diff(parse_numbers(table.columns[column][:ROWS_SAMPLED], ".")[0])
            return not (np.abs(steps) == 1).all() and not (any(labels) and column == 0 and time)
        return role not in ("time", "symbol") if kind in ("number", "empty") else role in BAR_COLUMNS and kind == "text"

    free = [column for column in free if column not in symbol and is_value(column)]
    if table.tickers is not None:
        values = _by_ticker({c: (labels[c], table.tickers[c]) for c in (*free, *chosen.values())}, table, options)
    else:
        values = _values(table, labels, free, chosen, bool(symbol), sample)
    if not values:
        way_out = "Check its separator, or name the column with --column close=NAME."
        raise InputError(f"{table.source} has no column of numbers. {way_out}")
    return Layout(time, symbol, tuple(values))


def _spelled_out(labels: list[str]) -> list[str]:
    """One letter stands for a name only beside the others, as C and V are also tickers."""
    if not {"o", "h", "l", "c"} <= {label.lower() for label in labels} or len(labels) > 12:
        return labels
    return ["symbol" if label == "T" and "t" in labels else names.LETTERS.get(label.lower(), label) for label in labels]


def _find_symbol(table: RawTable, labels: list[str], free: list[int], time: tuple[int, ...]) -> tuple[int, ...]:
    def distinct(column: int) -> int:
        return len(pc.unique(table.columns[column]))

    named = [(found.rank, c) for c in free if (found := names.meaning(labels[c])) and found.role == "symbol"]
    for _, column in sorted(named):
        name, kind = names.folded(labels[column]), table.kinds[column]
        is_serial = kind == "number" and name in ("id", "name") and distinct(column) in (1, len(table))
        if not is_serial and (kind != "empty" or "NA" in coded(table.columns[column])[0]):  # NA is also a bank
            return (column,)
    texts = [column for column in free if table.kinds[column] == "text" and not names.role_of(labels[column])]
    if texts[:1] == [0] and not any(labels):
        return (0,)
    if texts and len(time) == 1 and 3 * distinct(time[0]) <= 2 * len(table):
        return tuple(column for column in texts if 1 < distinct(column) <= len(table) // 2)[:1]
    return ()


def _named(table: RawTable, labels: dict[int, str], chosen: dict[str, int]) -> dict[str, int]:
    """Each bar column's best-named candidate. One that holds nothing, or only zeros, gives way to another."""
    candidates: dict[str, list[tuple[int, int]]] = {}
    for column, label in labels.items():
        if (found := names.meaning(label)) and found.role in BAR_COLUMNS:
            candidates.setdefault(found.role, []).append((found.rank, column))
    roles = {}
    for role, ranked in candidates.items():
        columns = [column for _, column in sorted(ranked)]
        useful = (c for c in columns if len(columns) == 1 or role != "volume" or not _is_blank(table, c))
        roles[role] = next(useful, columns[0])
    if "close" not in roles and "close" not in chosen and "adj_close" in roles:
        roles["close"] = roles.pop("adj_close")
    return roles | chosen


def _is_blank(table: RawTable, column: int) -> bool:
    values, wrong = parse_numbers(table.columns[column], ".")
    return not len(wrong) and not np.nan_to_num(values).any()


def _with_extras(roles: dict[str, int], labels: dict[int, str], table: RawTable, symbol: str | None) -> list[Value]:
    values = {name: roles[name] for name in (*BAR_COLUMNS, *roles) if name in roles}
    extras: dict[str, int] = {}
    for column, label in labels.items():
        if column not in roles.values() and table.kinds[column] in ("number", "empty" if table.typed else ""):
            base = name = names.column_name(label) or f"column_{column + 1}"
            number = 1
            while name in extras or name in values or name in (*BAR_COLUMNS, "symbol", "time", "price"):
                number += 1
                name = f"{base}_{number if number < 20 else column + 1}"
            extras[name] = column
    # By name, so that the order of a file's columns changes nothing.
    values |= extras if table.typed else dict(sorted(extras.items()))
    return [Value(column, name, symbol) for name, column in values.items()]


def _by_ticker(pairs: dict[int, tuple[str, str]], table: RawTable, options: ReadOptions) -> list[Value]:
    groups: dict[str, dict[int, str]] = {}
    for column, (label, ticker) in pairs.items():
        if ticker:
            groups.setdefault(ticker, {})[column] = label
    values = []
    for ticker, labels in groups.items():
        found = {names.folded(label): column for column, label in labels.items()}
        chosen = {name: found[key] for name, label in options.columns.items() if (key := names.folded(label)) in found}
        values += _with_extras(_named(table, labels, chosen), labels, table, ticker)
    return values


def _values(
    table: RawTable,
    every: list[str],
    free: list[int],
    chosen: dict[str, int],
    long: bool,
    sample: Callable[[int], Array],
) -> list[Value]:
    labels = {column: every[column] for column in free}
    roles = _named(table, labels, chosen)
    numbers = [column for column in free if table.kinds[column] == "number"]
    unknown = [column for column in numbers if column not in roles.values()]
    # Among many tickers, Y or PRC is one more of them.
    is_ticker = len(roles) < 3 and len(unknown) > 3 and all(label.isupper() for label in labels.values()) and not long
    if "close" in roles and (chosen or not is_ticker or names.folded(every[roles["close"]]) == "close"):
        return _with_extras(roles, labels, table, None)
    pairs = {column: pair for column in free if (pair := names.field_and_symbol(labels[column]))}
    if not long and len(pairs) > 1 and any(names.role_of(pair[0]) in ("close", "adj_close") for pair in pairs.values()):
        return _by_ticker(pairs, table, ReadOptions())
    has_stray = not long and len(set(roles) & set(OHLC)) == 1  # such as the ticker LOW
    if len(unknown) == 1 and not (table.typed and roles) and not has_stray:
        return _with_extras(roles | {"close": unknown[0]}, labels, table, None)
    # Only short tables, as among hundreds of series some four would fit by chance.
    if 4 <= len(numbers) <= 16 and (shaped := _by_content([sample(column) for column in numbers[:6]], any(every))):
        if any(every):
            table.notes.append("took open, high, low and close from their values; --column names others.")
        return _with_extras({name: numbers[at] for name, at in shaped.items()} | roles, labels, table, None)
    if len(numbers) == 2 and not any(every) and not table.typed and _is_volume(*map(sample, numbers)):
        return [Value(numbers[0], "close"), Value(numbers[1], "volume")]
    if long or len(unknown) + has_stray < 2 or len(set(roles) & set(OHLC)) > 2:
        if unknown and not table.typed:
            table.notes.append("no column is the close; name one with --column close=NAME.")
        return _with_extras(roles, labels, table, None)
    wide = [column for column in free if table.kinds[column] == "number" or labels[column]]
    return [Value(column, "close", labels[column] or str(column + 1)) for column in wide]


def _by_content(columns: list[Array], has_names: bool) -> dict[str, int] | None:
    """Among the first four columns, a high and a low bound the others, and the open follows the last close."""
    scores = {}
    for order in permutations(range(4)):
        opening, high, low, close = (columns[position] for position in order)
        known = np.isfinite(opening + high + low + close)
        bounded = (high >= np.maximum(opening, close)) & (low <= np.minimum(opening, close))
        crosses = (opening > close).any() and (opening < close).any()
        is_usual = order == (0, 1, 2, 3) and not has_names
        if known.any() and bounded[known].mean() >= 0.9 and (crosses or is_usual):
            overnight = np.nansum(np.abs(opening[1:] - close[:-1]))
            scores[order] = (is_usual, round(bounded[known].mean(), 1), -overnight)
    if not scores:
        return None
    roles = dict(zip(OHLC, max(scores, key=scores.__getitem__), strict=True))
    if len(columns) > 5 and not _is_volume(columns[roles["close"]], columns[4]) and np.nanmax(columns[4]) > 0:
        inside = (columns[4] >= columns[roles["low"]]) & (columns[4] <= columns[roles["high"]])
        is_average = inside.mean() > 0.9 and (columns[4] != columns[roles["close"]]).mean() > 0.5
        return roles | {"vwap" if is_average else "adj_close": 4, "volume": 5}
    return roles | ({"volume": 4} if len(columns) > 4 else {})


def _is_volume(price: Array, other: Array) -> bool:
    """A second price keeps nearly the same ratio to the first; a volume does not."""
    usable = (price > 0) & (other > 0)
    if usable.sum() < 3:
        return not usable.any() or not 0.2 < (other[usable] / price[usable]).mean() < 1.1
    steps = np.abs(np.diff(np.log(other[usable] / price[usable])))
    return bool(np.median(steps) > 0.05 or not np.diff(other[usable]).any())
