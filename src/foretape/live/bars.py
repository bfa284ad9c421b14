"""Single bars as users hand them to a stream: mappings, Series, named tuples and frames."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from numbers import Real
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, final

import numpy as np
import pandas as pd

from foretape.core.arrays import offsets_of
from foretape.core.errors import InputError
from foretape.data.clock import DAY
from foretape.data.names import column_name, meaning
from foretape.data.panel import Panel
from foretape.io.reading import read

MOST_LAYOUTS = 64
UNNAMED = "series"  # what `read` calls the bars of a frame that names no symbol


class Bar(NamedTuple):
    symbol: str
    time: int | None  # None where bars have no dates, and this is simply the next one
    values: tuple[float, ...]  # in the order of the history's columns


class BarFields(NamedTuple):
    """Where in a row each part of a bar is."""

    symbol: int | None
    time: int | None
    values: tuple[int, ...]


@final
class BarParser:
    """Turns what `update` is given into bars with the clock and the columns of a history, or raises `InputError`."""

    def __init__(self, like: Panel) -> None:
        self._clock, self._columns = like.clock, tuple(like.columns)
        self._only_symbol = like.symbols[0] if len(like.symbols) == 1 else None
        self._layouts: dict[tuple[Any, ...], BarFields] = {}
        self._latest: tuple[Any, int] = None, 0

    def parse(self, given: Any) -> list[Bar]:
        """A table's bars come out in order of time, and a list's in the order of the list."""
        if isinstance(given, Bar):
            return [given]
        if isinstance(given, Mapping):
            return self.rows(tuple(given), [tuple(given.values())])
        if isinstance(given, pd.Series):
            return self.rows((*given.index.tolist(), "Index"), [(*given.tolist(), given.name)])
        if isinstance(given, tuple) and hasattr(given, "_fields"):
            return self.rows(tuple(given._fields), [given])
        if isinstance(given, list | tuple):
            return [bar for each in given for bar in self.parse(each)]
        if isinstance(given, Real):
            return self.rows(("close",), [(given,)])
        if given is None:
            return []
        bars = self._table(given.table(given.columns) if isinstance(given, Panel) else given)
        return bars if len(bars) < 2 or bars[0].time is None else sorted(bars, key=attrgetter("time"))

    def rows(self, labels: tuple[Any, ...], rows: Sequence[Sequence[Any]]) -> list[Bar]:
        layout = self._layouts.get(labels) or self._layout(labels)
        return [self._bar(layout, row) for row in rows]

    def _table(self, table: Any) -> list[Bar]:
        if isinstance(table, str | bytes):
            raise InputError("A bar is a dict, a Series, a named tuple or a frame, not text.")
        if isinstance(table, pd.DataFrame) and table.columns.nlevels == 1:
            if isinstance(table.index, pd.DatetimeIndex) and "time" not in table:
                table = table.reset_index(names="Index")
            try:
                return self.rows(tuple(table.columns.tolist()), table.to_numpy(object).tolist())
            except InputError:
                if "time" in table:
                    raise
        table = read(table)  # any other layout is the reader's to make out
        if self._only_symbol and (table["symbol"] == UNNAMED).all():
            table = table.drop(columns="symbol")
        return self.rows(tuple(table.columns.tolist()), table.to_numpy(object).tolist())

    def _layout(self, labels: tuple[Any, ...]) -> BarFields:
        texts = [str(label) for label in labels]
        roles = sorted((found.rank, found.role, place) for place, text in enumerate(texts) if (found := meaning(text)))
        places = {column_name(text): place for place, text in enumerate(texts)}
        places |= {role: place for _, role, place in reversed(roles)}
        places |= {text: place for place, text in enumerate(texts)}  # an exact name comes before a synonym
        if self._clock.kind == "time" and "time" not in texts and sum(role == "time" for _, role, _ in roles) > 1:
            raise InputError("Several of the bar's fields may be its time. Give date and time in one, named `time`.")
        symbol, time = places.get("symbol"), places.get("time")
        if time is None and self._clock.kind != "count" and (time := places.get("Index")) is None:
            raise InputError("The bar has no time. Give it a `time` field.")
        if symbol is None and self._only_symbol is None:
            raise InputError("The bar has no symbol, and the history has several. Give it a `symbol` field.")
        others = [place for place in range(len(labels)) if place not in (symbol, time, places.get("Index"))]
        if self._columns == ("close",) and len(others) == 1:
            places["close"] = others[0]  # as in a file, a lone value is the close
        if missing := [name for name in self._columns if name not in places]:
            raise InputError(f"The bar has no {', '.join(missing)}, as the history does. Give NaN if it is not known.")
        if len(self._layouts) >= MOST_LAYOUTS:
            self._layouts.clear()
        self._layouts[labels] = BarFields(symbol, time, tuple(places[name] for name in self._columns))
        return self._layouts[labels]

    def _bar(self, layout: BarFields, row: Sequence[Any]) -> Bar:
        given = [row[place] for place in layout.values]
        try:
            values = tuple(map(float, given))
        except TypeError, ValueError, OverflowError:
            values = tuple(map(_number, self._columns, given, strict=True))
        if not math.isfinite(sum(values)):
            values = tuple(value if math.isfinite(value) else math.nan for value in values)
        symbol = self._only_symbol if layout.symbol is None else row[layout.symbol]
        return Bar(str(symbol), None if layout.time is None else self._instant(row[layout.time]), values)

    def _instant(self, when: Any) -> int:
        clock = self._clock
        if isinstance(when, str | pd.Timestamp) and when == self._latest[0]:
            return self._latest[1]
        if isinstance(when, datetime) and clock.kind != "count" and (when.tzinfo is None) == (clock.zone is None):
            instant = int(pd.Timestamp(when).asm8.astype("datetime64[us]").view(np.int64))
        else:  # a float would pass for nanoseconds since 1970
            instant = clock.instant(str(when) if clock.kind != "count" and isinstance(when, Real) else when, "The time")
        if instant == pd.NaT.value:
            raise InputError("The bar's time is missing.")
        if clock.kind == "date" and instant % DAY:
            raise InputError(f"The bar's time is {when}, but the history has plain dates. Give the date alone.")
        if isinstance(when, str | pd.Timestamp):  # the bars of many symbols share a time
            self._latest = when, instant
        return instant


def _number(name: str, value: Any) -> float:
    if value is None or value is pd.NA or (isinstance(value, str) and not value.strip()):
        return math.nan
    try:
        return float(value)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"The bar's {name} is {str(value)[:40]!r}; give a number, or NaN.") from None


def are_alike(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    """Not exact: two parsers of the same digits may differ in the last bit."""
    return one == other or np.allclose(one, other, rtol=1e-12, atol=0, equal_nan=True)


def panel_of(rows: list[tuple[int, int, tuple[float, ...]]], like: Panel) -> Panel:
    """From rows of (position of the symbol, time, values) that are in order of time for each symbol."""
    symbols, times, values = zip(*sorted(rows, key=itemgetter(0)), strict=True) if rows else ((), (), ())
    columns = np.array(values, np.float64).reshape(len(rows), len(like.columns)).T.copy()
    offsets = offsets_of(np.bincount(np.array(symbols, np.int64), minlength=len(like.symbols)))
    named = dict(zip(like.columns, columns, strict=True))
    return Panel(like.symbols, offsets, np.array(times, np.int64), like.clock, named)
