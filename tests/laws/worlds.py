"""One fine random path, and files made from it in the disguises that real ones wear.

The path only rises, so a value tells the moment at which it was really published.
"""

from functools import cache
from typing import NamedTuple

import exchange_calendars
import numpy as np
import pandas as pd

EXCHANGES = ("XNYS", "XTKS", "XLON", "BVMF", "XIST", "CMES")
ZONES = ("UTC", "Europe/Athens", "America/New_York", "Asia/Tokyo")
DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)


@cache
def calendar_of(name):
    return exchange_calendars.get_calendar(name, start="2012-01-01", end="2025-12-31")


class File(NamedTuple):
    disguise: str
    table: pd.DataFrame  # time, close
    ends: pd.DatetimeIndex  # when each bar really ended


class World:
    def __init__(self, seed, months):
        self.rng = np.random.default_rng(seed)
        self.first = pd.Timestamp(2012 + int(self.rng.integers(11)), 1 + int(self.rng.integers(12)), 1) + 9 * DAY
        self.last = self.first + pd.DateOffset(months=months)
        self._moments = pd.date_range(self.first - 120 * DAY, self.last + 120 * DAY, freq="5min", tz="UTC")
        self._path = 100 + self.rng.integers(1, 9, len(self._moments)).cumsum()

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def published(self, values):
        return self._moments[np.searchsorted(self._path, values)]

    def sessions(self, exchange):
        return calendar_of(exchange).schedule.loc[self.first : self.last]

    def _file(self, disguise, stamps, ends):
        ends = pd.DatetimeIndex(ends).tz_convert("UTC")
        closes = self._path[self._moments.searchsorted(ends, "right") - 1].astype(float)
        return File(disguise, pd.DataFrame({"time": pd.Index(stamps), "close": closes}), ends)

    def daily(self, exchange):
        days = self.sessions(exchange)
        return self._file(f"{exchange} days", days.index, days["close"])

    def periods(self, exchange, period, side):
        """Weeks, months or quarters, dated by their first or last session, or by their first or last calendar day."""
        days = self.sessions(exchange).rename_axis("day").reset_index()
        groups = days.groupby(days["day"].dt.to_period(period))
        spans = groups["day"].first().index
        stamps = {
            "first session": groups["day"].first(),
            "last session": groups["day"].last(),
            "first day": spans.start_time,
            "last day": spans.end_time.normalize(),
        }[side]
        return self._file(f"{exchange} {period} by {side}", stamps.to_numpy(), groups["close"].last())

    def trading_days(self, exchange, count):
        days = calendar_of(exchange).schedule.loc[self.first : self.last + 30 * DAY]
        days = days[: len(days) // count * count]
        return self._file(f"{exchange} {count} sessions", days.index[::count], days["close"][count - 1 :: count])

    def intraday(self, exchange, length, side, zone=None):
        """The last bar of a session is cut short by the close."""
        days, length = self.sessions(exchange), pd.Timedelta(length)
        counts = np.ceil((days["close"] - days["open"]) / length).astype(int).to_numpy()
        starts = pd.DatetimeIndex(days["open"].repeat(counts)) + length * np.concatenate([np.arange(n) for n in counts])
        closes = pd.DatetimeIndex(days["close"].repeat(counts))
        ends = (starts + length).where(starts + length < closes, closes)
        stamps = (starts if side == "start" else ends).tz_convert(zone or calendar_of(exchange).tz)
        return self._file(f"{exchange} {length} by {side} in {stamps.tz}", stamps, ends)

    def round_the_clock(self, length, side, zone):
        """Periods on a zone's clock, stamped in UTC, as Unix time is."""
        start = self.first + DAY * int(self.rng.integers(7))
        edges = pd.date_range(start, self.last, freq=length, tz=zone).tz_convert("UTC")
        return self._file(f"{length} in {zone} by {side}", edges[:-1] if side == "start" else edges[1:], edges[1:])

    def own_bars(self):
        exchange, side = self.pick(EXCHANGES), self.pick(("start", "end"))
        return self.pick(
            (
                lambda: self.daily(exchange),
                lambda: self.daily(exchange),
                lambda: self.periods(exchange, "W", self.pick(("first day", "first session", "last session"))),
                lambda: self.intraday(exchange, self.pick(("1h", "2h")), side, self.pick((None, "UTC"))),
                lambda: self.round_the_clock("4h", side, self.pick(ZONES)),
            )
        )()

    def dated_series(self):
        exchange = self.pick(EXCHANGES)
        side = self.pick(("first session", "last session", "first day", "last day"))
        return self.pick(
            (
                lambda: self.daily(exchange),
                lambda: self.periods(exchange, self.pick(("W", "W-TUE", "W-WED", "W-THU", "W-SAT")), side),
                lambda: self.periods(exchange, self.pick(("M", "Q")), side),
                lambda: self.trading_days(exchange, self.pick((2, 3, 10))),
            )
        )()

    def timed_series(self):
        side = self.pick(("start", "start", "end"))
        if self.rng.random() < 0.25:
            return self.intraday(self.pick(EXCHANGES), self.pick(("30min", "1h")), side, self.pick(ZONES))
        length = self.pick(("4h", "D", "2D", "3D", "5D", "7D", "W-MON", "14D", "MS"))
        return self.round_the_clock(length, side, self.pick(ZONES))
