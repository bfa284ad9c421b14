"""From a `RawTable` to bars, with an account of how it was read."""

import re
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foretape.core.arrays import Array
from foretape.core.errors import InputError, some_of
from foretape.core.threads import thread_map
from foretape.data.clock import Clock
from foretape.data.names import folded, role_of
from foretape.data.panel import BAR_COLUMNS, Panel
from foretape.io.readers.by_content import STEADY, flaw
from foretape.io.readers.categories import with_category_codes
from foretape.io.readers.header import known_names
from foretape.io.readers.layout import Layout, Value, find_layout
from foretape.io.readers.numbers import decimal_mark, is_text, parse_numbers
from foretape.io.readers.options import ReadOptions
from foretape.io.readers.ordering import REPEATS_HINT, WORTH_THREADS, Rows, in_bar_order, in_order
from foretape.io.readers.partitions import Span
from foretape.io.readers.reshaping import first_table, upright
from foretape.io.readers.stamps import NO_TIME, Stamps
from foretape.io.readers.symbol_columns import names_rows, telling_columns
from foretape.io.readers.symbols import one_spelling, read_symbols, tidy_name
from foretape.io.readers.table import RawTable, kind_of, shown
from foretape.io.readers.zones import are_eves, on_clock, on_the_morrow, settle

MOST_REMARKS = 10_000  # rows without a date that are looked at one by one
TRADE_IDS = ("id", "tradeid", "aggtradeid", "tid", "trdmatchid")
CRSP_PRICES = ("prc", "bidlo", "askhi", "openprc", "altprc")
DECLARES_MISSING = re.compile(r"(?i)missing.*").findall
CORPORATE_ACTION = "(?i)dividend|split"


@final
@dataclass(frozen=True, eq=False)
class Reading:
    """How one table was read."""

    header: RawTable  # without its rows
    layout: Layout
    spelling: str
    decimal: str
    bars: int
    symbols: int
    span: Span
    clock: Clock
    repeats: str | None
    has_eves: bool  # days were stamped on the evening before


def read_bars(table: RawTable, options: ReadOptions, clock: Clock | None = None) -> tuple[Panel, Reading]:
    """Notes are added to the table's. With a `clock`, times are put on it; else the table's own is found."""
    if not len(table):
        raise InputError(f"{table.source} has no rows.")
    table = with_category_codes(upright(first_table(table)), options.categories)
    layout, sampler = find_layout(table, options)
    stamps, has_eves = sampler.stamps, False
    if stamps:
        table, stamps = dated_rows(table, stamps, layout.time)
        may_be_days = not (table.typed or options.tz) and (clock is None or clock.kind == "date")
        if has_eves := may_be_days and are_eves(stamps):
            stamps = on_the_morrow(stamps)
            table.notes.append("its stamps are local midnights written in UTC, so each bar has the next day's date.")
        table, stamps = _each_trade_once(table, stamps, layout) if layout.are_ticks else (table, stamps)
    table, stamps = _without_actions(table, stamps, layout)
    decimal = options.decimal or settled_decimal(table, [value.column for value in layout.values])
    rows, origins = raw_rows(table, layout, stamps, decimal, options.tz, clock)
    if not len(rows.time):
        raise InputError(f"{table.source} has no values: each row is blank or missing.")

    def clash(*pair: int) -> tuple[str, str]:
        first, second = (table.row_number(row if origins is None else origins[row]) for row in pair)
        return f"{table.source}, rows {first} and {second}", _way_out(table, layout, stamps, rows.clock)

    is_summed = options.resample and "high" not in rows.columns and rows.clock.kind == "time"
    repeats = options.repeats or ("keep" if is_summed or (layout.are_ticks and _is_one_market(rows)) else None)
    panel = in_order(rows, repeats, table.notes, clash)
    if empty := sorted(set(rows.symbols) - {"", *panel.symbols}):
        table.notes.append(f"left out {len(empty):,} empty series: {some_of(empty)}.")
    header, spelling = replace(table, columns=[], kept=None), stamps.spelling if stamps else "count"
    extent = len(panel), len(panel.symbols), Span.of(table.source, panel), panel.clock
    return panel, Reading(header, layout, spelling, decimal, *extent, repeats, has_eves)


