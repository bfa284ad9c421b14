"""The bars laid out for ranking: which are compared with which, and what each went on to return."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, final

import numpy as np

from foretape.core.arrays import Array
from foretape.stats.ranks import Sorted
from foretape.trading.market import Market


class ForwardReturns(NamedTuple):
    horizon: int
    from_close: Sorted
    from_open: Sorted  # from the next fill, and held as long: what could be traded


@final
@dataclass(frozen=True, eq=False)
class Universe:
    """Bars are ranked within cells: those of one date, or one date and sector; or all the bars of a lone symbol.

    Arrays here are in the order of the cells. Bars without a sector are in none.
    """

    market: Market
    rows: Array  # in the market
    starts: Array  # of the cells

    @staticmethod
    def of(market: Market, sectors: Array | None) -> Universe:
        if len(market.first_rows) == 1:
            return Universe(market, np.arange(len(market.rows)), np.array([0, len(market.rows)]))
        if sectors is None:
            return Universe(market, *market.by_date)
        sectors = sectors[market.rows]
        rows = np.lexsort((sectors, market.date))
        rows = rows[np.isfinite(sectors[rows])]
        edges = np.flatnonzero((np.diff(market.date[rows]) != 0) | (np.diff(sectors[rows]) != 0)) + 1
        return Universe(market, rows, np.concatenate([[0], edges, [len(rows)]]))

    @property
    def is_one_symbol(self) -> bool:
        return len(self.market.first_rows) == 1

    @cached_property
    def date(self) -> Array:
        return np.asarray(self.market.date[self.rows])

    @cached_property
    def _given_rows(self) -> Array:
        return np.asarray(self.market.rows[self.rows])

    @cached_property
    def _date_starts(self) -> tuple[Array, Array]:
        firsts = np.flatnonzero(np.diff(self.date, prepend=-1))
        return self.date[firsts], firsts

    def date_sums(self, values: Array) -> Array:
        dates, firsts = self._date_starts
        sums = np.zeros(len(self.market.times))
        sums[dates] = np.add.reduceat(values, firsts, dtype=float)
        return sums

    def sort(self, signal: Array) -> Sorted:
        """From a value for each of the bars that were given."""
        return Sorted.of(signal[self._given_rows], self.starts)

    def outcomes(self, horizon: int) -> ForwardReturns:
        market = self.market
        is_open_next = ~np.roll(market.is_idle, -1)
        returns = (
            self._returns(market.close, 0, horizon),
            np.where(is_open_next, self._returns(market.fill, 1, horizon), np.nan),
        )
        return ForwardReturns(horizon, *(Sorted.of(values[self.rows], self.starts) for values in returns))

    def _returns(self, price: Array, wait: int, horizon: int) -> Array:
        """A symbol that is delisted on the way counts at its last close: to drop it would hide the losers."""
        market, rows = self.market, np.arange(len(price))
        last = market.panel.offsets[market.panel.symbol_index + 1] - 1
        entry, end = price[np.minimum(rows + wait, last)], rows + wait + horizon
        leaving = np.where(end <= last, price[np.minimum(end, last)], market.close[last])
        is_known = (rows < last) & (market.date + wait + horizon < len(market.times)) & (market.in_points | (entry > 0))
        return np.where(is_known, market.change(entry, leaving), np.nan)

    def earlier(self, bars: int) -> Array:
        """For each bar, where its symbol's bar of so many before is; -1 if there is none."""
        panel, places = self.market.panel, np.full(len(self.market.rows), -1)
        places[self.rows] = np.arange(len(self.rows))
        before = self.rows - bars
        return np.where(before >= panel.offsets[panel.symbol_index[self.rows]], places[before.clip(0)], -1)
