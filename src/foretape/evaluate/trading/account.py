"""One account, taken through the bars: orders are filled, costs are paid and positions are valued."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel
from foretape.evaluate.trading.market import Market


@final
@dataclass(frozen=True, eq=False)
class Terms:
    """What trading costs, and how far a position may stray from its target before it is traded back."""

    rate: float  # of the value traded
    points: float  # for each unit traded
    drift: float

    def unit_costs(self, market: Market) -> Array:
        return np.asarray(self.rate * np.abs(market.fill) + self.points)


@final
@dataclass(frozen=True, eq=False)
class Account:
    """A compounding account starts with 1. One that counts points starts with 0, and its sizes never grow."""

    market: Market
    side: Array  # (row,): +1, 0 or −1 from the bar's fill on
    size: Array  # (row,): the target, as a share of equity or in units
    units: Array  # (row,): held after the bar's fill
    equity: Array  # (date,): at the close
    costs: Array  # (date,)
    traded: Array  # (date,): the value bought and sold

    @staticmethod
    def run(market: Market, signal: Array, budget: Array, terms: Terms) -> "Account":
        """What is decided at one bar's close is filled in that symbol's next bar."""
        size = market.previous(budget)
        side = market.previous(signal) * (size > 0)
        prices = market.fill, market.close, terms.unit_costs(market)
        rows = *market.by_date, market.panel.symbol_index
        kept = _keep_books(*rows, *prices, side * size, float(terms.drift), not market.in_points)
        return Account(market, side, size, kept[0], kept[1], kept[2], kept[3])

    @cached_property
    def capital(self) -> Array:
        """What each date's gain is a share of. Past a ruin there is none, and every share is zero."""
        if self.market.in_points:
            return np.ones(len(self.equity))
        before = np.concatenate([[1], self.equity[:-1]])
        return np.where(before > 0, before, np.inf)

    @cached_property
    def returns(self) -> Array:
        return np.asarray(np.diff(self.equity, prepend=float(not self.market.in_points)) / self.capital)

    @property
    def ruined(self) -> bool:
        return bool(not self.market.in_points and self.equity[-1] <= 0)


@kernel
def _keep_books(
    order: Array,
    starts: Array,
    symbol: Array,
    fill: Array,
    close: Array,
    unit_cost: Array,
    target: Array,
    drift: float,
    compounds: bool,
) -> tuple[Array, Array, Array, Array]:
    dates, symbols = len(starts) - 1, symbol.max() + 1
    units, equity, costs, traded = np.zeros(len(order)), np.zeros(dates), np.zeros(dates), np.zeros(dates)
    held, mark = np.zeros(symbols), np.zeros(symbols)
    due = np.empty(symbols, np.int64)
    worth = 1.0 if compounds else 0.0
    for date in range(dates):
        for at in range(starts[date], starts[date + 1]):
            row = order[at]
            worth += held[symbol[row]] * (fill[row] - mark[symbol[row]])
        if compounds and worth <= 0:
            break
        orders = 0
        for at in range(starts[date], starts[date + 1]):
            row = order[at]
            now = units[row] = held[symbol[row]]
            wanted = target[row] * worth / fill[row] if compounds else target[row]
            if np.sign(now) != np.sign(wanted) or abs(now - wanted) > drift * abs(wanted):
                due[orders] = row
                orders += 1
        # Sizes are shares of what is left after costs, so a fully long account borrows nothing. Costs depend on
        # sizes in turn; each round gets nearer by a factor of the cost rate.
        paid = 0.0
        for _ in range(60 if orders else 0):
            guess, paid = paid, 0.0
            for row in due[:orders]:
                units[row] = target[row] * max(worth - guess, 0) / fill[row] if compounds else target[row]
                paid += unit_cost[row] * abs(units[row] - held[symbol[row]])
            if not compounds or abs(paid - guess) <= 1e-15 * worth:
                break
        worth -= paid
        for at in range(starts[date], starts[date + 1]):
            row = order[at]
            traded[date] += abs((units[row] - held[symbol[row]]) * fill[row])
            worth += units[row] * (close[row] - fill[row])
            held[symbol[row]], mark[symbol[row]] = units[row], close[row]
        costs[date] = paid
        if compounds and worth <= 0:
            break
        equity[date] = worth
    return units, equity, costs, traded
