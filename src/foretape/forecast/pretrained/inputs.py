"""All that the pretrained net reads: a symbol's history, what is known about each bar ahead, and the other symbols.

Shipped weights depend on every number here. To change an input, add one under a new statistic, and retrain.
"""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import DAY, Clock
from foretape.data.panel import Panel
from foretape.forecast.pretrained.echoes import ECHOES, Echoes
from foretape.forecast.pretrained.history import LIMIT, History, HistoryRun
from foretape.inputs.calendar import WEEKDAYS, CalendarInputs
from foretape.inputs.input import (
    BAR_BEFORE,
    EFFECT,
    FLAG,
    INNOVATION,
    INNOVATION_SIZE,
    MEAN,
    VOLATILITY,
    Input,
    InputLayout,
)
from foretape.stats.trailing import ExponentialMeans, same_time_sums

DAY_FLAGS = (
    *WEEKDAYS,
    *("before a holiday", "after a holiday", "between a holiday and a weekend"),
    *("early close", "after an early close", "before an early close"),
    *("days before Christmas", "year end", "last day of the year", "year start", "late summer"),
    *("month start", "month end", "quarter end", "mid-quarter month end"),
    *("option expiry", "quarterly expiry", "quarterly expiry week", "June index rebalance", "bank holiday"),
)
# The day of the year is left out, since a net would use it to memorise what the whole market did on each date.
QUARTER_WAVES = tuple(f"quarter {wave} {harmonic}" for harmonic in (1, 3) for wave in ("sin", "cos"))
CALENDAR = tuple(Input("calendar", statistic=name) for name in (*DAY_FLAGS, *QUARTER_WAVES, "exchange", "New York"))
EVENT = (*(Input("event", statistic=FLAG, span=age) for age in range(3)), Input("event", statistic=BAR_BEFORE))
SURPRISES = ("volume", "range")
ECHO = tuple(Input("series", name, "echo", lags[0]) for lags in ECHOES for name in SURPRISES)
KNOWN = (*CALENDAR, *ECHO, *EVENT)  # of any bar. The last, the flag of the bar before an event, is read only ahead
# Shocks on the way to a bar widen the price's band, and lift the volume for a while.
SUMMED = (EVENT[0], *(each for each in ECHO if each.span in (91, 182, 364, 728)))
# This symbol's own mean surprise on such bars is an input.
TRACKED_DAYS = ("monday", "friday", "sunday", "before a holiday", "month end", "option expiry", "quarterly expiry")
TRACKED = (*(Input("calendar", statistic=name) for name in TRACKED_DAYS), *EVENT[:2])
EFFECTS = tuple(
    replace(each, statistic=f"{EFFECT} of {each.statistic}", target=name) for each in TRACKED for name in SURPRISES
)
TRACKED_SPAN = 24
AVERAGED = (  # over the symbols; these go only to the linear skip, since they too would tell the net the date
    *(Input("series", name, MEAN, span) for name in SURPRISES for span in (1, 3, 8, 66, 250)),
    *(Input("series", "price", MEAN, span) for span in (8, 20, 66)),
    *(Input("series", "price", VOLATILITY, span) for span in (5, 20, 250)),
    *(Input("series", "price", statistic) for statistic in (INNOVATION, INNOVATION_SIZE)),
)
FEWEST_AVERAGED, AVERAGE_PRIOR = 5, 2  # the mean of a few symbols is mostly their own noise, so zeros join them
QUARTER = 365.2425 / 4
STEP_TERMS = 3


class NetInputs(NamedTuple):
    history: History
    past: Array  # (row, input): those of the layout, and the last of the `KNOWN` ones
    shared: Array  # (row, input)
    ahead: Array  # (origin, step, input): the `KNOWN` ones


class Ahead(NamedTuple):
    """The bars after each origin."""

    origins: Array
    times: Array  # (origin, step)
    events: Array  # (origin, step, flag), as in `EVENT`

    @staticmethod
    def none() -> Ahead:
        return Ahead(np.empty(0, np.int64), np.empty((0, 0), np.int64), np.empty((0, 0, len(EVENT)), np.float32))


