"""`read`: files, folders and frames in, the bars table out."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.errors import InputError, note
from foretape.data.panel import BAR_COLUMNS, Panel

ALIASES = {"date": "time", "datetime": "time", "ds": "time", "ticker": "symbol", "unique_id": "symbol"}
SUFFIXES = (".csv", ".gz", ".parquet")


def read(source: Any) -> pd.DataFrame:
    """Bars from files, folders or a DataFrame: `symbol, time`, then the value columns, oldest first."""
    if isinstance(source, pd.DataFrame):
        return _ordered(_tidy(source, "series"))
    paths = [Path(source)] if isinstance(source, str | os.PathLike) else [Path(path) for path in source]
    files = [file for path in paths for file in _files(path)]
    return _ordered(pd.concat([_tidy(read_table(file), file.name.split(".")[0]) for file in files], ignore_index=True))


def as_panel(bars: Any) -> Panel:
    """Anything that `read` takes, as a panel."""
    return bars if isinstance(bars, Panel) else Panel.from_frame(read(bars))


def read_table(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise InputError(f"{path}: no such file or folder.")
    try:
        table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, engine="pyarrow")
    except ValueError:
        raise InputError(f"{path} is empty, or is not a CSV or Parquet file.") from None
    if table.empty:
        raise InputError(f"{path} has no rows.")
    return table


def _files(path: Path) -> list[Path]:
    files = sorted(file for file in path.iterdir() if file.suffix in SUFFIXES) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no CSV or Parquet file.")
    return files


def _tidy(table: pd.DataFrame, name: str) -> pd.DataFrame:
    if isinstance(table.index, pd.DatetimeIndex):
        table = table.rename_axis("time").reset_index()
    table = table.rename(columns=lambda label: str(label).strip().lower().replace(" ", "_")).rename(columns=ALIASES)
    time = table.get("time", pd.Series(np.arange(len(table)), table.index))
    if time.dtype.kind != "i":
        time = pd.to_datetime(time).dt.as_unit("us")
    values = table.drop(columns=["symbol", "time"], errors="ignore").select_dtypes("number").astype(float)
    if values.shape[1] == 1 and values.columns[0] not in BAR_COLUMNS:
        values.columns = ["close"]
    first = [column for column in BAR_COLUMNS if column in values]
    values = values[first + [column for column in values if column not in first]]
    return pd.concat([pd.DataFrame({"symbol": table.get("symbol", name), "time": time}), values], axis=1)


def _ordered(bars: pd.DataFrame) -> pd.DataFrame:
    bars = bars.astype({"symbol": "str"}).sort_values(["symbol", "time"], kind="stable", ignore_index=True)
    if bars.duplicated(["symbol", "time"]).any():
        distinct = bars.drop_duplicates(ignore_index=True)
        if distinct.duplicated(["symbol", "time"]).any():
            raise InputError("Some rows share a symbol and time but differ in their values.")
        note(f"Dropped {len(bars) - len(distinct)} repeated rows.")
        return distinct
    return bars
