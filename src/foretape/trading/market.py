"""The prices that a trading test fills at and is valued at."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from foretape.core.arrays import Array, offsets_of
from foretape.core.errors import InputError
from foretape.data.clock import DAY
from foretape.data.panel import Panel
from foretape.data.quality.jumps import SMALLEST_JUMP
from foretape.trading.prints import nothing_traded

FARTHEST_OPEN = np.log(50)  # from its own close; one that is further off is in another unit
FARTHEST_GAP = np.log(2)  # unless it is this near the close before, and the bar itself is a crash
USUAL_YEARS = (1, 4, 12, 52, 252, 261, 365)  # bars in a year; a count within 5% of the nearest is taken to be it


@final
@dataclass(frozen=True, eq=False)
class Market:
    """The bars that have a price. `fill` and `close` carry the same adjustment for splits and dividends."""

    panel: Panel  # with the quoted close alone
    rows: Array  # of these bars, among all that were given
    fill: Array
    close: Array
    at_open: Array
    is_idle: Array  # nothing traded, so nothing fills
    in_points: bool

    @staticmethod
    def of(panel: Panel, *, in_points: bool, use_opens: bool = True) -> Market:
        """Unless gains are in points, a price of zero is a symbol's end."""
        close = panel.column("price")
        known = np.isfinite(close)
        if not known.any():
            raise InputError("The bars have no prices to trade at; a trading test needs a close.")
        rows = np.flatnonzero(known)
        panel, close = panel.take(rows), close[rows]
        opens = _adjusted_opens(panel, close, in_points) if use_opens else np.full(len(rows), np.nan)
        is_idle = nothing_traded(panel)
        at_open = np.isfinite(opens) & ~is_idle
        fill = np.where(at_open, opens, close)
        quoted = replace(panel, columns={"close": panel.columns.get("close", close)})
        return Market(quoted, rows, fill, close, at_open, is_idle | ((fill == 0) & (not in_points)), in_points)

    def since(self, start: int) -> tuple[Market, Array]:
        """The market from an instant on, and which of this one's rows that is."""
        kept = np.flatnonzero(self.panel.time >= start)
        prices = self.fill[kept], self.close[kept], self.at_open[kept], self.is_idle[kept]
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
        if self.in_points:
            return np.asarray(after - before)
        return np.asarray(np.divide(after, before, out=np.ones(len(after)), where=before != 0) - 1)

    def once_filled(self, orders: Array) -> Array:
        """What is ordered at each close, as it stands after each bar's fill. An order waits for a bar that trades."""
        standing = self.previous(orders)
        if not self.is_idle.any():
            return standing
        fills = np.where(self.is_idle, 0, np.arange(len(orders)))
        fills[self.first_rows] = self.first_rows
        return np.asarray(standing[np.maximum.accumulate(fills)])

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
        nearest = min(USUAL_YEARS, key=lambda count: abs(count - days_a_year))
        usual = nearest if abs(days_a_year / nearest - 1) < 0.05 else days_a_year
        return float(usual * len(self.times) / len(days))


def require_fill(fill: str) -> None:
    if fill not in ("open", "close"):
        raise InputError(f"--fill is {fill!r}; give open or close.")


def _adjusted_opens(panel: Panel, price: Array, in_points: bool) -> Array:
    """Each open, moved as its own bar's close was moved to give `price`. NaN where there is none."""
    if "open" not in panel.columns or "close" not in panel.columns:
        return np.full(len(panel), np.nan)
    opens, close = panel.columns["open"], panel.columns["close"]
    if in_points:  # only subtraction, as in a back-adjusted future, can take a price below zero
        return np.asarray(opens + (price - close))
    with np.errstate(all="ignore"):
        scale = price / close
        earlier, last = np.roll(scale, 1), np.roll(price, 1)
        earlier[panel.offsets[:-1][panel.lengths > 0]] = np.nan
        adjusted = opens * scale
        # The open is still in the old shares where a split falls inside a long bar, or the close has gone to zero.
        rows = np.flatnonzero((np.abs(np.log(scale / earlier)) > np.log(SMALLEST_JUMP)) | (close == 0))
        old, new = opens[rows] * earlier[rows], adjusted[rows]
        fits = [np.abs(np.log(old / end)) < np.abs(np.log(new / end)) for end in (last[rows], price[rows])]
        adjusted[rows] = np.where((fits[0] & fits[1]) | (close[rows] == 0), old, new)
        is_near = (np.abs(np.log(adjusted / price)) < FARTHEST_OPEN) | (np.abs(np.log(adjusted / last)) < FARTHEST_GAP)
    return np.where(is_near & (adjusted > 0), adjusted, np.nan)
