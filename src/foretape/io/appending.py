"""Adding a result's new rows to a file of earlier results. Rows that are there are never changed."""

import io
import json
from pathlib import Path

import pandas as pd
import pyarrow as pa

from foretape.core.errors import InputError
from foretape.core.files import PathLike, atomic_writer, locked
from foretape.io.writing import require_table_path, with_iso_times, write_csv, write_json_rows, write_table

ISO_TIME = r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?([+-]\d\d:\d\d)?)?"


def key_columns(table: pd.DataFrame) -> list[str]:
    """The columns that tell one row of a result from another."""
    if "origin" in table and "step" in table:
        return [
            name
            for name in ("model", "symbol", "target", "aggregate", "origin", "path", "step", "level")
            if name in table
        ]
    if "time" in table:
        return [name for name in table if name in ("symbol", "target", "window", "time") and table[name].dtype != float]
    if "start" in table:  # an episode, a trend or a fault is the same one when it has grown
        return [name for name in table if name in ("symbol", "window", "kind", "label", "start")]
    return [name for name in table if table[name].dtype.kind != "f"] or list(table)


def append_table(table: pd.DataFrame, path: PathLike) -> int:
    """Add the rows whose keys the file lacks, atomically and under a lock. Returns how many there were."""
    require_table_path(path)
    with locked(path):
        try:
            old = Path(path).read_bytes() if Path(path).exists() else b""
            if not old or old.isspace():
                write_table(table, path)
                return len(table)
            add = {".csv": _add_csv, ".json": _add_json, ".parquet": _add_parquet}[Path(path).suffix.lower()]
            return add(table, old, path)
        except InputError:
            raise
        except OSError, ValueError, TypeError, pa.ArrowException:
            raise InputError(f"Cannot add to {path}: it cannot be read as a table of such results.") from None


def _add_csv(table: pd.DataFrame, old: bytes, path: PathLike) -> int:
    rendered = io.BytesIO()
    write_csv(table, rendered)
    # Both sides as written, so that a symbol such as NA or 007 matches itself.
    earlier, fresh = (pd.read_csv(io.BytesIO(text), dtype=str, na_filter=False) for text in (old, rendered.getvalue()))
    new = _new_rows(table, fresh, earlier, path)
    if len(new):
        with atomic_writer(path) as file:
            file.write(old if old.endswith(b"\n") else old + b"\n")
            write_csv(new, file, header=False)
    return len(new)


def _add_json(table: pd.DataFrame, old: bytes, path: PathLike) -> int:
    if not isinstance(rows := json.loads(old), list):
        raise ValueError
    new = _new_rows(table, with_iso_times(table), pd.DataFrame(rows), path) if rows else table
    if len(new):
        with atomic_writer(path) as file:
            file.write(old.rstrip()[:-1].rstrip() + (b"," if rows else b""))
            write_json_rows(new, file)
    return len(new)


def _add_parquet(table: pd.DataFrame, old: bytes, path: PathLike) -> int:
    earlier = pd.read_parquet(io.BytesIO(old))
    new = _new_rows(table, with_iso_times(table), with_iso_times(earlier), path)
    if len(new):
        write_table(pd.concat([earlier, new], ignore_index=True), path)
    return len(new)


def _new_rows(table: pd.DataFrame, fresh: pd.DataFrame, earlier: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    """The rows of `table` that `earlier` lacks. `fresh` is `table` in the form that `earlier` has."""
    if list(earlier) != list(fresh):
        had, has = (", ".join(map(str, each))[:300] for each in (earlier, fresh))
        raise InputError(f"Cannot add to {path}: it has the columns {had}, and this result has {has}. Use a new file.")
    keys = {name: place for place, name in enumerate(table) if name in key_columns(table)}

    def index(rows: pd.DataFrame) -> pd.MultiIndex:
        texts = [rows.iloc[:, place].astype(str).fillna("") for place in keys.values()]
        for place, name in enumerate(keys):
            if table[name].dtype.kind == "M":
                if not texts[place].str.fullmatch(f"({ISO_TIME})?").all():
                    raise InputError(f"Cannot add to {path}: its {name} is no longer in ISO form. Use a new file.")
                # How many digits a time is written with depends on the rows around it.
                texts[place] = texts[place].str.replace(r"\.000000|T00:00:00(\.000000)?$", "", regex=True)
        return pd.MultiIndex.from_arrays(texts)

    return table[~index(fresh).isin(index(earlier))]
