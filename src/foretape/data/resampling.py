"""Longer bars from shorter ones, or from ticks."""

import re
from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data.calendar.calendar import MONDAY, weekday_of
from foretape.data.clock import DAY, HOUR, MINUTE, SECOND, WEEK, Clock
from foretape.data.known_at import SUNDAY, last_moments
from foretape.data.names import QUOTE_CURRENCIES, role_of, words
from foretape.data.openings import QUARTER_HOUR, Openings, learn_openings
from foretape.data.panel import Panel
from foretape.data.splits import in_closing_shares
from foretape.data.unfinished import without_unfinished_period

UNITS = {SECOND: "s sec second", MINUTE: "m min minute", HOUR: "h hr hour", DAY: "d day", WEEK: "w wk week"}
MONTHS = {1: "mo month", 3: "q quarter", 12: "y yr year"}
ADVERBS = {"hourly": "1h", "daily": "1d", "weekly": "1w", "monthly": "1mo", "quarterly": "1q", "yearly": "1y"}
FRIDAY = 4
# A column adds up over time if its name has one of these words, and any others only say whose amount it is.
AMOUNTS = {"volume", "volumeto", "trades", "count", "transactions", "ticks", "turnover", "amount", "qty", "quantity"}
AMOUNTS |= {"dividend", "dividends", "div", "gains", "notional", "cost", "up", "down", "成交额", "成交金額", "売買代金"}
OF_AMOUNTS = QUOTE_CURRENCIES | {"buy", "sell", "bid", "ask", "taker", "maker", "base", "asset", "total", "tick", "no"}
OF_AMOUNTS |= {"real", "adj", "number", "num", "of", "trade", "traded", "cash", "capital", "ex", "in", "btc", "eth"}
OF_AMOUNTS |= {"dollar", "deliverable", "short", "lacs"}


def parse_length(text: str, option: str) -> tuple[int, int]:
    """A length such as 5min or 1mo, as microseconds or else as months. A capital M alone is months, as in pandas."""
    if found := re.fullmatch(r"(\d{0,5}) ?([A-Za-z]+)", ADVERBS.get(text.lower(), text).strip()):
        count, unit = int(found[1] or 1), "mo" if found[2] in ("M", "ME") else found[2].lower()
        for table in (UNITS, MONTHS):
            for size, names in table.items():
                if count and (unit in names.split() or (len(unit) > 3 and unit.removesuffix("s") in names.split())):
                    return (count * size, 0) if table is UNITS else (0, count * size)
    raise InputError(f"{option} is {text!r}; give a length such as 30s, 5min, 4h, 1d, 1w or 1mo.")


def parse_age(text: str, option: str) -> int:
    micros, months = parse_length(text, option)
    return micros or months * 31 * DAY


def resample(panel: Panel, length: str) -> Panel:
    resampler = Resampler.learn(panel, length)
    return resampler(without_unfinished_period(panel, resampler.periods))