@final
class NetInputRun:
    """Symbols of one `cohort` are averaged at each time, within each of the calendar's markets."""

    def __init__(self, calendar: Calendar, cohorts: Array) -> None:
        symbols = len(cohorts)
        self._calendar, self._cohorts = calendar, cohorts
        self._dates = [CalendarInputs(market, DAY_FLAGS) for market in calendar.markets]
        self._history, self._echoes = HistoryRun(symbols), Echoes(symbols, len(SURPRISES))
        self._effects = ExponentialMeans(symbols, len(TRACKED) * len(SURPRISES), (TRACKED_SPAN,))
        self._events_seen = ExponentialMeans(symbols, 1, (1,))
        self.inputs: tuple[Input, ...] = ()  # the columns of `past`, once it has been fed

    def feed(self, panel: Panel, events: Array, ahead: Ahead) -> NetInputs:
        """`events` has each row's flags, as in `EVENT`."""
        history, symbol = self._history.feed(panel), panel.symbol_index
        market = self._calendar.market_of(panel.symbols)[symbol]
        days, dates = self._days(panel.time, market)
        later_days, later_dates = self._days(ahead.times, market[ahead.origins])
        surprises = np.nan_to_num(history.surprises)
        echoes, later_echoes = self._echoes.feed(surprises, days, panel.offsets, ahead.origins, later_days)
        known = np.concatenate([dates, echoes, events], 1, dtype=np.float32)

        is_flagged = known[:, [KNOWN.index(each) for each in TRACKED], None] > 0
        on_flags = np.where(is_flagged, history.surprises[:, None], np.nan).reshape(len(panel), len(EFFECTS))
        effects = self._effects.feed(on_flags, panel.offsets)[..., 0]
        latest = self._events_seen.feed(np.where(events[:, 0], history.age, np.nan)[:, None], panel.offsets)[:, 0, 0]
        columns = history.columns | dict(zip(EFFECTS, effects.T, strict=True))
        columns[Input("event", statistic="recency")] = 0.5 + 2 * np.exp((latest - history.age) / 20)
        own = _squashed(np.array(list(columns.values()), np.float32)).T
        self.inputs = (*columns, *KNOWN)

        averaged = own[:, [self.inputs.index(each) for each in AVERAGED]]
        cohort = self._cohorts[symbol] * len(self._dates) + market
        time = np.unique(panel.time, return_inverse=True)[1]
        shared = _means(averaged, time * (cohort.max(initial=0) + 1) + cohort)
        later = np.concatenate([later_dates, later_echoes, ahead.events], -1, dtype=np.float32)
        return NetInputs(history, np.concatenate([own, known], 1), shared, later)

    def _days(self, times: Array, markets: Array) -> tuple[Array, Array]:
        """The day numbers of times, and their `CALENDAR` inputs. `markets` goes with their first axis."""
        days, values = np.empty(times.shape, np.int64), np.empty((*times.shape, len(CALENDAR)), np.float32)
        for number, (market, dates) in enumerate(zip(self._calendar.markets, self._dates, strict=True)):
            distinct, index = np.unique(times[markets == number], return_inverse=True)
            day = market.wall(distinct) // DAY
            turn = 2 * np.pi * day / QUARTER
            waves = [wave(harmonic * turn) for harmonic in (1, 3) for wave in (np.sin, np.cos)]
            is_known = market.exchange is not None
            place = np.tile([is_known, is_known and market.zone == "America/New_York"], (len(day), 1))
            table = np.column_stack([dates.at(distinct), *waves, place]).astype(np.float32)
            days[markets == number], values[markets == number] = day[index], table[index]
        return days, values


@cache
def offered_layout() -> InputLayout:
    """The inputs that this release computes. The summed ones follow the others in `by_step`."""
    clock = Clock("date", None)
    run = NetInputRun(Calendar(clock, "spaced", DAY), np.zeros(1, np.int64))
    run.feed(Panel(("",), np.arange(2), np.zeros(1, np.int64), clock, {}), np.zeros((1, len(EVENT))), Ahead.none())
    shared = tuple(replace(each, source="panel") for each in AVERAGED)
    summed = tuple(replace(each, summed=True) for each in SUMMED)
    return InputLayout(past=run.inputs[:-1], shared=shared, by_step=(*KNOWN, *summed))


def is_daily(calendar: Calendar) -> bool:
    """Whether every market has one bar a day, on five days a week or more."""
    return all(
        market.rule == "weekly" and market.spacing == DAY and len(market.slots) >= 5 for market in calendar.markets
    )


def by_step(known: Array, sums: Any, steps: Any, xp: Any) -> Any:
    """The `KNOWN` inputs of the bars `steps` ahead, with the `SUMMED` ones' `sums` on the way there."""
    return xp.concatenate([known, 2 * sums / xp.sqrt(steps)[..., None]], -1)


def step_terms(steps: Any, xp: Any) -> Any:
    """How the net is told of the step: a constant and two smooth functions, on a new last axis."""
    return xp.stack([xp.ones_like(steps), 2 / steps - 0.5, xp.log(steps) - 1.5], -1)


def _squashed(values: Array) -> Array:
    """Nearly unchanged while they are small, and never past the limit; unknown becomes 0."""
    np.copyto(values, 0, where=np.isnan(values))
    values /= LIMIT
    return np.asarray(np.multiply(np.tanh(values, out=values), LIMIT, out=values))


def _means(values: Array, keys: Array) -> Array:
    group, sums, counts = same_time_sums(values, keys)
    return np.asarray((sums / (counts + AVERAGE_PRIOR) * (counts >= FEWEST_AVERAGED)).astype(np.float32)[group])
