"""How large a position is: all the capital, an equal share of the risk, or a target volatility."""

import numpy as np

from foretape.core.arrays import Array
from foretape.data.known_at import pool_keys, symbol_cohorts
from foretape.stats.trailing import ExponentialMeans, RunningCount, same_time_means
from foretape.trading.market import Market

VOLATILITY_SPANS, VOLATILITY_MIX = (20, 66, 500), np.array([0.4, 0.4, 0.2])
VOLATILITY_WARM_UP = 20
LOWEST_RELATIVE_VOLATILITY = 0.1  # of the panel's mean: a stale price must not draw all the capital
MOST_LEVERAGE = 3
MOST_ABSENCES = 20  # a symbol that has missed this many bars gives up its share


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
