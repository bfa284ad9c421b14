"""Result tables as CSV, Parquet or JSON."""

import json
import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
lazy import pyarrow.parquet

from foretape.core.errors import InputError
from foretape.core.files import PathLike, atomic_writer, require_writable
from foretape.core.threads import core_count, thread_map
from foretape.data.clock import DAY, Clock

# A table too large to hold may come as consecutive blocks, at least one, with the same columns and types.
type Table = pd.DataFrame | Iterable[pd.DataFrame]
FORMATS = (".csv", ".parquet", ".json")
ROWS_A_WRITE = 50_000
FEW_ROWS = 200  # Arrow is slower to start than `repr`, and then several times faster
# A spreadsheet runs a cell that starts like this, unless the rest is a number.
FORMULA_START, PLAIN_NUMBER = r"^[=+\-@\t\r]", r"^[+\-][\d.]*$"


def require_table_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell the format of {path}; end the name in one of {', '.join(FORMATS)}.")
    require_writable(path)


def write_table(table: Table, path: PathLike) -> None:
    """Write atomically, in the format that the extension names."""
    require_table_path(path)
    suffix = Path(path).suffix.lower()
    with atomic_writer(path) as file:
        if suffix == ".parquet":
            _write_parquet(table, file)
        elif suffix == ".json":
            file.write(b"[")
            write_json_rows(table, file)
        else:
            write_csv(table, file)


def whole(table: Table) -> pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else pd.concat(table, ignore_index=True)


def _blocks(table: Table) -> Iterator[pd.DataFrame]:
    return iter([table] if isinstance(table, pd.DataFrame) else table)


def _iso_blocks(table: Table) -> Iterator[pd.DataFrame]:
    """Once a block has had a time of day, no later block is written with plain dates."""
    daily = True
    for block in _blocks(table):
        block, daily = _iso_times(block, daily)
        yield block


def _write_parquet(table: Table, file: BinaryIO) -> None:
    blocks = (pa.Table.from_pandas(block, preserve_index=False) for block in _blocks(table))
    first = next(blocks)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for block in chain([first], blocks):
            writer.write_table(block)


def write_csv(table: Table, file: BinaryIO, *, header: bool = True) -> None:
    """CSV with ISO times, in which no text can run as a spreadsheet formula."""
    for number, block in enumerate(_iso_blocks(table)):
        _write_csv_block(block, file, header and not number)


def _write_csv_block(table: pd.DataFrame, file: BinaryIO, header: bool) -> None:
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    names, quote_names = _as_text(pa.array(arrow.column_names, pa.string()))
    columns, quoted = zip(*(_as_text(column.combine_chunks()) for column in arrow.columns), strict=True)
    arrow = pa.Table.from_arrays(list(columns), names=names.to_pylist())

    def render(start: int) -> pa.Buffer:
        options = pyarrow.csv.WriteOptions(
            include_header=header and start == 0,
            quoting_style="needed" if any(quoted) else "none",
            quoting_header="needed" if quote_names else "none",
        )
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(arrow.slice(start, ROWS_A_WRITE), sink, options)
        return sink.getvalue()

    starts, group = range(0, max(len(arrow), 1), ROWS_A_WRITE), 2 * core_count()
    for first in range(0, len(starts), group):
        file.writelines(thread_map(render, starts[first : first + group]))


def write_json_rows(table: Table, file: BinaryIO) -> None:
    """The rest of a JSON array that has been opened: one object a line."""
    lead = b"\n"
    for block in _iso_blocks(table):
        for start in range(0, len(block), ROWS_A_WRITE):
            file.write(lead + json_lines(block.iloc[start : start + ROWS_A_WRITE], end=",\n").removesuffix(b",\n"))
            lead = b",\n"
    file.write(b"\n]\n")


