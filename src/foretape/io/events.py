"""Reading events, by the same rules as bars."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.errors import InputError, note
from foretape.data import names
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import Clock, all_midnight
from foretape.data.dates import ZONE_OF, known_zone, parse_clock, zone_in
from foretape.data.events import Timeline
from foretape.io.readers.bars import dated_rows, settled_decimal
from foretape.io.readers.event_columns import TIMING_NAMES, TIMINGS, find_roles, key_columns, refuse_flags
from foretape.io.readers.files import are_paths, list_files
from foretape.io.readers.numbers import MISSING, parse_numbers
from foretape.io.readers.objects import SOURCE
from foretape.io.readers.options import ReadOptions, listed
from foretape.io.readers.stamps import NO_TIME, Stamps, number_spelling, read_stamps
from foretape.io.readers.symbols import coded, name_key, read_symbols
from foretape.io.readers.table import RawTable, kind_of
from foretape.io.readers.time_columns import find_time
from foretape.io.readers.zones import wall_clock, zone_of
from foretape.io.reading import tables_of

COLUMNS = ["date", "event", "symbol", "value", "timing", "announced", "scheduled", "zone"]


def read_events(
    source: Any,
    *,
    scheduled: bool = False,
    symbol: str | Sequence[str] | None = None,
    tz: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The events table: `date, event, symbol, value, timing, announced, scheduled, zone`, oldest first.

    Scheduled events are known ahead; others become known when they happen, or at `announced`. A missing `symbol`
    means every symbol. A list of sources is joined, and a table that has a `scheduled` column keeps it. Times are on
    the wall clock of `zone`, which is the file's own, else `tz`; without one they are in the bars' local time.

    Parameters:
        source: A file or a table, or a list of them.
        scheduled: Whether the dates were known ahead.
        symbol: The columns that tell the bars' series apart, as given to `read`, if the events have them too.
        tz: The zone of times that have none.
        date_order: `dmy`, `mdy` or `ymd`, where the dates can be read in two ways.
        decimal: The decimal mark, `.` or `,`, where the numbers can be read in two ways.
        encoding: The encoding of text files, such as `"cp950"`, where it is not found rightly.

    Example:
        >>> dates = pd.DataFrame({"date": ["2012-01-18", "2012-04-18"], "event": "earnings"})
        >>> len(ft.read_events(dates, scheduled=True))
        2
    """
    options = ReadOptions(symbol=symbol, tz=tz, date_order=date_order, decimal=decimal, encoding=encoding)
    if isinstance(source, pd.DataFrame) and tz is None and _is_events_table(source):
        return source
    if are_paths(source):
        tables = [
            _events(table, scheduled, options) for path in list_files(source) for table in tables_of(path, options)
        ]
    elif isinstance(source, list | tuple) and not isinstance(source[0], dict):
        read = partial(read_events, symbol=symbol, tz=tz, date_order=date_order, decimal=decimal, encoding=encoding)
        tables = [read(part, scheduled=scheduled) for part in source]
    else:
        tables = [_events(table, scheduled, options) for table in tables_of(source, options)]
    tables = [table for table in tables if len(table)] or tables[:1]
    if len({table["date"].dtype for table in tables}) > 1:
        raise InputError("Some events have dates and others bar numbers; they cannot be used together.")
    return pd.concat(tables).sort_values("date", kind="stable", ignore_index=True)


def place_events(events: Any, calendar: Calendar) -> Timeline:
    """Anything that `read_events` takes, or None, in bar time."""
    if isinstance(events, Timeline):
        return events
    return Timeline.from_table(None if events is None else read_events(events), calendar)


def _is_events_table(table: pd.DataFrame) -> bool:
    if table.columns.tolist() != COLUMNS:
        return False
    dates, timings = table["date"], table["timing"].dropna().unique()
    known = all(timing in TIMING_NAMES or parse_clock(str(timing)) for timing in timings)
    return known and dates.dtype == table["announced"].dtype == "datetime64[us]" and dates.is_monotonic_increasing


def _events(table: RawTable, scheduled: bool, options: ReadOptions) -> pd.DataFrame:
    if not len(table):
        kinds = ["datetime64[us]", "str", "str", float, "str", "datetime64[us]", bool, "str"]
        return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in zip(COLUMNS, kinds, strict=True)})
    keys = key_columns(table, listed(options.symbol))
    when = find_time(table, table.labels, options, set(keys), events=True)
    if not when:
        raise InputError(f"{table.source} has no column of dates. Head the events' dates `date`.")
    roles = find_roles(table, (*when, *keys))
    if len(when) == 2 and table.kinds[when[1]] == "clock":
        roles["timing"], when = when[-1], when[:1]  # some rows may have no time, or a word
    numbers = parse_numbers(table.columns[when[0]], ".")[0] if table.kinds[when[0]] == "number" else np.empty(0)
    spelling = "count" if len(when) == 1 and number_spelling(numbers, "time") == "count" else options.date_order
    table, stamps = dated_rows(table, read_stamps(table, when, spelling), when, may_be_undated=True)
    date, zone = _wall(stamps, options.tz, table.notes)
    timing, zones = _timings(table, roles["timing"]) if "timing" in roles else (None, None)
    name = "event" if table.source == SOURCE else table.name
    events = pd.DataFrame({"date": date if stamps.spelling == "count" else date.view("datetime64[us]")})
    events["event"] = _names(table, roles.get("event")).fillna(name)
    events["symbol"] = _keyed(table, keys) if keys else _names(table, roles.get("symbol"))
    events["value"] = _values(table, roles["value"], options) if "value" in roles else np.nan
    events["timing"] = pd.Series(timing, events.index, "str")
    events["announced"] = _announced(table, roles.get("announced"), stamps, zone, options)
    marks = _names(table, roles.get("scheduled")).str.lower()
    events["scheduled"] = marks.isin(["true", "1", "yes", "y"]) | (marks.isna() & scheduled)
    zones = _names(table, roles.get("zone")).fillna(pd.Series(zones, events.index, "str"))
    zones = zones.map(lambda name: ZONE_OF.get(name.lower()) or known_zone(name), na_action="ignore")
    events["zone"] = zones.astype("str").fillna(zone or np.nan)
    refuse_flags(table, date, {*when, *keys, *roles.values()})
    for text in table.notes:
        note(f"{table.source}: {text}")
    return _one_symbol_each(events)


