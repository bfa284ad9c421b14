"""Which column is what: decided by name, and by content where the names say nothing."""

import re
from dataclasses import dataclass
from typing import NamedTuple, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, some_of
from foretape.data import names
from foretape.data.panel import BAR_COLUMNS
from foretape.io.readers.by_content import AmbiguousError, bar_roles, flaw, is_flag, is_product, trade_roles
from foretape.io.readers.header import known_names
from foretape.io.readers.numbers import parse_numbers
from foretape.io.readers.objects import SOURCE
from foretape.io.readers.options import ReadOptions, listed
from foretape.io.readers.sampling import ROWS_SAMPLED, Sampler
from foretape.io.readers.symbol_columns import find_symbol, ticker_columns
from foretape.io.readers.table import RawTable
from foretape.io.readers.time_columns import find_time

MOST_TRIED_BY_CONTENT = 24
ADJUSTED = re.compile(r"(?i)^adj(usted)?[\W_]*")
ROW_NUMBERS = re.compile(r"(unnamed\d*|index|level0|row|no|nr|sno|srno|id|)$")
NAMES_AN_ID = re.compile(r"\b(id|no|nr|num|number|seq|sequence|serial|index|time|ts)$").search


class Value(NamedTuple):
    column: int
    name: str
    symbol: str | None = None  # in a wide table
    plus: int | None = None  # a column to add, where the volume comes in two halves


@final
@dataclass(frozen=True)
class Layout:
    time: tuple[int, ...]
    symbol: tuple[int, ...]
    values: tuple[Value, ...]
    are_ticks: bool = False  # single trades or quotes, of which several may share a time

    @property
    def is_wide(self) -> bool:
        return self.values[0].symbol is not None


def find_layout(table: RawTable, options: ReadOptions) -> tuple[Layout, Sampler]:
    """With the sampler, which may have read the stamps already."""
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

    sampler = Sampler(table, options, symbol, time)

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
        values = _with_volume(_values(table, own, roles, sampler, options.used), own, chosen, sampler)
    if not values:
        way_out = "Check its separator and --encoding, or name the column with --column close=NAME."
        raise InputError(f"{table.source} has no column of numbers. {way_out}")
    if table.encoding and not all(label.isascii() or names.meaning(label) for label in labels):
        table.notes.append(f"took its text to be in {table.encoding}; if names are garbled, give --encoding.")
    if options.used and values[0].symbol is None:  # a column that has a role still answers to its own name
        known = {"price", *(value.name for value in values)}
        aliases = (value._replace(name=names.column_name(labels[value.column])) for value in values)
        values += [alias for alias in aliases if alias.name in options.used and alias.name not in known]
    found = {value.name for value in values}
    is_traded = "high" not in found and ("volume" in found or any("ask" in names.words(name) for name in found))
    are_ticks = is_traded and values[0].symbol is None and sampler.are_ticks
    return Layout(time, symbol, tuple(values), are_ticks), sampler


def _spelled_out(labels: list[str]) -> list[str]:
    """One letter stands for a name only beside the others, as C and V are also tickers: `o` or `mid.o`."""
    parts = [re.fullmatch(r"((?:mid|bid|ask)[._])?([a-z])", label.lower()) for label in labels]
    letters = {part[2] for part in parts if part}
    if {"p", "T"} <= {*labels} or {"p", "t"} <= {*labels}:  # a trade, whose `t` is an id where `T` is its time
        spelled = names.TRADE_LETTERS | ({"T": "time", "t": "id"} if "T" in labels else {})
        return [spelled.get(label, label) for label in labels]
    if not {"o", "h", "l", "c"} <= letters or len(labels) > 20:
        return labels
    full = [(part[1] or "") + names.LETTERS.get(part[2], part[2]) if part else "" for part in parts]
    return ["symbol" if old == "T" and "t" in labels else new or old for old, new in zip(labels, full, strict=True)]


