"""`read`: files, folders and frames in, the bars table out."""

import os
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foretape.core.errors import InputError, note
from foretape.core.threads import thread_map
from foretape.data.clock import Clock, all_midnight
from foretape.data.names import role_of
from foretape.data.panel import BAR_COLUMNS, Panel
from foretape.data.resampling import parse_length, resample
from foretape.data.unfinished import with_latest_adjusted
from foretape.io.readers.bars import Reading, read_bars
from foretape.io.readers.files import are_paths, list_files, tables_in
from foretape.io.readers.objects import from_object
from foretape.io.readers.options import ReadOptions
from foretape.io.readers.ordering import common_clock, merged, rises
from foretape.io.readers.partitions import joined_names
from foretape.io.readers.reshaping import side_by_side
from foretape.io.readers.table import RawTable
from foretape.io.readers.zones import has_a_name

DEFAULTS = ReadOptions()
MOST_NOTES = 20
LARGEST_BAR_NUMBER = 10_000_000  # a larger whole number in `time` may be a date
PLAIN_NAMES = ("y", "value", "obs_value", "rate", "target")  # these are read as the close, and may be anything
_RUNS: dict[int, Any] = {}


class Loaded(NamedTuple):
    panel: Panel
    readings: list[Reading]
    skipped: list[str]  # why each unreadable file was left out


def read(
    source: Any,
    *,
    symbol: str | Sequence[str] | None = None,
    time: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    tz: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    repeats: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    resample: str | None = None,
    skip_bad: bool = False,
) -> pd.DataFrame:
    """Bars from files, folders, frames or arrays: `symbol, time`, then the value columns, oldest first.

    Ordinary exports need no options.

    Parameters:
        source: A file, a folder, a pattern, a DataFrame or an array; or a list of them.
        symbol: The column, or columns, that tell series apart.
        time: The time column, or a date column and a time column.
        columns: Maps our names to the file's, as in `{"close": "price"}`.
        tz: The zone of times that have none.
        date_order: `dmy`, `mdy` or `ymd`, where the dates can be read in two ways.
        decimal: The decimal mark, `.` or `,`, where the numbers can be read in two ways.
        repeats: What to do with bars of the same time: keep the `first`, the `last`, or `keep` all.
        sheet: Which sheet of a workbook.
        encoding: The encoding of text files, such as `"cp950"`, where it is not found rightly.
        resample: Makes longer bars, such as `"5min"` or `"1w"`.
        skip_bad: Leave out files that cannot be read, with a note.

    Example:
        >>> bars.to_csv("prices.csv", index=False)
        >>> len(ft.read("prices.csv", resample="1w"))
        200
    """
    options = ReadOptions(
        symbol=symbol,
        time=time,
        columns=columns or {},
        tz=tz,
        date_order=date_order,
        decimal=decimal,
        repeats=repeats,
        sheet=sheet,
        encoding=encoding,
        resample=resample,
        skip_bad=skip_bad,
    )
    if isinstance(source, pd.DataFrame) and options == DEFAULTS and (panel := _clean_panel(source, None)):
        is_exact = all(kind == np.float64 for kind in source.dtypes[2:]) and "[ns" not in str(source["time"].dtype)
        return source.reset_index(drop=True) if is_exact else bars_table(panel)
    return bars_table(load(source, options).panel)


def bars_table(panel: Panel) -> pd.DataFrame:
    """A panel as a frame that its user may change: arrays that belong to Arrow or to another frame are copied."""
    columns = {name: np.require(values, requirements="W") for name, values in panel.columns.items()}
    return panel.table(columns)


def as_panel(bars: Any, *, clock: Clock | None = None) -> Panel:
    """Anything that `read` takes, as a panel. With a `clock`, its times are put on that one."""
    if isinstance(bars, Panel):
        return bars
    if isinstance(bars, pd.DataFrame) and (panel := _clean_panel(bars, clock)) is not None:
        return with_latest_adjusted(panel)
    return load(bars, DEFAULTS, clock).panel


def load(source: Any, options: ReadOptions, clock: Clock | None = None) -> Loaded:
    """The panel, and how each file was read."""
    if options.resample:
        parse_length(options.resample, "--resample")
    is_list = isinstance(source, list | tuple) and source and all(hasattr(part, "columns") for part in source)
    sources: list[Any] = list_files(source) if are_paths(source) else list(source) if is_list else [source]
    if isinstance(source, Mapping) and source and all(isinstance(part, pd.DataFrame) for part in source.values()):
        sources = [from_object(frame, str(name), str(name)) for name, frame in source.items()]
    results = list(chain.from_iterable(thread_map(lambda part: list(read_source(part, options, clock)), sources)))
    parts = [found for found in results if not isinstance(found, str)]
    skipped = [found for found in results if isinstance(found, str)]
    if not parts:
        raise InputError(f"No file could be read. {skipped[0]}")
    notes = notes_of([reading for _, reading in parts])
    spans = [reading.span for _, reading in parts]
    panels = joined_names([panel for panel, _ in parts], spans, notes)
    named = [(span.source, panel) for span, panel in zip(spans, panels, strict=True)]
    clock = common_clock({panel.clock: name for name, panel in reversed(named)}, notes)
    panel = with_latest_adjusted(merged(named, clock, options.repeats, notes))
    for text in (*(f"Skipped a file. {reason}" for reason in skipped), *notes):
        note(text)
    panel, readings = resample(panel, options.resample) if options.resample else panel, [r for _, r in parts]
    names = set(map(_close_name, readings))
    return Loaded(replace(panel, close_name=names.pop()) if len(names) == 1 else panel, readings, skipped)