def _each_trade_once(table: RawTable, stamps: Stamps, layout: Layout) -> tuple[RawTable, Stamps]:
    """Trades may be alike in time, price and size. Only their id shows that downloads overlap."""
    column = next((column for column, label in enumerate(table.labels) if folded(label) in TRADE_IDS), None)
    if column is None or not names_rows(table, column, layout.time):
        return table, stamps
    again = pd.Index(stamps.micros).duplicated(keep=False)
    keys = [stamps.micros[again], *(np.asarray(table.columns[c].filter(again)) for c in (column, *layout.symbol))]
    again[again] = pd.MultiIndex.from_arrays(keys).duplicated()
    table.notes.extend([f"dropped {again.sum():,} trades that are listed twice."] * bool(again.any()))
    return table.keeping(~again), stamps.take(~again)


def _is_one_market(rows: Rows) -> bool:
    """Whether neighbouring ticks have nearly one price. If not, some column tells several series apart."""
    close, codes = rows.columns.get("close", rows.time)[:2000], rows.codes[:2000]
    leaps = (np.abs(np.diff(close)) > STEADY * np.abs(close[1:])) & (np.diff(codes) == 0)
    return bool(leaps.sum() <= len(close) / 10)


def dated_rows(
    table: RawTable, stamps: Stamps, columns: tuple[int, ...], *, may_be_undated: bool = False
) -> tuple[RawTable, Stamps]:
    """Without blank rows, remarks, repeated headers and the footer. Any other row must have a time, unless told."""
    undated = stamps.micros == NO_TIME
    if not undated.any():
        return table, stamps
    rows = np.flatnonzero(undated)
    filled = np.zeros(len(rows), bool)
    for column in table.columns:
        cells = column.take(rows)
        is_filled = pc.match_substring_regex(cells.cast("string"), r"\S") if is_text(cells) else cells.is_valid()
        filled |= np.asarray(is_filled.fill_null(False))
    last_dated = len(table) if undated.all() else np.flatnonzero(~undated)[-1]
    remarks = []
    for count, row in enumerate(rows[filled].tolist()):
        cells = ["" if (cell := column[row].as_py()) is None else str(cell) for column in table.columns[:50]]
        when = str(table.columns[columns[0]][row].as_py() or "")
        numbers = sum(kind_of(cell) == "number" for cell in cells)
        is_footer = row > last_dated and not table.typed and len(rows) - count <= MOST_REMARKS
        is_tally = is_footer and kind_of(when) == "number" and 2 * numbers <= len(cells)  # such as a count of rows
        is_dated = (kind_of(when) in ("date", "number") or re.match(r"\s*\d", when)) and not is_tally
        if not is_footer and not numbers and _is_another_header(cells, table.labels):
            problem = "a second header, with its columns in another order. Save each table as a file of its own."
            raise InputError(f"{table.source}, row {table.row_number(row)}: {problem}")
        if is_dated or undated.all() or count > MOST_REMARKS or (numbers and not is_footer and not may_be_undated):
            which = columns[-1] if kind_of(when) == "date" else columns[0]
            way_out = "Mend or delete the row, or see --time and --date-order."
            raise table.refusal(row, which, f"which is not a date or time like the others. {way_out}")
        if numbers or (sum(map(bool, cells)) > 1 and known_names(cells) < 2 and cells != table.labels[:50]):
            remarks.append(row)
    if undated.all():
        raise InputError(f"{table.source} has no rows.")
    if remarks:
        table.notes.append(f"left out rows with no date ({len(remarks):,}), from row {table.row_number(remarks[0])}.")
    return table.keeping(~undated), stamps.take(~undated)


def _is_another_header(cells: list[str], labels: list[str]) -> bool:
    pairs = [(role_of(cell), role_of(label)) for cell, label in zip(cells, labels, strict=False)]
    return known_names(cells) > 1 and any(one and other and one != other for one, other in pairs)