def _named(table: RawTable, labels: dict[int, str], chosen: dict[str, int]) -> dict[str, int]:
    """Each bar column's best-named candidate. One that cannot be what its name says gives way to another."""
    candidates: dict[str, list[tuple[int, int]]] = {}
    if not any(names.role_of(label) == "close" for label in labels.values()) and "close" not in chosen:
        labels = {column: ADJUSTED.sub("", label) or "close" for column, label in labels.items() if label}
    for column, label in labels.items():
        if (found := names.meaning(label)) and found.role in BAR_COLUMNS:
            candidates.setdefault(found.role, []).append((found.rank, column))
    roles = {}
    for role, ranked in candidates.items():
        columns = [column for _, column in sorted(ranked)]
        useful = (c for c in columns if len(columns) == 1 or not _is_void(table, c, role))
        roles[role] = next(useful, columns[0])
    if "open" in roles and "high" not in roles and _is_void(table, roles["open"], "open"):  # a trade's `first` id
        del roles["open"]
    if "close" not in roles and "close" not in chosen and "adj_close" in roles:
        roles["close"] = roles.pop("adj_close")
    return roles | chosen


def _is_void(table: RawTable, column: int, role: str) -> bool:
    """Only a vague name, such as `Last` or `Settle`, is doubted for counting upwards or holding dates."""
    values, wrong = parse_numbers(table.columns[column], ".")
    is_vague = not {role, "price"} & set(names.words(table.labels[column])) and role != "volume"
    return not len(wrong) and bool(flaw(values[:ROWS_SAMPLED]) if is_vague else not np.nan_to_num(values).any())


def _with_volume(values: list[Value], labels: dict[int, str], chosen: dict[str, int], sampler: Sampler) -> list[Value]:
    """The volume in units and not in money; or, where no name says volume, a trade's amount or two halves."""
    own = {value.name: value.column for value in values}
    if "close" not in own or "volume" in chosen or values[0].symbol is not None:
        return values
    extras = {names.folded(labels[c]): c for name, c in own.items() if name not in BAR_COLUMNS and labels.get(c)}
    if "volume" in own:
        rivals = [column for name, column in extras.items() if "vol" in name or names.role_of(name) == "volume"]
        for rival in rivals[:MOST_TRIED_BY_CONTENT]:
            if is_product(sampler.head(own["volume"]), sampler.head(own["close"]), sampler.head(rival), strictly=True):
                roles = {name: column for name, column in own.items() if name in BAR_COLUMNS} | {"volume": rival}
                return _with_extras(roles, labels, sampler.table, None)
        return values
    for up, down in names.VOLUME_HALVES:
        if up in extras and down in extras:
            return _in_bar_order([*values, Value(extras[up], "volume", plus=extras[down])])
    if "amount" in extras and "high" not in own and not (sampler.head(extras["amount"]) < 0).any():
        return _in_bar_order([value._replace(name="volume") if value.name == "amount" else value for value in values])
    return values


def _in_bar_order(values: list[Value]) -> list[Value]:
    return sorted(values, key=lambda value: (*BAR_COLUMNS, value.name).index(value.name))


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
    table: RawTable, labels: dict[int, str], roles: dict[str, int], sampler: Sampler, used: tuple[str, ...]
) -> list[Value]:
    """`roles` are those that the names gave. Without a close among them, each other way to find one is tried."""
    if "close" in roles and (roles["close"] in labels or "high" in roles or len(labels) < 3):  # else --column gave it
        return _with_extras(roles, labels, table, None)
    has_range, long = {"high", "low"} <= set(roles), bool(sampler.symbol)
    pairs = {column: pair for column, label in labels.items() if (pair := names.field_and_symbol(label))}
    has_closes = any(names.role_of(field) in ("close", "adj_close") for field, _ in pairs.values())
    if len(pairs) > 1 and has_closes and not has_range and "close" not in roles:
        if not long:
            return _by_ticker(pairs, table, ReadOptions())
        if len({prefix for _, prefix in pairs.values()}) == 1:  # one that the vendor gives all its names
            fields = {column: field for column, (field, _) in pairs.items()}
            return _with_extras(_named(table, fields, roles), labels, table, None)
    unknown = [column for column in labels if table.kinds[column] == "number" and column not in roles.values()]
    if len(unknown) == 1 and not (table.typed and roles) and "close" not in roles:
        return _with_extras(roles | {"close": unknown[0]}, labels, table, None)
    if guessed := {role: c for role, c in _guessed(table, unknown, roles, sampler).items() if c in unknown}:
        taken = ", ".join(f"{role}={labels[column] or column + 1}" for role, column in guessed.items())
        table.notes.append(f"took {taken} from the columns' values; --column names others.")
    if guessed or "close" in roles:
        return _with_extras(guessed | roles, labels, table, None)
    if table.encoding and not known_names(table.labels) and not "".join(table.labels).isascii():
        way_out = "Give --encoding, or --column close=NAME."
        raise InputError(f"{table.source}: read as {table.encoding}, none of its columns is recognised. {way_out}")
    if long or has_range or "volume" in roles or len(unknown) < 2:
        if unknown and not table.typed:
            table.notes.append("no column is the close; name one with --column close=NAME.")
        return _with_extras(roles, labels, table, None)
    return _series(table, labels, sampler, used)