def json_lines(table: pd.DataFrame, clock: Clock | None = None, end: str = "\n") -> bytes:
    """Each row as a JSON object and an `end`, with every digit of its numbers, and null for what is not finite.

    Times are in ISO form, and are plain dates if the `clock` says so.
    """
    keys = [f"{', ' if place else '{'}{json.dumps(str(name))}: " for place, name in enumerate(table)]
    columns = [column for _, column in table.items()]
    if len(table) > FEW_ROWS:
        values = thread_map(partial(_json_array, clock=clock), columns)
        lines = pc.binary_join_element_wise(*chain.from_iterable(zip(keys, values, strict=True)), "}" + end, "")
        chunks = pa.chunked_array(lines).chunks  # whose texts lie end to end already
        return b"".join(chunk.buffers()[2][: pc.sum(pc.binary_length(chunk)).as_py()] for chunk in chunks)
    pattern = "".join(key.replace("%", "%%") + "%s" for key in keys) + "}" + end
    rows = zip(*(_json_values(column, clock) for column in columns), strict=True)
    return "".join(map(pattern.__mod__, rows)).encode()


def _is_numeric(column: pd.Series) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu"


def _json_array(column: pd.Series, clock: Clock | None) -> pa.Array:
    if _is_numeric(column):
        numbers = column.to_numpy()
        return pa.array(numbers, mask=~np.isfinite(numbers)).cast(pa.string()).fill_null("null")
    codes, distinct = pd.factorize(column)
    if column.dtype.kind == "M" and not distinct.microsecond.any():
        texts = pa.array('"' + _iso(distinct, clock is not None and clock.kind == "date") + '"', pa.string())
    else:
        texts = pa.array([_json_value(value, clock) for value in distinct.tolist()], pa.string())
    return texts.take(pa.array(codes, mask=codes < 0)).fill_null("null")


def _json_values(column: pd.Series, clock: Clock | None) -> list[str]:
    values = column.tolist()
    if _is_numeric(column):
        return [repr(number) if math.isfinite(number) else "null" for number in values]
    texts = {value: _json_value(value, clock) for value in set(values)}
    return [texts[value] for value in values]


def _json_value(value: Any, clock: Clock | None) -> str:
    if pd.isna(value) or value in (math.inf, -math.inf):
        return "null"
    if isinstance(value, pd.Timestamp):
        value = value.date().isoformat() if clock and clock.kind == "date" else value.isoformat()
    return json.dumps(value, default=str)


def with_iso_times(table: pd.DataFrame) -> pd.DataFrame:
    """Times as text in their own local time; plain dates if the table has no time of day."""
    return _iso_times(table, True)[0]


def _iso_times(table: pd.DataFrame, daily: bool) -> tuple[pd.DataFrame, bool]:
    times = {name: pd.factorize(table[name]) for name in table if table[name].dtype.kind == "M"}
    daily &= not any(unique.tz or (unique.as_unit("us").asi8 % DAY).any() for _, unique in times.values())
    texts = {name: pd.Categorical.from_codes(codes, _iso(unique, daily)) for name, (codes, unique) in times.items()}
    return table.assign(**texts) if texts else table, daily


def _iso(times: pd.DatetimeIndex, daily: bool) -> pd.Index:
    wall = times.tz_localize(None).as_unit("us")
    unit = "D" if daily else "us" if wall.microsecond.any() else "s"
    text = pc.replace_substring(pa.array(wall.to_numpy(f"datetime64[{unit}]")).cast(pa.string()), " ", "T")
    if times.tz is not None:
        minutes, index = np.unique((wall.asi8 - times.as_unit("us").asi8) // 60_000_000, return_inverse=True)
        offsets = pa.array([f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in minutes], pa.string())
        text = pc.binary_join_element_wise(text, offsets.take(index), "")
    return pd.Index(text.to_pandas())


def _as_text(column: pa.Array) -> tuple[pa.Array, bool]:
    """A column with formulas disarmed by an apostrophe, and whether it needs quotes."""
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column = column.dictionary_encode()
    if not pa.types.is_dictionary(column.type):
        return column, False
    words = column.dictionary.cast(pa.string())
    armed = pc.and_not(pc.match_substring_regex(words, FORMULA_START), pc.match_substring_regex(words, PLAIN_NUMBER))
    words = pc.if_else(armed, pc.binary_join_element_wise("'", words, ""), words)
    return words.take(column.indices), bool(pc.any(pc.match_substring_regex(words, r'[,"\r\n]')).as_py())