def _without_actions(table: RawTable, stamps: Stamps | None, layout: Layout) -> tuple[RawTable, Stamps | None]:
    """Web pages put dividends and splits between the bars, as `0.24 Dividend`."""
    first = table.columns[min(value.column for value in layout.values)]
    if not is_text(first):
        return table, stamps
    actions = np.asarray(pc.match_substring_regex(first.cast("string"), CORPORATE_ACTION).fill_null(False))
    if not actions.any() or actions.all():
        return table, stamps
    table.notes.append(f"left out {actions.sum():,} rows of dividends and splits.")
    return table.keeping(~actions), stamps and stamps.take(~actions)


def settled_decimal(table: RawTable, columns: list[int]) -> str:
    mark, doubt = decimal_mark([table.columns[column] for column in columns], table.separator)
    if doubt is not None:
        way_out = "Give --decimal , if the comma is the decimal mark, or --decimal . if it marks thousands."
        raise InputError(f"{table.source}: numbers such as {shown(doubt)} can be read in two ways. {way_out}")
    return mark


def _numbers(table: RawTable, value: Value, decimal: str) -> Array:
    numbers, wrong = parse_numbers(table.columns[value.column], decimal)
    if len(wrong) and value.name in BAR_COLUMNS:
        mark = "decimal point" if decimal == "." else "decimal comma"
        raise table.refusal(wrong[0], value.column, f"which is not a number with a {mark}. Mend it, or leave it blank.")
    if len(wrong):
        where = f"{table.title(value.column)}, from row {table.row_number(wrong[0])}"
        table.notes.append(f"{len(wrong):,} cells of {where}, are not numbers, and are read as missing.")
    if value.plus is not None:
        return np.asarray(numbers + _numbers(table, Value(value.plus, value.name), decimal))
    if "missing" in table.preamble.lower():  # as in "Missing data are indicated by -99.99 or -999."
        codes = [float(code) for line in DECLARES_MISSING(table.preamble) for code in re.findall(r"-9+(?:\.9+)?", line)]
        numbers = np.where(np.isin(numbers, codes), np.nan, numbers)
    if folded(table.labels[value.column]) in CRSP_PRICES and {"permno", "ret", "shrout"} & {*map(folded, table.labels)}:
        if (numbers < 0).any():
            table.notes.append(f"dropped the minus signs in {table.title(value.column)}, which mark a bid or an ask.")
        return np.where(numbers == 0, np.nan, np.abs(numbers))
    return numbers


def _taken_over(values: Array, column: Any) -> Array:
    """A view of Arrow's is read-only, and would be copied for the user. A file's column has no other owner."""
    if values.flags.writeable or not isinstance(column, pa.DoubleArray):
        return values
    return np.frombuffer(column.buffers()[1], np.float64, len(column), 8 * column.offset)


def _holds_a_bar(columns: dict[str, Array]) -> Array:
    """Vendors fill holidays with blank prices, and a volume or dividend of zero. A flag's zero says something."""
    held = np.zeros(len(next(iter(columns.values()))), bool)
    for name, values in columns.items():
        is_told = flaw(values) == "is a flag" if name not in BAR_COLUMNS else name != "volume"
        is_told |= not columns.keys() & {"high", "volume", "dividends"} or "close" not in columns
        held |= ~np.isnan(values) if is_told else np.abs(values) > 0
        if held.all():
            break
    return held


