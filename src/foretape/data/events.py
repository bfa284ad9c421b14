"""Reading events."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.errors import InputError
from foretape.data.reading import read_table


def read_events(source: Any, *, scheduled: bool = False) -> pd.DataFrame:
    """The events table: `date, event, symbol, value, timing, announced, scheduled`, oldest first.

    Scheduled events are known ahead; others become known when they happen, or at `announced`. A missing `symbol`
    means every symbol. A list of sources is joined, and a table that has a `scheduled` column keeps it.
    """
    if isinstance(source, list | tuple):
        tables = [read_events(part, scheduled=scheduled) for part in source]
        return pd.concat(tables).sort_values("date", kind="stable", ignore_index=True)
    table, name = (
        (source, "event") if isinstance(source, pd.DataFrame) else (read_table(Path(source)), Path(source).stem)
    )
    table = table.rename(columns=str.lower)
    if "date" not in table:
        raise InputError(f"The events in {name} have no date column.")
    defaults = {"event": name, "symbol": None, "value": np.nan, "timing": None, "announced": pd.NaT}
    events = pd.DataFrame({"date": table["date"]} | {key: table.get(key, value) for key, value in defaults.items()})
    events = events.astype({"event": "str", "symbol": "str", "value": float, "timing": "str"})
    for column in ("date", "announced"):
        events[column] = pd.to_datetime(events[column]).dt.as_unit("us")
    events["scheduled"] = table.get("scheduled", scheduled)
    return events.sort_values("date", kind="stable", ignore_index=True)
