"""How large a position is: a budget for each symbol, and the part of it that the signal's size or rank calls for."""

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data.closing_times import longer_bars
from foretape.data.known_at import pool_keys, symbol_cohorts
from foretape.trading.market import Market
lazy from foretape.stats.ranks import Sorted
lazy from foretape.stats.trailing import ExponentialMeans, RunningCount, same_time_means

VOLATILITY_SPANS, VOLATILITY_MIX = (20, 66, 500), np.array([0.4, 0.4, 0.2])
VOLATILITY_WARM_UP = 20
LOWEST_RELATIVE_VOLATILITY = 0.1  # of the panel's mean: a stale price must not draw all the capital
MOST_LEVERAGE = 3
MOST_ABSENCES = 20  # a symbol that has missed this many bars gives up its share
SIGNAL_MEMORY = 250  # bars, over which the signal's largest size stands for a full position
FEWEST_RANKED = 5  # symbols


def trailing_volatility(market: Market) -> Array:
    """The standard deviation of the next bar's return, or of its change in points, from the bars so far."""
    symbols, offsets = len(market.panel.symbols), market.panel.offsets
    squares = market.change(market.previous(market.close, np.nan), market.close)[:, None] ** 2
    squares[market.is_idle & (squares[:, 0] == 0)] = np.nan  # a halt is no calm
    variance = ExponentialMeans(symbols, 1, VOLATILITY_SPANS).feed(squares, offsets)[:, 0] @ VOLATILITY_MIX
    seen = RunningCount(symbols, 1).feed(squares, offsets)[:, 0]
    return np.where(seen >= VOLATILITY_WARM_UP, np.sqrt(variance), np.nan)


def budgets(market: Market, volatility: Array, risk: float | None, bars_a_year: float) -> Array:
    """The size of a position decided at each bar's close: a share of the equity, or units where points are counted.

    With no `risk`, a panel's shares add up to one and are inversely proportional to volatility. With it, each symbol
    gets an equal part of that yearly volatility. A symbol whose volatility is unknown or zero gets nothing.
    """
    volatility = np.where(np.isfinite(volatility) & (volatility > 0), volatility, np.nan)
    if not market.in_points:
        together = pool_keys(market.panel.time, market.panel.offsets, symbol_cohorts(market.panel))
        typical = same_time_means(volatility[:, None], together)[:, 0]
        volatility = np.maximum(volatility, LOWEST_RELATIVE_VOLATILITY * typical)
    inverse = np.nan_to_num(1 / volatility) * (market.in_points | (market.close > 0))
    if risk is None:
        shares, whole = inverse, _over_listed(market, inverse)
    else:
        shares = (risk / np.sqrt(bars_a_year) * inverse).clip(max=None if market.in_points else MOST_LEVERAGE)
        whole = _over_listed(market, (inverse > 0).astype(float))
    return np.asarray(np.divide(shares, whole, out=np.zeros(len(shares)), where=shares > 0))


def in_proportion(market: Market, signal: Array) -> Array:
    """From −1 to 1: the signal over the largest size that it has lately had, so that its unit does not matter."""
    sizes = pd.Series(np.abs(signal)).groupby(market.panel.symbol_index).rolling(SIGNAL_MEMORY, min_periods=1)
    largest = sizes.max().to_numpy()
    return np.asarray(np.divide(np.nan_to_num(signal), largest, out=np.zeros(len(signal)), where=largest > 0))


def equal_budgets(market: Market) -> Array:
    return np.asarray(1 / _over_listed(market, np.ones(len(market.rows))))


def market_neutral(market: Market, signal: Array, budget: Array) -> Array:
    """Multiples of the budget in proportion to each date's centred ranks. The longs get half, and the shorts half."""
    order, starts = market.by_date
    ranks = np.empty(len(signal))
    ranks[order] = Sorted.of(np.where((budget > 0) & (market.close > 0), signal, np.nan)[order], starts).ranks()
    is_ranked = np.isfinite(ranks)
    half = market.date_sums(budget * is_ranked) / 2 * (market.date_sums(is_ranked) >= FEWEST_RANKED)
    stance = np.zeros(len(signal))
    for leg in (ranks > 0, ranks < 0):
        total = market.date_sums(np.where(leg, budget * np.abs(ranks), 0))
        stance[leg] = ranks[leg] * half[market.date[leg]] / total[market.date[leg]]
    return stance


def require_rankable(market: Market, way_out: str) -> None:
    if (most := int(np.diff(market.by_date[1]).max())) < FEWEST_RANKED:
        raise InputError(f"A ranking needs {FEWEST_RANKED} symbols on one date, and these bars have {most}. {way_out}")
    if names := longer_bars(market.panel):
        raise InputError(f"The bars of {names} are longer than the others'. Give all one length with --resample.")
    if market.in_points:
        raise InputError("Prices that go below zero have no returns to rank. Leave those symbols out.")


def _over_listed(market: Market, values: Array) -> Array:
    """For each row, the sum of the latest value of every symbol that is listed then. A holiday delists nobody."""
    time, dates = market.panel.time, len(market.times)
    gap = time - market.previous(time)
    gap[market.first_rows] = 0
    lapses = np.maximum(np.searchsorted(market.times, time + MOST_ABSENCES * gap), market.date + MOST_ABSENCES)
    following = np.roll(market.date, -1)
    following[market.panel.last_rows()] = dates
    leaving = np.bincount(np.minimum(following, lapses), values, dates + 1)[:dates]
    return np.asarray(np.maximum(np.cumsum(market.date_sums(values) - leaving)[market.date], values))