@final
@dataclass(frozen=True, eq=False)
class Resampler:
    """Periods follow the session, and those without a bar are left out. A short bar counts where it ends.

    A bar shorter than a day is stamped with its start; a longer one, with its period's last day in the data.
    """

    micros: int
    months: int
    clock: Clock  # of the short bars
    shift: int  # from a short bar's stamp to a moment in the period that it counts in
    phase: int  # the time of day from which periods under a day count: the open, or where a short bar starts
    openings: Openings

    @staticmethod
    def learn(panel: Panel, length: str) -> Resampler:
        micros, months = parse_length(length, "--resample")
        if panel.clock.kind == "count":
            raise InputError("--resample needs dates, and these bars have none.")
        if 0 < micros < DAY and panel.clock.kind == "date":
            raise InputError(f"--resample {length} is shorter than these daily bars. Give 1d or longer.")
        shift, short = last_moments(panel)
        is_brief = micros and QUARTER_HOUR % micros == 0  # so that no open changes its periods
        openings = learn_openings(panel.latest(0) if is_brief else panel, shift)
        phase = openings.opens or 0
        if short and 0 < micros < DAY and micros % short == 0:  # no short bar may lie across two periods
            some = panel.time[:: 1 + len(panel) // 10_000]
            phase += int(np.quantile((openings.clock.local(some) - phase) % short, 0.5, method="lower"))
        return Resampler(micros, months, panel.clock, shift, phase, openings)

    def periods(self, time: Array, symbol_index: Array) -> Array:
        """Rising numbers, equal within one longer bar."""
        return self._periods(time, self._wall(time, symbol_index))

    def __call__(self, panel: Panel) -> Panel:
        wall = self._wall(panel.time, panel.symbol_index)
        periods = self._periods(panel.time, wall)
        is_start = np.concatenate([[True], periods[1:] != periods[:-1]])
        is_start[panel.offsets[:-1][panel.lengths > 0]] = True
        starts = np.flatnonzero(is_start)
        if 0 < self.micros < DAY:
            clock, time = self.clock, periods[starts]
            time = self.openings.clock.from_local(time) if HOUR % self.micros else time
        else:
            distinct, period = np.unique(periods[starts], return_inverse=True)
            last_days = np.full(len(distinct), np.iinfo(np.int64).min)
            np.maximum.at(last_days, period, np.maximum.reduceat(wall, starts) // DAY * DAY)
            clock, time = Clock("date"), last_days[period]
        columns = in_closing_shares(panel, starts)
        combined = {name: _combined(name, values, starts) for name, values in columns.items()}
        if {"vwap", "volume"} <= set(columns):
            combined["vwap"] = _weighted(columns["vwap"], columns["volume"], starts)
        return Panel(panel.symbols, np.searchsorted(starts, panel.offsets), time, clock, combined)

    def _wall(self, time: Array, symbol_index: Array) -> Array:
        """The wall-clock time at which each short bar counts."""
        if 0 < self.micros < DAY:
            return self.openings.clock.local(time + self.shift)
        wall = self.clock.local(time + self.shift)
        if self.openings.eves.any():
            eves, market = self.openings.eves[symbol_index], self.openings.clock.local(time + self.shift)
            is_friday = weekday_of(market // DAY) == FRIDAY  # whose evening opens no day
            wall = np.where(eves > 0, market + np.where(is_friday, 0, eves), wall)
        if not self.openings.rests_on_sunday.any():
            return wall
        days = wall // DAY
        is_monday = (weekday_of(days) == SUNDAY) & self.openings.rests_on_sunday[symbol_index]
        return np.where(is_monday, (days + 1) * DAY, wall)

    def _periods(self, time: Array, wall: Array) -> Array:
        if self.months:
            return wall.view("datetime64[us]").astype("datetime64[M]").astype(np.int64) // self.months
        if self.micros >= DAY:
            return np.asarray((wall - MONDAY) // self.micros)
        if HOUR % self.micros:
            return np.asarray(wall - (wall - self.phase) % DAY % self.micros)
        # By instant, so that the hour which autumn repeats stays two hours.
        return np.asarray(time + self.shift - (wall - self.phase) % self.micros)


def _is_amount(name: str) -> bool:
    """Whether a column adds up over time, as `taker_buy_volume` does, and `implied_vol` and `dividend_yield` do not."""
    name = name.rpartition(".")[2].removesuffix("_2")
    parts = set(words(name))
    if "vol" in parts:  # alone, beside a volume, it is as likely a volatility
        return len(parts) > 1 and parts - {"vol"} <= AMOUNTS | OF_AMOUNTS
    is_volume = role_of(name) == "volume" and (len(parts) == 1 or "volume" not in parts)  # and not `volume_ma`
    return is_volume or bool(parts & AMOUNTS and parts <= AMOUNTS | OF_AMOUNTS)


def _weighted(prices: Array, volume: Array, starts: Array) -> Array:
    weights = np.where((volume > 0) & np.isfinite(prices), volume, 0)
    totals = np.add.reduceat(weights, starts)
    return np.asarray(np.add.reduceat(np.nan_to_num(prices) * weights, starts) / np.where(totals > 0, totals, np.nan))


def _combined(name: str, values: Array, starts: Array) -> Array:
    if name in ("high", "low"):
        return np.asarray((np.fmax if name == "high" else np.fmin).reduceat(values, starts))
    known = ~np.isnan(values)
    if role_of(name) == "split":
        result = np.fmax.reduceat(np.where(values == 1, 0, values), starts)
    elif _is_amount(name):
        result = np.add.reduceat(np.where(known, values, 0), starts)
    elif name == "open":
        result = values[np.minimum.reduceat(np.where(known, np.arange(len(values)), len(values) - 1), starts)]
    else:
        result = values[np.maximum.reduceat(np.where(known, np.arange(len(values)), 0), starts)]
    return np.where(np.logical_or.reduceat(known, starts), result, np.nan)