def _one_symbol_each(events: pd.DataFrame) -> pd.DataFrame:
    """A cell may list several, as `AAPL, MSFT`, or have `*` for all."""
    if not events["symbol"].str.contains(r"[,;*]").any():
        return events
    events = events.assign(symbol=events["symbol"].str.split(r" *[,;] *", regex=True)).explode("symbol")
    symbols = events["symbol"].astype("str")
    return events.assign(symbol=symbols.mask(symbols.isin(["", "*"])))


def _wall(stamps: Stamps, tz: str | None, notes: list[str]) -> tuple[np.ndarray, str | None]:
    """Times on a wall clock, and its zone. Midnights stand for whole days, and stay as they are."""
    wall = wall_clock(stamps)
    if not stamps.in_utc or all_midnight(wall):
        return wall, tz if stamps.in_utc else stamps.zone or tz
    zone = tz or stamps.zone or zone_of(stamps, notes)
    return Clock("time", zone).local(stamps.micros), zone


def _names(table: RawTable, column: int | None) -> pd.Series:
    """A column of names, each in its commonest spelling."""
    if column is None:
        return pd.Series(None, range(len(table)), "str")
    found, codes = coded(table.columns[column])
    usual: dict[str, str] = {}
    for code in np.argsort(-np.bincount(codes, minlength=len(found)), kind="stable"):
        usual.setdefault(name_key(found[code]), found[code])
    return pd.Series(pd.array([usual[name_key(name)] or None for name in found], dtype="str").take(codes))


def _keyed(table: RawTable, keys: tuple[int, ...]) -> pd.Series:
    """Symbols as the bars' columns of these names make them. A row with none of them is for every symbol."""
    found, codes = read_symbols(table, keys)
    return pd.Series(pd.array([name if name.strip("_") else None for name in found], dtype="str").take(codes))


def _values(table: RawTable, column: int, options: ReadOptions) -> np.ndarray:
    values, wrong = parse_numbers(table.columns[column], options.decimal or settled_decimal(table, [column]))
    if len(wrong):
        raise table.refusal(wrong[0], column, "which is not a number. Mend it, or leave it blank.")
    return values


def _timings(table: RawTable, column: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's bmo, amc, intraday or time of day; and the zone that it names."""
    found, codes = coded(table.columns[column])
    timings: list[tuple[str | None, str | None]] = []
    for code, text in enumerate(found):
        word = names.folded(text).removeprefix("time")
        if text.lower() in MISSING or word in TIMINGS:
            timings.append((TIMINGS.get(word), None))
        elif time := parse_clock(text):
            stamps = Stamps(np.zeros(1, np.int64), "ymd", offsets=np.array([time.zone]))
            zone = zone_of(stamps, []) if isinstance(time.zone, int) else time.zone or zone_in(table.labels[column])
            timings.append((str(np.datetime64(time.micros, "us"))[11:19].removesuffix(":00"), zone))
        elif (codes == code).any():
            raise table.refusal(
                int(np.argmax(codes == code)), column, "but it must be bmo, amc, intraday or like 08:30."
            )
        else:
            timings.append((None, None))
    return tuple(np.array(part, object)[codes] for part in zip(*timings, strict=True))  # type: ignore[return-value]


def _announced(table: RawTable, column: int | None, dates: Stamps, zone: str | None, options: ReadOptions) -> Any:
    is_count = dates.spelling == "count"
    if column is None or table.kinds[column] == "empty":
        return np.full(len(table), np.nan if is_count else np.datetime64("NaT", "us"))
    is_shared = is_count or dates.spelling in ("dmy", "mdy")
    stamps = read_stamps(table, (column,), dates.spelling if is_shared else options.date_order)
    told = stamps.micros != NO_TIME
    for row in np.flatnonzero(~told).tolist():
        if kind_of(str(table.columns[column][row].as_py())) != "empty":
            raise table.refusal(row, column, "which is not a date or time like the others.")
    wall = np.full(len(table), NO_TIME)
    wall[told] = _wall(stamps.take(told), zone, table.notes)[0]
    return np.where(told, wall, np.nan) if is_count else wall.view("datetime64[us]")