def raw_rows(
    table: RawTable, layout: Layout, stamps: Stamps | None, decimal: str, tz: str | None, clock: Clock | None
) -> tuple[Rows, Array | None]:
    """The bars in the table's order, and the row that each came from, if not its own."""
    clock_given = clock is not None
    apply = thread_map if len(table) > WORTH_THREADS else map
    numbers = list(apply(lambda value: _numbers(table, value, decimal), layout.values))
    if not table.typed and len({value.column for value in layout.values}) == len(numbers):
        numbers = [_taken_over(its, table.columns[v.column]) for v, its in zip(layout.values, numbers, strict=True)]
    names, codes = read_symbols(table, layout.symbol)
    if stamps is not None:
        if clock is None:
            clock, time = settle(stamps, codes, tz, typed=table.typed, notes=table.notes)
        else:
            time = on_clock(stamps, codes, clock)
        names, codes = one_spelling(names, codes, time, table.notes)
    origins = None
    if layout.is_wide:
        names, codes, origins, columns = _stacked(layout, numbers)
    else:
        columns = {value.name: values for value, values in zip(layout.values, numbers, strict=True)}
        columns = {name: columns[name] for name in in_bar_order(columns)}
        if not table.typed and not (held := _holds_a_bar(columns)).all():
            origins = np.flatnonzero(held)
            codes, columns = codes[origins], {name: values[origins] for name, values in columns.items()}
    # One live line cannot show that its symbol never has an adjusted close.
    if {"close", "adj_close"} <= set(columns) and (layout.is_wide or not (table.typed or clock_given)):
        columns["adj_close"] = _adjusted_or_close(columns["adj_close"], columns["close"], codes)
    if "" in names and (codes == names.index("")).any():
        row = int(np.argmax(codes == names.index("")))
        raise table.refusal(row if origins is None else origins[row], layout.symbol[0], "but a row needs its symbol.")
    if stamps is not None:
        time = time if origins is None else time[origins]
    elif layout.is_wide and origins is not None:
        time = origins
    else:
        order, time = np.argsort(codes, kind="stable"), np.empty(len(codes), np.int64)
        time[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return Rows(names, codes, time, clock or Clock("count"), columns), origins


def _adjusted_or_close(adjusted: Array, close: Array, codes: Array) -> Array:
    """A symbol with no adjusted close at all gets its close, since `price` reads that column."""
    if not (blank := np.isnan(adjusted)).any():
        return adjusted
    return np.where(np.bincount(codes, ~blank)[codes] > 0, adjusted, close)


def _stacked(layout: Layout, numbers: list[Array]) -> tuple[list[str], Array, Array, dict[str, Array]]:
    """A wide table's symbols, one below another. Blank cells are not bars."""
    series: dict[tuple[str, int], dict[str, Array]] = {}
    seen: dict[tuple[str, str], int] = {}
    for value, values in zip(layout.values, numbers, strict=True):
        symbol = tidy_name(value.symbol or "") or str(value.column + 1)
        turn = seen[symbol, value.name] = seen.get((symbol, value.name), -1) + 1  # a column may come twice
        series.setdefault((symbol, turn), {})[value.name] = values
    kept = [np.flatnonzero(_holds_a_bar(columns)) for columns in series.values()]
    columns, blank = {}, np.full(len(numbers[0]), np.nan)
    for name in in_bar_order(value.name for value in layout.values):
        parts = [its.get(name, blank)[rows] for its, rows in zip(series.values(), kept, strict=True)]
        columns[name] = np.concatenate(parts)
    places: dict[str, int] = {}
    codes = np.repeat([places.setdefault(symbol, len(places)) for symbol, _ in series], [len(rows) for rows in kept])
    return list(places), codes, np.concatenate(kept), columns


def _way_out(table: RawTable, layout: Layout, stamps: Stamps | None, clock: Clock) -> str:
    prices = [value.column for value in layout.values if value.name in BAR_COLUMNS]
    others = [column for column in range(len(table.labels)) if column not in (*layout.time, *layout.symbol, *prices)]
    if stamps and not layout.is_wide and (telling := telling_columns(table, layout.symbol, others, stamps.micros)):
        names = ",".join(table.labels[column] or str(column + 1) for column in telling)
        return f"If they are different series, give --symbol {names}; else choose {REPEATS_HINT}."
    autumn = " If the clocks went back, name the zone with --tz." if clock == Clock("time") else ""
    ticks = " If they are trades, --resample 1min makes bars." * (clock.kind == "time" and len(prices) < 3)
    return f"Choose {REPEATS_HINT}, or name the columns that tell series apart with --symbol.{autumn}{ticks}"
