"""Which column is what: decided by name, and by content where the names say nothing."""

import re
from dataclasses import dataclass
from typing import NamedTuple, final

import numpy as np

from foretape.core.errors import InputError, some_of
from foretape.data import names
from foretape.data.panel import BAR_COLUMNS
from foretape.io.readers.by_content import AmbiguousError, bar_roles, flaw, is_worth_of, jumps_about, trade_roles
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
NAMES_AN_ID = re.compile(r"(?i)^$|(id|no|nr|num|number|seq|sequence|serial|time|ts)\W*$").search

type Labels = dict[int, str]
type Roles = dict[str, int]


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
        values = _by_ticker({c: (labels[c], table.tickers[c]) for c in (*free, *chosen.values())}, sampler)
    else:
        own = {column: labels[column] for column in free}
        roles = {} if tickers and not symbol else _checked(_named(own, chosen, sampler), own, sampler)
        values = _values(table, own, roles, sampler)
    if not values:
        way_out = "Check its separator and --encoding, or name the column with --column close=NAME."
        raise InputError(f"{table.source} has no column of numbers. {way_out}")
    if table.encoding and not all(label.isascii() or names.meaning(label) for label in labels):
        table.notes.append(f"took its text to be in {table.encoding}; if names are garbled, give --encoding.")
    if values[0].symbol is not None:
        return Layout(time, symbol, tuple(values)), sampler
    found = {value.name: value.column for value in values}
    for up, down in names.VOLUME_HALVES.items():
        if up in found and down in found and "volume" not in found:
            values.append(Value(found[up], "volume", plus=found[down]))
    own_names = {names.column_name(labels[column]): column for column in found.values()}  # `sales` may be the close
    values += [Value(c, name) for name, c in own_names.items() if name in {*options.used} - {*found, "price", ""}]
    is_traded = "high" not in found and any({"volume", "ask"} & set(name.split("_")) for name in found)
    return Layout(time, symbol, tuple(values), is_traded and sampler.are_ticks), sampler


def _spelled_out(labels: list[str]) -> list[str]:
    """One letter stands for a name only beside the others, as C and V are also tickers: `o` or `mid.o`."""
    parts = [re.fullmatch(r"((?:mid|bid|ask)[._])?([a-z])", label.lower()) for label in labels]
    if "p" in labels and {"t", "T"} & {*labels}:  # a trade, whose `t` is an id where `T` is its time
        return ["id" if old == "t" and "T" in labels else names.TRADE_LETTERS.get(old, old) for old in labels]
    if not {"o", "h", "l", "c"} <= {part[2] for part in parts if part} or len(labels) > 20:
        return labels
    full = [(part[1] or "") + names.LETTERS.get(part[2], part[2]) if part else "" for part in parts]
    return ["symbol" if old == "T" and "t" in labels else new or old for old, new in zip(labels, full, strict=True)]


def _named(labels: Labels, chosen: Roles, sampler: Sampler) -> Roles:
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
        useful = (c for c in columns if len(columns) == 1 or not _doubt(c, role, sampler))
        roles[role] = next(useful, columns[0])
    if "open" in roles and "high" not in roles and _doubt(roles["open"], "open", sampler):  # a trade's `first` id
        del roles["open"]
    if "close" not in roles and "close" not in chosen and "adj_close" in roles:
        roles["close"] = roles.pop("adj_close")
    return roles | chosen


def _doubt(column: int, role: str, sampler: Sampler) -> str:
    """Why a column cannot have a role. Only a vague name, such as `Last` or `Settle`, yields to more than blanks."""
    if "blank" in (reason := flaw(sampler(column))):
        values, wrong = parse_numbers(sampler.table.columns[column], ".")
        return "" if len(wrong) or np.nan_to_num(values).any() else reason
    is_plain = role == "volume" or {role, "price", "y"} & set(names.words(sampler.table.labels[column]))
    return "" if is_plain or "flag" in reason else reason


def _checked(roles: Roles, labels: Labels, sampler: Sampler) -> Roles:
    """Names may mislead, so the values must bear them out. What --column names is not in `labels`, and is trusted."""
    table, close = sampler.table, roles.get("close", -1)
    spare = [column for column in labels if column not in roles.values() and table.kinds[column] == "number"]
    is_judged = close in labels and not table.typed and len(table) > 1
    if is_judged and spare and "high" not in roles and (reason := _doubt(close, "close", sampler)):
        way_out = f"Name the price, as in --column close={table.key(spare[0])}."
        raise InputError(f"{table.source}: {table.title(close)} would be the close, but it {reason}. {way_out}")
    if is_judged and roles.get("adj_close") in labels and jumps_about(sampler(roles["adj_close"]), sampler(close)):
        problem = f"{table.title(roles['adj_close'])} jumps about against the close, as no adjusted close does"
        raise InputError(f"{table.source}: {problem}. To use the close, give --column adj_close={table.key(close)}.")
    for column in spare if close >= 0 else ():
        name, volume = names.folded(labels[column]), roles.get("volume")
        if volume is None and name == "amount" and "high" not in roles and not (sampler(column) < 0).any():
            return roles | {"volume": column}  # a trade's; a bar's is its turnover
        if volume in labels and "vol" in name and is_worth_of(sampler(volume), sampler(close), sampler(column)):
            return roles | {"volume": column}  # in units, and not in money
    return roles


def _with_extras(roles: Roles, labels: Labels, table: RawTable, symbol: str | None = None) -> list[Value]:
    values = {name: roles[name] for name in (*BAR_COLUMNS, *roles) if name in roles}
    extras: Roles = {}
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


