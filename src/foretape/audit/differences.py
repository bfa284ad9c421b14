"""Where two result tables first differ."""

from typing import Any, final

import numpy as np
import pandas as pd

from foretape.live.stream import bar_time_column, symbols_of


@final
class Breach(str):
    """A sentence on how a law was broken, which also knows the column and the bar that it names."""

    column: str
    symbol: str
    time: Any

    @staticmethod
    def at(text: str, column: str, symbol: str, time: Any) -> Breach:
        breach = Breach(text)
        breach.column, breach.symbol, breach.time = column, symbol, time
        return breach

    def when(self, circumstance: str) -> Breach:
        return Breach.at(f"{self} {circumstance}", self.column, self.symbol, self.time)


def first_difference(
    expected: pd.DataFrame, found: pd.DataFrame, tolerance: float, scale_from: pd.DataFrame | None = None
) -> Breach | None:
    """The earliest bar and column at which two results differ, by more than `tolerance` of the output's scale."""
    if list(expected) != list(found):
        return Breach.at(f"the result has the columns {list(found)}, not {list(expected)},", "", "", None)
    when = bar_time_column(expected)
    keys = [when, *(name for name in ("symbol", "target", "window", "step") if name in expected)]
    if len(expected) != len(found):
        counts = pd.concat([table.groupby([when, symbols_of(table)]).size() for table in (expected, found)], axis=1)
        counts = counts.fillna(0).astype(int).sort_index()
        (time, symbol), row = next(counts[counts[0] != counts[1]].iterrows())
        return Breach.at(f"{symbol} at {time_text(time)} has {row[1]} rows, not {row[0]},", "", symbol, time)
    expected, found = (table.sort_values(keys, kind="stable", ignore_index=True) for table in (expected, found))
    whole = expected if scale_from is None else scale_from
    wrong = {}
    for name in expected:
        same = (expected[name] == found[name]) | (expected[name].isna() & found[name].isna())
        if expected[name].dtype.kind == "f" and not same.all():
            sizes = whole[name].abs().replace(np.inf, np.nan)
            by_target = when == "origin" and "target" in whole
            scale = expected["target"].map(sizes.groupby(whole["target"]).max()) if by_target else sizes.max()
            same |= (expected[name] - found[name]).abs() <= tolerance * scale
        if not same.all():
            wrong[name] = int(np.argmin(same.to_numpy(bool, na_value=False)))
    if not wrong:
        return None
    name, place = min(wrong.items(), key=lambda item: item[1])
    symbol, time = symbols_of(expected)[place], expected[when][place]
    text = f"{name} for {symbol} at {time_text(time)} is {found[name][place]}, not {expected[name][place]},"
    return Breach.at(text, name, symbol, time)


def time_text(time: Any) -> str:
    return time.isoformat().removesuffix("T00:00:00") if isinstance(time, pd.Timestamp) else str(time)