def _guessed(table: RawTable, unknown: list[int], roles: dict[str, int], sampler: Sampler) -> dict[str, int]:
    """Only in narrow tables, as among hundreds of series some four would fit by chance."""
    numbers, has_header = sorted([*unknown, *roles.values()]), any(table.labels)
    if not 2 <= len(numbers) <= MOST_TRIED_BY_CONTENT:
        return {}
    samples, is_dated = {column: sampler(column) for column in numbers}, bool(sampler.time)
    try:
        found = bar_roles(samples, roles, has_header, is_dated) if len(numbers) >= 4 else None
        if not (found or table.typed or roles.keys() - {"close"}) and (not has_header or sampler.are_uneven_ticks):
            are_quotes = not has_header and (sampler.are_ticks or bool(sampler.symbol))
            found = trade_roles(samples, roles.get("close"), are_quotes, is_dated)
    except AmbiguousError as error:
        role, one, other = error.args
        way_out = f"Say which with --column {role}={table.labels[one] or one + 1}."
        raise InputError(
            f"{table.source}: {table.title(one)} or {table.title(other)} may be the {role}. {way_out}"
        ) from None
    return found or {}


def _series(table: RawTable, labels: dict[int, str], sampler: Sampler, used: tuple[str, ...]) -> list[Value]:
    """Each column is a symbol, but for flags, ids and those that the task names, which go with every symbol."""
    called = {names.column_name(label): column for column, label in labels.items() if table.kinds[column] == "number"}
    named = [called[name] for name in used if name in called]
    series = [c for c, label in labels.items() if (table.kinds[c] == "number" or label) and c not in named]
    if len(labels) <= MOST_TRIED_BY_CONTENT:
        series = [column for column in series if not _is_no_series(sampler.head(column), labels[column])] or series
        unflagged = [column for column in series if not is_flag(sampler.head(column))]
        series = unflagged if len(unflagged) == 1 else series  # among several, 0 and 1 may be the sales of a rare item
    beside = {column: label for column, label in labels.items() if column not in series}
    if not series or (named and names.column_name(labels[named[0]]) == used[0]):
        series = named[:1]
    if len(series) == 1:
        table.notes.append(f"took {table.title(series[0])} as the close; --column close=NAME names another.")
        return _with_extras({"close": series[0]}, labels, table, None)
    symbols = [labels[column] or str(column + 1) for column in series]
    if not table.typed and sampler.time and beside and not any(table.labels):
        raise InputError(f"{table.source}: no column is clearly the price. Name it, as in --column close={symbols[0]}.")
    if table.source != SOURCE:
        table.notes.append(
            f"read each column as a symbol: {some_of(symbols)}. For one series, give --column close=NAME."
        )
    pairs = zip(series, symbols, strict=True)
    return [value for column, symbol in pairs for value in _with_extras({"close": column}, beside, table, symbol)]


def _is_no_series(values: Array, label: str) -> bool:
    """A named count that rises, such as a population, is a series, unless its name or its steps make it an id."""
    reason = flaw(values) or ""
    is_id = "id" in reason and (not label or NAMES_AN_ID(" ".join(names.words(label))))
    return bool(is_id or "dates" in reason)