def _by_ticker(pairs: dict[int, tuple[str, str]], sampler: Sampler) -> list[Value]:
    groups: dict[str, Labels] = {}
    for column, (label, ticker) in pairs.items():
        if ticker:
            groups.setdefault(ticker, {})[column] = label
    values = []
    for ticker, labels in groups.items():
        found = {names.folded(label): column for column, label in labels.items()}
        wanted = {name: names.folded(label) for name, label in sampler.options.columns.items()}
        chosen = {name: found[key] for name, key in wanted.items() if key in found}
        roles = _named(labels, chosen, sampler) or ({"close": min(labels)} if len(labels) == 1 else {})
        values += _with_extras(roles, labels, sampler.table, ticker)
    return values


def _values(table: RawTable, labels: Labels, roles: Roles, sampler: Sampler) -> list[Value]:
    """`roles` are those that the names gave. Without a close among them, each other way to find one is tried."""
    if "close" in roles and (roles["close"] in labels or "high" in roles or len(labels) < 3):  # else --column gave it
        return _with_extras(roles, labels, table)
    has_range, long = {"high", "low"} <= set(roles), bool(sampler.symbol)
    pairs = {column: pair for column, label in labels.items() if (pair := names.field_and_symbol(label))}
    has_closes = any(names.role_of(field) in ("close", "adj_close") for field, _ in pairs.values())
    if len(pairs) > 1 and has_closes and not has_range and "close" not in roles:
        if not long:
            return _by_ticker(pairs, sampler)
        if len({prefix for _, prefix in pairs.values()}) == 1:  # one that the vendor gives all its names
            fields = {column: field for column, (field, _) in pairs.items()}
            return _with_extras(_named(fields, roles, sampler), labels, table)
    unknown = [column for column in labels if table.kinds[column] == "number" and column not in roles.values()]
    if len(unknown) == 1 and not (table.typed and roles) and "close" not in roles:
        return _with_extras(roles | {"close": unknown[0]}, labels, table)
    if guessed := {role: c for role, c in _guessed(table, unknown, roles, sampler).items() if c in unknown}:
        taken = ", ".join(f"{role}={table.key(column)}" for role, column in guessed.items())
        table.notes.append(f"took {taken} from the columns' values; --column names others.")
    if guessed or "close" in roles:
        return _with_extras(guessed | roles, labels, table)
    if table.encoding and not known_names(table.labels) and not "".join(table.labels).isascii():
        way_out = "Give --encoding, or --column close=NAME."
        raise InputError(f"{table.source}: read as {table.encoding}, none of its columns is recognised. {way_out}")
    if long or has_range or "volume" in roles or len(unknown) < 2:
        if unknown and not table.typed:
            table.notes.append("no column is the close; name one with --column close=NAME.")
        return _with_extras(roles, labels, table)
    return _series(table, labels, sampler)


def _guessed(table: RawTable, unknown: list[int], roles: Roles, sampler: Sampler) -> Roles:
    """Only in narrow tables, as among hundreds of series some four would fit by chance."""
    numbers, has_header = sorted([*unknown, *roles.values()]), any(table.labels)
    if not 2 <= len(numbers) <= MOST_TRIED_BY_CONTENT:
        return {}
    samples, is_dated = {column: sampler(column) for column in numbers}, bool(sampler.time)
    try:
        found = bar_roles(samples, roles, has_header, is_dated) if len(numbers) >= 4 else {}
        if found or table.typed or roles.keys() - {"close"} or (has_header and not sampler.are_ticks):
            return found
        are_quotes = not has_header and (sampler.are_ticks or bool(sampler.symbol))
        return trade_roles(samples, roles.get("close"), are_quotes, is_dated)
    except AmbiguousError as error:
        role, one, other = error.args
        problem = f"{table.title(one)} or {table.title(other)} may be the {role}"
        raise InputError(f"{table.source}: {problem}. Say which, as in --column {role}={table.key(one)}.") from None


def _series(table: RawTable, labels: Labels, sampler: Sampler) -> list[Value]:
    """Each column is a symbol, but for ids, dates and those that the task names, which go with every symbol."""
    used, numbers = sampler.options.used, {names.column_name(label): column for column, label in labels.items()}
    named = [numbers[name] for name in used if name and name in numbers]
    series = [c for c, label in labels.items() if (table.kinds[c] == "number" or label) and c not in named]
    flaws = {column: flaw(sampler(column)) for column in series if len(labels) <= MOST_TRIED_BY_CONTENT}
    # A count that rises may be a population, and among several series, 0 and 1 may be the sales of a rare item.
    ids = [c for c, why in flaws.items() if "dates" in why or ("id" in why and NAMES_AN_ID(labels[c]))]
    series = [column for column in series if column not in ids] or series
    series = plain if len(plain := [c for c in series if "flag" not in flaws.get(c, "")]) == 1 else series
    if not series or (named and names.column_name(labels[named[0]]) == used[0]):
        series = named[:1]
    if len(series) == 1:
        table.notes.append(f"took {table.title(series[0])} as the close; --column close=NAME names another.")
        return _with_extras({"close": series[0]}, labels, table)
    symbols = {column: labels[column] or str(column + 1) for column in series}
    if table.source != SOURCE:
        way_out = "For one series, give --column close=NAME."
        table.notes.append(f"read each column as a symbol: {some_of([*symbols.values()])}. {way_out}")
    beside = {column: label for column, label in labels.items() if column not in symbols}
    return [value for c, symbol in symbols.items() for value in _with_extras({"close": c}, beside, table, symbol)]