def _close_name(reading: Reading) -> str:
    """What a page calls the close: a price, unless the file gives its one series another name."""
    columns = {value.name: value.column for value in reading.layout.values}
    if reading.layout.is_wide or "close" not in columns:
        return "price"
    label = reading.header.labels[columns["close"]].strip()
    if role_of(label) == "adj_close":
        return "adjusted price"
    is_quote = role_of(label) == "close" and label.lower() not in PLAIN_NAMES
    return "price" if is_quote or not label or {"open", "high", "low", "volume"} & columns.keys() else label


def notes_of(readings: list[Reading]) -> list[str]:
    """One line for each thing to say, however many files it is true of."""
    sources: dict[str, list[str]] = {}
    for reading in readings:
        for text in dict.fromkeys(reading.header.notes):
            sources.setdefault(text, []).append(reading.header.source)
    notes = [f"{first}{f' and {len(rest):,} more' * bool(rest)}: {text}" for text, (first, *rest) in sources.items()]
    return notes[:MOST_NOTES] + [f"{len(notes) - MOST_NOTES:,} more notes like these."] * (len(notes) > MOST_NOTES)


def read_source(
    source: Any, options: ReadOptions, clock: Clock | None, rows: int | None = None
) -> Iterator[tuple[Panel, Reading] | str]:
    """The bars of each table in a file or object; or, with `skip_bad`, why it could not be read."""

    def reason(error: InputError) -> str:
        if not options.skip_bad:
            raise error
        return str(error)

    try:
        for table in chain.from_iterable(map(side_by_side, tables_of(source, options, rows))):
            try:
                yield read_bars(table, options, clock)
            except InputError as error:
                yield reason(error)
    except InputError as error:
        yield reason(error)


def tables_of(source: Any, options: ReadOptions, rows: int | None = None) -> Iterable[RawTable]:
    if isinstance(source, str | os.PathLike):
        return tables_in(Path(source), options, rows)
    if isinstance(source, Panel):
        source = source.table(source.columns)
    return [source if isinstance(source, RawTable) else from_object(source)]


def _clean_panel(bars: pd.DataFrame, wanted: Clock | None) -> Panel | None:
    """The panel of a frame that is laid out as `read` returns it, sharing its memory; else None."""
    labels = bars.columns.tolist()
    if labels[:2] != ["symbol", "time"] or not len(bars) or not any(name in labels for name in BAR_COLUMNS):
        return None
    if len(set(labels)) < len(labels) or not all(isinstance(label, str) for label in labels):
        return None
    symbols, times, *values = (series.array for _, series in bars.items())
    if not isinstance(symbols, pd.arrays.ArrowStringArray) or any(array.dtype.kind not in "fiub" for array in values):
        return None
    if isinstance(times, pd.arrays.DatetimeArray) and (times.tz is None or has_a_name(times.tz)):
        time = (times if times.unit == "us" else times.as_unit("us")).asi8
        has_hours = times.tz is not None or not all_midnight(time)
        clock = Clock("time" if has_hours else "date", None if times.tz is None else str(times.tz))
        if clock.zone and not wanted and all(all_midnight(clock.local(part)) for part in (time[:2], time)):
            return None  # daily bars with a zone
    elif isinstance(times, pd.arrays.NumpyExtensionArray) and times.dtype.kind == "i":
        time, clock = np.asarray(times, np.int64), Clock("count")
    else:
        return None
    runs = _runs_of(symbols.__arrow_array__())
    if len(runs.values) > len(bars) // 2 > 50_000:
        return None  # sorted by time, not by symbol
    names, offsets = runs.values.to_pylist(), np.concatenate([[0], runs.run_ends])
    if not all(names) or names != sorted(set(names)) or not rises(time, offsets):
        return None
    first = time[offsets[:-1]].min()
    if first == np.iinfo(np.int64).min or (clock.kind == "count" and first > LARGEST_BAR_NUMBER):
        return None
    if wanted not in (None, clock) and not (clock.kind == "date" and wanted == Clock("time")):
        return None
    columns = {name: _floats(array) for name, array in zip(labels[2:], values, strict=True)}
    panel = Panel(tuple(names), offsets, _read_only(time), wanted or clock, columns)
    if symbols.dtype == "str":
        vars(panel)["symbol_column"] = symbols.copy()  # which shares the text
    return panel


def _runs_of(text: Any) -> Any:
    """Arrow's arrays never change, so a column's runs are found once, and remembered for as long as it lives."""
    if id(text) not in _RUNS:
        weakref.finalize(text, _RUNS.pop, id(text), None)
        whole = text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()  # which copies even one chunk
        if whole[0] == whole[-1] and whole[1:].equals(whole[:-1]):  # five times as quick as encoding
            _RUNS[id(text)] = pa.RunEndEncodedArray.from_arrays([len(whole)], whole.take([0]))
        else:
            _RUNS[id(text)] = pc.run_end_encode(whole, run_end_type=pa.int64())
    return _RUNS[id(text)]


def _floats(array: Any) -> Any:
    is_plain = isinstance(array, pd.arrays.NumpyExtensionArray)
    return _read_only(np.asarray(array, np.float64) if is_plain else array.to_numpy(np.float64, na_value=np.nan))


def _read_only(values: Any) -> Any:
    """It may be the user's own memory."""
    values = values.view()
    values.flags.writeable = False
    return values
