"""Which column is what: decided by name, and by content where the names say nothing."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data import names
from foretape.data.panel import BAR_COLUMNS
from foretape.io.readers.by_content import bar_roles, trade_roles
from foretape.io.readers.numbers import decimal_mark, parse_numbers
from foretape.io.readers.options import ReadOptions, listed
from foretape.io.readers.stamps import read_stamps
from foretape.io.readers.symbol_columns import find_symbol, ticker_columns
from foretape.io.readers.symbols import read_symbols
from foretape.io.readers.table import RawTable
from foretape.io.readers.time_columns import find_time

ROWS_SAMPLED = 500
MOST_TRIED_BY_CONTENT = 24
ADJUSTED = re.compile(r"(?i)^adj(usted)?[\W_]*")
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


def find_layout(table: RawTable, options: ReadOptions) -> Layout:
    labels = _spelled_out(table.labels)
    chosen = {name: table.find(label, "--column") for name, label in options.columns.items()}
    symbol = tuple(table.find(label, "--symbol") for label in listed(options.symbol))
    tickers = set() if chosen or symbol else ticker_columns(table)
    time = find_time(table, labels, options, taken={*chosen.values(), *symbol, *tickers})
    free = [c for c in range(len(labels)) if c not in (*time, *symbol, *chosen.values())]
    if not time and not table.typed and len(labels) > 1:
        table.notes.append("found no dates, so the bars are numbered; --time names their column.")
    if not symbol and table.tickers is None:
        symbol = find_symbol(table, labels, [column for column in free if column not in tickers], time)

    @cache
    def sampled_rows() -> Array:
        """Some rows of one symbol, oldest first."""
        codes = read_symbols(table, symbol)[1]
        rows = np.flatnonzero(codes == np.bincount(codes).argmax())[:ROWS_SAMPLED]
        times = read_stamps(table, time, options.date_order).micros[rows] if time else rows
        return rows.take(np.argsort(times, kind="stable"))

    def sample(column: int) -> Array:
        cells = table.columns[column].take(sampled_rows())
        return parse_numbers(cells, options.decimal or decimal_mark([cells], table.separator)[0])[0]

    def is_value(column: int) -> bool:
        role, kind = names.role_of(labels[column]), table.kinds[column]
        if kind == "number" and len(table) > 2 and len(labels) > 1 and ROW_NUMBERS.match(names.folded(labels[column])):
            steps = np.diff(parse_numbers(table.columns[column][:ROWS_SAMPLED], ".")[0])
            return not (np.abs(steps) == 1).all() and not (any(labels) and column == 0 and time)
        if kind in ("number", "empty"):
            return column in tickers or role not in ("time", "symbol")
        return role in BAR_COLUMNS and kind == "text"

    free = [column for column in free if column not in symbol and is_value(column)]
    if table.tickers is not None:
        values = _by_ticker({c: (labels[c], table.tickers[c]) for c in (*free, *chosen.values())}, table, options)
    else:
        own = {column: labels[column] for column in free}
        roles = {} if tickers and not symbol else _named(table, own, chosen)
        values = _values(table, own, roles, bool(symbol), sample)
    if not values:
        way_out = "Check its separator, or name the column with --column close=NAME."
        raise InputError(f"{table.source} has no column of numbers. {way_out}")
    return Layout(time, symbol, tuple(values))


def _spelled_out(labels: list[str]) -> list[str]:
    """One letter stands for a name only beside the others, as C and V are also tickers: `o` or `mid.o`."""
    parts = [re.fullmatch(r"((?:mid|bid|ask)[._])?([a-z])", label.lower()) for label in labels]
    if not {"o", "h", "l", "c"} <= {part[2] for part in parts if part} or len(labels) > 20:
        return labels
    spelled = [(part[1] or "") + names.LETTERS.get(part[2], part[2]) if part else "" for part in parts]
    return ["symbol" if old == "T" and "t" in labels else new or old for old, new in zip(labels, spelled, strict=True)]


def _named(table: RawTable, labels: dict[int, str], chosen: dict[str, int]) -> dict[str, int]:
    """Each bar column's best-named candidate. One that holds nothing, or only zeros, gives way to another."""
    candidates: dict[str, list[tuple[int, int]]] = {}
    if not any(names.role_of(label) == "close" for label in labels.values()) and "close" not in chosen:
        labels = {column: ADJUSTED.sub("", label) or "close" for column, label in labels.items() if label}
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
        roles = _named(table, labels, chosen) or ({"close": min(labels)} if len(labels) == 1 else {})
        values += _with_extras(roles, labels, table, ticker)
    return values


def _values(
    table: RawTable, labels: dict[int, str], roles: dict[str, int], long: bool, sample: Callable[[int], Array]
) -> list[Value]:
    """`roles` are those that the names gave. Without a close among them, each other way to find one is tried."""
    if "close" in roles:
        return _with_extras(roles, labels, table, None)
    has_header, has_range = any(table.labels), {"high", "low"} <= set(roles)
    pairs = {column: pair for column, label in labels.items() if (pair := names.field_and_symbol(label))}
    if len(pairs) > 1 and not has_range and any(names.role_of(f) in ("close", "adj_close") for f, _ in pairs.values()):
        if not long:
            return _by_ticker(pairs, table, ReadOptions())
        if len({prefix for _, prefix in pairs.values()}) == 1:  # one that the vendor gives all its names
            fields = {column: field for column, (field, _) in pairs.items()}
            return _with_extras(_named(table, fields, roles), labels, table, None)
    numbers = [column for column in labels if table.kinds[column] == "number"]
    unknown = [column for column in numbers if column not in roles.values()]
    if len(unknown) == 1 and not (table.typed and roles):
        return _with_extras(roles | {"close": unknown[0]}, labels, table, None)
    # Only narrow tables, as among hundreds of series some four would fit by chance.
    is_tried = (4 if has_header else 2) <= len(numbers) <= MOST_TRIED_BY_CONTENT
    samples = {column: sample(column) for column in numbers if is_tried}
    if len(samples) >= 4 and (shaped := bar_roles(samples, roles, has_header)):
        if has_header:
            table.notes.append("took open, high, low and close from their values; --column names others.")
        return _with_extras(shaped | roles, labels, table, None)
    if not has_header and not table.typed and (shaped := trade_roles(samples)):
        return _with_extras(shaped, labels, table, None)
    if long and unknown and not has_header:  # a bid and an ask
        return _with_extras({"close": unknown[0]}, labels, table, None)
    if long or has_range or "volume" in roles or len(unknown) < 2:
        if unknown and not table.typed:
            table.notes.append("no column is the close; name one with --column close=NAME.")
        return _with_extras(roles, labels, table, None)
    wide = [column for column, label in labels.items() if table.kinds[column] == "number" or label]
    return [Value(column, "close", labels[column] or str(column + 1)) for column in wide]
