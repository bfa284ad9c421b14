"""One account, taken through the bars: orders are filled, costs are paid and positions are valued."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.trading.books import bookkeeper
from foretape.trading.market import Market


@final
@dataclass(frozen=True, eq=False)
class Terms:
    """What trading costs, and how far a position may stray from its target before it is traded back."""

    rate: float  # of the value traded
    points: float  # for each share traded
    borrowing: float  # of the value held short, for a year
    drift: float

    def unit_costs(self, market: Market) -> Array:
        return np.asarray(self.rate * np.abs(market.fill) + (self.points and self.points * market.shares_a_unit))

    def short_costs(self, market: Market) -> Array:
        """For a unit that was held short since the last close. What goes negative is no share, and is not lent."""
        if market.in_points or not self.borrowing:
            return np.zeros(len(market.rows))
        return np.asarray(self.borrowing * market.years_passed * market.previous(market.close))


@final
@dataclass(frozen=True, eq=False)
class Account:
    """A compounding account starts with 1. One that counts points starts with 0, and its sizes never grow."""

    market: Market
    stance: Array  # (row,): the target from the bar's fill on, as a multiple of `size`; below zero if it is short
    size: Array  # (row,): a full position, as a share of equity or in units
    units: Array  # (row,): held after the bar's fill
    equity: Array  # (date,): at the close
    costs: Array  # (date,): of trading, without those of borrowing
    traded: Array  # (date,): the value bought and sold

    @staticmethod
    def run(market: Market, stance: Array, budget: Array, terms: Terms) -> Account:
        """What is decided at one bar's close is filled in that symbol's next bar that trades."""
        size = market.once_filled(budget)
        stance = market.once_filled(stance) * (size > 0)
        prices = market.fill, market.close, terms.unit_costs(market), terms.short_costs(market)
        rows = *market.by_date, market.panel.symbol_index, market.is_idle
        kept = bookkeeper(len(size))(*rows, *prices, stance * size, float(terms.drift), not market.in_points)
        return Account(market, stance, size, kept[0], kept[1], kept[2], kept[3])

    @property
    def side(self) -> Array:
        return np.asarray(np.sign(self.stance).astype(np.int8))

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
