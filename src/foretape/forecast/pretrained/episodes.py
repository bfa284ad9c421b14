"""What the net is trained on: stretches of symbols' bars, each read as if it were all the history that there is.

They are varied at random, so that the net learns to do without volume, candles, events, an exchange or other symbols.
"""

from dataclasses import replace
from typing import NamedTuple, final

import numpy as np

from foretape.core.arrays import Array, offsets_of, segment_of
from foretape.core.threads import thread_map
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import DAY, Clock
from foretape.data.panel import Panel
from foretape.data.simulated import simulate_market
from foretape.forecast.pretrained.inputs import EVENT, Ahead, NetInputRun

LENGTHS = (90, 130, 330, 800, 2000)  # in bars; each gets an equal share of the rows
SHORT = 130
PARTS_A_POOL = 48
MARKET_POWER = 0.7  # a market is drawn by this power of its bars, so that small ones count for more
SIMULATED_SHARE = 0.05
PANEL_SYMBOLS, PANEL_SHARE = 12, 0.04  # a group is a panel this seldom, since a panel has so many more rows
# The chances of each variation.
NO_VOLUME, NO_CANDLES, NO_OPEN = 0.08, 0.08, 0.05
NO_EXCHANGE = 0.15  # for short stretches, which may have no holiday to tell it by
NO_EVENTS, IDLE_EVENTS, EARLY_EVENTS = 0.55, 0.04, 0.25  # idle ones do nothing; early ones lack their time of day
STRETCH = 0.25  # the spread of the log of a factor on all returns, which also disguises the dates


class MarketBars(NamedTuple):
    """Symbols that share a calendar."""

    calendar: Calendar
    panel: Panel
    has_event: Array  # for each row


class Pool(NamedTuple):
    """Stretches one after another. The arrays have a row for each bar."""

    past: Array
    shared: Array
    value: Array  # less the stretch's first anchor, so that single precision keeps small changes
    anchor: Array
    scale: Array
    age: Array  # the stretch's bars before this one
    day: Array


