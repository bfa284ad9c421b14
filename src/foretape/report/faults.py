"""The bars' faults, on a chart and in a table."""

import pandas as pd

from foretape.data.quality.faults import SERIOUS
from foretape.report.digits import count
from foretape.report.parts import Block, Table, Text
from foretape.report.prices import marked


def fault_marks(faults: pd.DataFrame) -> pd.DataFrame:
    return marked(_in_words(faults), "kind", "end")


def fault_blocks(faults: pd.DataFrame) -> list[Block]:
    if faults.empty:
        return [Text("No fault was found: no likely split or 100× error, stale run or hole.")]
    faults = _in_words(faults)
    kinds = ", ".join(f"{kind}: {total:,}" for kind, total in faults["kind"].value_counts().items())
    said = f"{count(len(faults), 'fault')} ({kinds}), {faults['serious'].sum() or 'none'} of them serious."
    worst_first = faults.sort_values("serious", ascending=False, kind="stable").dropna(axis=1, how="all")
    return [Text(f"{said} Nothing was repaired."), Table(worst_first, place=("end",))]


def _in_words(faults: pd.DataFrame) -> pd.DataFrame:
    return faults.assign(kind=[SERIOUS.get(kind, kind.replace("_", " ")) for kind in faults["kind"]])
