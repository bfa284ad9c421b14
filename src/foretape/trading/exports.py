"""An account as the tables that other tools take."""

from typing import Any

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.trading.account import Account, Terms
from foretape.trading.market import Market


def time_index(market: Market) -> pd.Index:
    return pd.Index(market.panel.clock.stamps(market.times), name="time")


def position_table(account: Account) -> pd.DataFrame:
    """One row a bar: what is held once its order is filled. `weight` is that position's share of the closing equity."""
    market, equity = account.market, account.equity
    columns = {"side": account.side, "units": account.units}
    if not market.in_points:
        columns["weight"] = account.units * market.close / np.where(equity > 0, equity, np.inf)[market.date]
    return market.panel.table(columns | {"fill": market.fill, "close": market.close})


def trade_table(account: Account, terms: Terms) -> pd.DataFrame:
    """One row for each stretch on one side. Its `pnl` is after costs, and takes in any resizing on the way."""
    market, units = account.market, account.units
    before = market.previous(units)
    turns = np.sign(units) != np.sign(before)
    entries, exits = np.flatnonzero(turns & (units != 0)), np.flatnonzero(turns & (before != 0))
    number = np.cumsum(turns & (units != 0))  # of the latest trade, from 1
    earlier = market.previous(number)
    cost = terms.unit_costs(market)
    fees_out = cost * np.abs(before) * turns - np.minimum(before, 0) * terms.short_costs(market)
    fees_in = cost * np.abs(units - before * ~turns)

    def by_trade(up_to_fill: Array, from_fill: Array) -> Array:
        sums = np.bincount(earlier, up_to_fill, len(entries) + 1) + np.bincount(number, from_fill, len(entries) + 1)
        return np.asarray(sums[1:])

    fees = by_trade(fees_out, fees_in)
    pnl = by_trade(before * (market.fill - market.previous(market.close)), units * (market.close - market.fill)) - fees
    symbol = market.panel.symbol_index[entries]
    ends, closed = market.panel.offsets[symbol + 1] - 1, np.zeros(len(entries), bool)
    ends[earlier[exits] - 1], closed[earlier[exits] - 1] = exits, True
    columns = {
        "symbol": market.panel.symbol_names(symbol),
        "direction": pd.array(np.where(units[entries] > 0, "long", "short"), dtype="str"),
        "size": np.abs(units[entries]),
        "entry_time": market.panel.clock.stamps(market.panel.time[entries]),
        "entry_price": market.fill[entries],
        "exit_time": market.panel.clock.stamps(market.panel.time[ends]),
        "exit_price": np.where(closed, market.fill[ends], market.close[ends]),
        "fees": fees,
        "pnl": pnl,
    }
    if not market.in_points:
        columns["return"] = pnl / np.abs(units[entries] * market.fill[entries])
    return pd.DataFrame(columns | {"status": pd.array(np.where(closed, "closed", "open"), dtype="str")})


def vectorbt_orders(account: Account, terms: Terms) -> dict[str, Any]:
    market = account.market
    change = account.units - market.previous(account.units)
    fees = terms.unit_costs(market) / np.where(market.fill > 0, market.fill, np.inf)
    cash = 1 - np.cumsum(market.date_sums(change * market.fill) + account.costs)

    def wide(values: Array) -> pd.DataFrame:
        grid = np.full((len(market.times), len(market.panel.symbols)), np.nan)
        grid[market.date, market.panel.symbol_index] = values
        return pd.DataFrame(grid, time_index(market), pd.Index(market.panel.symbols, name="symbol"))

    return {
        "close": wide(market.close).ffill().bfill(),
        "price": wide(market.fill),
        "size": wide(np.where(change != 0, account.units, np.nan)),
        "size_type": "targetamount",
        "fees": wide(fees).fillna(0) if terms.points else terms.rate,
        # vectorbt lends nothing, so it is handed at the start the most that the account ever borrows.
        "init_cash": 1 - min(float(cash.min()), 0),
        "min_size": 0.0,
        "cash_sharing": True,
        "group_by": True,
        "call_seq": "auto",
    }
