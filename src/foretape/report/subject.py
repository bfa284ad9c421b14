"""What a page is about, in its reader's words: the series, the length of a bar, and the units of its prices."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, distinct
from foretape.data.clock import DAY, HOUR, MINUTE, SECOND, WEEK
from foretape.data.panel import Panel
from foretape.report.digits import count, listing, time_texts

CALENDAR_UNITS = {"week": (7, 7), "month": (28, 31), "quarter": (89, 92), "year": (365, 366)}  # least and most days
CLOCK_UNITS = {"hour": HOUR, "minute": MINUTE, "second": SECOND}
SAMPLE_BARS = 2000
FIRST_SATURDAY = 2 * DAY  # after the epoch
# A symbol has ended when it lacks this many of the latest bars, over more than a long weekend.
ENDED_BARS, ENDED_TIME = 5, 4 * DAY


@final
@dataclass(frozen=True, eq=False)
class Subject:
    panel: Panel

    @cached_property
    def symbols(self) -> list[str]:
        """Those that have bars."""
        return [self.panel.symbols[at] for at, _ in self.panel.segments()]

    @cached_property
    def unit(self) -> str:
        """What one bar is called, such as "trading day" or "5-minute bar"."""
        times = self.panel.time[self.rows(self.panel.symbols[self.panel.lengths.argmax()])][-SAMPLE_BARS:]
        if self.panel.clock.kind == "count" or len(times) < 2:
            return "bar"
        gaps = np.diff(wall := self.panel.clock.local(times))
        usual = int(np.quantile(gaps, 0.5, method="lower"))
        for name, (least, most) in CALENDAR_UNITS.items():
            if least * DAY <= usual <= most * DAY:
                return name
        if np.mean(gaps == usual) < 0.5 or not 0 < usual <= DAY:
            return "bar"
        if usual == DAY:
            on_weekends = np.mean((wall - FIRST_SATURDAY) % WEEK < 2 * DAY)
            return "day" if on_weekends > 0.2 else "trading day"
        whole = ((name, usual // length) for name, length in CLOCK_UNITS.items() if usual % length == 0)
        return next((name if size == 1 else f"{size}-{name} bar" for name, size in whole), "bar")

    def span(self, bars: int) -> str:
        """Such as "10 trading days"."""
        return count(bars, self.unit)

    @cached_property
    def is_adjusted(self) -> bool:
        """Whether `price`, which the analyses read, differs anywhere from the close as it was quoted."""
        columns = self.panel.columns
        has_both = {"close", "adj_close"} <= set(columns)
        return has_both and not np.array_equal(columns["close"], columns["adj_close"], equal_nan=True)

    def name(self, target: str, *, quoted: bool = False) -> str:
        """A target as a reader knows it. A price is in adjusted terms, unless it has been `quoted`."""
        if target == "price":
            return "adjusted price" if self.is_adjusted and not quoted else self.panel.close_name
        return "high-low range" if target == "range" and target not in self.panel.columns else target

    @property
    def is_price(self) -> bool:
        return self.panel.close_name.endswith("price")

    def reworded(self, text: str) -> str:
        """An analysis's own words, with the series' name for "close" and the unit for "bars"."""
        text = re.sub(r"(?<=\d )bars\b", f"{self.unit}s", text)
        return text if self.is_price else re.sub(r"\bclose(?= )", lambda _: self.panel.close_name, text)

    def quote_factors(self, symbol: str, times: Any) -> Array:
        """The close over the adjusted close, at a symbol's latest bar that has both, up to each of the times."""
        if not self.is_adjusted:
            return np.ones(len(times))
        close, adjusted = (self.panel.columns[name][self.rows(symbol)] for name in ("close", "adj_close"))
        ratios = np.divide(close, adjusted, out=np.full(len(close), np.nan), where=(close > 0) & (adjusted > 0))
        return np.nan_to_num(self._latest(symbol, ratios, times), nan=1)

    def quote(self, symbol: str, time: Any) -> float:
        """A symbol's latest price up to a time, as it was quoted; NaN if it has none."""
        if not {"close", "adj_close"} & set(self.panel.columns):
            return np.nan
        price = self._latest(symbol, self.panel.column("price")[self.rows(symbol)], [time])
        return float((price * self.quote_factors(symbol, [time]))[0])

    @cached_property
    def ended(self) -> dict[str, str]:
        """The last date of each symbol whose bars stop well before the others'."""
        times, lasts = distinct(self.panel.time), self.panel.time[self.panel.last_rows()]
        is_old = lasts < times[-min(ENDED_BARS, len(times))]
        if self.panel.clock.kind != "count":
            is_old &= lasts < times[-1] - ENDED_TIME
        return dict(zip(np.array(self.symbols)[is_old].tolist(), self.texts(lasts[is_old]), strict=True))

    @property
    def extent(self) -> str:
        """The symbols, and the first and last date."""
        first, last = self.texts(np.array([self.panel.time.min(), self.panel.time.max()]))
        zone = f" ({self.panel.clock.zone})" if self.panel.clock.zone else ""
        names = f"{listing(self.symbols)}: " if len(self.symbols) > 2 else ""
        return f"{names}{self.span(len(distinct(self.panel.time)))}, {first} to {last}{zone}"

    def rows(self, symbol: str) -> slice:
        at = self._positions[symbol]
        return slice(int(self.panel.offsets[at]), int(self.panel.offsets[at + 1]))

    def times(self, symbol: str) -> pd.Index:
        return pd.Index(self.panel.clock.stamps(self.panel.time[self.rows(symbol)]))

    def texts(self, instants: Array) -> list[str]:
        return time_texts(self.panel.clock.stamps(instants))

    def text(self, instant: int) -> str:
        return self.texts(np.array([instant]))[0]

    def _latest(self, symbol: str, values: Array, times: Any) -> Array:
        is_known = np.isfinite(values)
        latest = self.times(symbol)[is_known].searchsorted(times, "right")
        return np.asarray(np.append(np.nan, values[is_known])[latest])

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {symbol: at for at, symbol in enumerate(self.panel.symbols)}


def the(name: str) -> str:
    """A series' name in a sentence. The user's own names and formulas stand bare."""
    return f"the {name}" if name.endswith(("price", "range", "return", "volume")) else name
