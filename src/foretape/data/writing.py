"""Result tables as CSV, Parquet or JSON."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foretape.core.errors import InputError
from foretape.core.files import PathLike, atomic_writer, require_writable
from foretape.core.threads import core_count, thread_map
from foretape.data.clock import DAY

FORMATS = (".csv", ".parquet", ".json")
ROWS_A_WRITE = 50_000
# A spreadsheet runs a cell that starts like this, unless the rest is a number.
FORMULA_START, PLAIN_NUMBER = r"^[=+\-@\t\r]", r"^[+\-][\d.]*$"


def require_table_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell the format of {path}; end the name in one of {', '.join(FORMATS)}.")
    require_writable(path)


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write atomically, in the format that the extension names."""
    require_table_path(path)
    suffix = Path(path).suffix.lower()
    with atomic_writer(path) as file:
        if suffix == ".parquet":
            table.to_parquet(file, index=False)
        elif suffix == ".json":
            file.write(with_iso_times(table).to_json(orient="records", double_precision=15).encode())
        else:
            write_csv(table, file)


def write_csv(table: pd.DataFrame, file: BinaryIO, *, header: bool = True) -> None:
    """CSV with ISO times, in which no text can run as a spreadsheet formula."""
    arrow = pa.Table.from_pandas(with_iso_times(table), preserve_index=False)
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


def with_iso_times(table: pd.DataFrame) -> pd.DataFrame:
    """Times as text in their own local time; plain dates if the table has no time of day."""
    times = {name: pd.factorize(table[name]) for name in table if table[name].dtype.kind == "M"}
    daily = not any(unique.tz or (unique.as_unit("us").asi8 % DAY).any() for _, unique in times.values())
    texts = {name: pd.Categorical.from_codes(codes, _iso(unique, daily)) for name, (codes, unique) in times.items()}
    return table.assign(**texts) if texts else table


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
