"""Adapters that let the laws' checks try a user's own code."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, final

import pandas as pd

from foretape.core.errors import InputError
from foretape.core.protocols import Streams


@final
@dataclass(frozen=True)
class TableFunction:
    """A function from the bars table to a value, or a row of values, for each of its rows."""

    function: Callable[[pd.DataFrame], Any]

    def predict(self, bars: pd.DataFrame) -> pd.DataFrame:
        bars = bars.reset_index(drop=True)
        name = getattr(self.function, "__name__", "function").strip("<>")
        values = pd.DataFrame(self.function(bars.copy()))
        if values.index.is_unique and values.index.isin(bars.index).all() and len(values):
            values = values.reindex(bars.index)  # as assigning it to the table would
        if len(values) != len(bars):
            raise InputError(f"{name} got {len(bars)} rows and gave {len(values)}; it must give one for each.")
        names = [name] if values.shape[1] == 1 else [f"{name}.{column}" for column in values]
        return pd.concat([bars[["symbol", "time"]], values.set_axis(names, axis=1).set_axis(bars.index)], axis=1)


@final
class Narrowed:
    """A part without one of its outputs."""

    def __init__(self, part: Any, column: str) -> None:
        def narrowed(method: Callable[..., pd.DataFrame]) -> Callable[..., pd.DataFrame]:
            return lambda *bars: method(*bars).drop(columns=column)

        def stream(history: pd.DataFrame) -> SimpleNamespace:
            live = part.stream(history)
            return SimpleNamespace(expect=live.expect, update=narrowed(live.update), flush=narrowed(live.flush))

        self.predict = narrowed(part.predict)
        if isinstance(part, Streams):
            self.stream = stream