@final
class EpisodeSampler:
    def __init__(self, markets: list[MarketBars], *, simulated: bool) -> None:
        shares = np.array([len(market.panel) for market in markets]) ** MARKET_POWER
        self._markets, self._shares = markets, shares / shares.sum()
        if simulated:
            self._markets = [*markets, _simulated_market()]
            self._shares = np.append((1 - SIMULATED_SHARE) * self._shares, SIMULATED_SHARE)

    def pool(self, rows: int, seed: list[int]) -> Pool:
        """At least so many rows, which depend on the seed alone."""
        parts = int(np.clip(rows // (4 * LENGTHS[-1]), len(LENGTHS), PARTS_A_POOL))
        edges = np.cumsum(self._shares)
        turns = np.random.default_rng(seed).permutation(parts) + np.random.default_rng(seed).random()

        def part(number: int) -> Pool:
            market = self._markets[int(np.searchsorted(edges[:-1], turns[number] / parts))]
            rng = np.random.default_rng([*seed, number])
            return _part(market, LENGTHS[(number + seed[-1]) % len(LENGTHS)], -(-rows // parts), rng)

        return Pool(*(np.concatenate(arrays) for arrays in zip(*thread_map(part, range(parts)), strict=True)))


def _part(market: MarketBars, length: int, rows: int, rng: np.random.Generator) -> Pool:
    stretches, cohorts = _stretches(market.panel, length, rows, rng)
    taken, offsets = np.concatenate(stretches), offsets_of([len(stretch) for stretch in stretches])
    symbols, time = tuple(map(str, range(len(stretches)))), market.panel.time[taken]
    columns = _varied({name: values[taken] for name, values in market.panel.columns.items()}, offsets, rng)
    calendar = market.calendar
    if length <= SHORT and rng.random() < NO_EXCHANGE:
        none = np.empty(0, np.int64)
        calendar = replace(calendar, exchange=None, holidays=none, early_closes=none, early_hours=none)
    events = np.concatenate([_event_flags(market.has_event[stretch], rng) for stretch in stretches])
    panel = Panel(symbols, offsets, time, market.panel.clock, columns)
    inputs = NetInputRun(calendar, np.array(cohorts)).feed(panel, events, Ahead.none())
    history = inputs.history
    start = np.nan_to_num(history.anchor[offsets[panel.symbol_index]])
    value, anchor = ((logs - start).astype(np.float32) for logs in (history.value, history.anchor))
    past, shared = inputs.past.astype(np.float16), inputs.shared.astype(np.float16)
    age, day = (history.age - 1).astype(np.int32), (time // DAY).astype(np.int32)
    return Pool(past, shared, value, anchor, history.scale.astype(np.float32), age, day)


def _stretches(panel: Panel, length: int, rows: int, rng: np.random.Generator) -> tuple[list[Array], list[int]]:
    """The rows of each stretch, and a number that is equal for those that make a panel."""
    stretches: list[Array] = []
    cohorts: list[int] = []
    while rows > 0:
        middle = int(rng.integers(len(panel)))
        symbol, before = int(panel.symbol_index[middle]), int(rng.integers(length))
        first = max(middle - before, panel.offsets[symbol])
        last = min(first + length, panel.offsets[symbol + 1]) - 1
        group, cohort = [np.arange(first, last + 1)], len(cohorts)
        if rng.random() < PANEL_SHARE and rows > PANEL_SYMBOLS * length / 2:
            for other in set(rng.integers(len(panel.symbols), size=PANEL_SYMBOLS).tolist()) - {symbol}:
                start, stop = panel.offsets[other : other + 2]
                edges = np.searchsorted(panel.time[start:stop], [panel.time[first], panel.time[last] + 1])
                group += [start + np.arange(*edges)] * int(edges[1] > edges[0])
        stretches, cohorts, rows = stretches + group, cohorts + [cohort] * len(group), rows - sum(map(len, group))
    return stretches, cohorts


def _varied(columns: dict[str, Array], offsets: Array, rng: np.random.Generator) -> dict[str, Array]:
    stretch, count = segment_of(offsets), len(offsets) - 1
    power = np.exp(rng.normal(0, STRETCH, count))[stretch]
    no_volume, no_candles, no_open = (rng.random(count)[stretch] < odds for odds in (NO_VOLUME, NO_CANDLES, NO_OPEN))
    hidden = {"volume": no_volume, "high": no_candles, "low": no_candles, "open": no_candles | no_open}
    varied = {name: values if name == "volume" else values.clip(0) ** power for name, values in columns.items()}
    return {name: np.where(hidden.get(name, False), np.nan, values) for name, values in varied.items()}


def _event_flags(has_event: Array, rng: np.random.Generator) -> Array:
    """As in `EVENT`: on its bar, on the two after it, and on the bar before."""
    luck, bars = rng.random(), np.flatnonzero(has_event)
    if luck < IDLE_EVENTS:
        gap = int(rng.integers(15, 70))
        bars = np.arange(rng.integers(gap), len(has_event), gap)
    elif luck < IDLE_EVENTS + NO_EVENTS:
        bars = bars[:0]
    elif rng.random() < EARLY_EVENTS:
        bars = bars - 1
    flags = np.zeros((len(has_event), len(EVENT)), np.float32)
    for column, rows in enumerate((bars, bars + 1, bars + 2, bars - 1)):
        flags[rows[(rows >= 0) & (rows < len(flags))], column] = 1
    return flags


def _simulated_market(bars: int = 2000, symbols: int = 25) -> MarketBars:
    """One that trades every day, as crypto does, with quiet weekends; from calm to wild."""
    rng, clock = np.random.default_rng(0), Clock("date", None)
    tables = [simulate_market(bars, symbols, clustering=each, seed=seed) for seed, each in enumerate((0.1, 0.3, 0.6))]
    count, days = len(tables) * symbols, np.arange(bars)
    logs = {
        name: np.log(np.concatenate([table[name] for table in tables])).reshape(count, bars)
        for name in ("open", "high", "low", "close", "volume")
    }
    quiet = rng.uniform(0, 0.7, (count, 1)) * np.isin(days % 7, (2, 3))  # day 0 was a Thursday
    size = np.exp(rng.uniform(-2, 1.5, (count, 1)) - 0.7 * quiet)
    close = np.cumsum(size * np.diff(logs["close"], prepend=logs["close"][:, :1]), 1)
    prices = {name: close + size * (logs[name] - logs["close"]) for name in ("open", "high", "low", "close")}
    volume = logs["volume"] * rng.uniform(0.5, 2, (count, 1)) - quiet
    columns = {name: np.exp(values).ravel() for name, values in (prices | {"volume": volume}).items()}
    names, offsets = tuple(map(str, range(count))), offsets_of([bars] * count)
    panel = Panel(names, offsets, np.tile(days * DAY, count), clock, columns)
    return MarketBars(Calendar(clock, "weekly", DAY, DAY * np.arange(7)), panel, np.zeros(len(panel), bool))
