"""The prices that a trading test fills at and is valued at."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from foretape.core.arrays import Array, offsets_of
from foretape.core.errors import InputError, note
from foretape.data.clock import DAY
from foretape.data.panel import Panel

MOST_ZEROS = 0.03  # the share of prices that may be strays; with more, zero is a real price
FARTHEST_OPEN = np.log(50)  # from its own close; one that is further off is in another unit
USUAL_YEARS = (1, 4, 12, 52, 252, 365)  # bars in a year; a count within 5% of one of these is taken to be it


@final
@dataclass(frozen=True, eq=False)
class Market:
    """The bars that have a price. `fill` and `close` carry the same adjustment for splits and dividends."""

    panel: Panel  # with the quoted close alone
    rows: Array  # of these bars, among all that were given
    fill: Array
    close: Array
    at_open: Array
    in_points: bool

    @staticmethod
    def of(panel: Panel, *, use_opens: bool = True) -> Market:
        close = panel.column("price")
        known = np.isfinite(close)
        zeros = int((close == 0).sum())
        in_points = bool((close < 0).any() or zeros > MOST_ZEROS * known.sum())
        if zeros and not in_points:
            note(f"Zero prices count as missing ({zeros:,} of them), so nothing is traded at them.")
            known &= close != 0
        if not known.any():
            raise InputError("The bars have no prices to trade at; a trading test needs a close.")
        rows = np.flatnonzero(known)
        panel, close = panel.take(rows), close[rows]
        opens = _adjusted_opens(panel, close, in_points) if use_opens else np.full(len(rows), np.nan)
        at_open = np.isfinite(opens)
        quoted = replace(panel, columns={"close": panel.columns.get("close", close)})
        return Market(quoted, rows, np.where(at_open, opens, close), close, at_open, in_points)

    def since(self, start: int) -> tuple[Market, Array]:
        """The market from an instant on, and which of this one's rows that is."""
        kept = np.flatnonzero(self.panel.time >= start)
        prices = self.fill[kept], self.close[kept], self.at_open[kept]
        return Market(self.panel.take(kept), self.rows[kept], *prices, self.in_points), kept

    @cached_property
    def _dates(self) -> tuple[Array, Array]:
        return np.unique(self.panel.time, return_inverse=True)

    @property
    def times(self) -> Array:
        """The distinct bar times. A position in this array is called a date, though it may be a minute."""
        return self._dates[0]

    @property
    def date(self) -> Array:
        return self._dates[1]

    @cached_property
    def by_date(self) -> tuple[Array, Array]:
        """The rows in order of time, and where each date starts among them."""
        return np.argsort(self.date, kind="stable"), offsets_of(np.bincount(self.date))

    @cached_property
    def first_rows(self) -> Array:
        return np.asarray(self.panel.offsets[:-1][self.panel.lengths > 0])

    @cached_property
    def held_moves(self) -> Array:
        """What a long position gains from each bar's fill to the next one, or to the last close."""
        later, last = np.roll(self.fill, -1), self.panel.last_rows()
        later[last] = self.close[last]
        return self.change(self.fill, later)

    @cached_property
    def years_passed(self) -> Array:
        """Since each row's predecessor."""
        year = 252 if self.panel.clock.kind == "count" else 365.25 * DAY
        return np.asarray(np.diff(self.panel.time, prepend=0) * self.previous(np.ones(len(self.rows), bool)) / year)

    @property
    def shares_a_unit(self) -> Array:
        """A unit at the adjusted price is worth this many shares at the quoted one."""
        quoted = self.panel.columns["close"]
        return np.divide(self.close, quoted, out=np.ones(len(quoted)), where=(quoted > 0) & (not self.in_points))

    def change(self, before: Array, after: Array) -> Array:
        return np.asarray(after - before if self.in_points else after / before - 1)

    def previous(self, values: Array, first: float = 0) -> Array:
        """Each row's predecessor within its symbol."""
        shifted = np.roll(values, 1)
        shifted[self.first_rows] = first
        return shifted

    def date_sums(self, values: Array) -> Array:
        return np.bincount(self.date, values, len(self.times))

    @cached_property
    def bars_a_year(self) -> float:
        """Counted from the bars, so that round-the-clock markets and intraday sessions each get their own."""
        if self.panel.clock.kind == "count":
            return 252
        days = np.unique(self.panel.clock.local(self.times) // DAY)
        span = int(days[-1] - days[0])
        if span < 3 * 30 and (len(days) == 1 or np.diff(days).min() == 1):  # too short to count its holidays
            weekend_days = len(np.unique(days[~np.is_busday(days.astype("datetime64[D]"))] % 7))
            days_a_year = (252.0, 313.0, 365.0)[weekend_days]
        else:
            days_a_year = (len(days) - 1) * 365.25 / span
        usual = next((count for count in USUAL_YEARS if abs(days_a_year / count - 1) < 0.05), days_a_year)
        return float(usual * len(self.times) / len(days))


def _adjusted_opens(panel: Panel, price: Array, in_points: bool) -> Array:
    """Each open, moved as its own bar's close was moved to give `price`. NaN where there is none."""
    if "open" not in panel.columns or "close" not in panel.columns:
        return np.full(len(panel), np.nan)
    opens, close = panel.columns["open"], panel.columns["close"]
    with np.errstate(all="ignore"):
        # Only subtraction, as in a back-adjusted future, can take a price below zero.
        adjusted = opens + (price - close) if in_points else opens * (price / close)
        return np.where(
            np.isfinite(adjusted) & (in_points | (np.abs(np.log(opens / close)) < FARTHEST_OPEN)), adjusted, np.nan
        )
