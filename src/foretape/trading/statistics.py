"""The figures of a trading test. Sharpe ratios here are for one bar, with cash earning nothing."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array
from foretape.stats.bootstrap import ratio_interval
from foretape.trading.account import Account, Terms

NORMAL = NormalDist()
MOST_DATES = 100_000  # beyond this, neighbours are summed together; the bootstrap's blocks are far longer
SURE = 0.975  # one side of a 95% interval
REACH = NORMAL.inv_cdf(SURE)


class Sharpe(NamedTuple):
    estimate: float
    error: float  # infinite when there are too few bars to tell

    def deflated(self, trials: int) -> float:
        """How sure it is that this ratio is above what the luckiest of `trials` worthless variants would show."""
        return NORMAL.cdf(self.estimate / self.error - luckiest(trials))


def sharpe_ratio(returns: Array) -> float:
    spread = returns.std(ddof=1) if len(returns) > 1 else 0
    return float(returns.mean() / spread) if spread else 0.0


def sharpe_with_error(returns: Array) -> Sharpe:
    """The error allows for skew, fat tails and runs, but is never less than that of independent normal returns."""
    ratio, error = sharpe_ratio(returns), 1 / math.sqrt(len(returns))
    if not returns.std():
        return Sharpe(ratio, error)
    standard = (returns - returns.mean()) / returns.std()
    # To first order, the ratio's error is the mean of these.
    terms, starts = standard - ratio / 2 * (standard**2 - 1), np.arange(0, len(returns), -(-len(returns) // MOST_DATES))
    interval = ratio_interval(np.add.reduceat(terms, starts), np.diff(starts, append=len(returns)))
    return Sharpe(ratio, max(error, (interval.high - interval.low) / (2 * REACH)))


def luckiest(trials: int) -> float:
    """The expected largest of so many independent standard normal values, by extreme value theory."""
    if trials == 1:
        return 0.0
    near, far = (-NORMAL.inv_cdf(1 / (trials * factor)) for factor in (1, math.e))
    return float((1 - np.euler_gamma) * near + np.euler_gamma * far)


def timing_returns(account: Account, terms: Terms) -> tuple[Array, Array]:
    """What each date earned, after costs, from departing from each symbol's usual side. Rising prices add nothing.

    The usual side is taken two ways, since each alone can be fooled. Its mean over the whole test is highest where
    prices fell, for a signal that buys dips, and so flatters that; its mean so far lags a signal that grows longer.
    """
    market, side, size = account.market, account.stance, account.size
    symbol, offsets = market.panel.symbol_index, market.panel.offsets
    sized = size > 0
    switches = np.abs(side - market.previous(side)) * market.previous(sized)
    costs = switches * terms.unit_costs(market) + market.previous(-side).clip(0) * terms.short_costs(market)
    if not market.in_points:
        costs /= np.where(market.fill > 0, market.fill, np.inf)
    overall = np.bincount(symbol, side * size) / np.bincount(symbol, size).clip(1e-300)

    def so_far(values: Array) -> Array:
        running = np.concatenate([[0], np.cumsum(values)])
        return np.asarray(running[1:] - running[offsets[symbol]])

    first, second = (
        market.date_sums(size * ((side - usual) * market.held_moves - costs))
        for usual in (overall[symbol], so_far(side) / so_far(sized).clip(1))
    )
    return first, second


def performance(account: Account, bars_a_year: float) -> dict[str, float]:
    """Shares of the equity, or points. A figure that does not exist is NaN."""
    returns, equity, in_points = account.returns, account.equity, account.market.in_points
    years = (len(returns) - 1) / bars_a_year
    turnover = float((account.traded / account.capital).sum())
    gross = float((returns + account.costs / account.capital).sum())
    peak = np.maximum.accumulate(equity)
    with np.errstate(over="ignore"):
        yearly = equity[-1] / years if in_points else equity[-1] ** (1 / years) - 1
    return {
        "total_return": float(equity[-1] - equity[0]),
        "annual_return": float(yearly),
        "annual_volatility": float(returns.std(ddof=1) * math.sqrt(bars_a_year)),
        "sharpe": sharpe_ratio(returns) * math.sqrt(bars_a_year),
        "max_drawdown": float((peak - equity).max() if in_points else (1 - equity / peak).max()),
        "turnover": turnover / years,
        "break_even_bps": 1e4 * gross / turnover if turnover else math.nan,
        "exposure": float(np.mean(account.units != 0)),
    }
