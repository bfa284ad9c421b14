"""The loop that keeps an account's books."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from foretape.core.arrays import Array, kernel

MOST_PLAIN_ROWS = 40_000  # Python gets through about this many in the time that Numba takes to load
DUST = 1e-12  # of the equity: what rounding leaves of a total loss
_rows_kept = 0


def bookkeeper(rows: int) -> Callable[..., tuple[Array, Array, Array, Array]]:
    """The loop as it is written until a process has had enough rows, and compiled from then on."""
    global _rows_kept
    _rows_kept += rows
    return _keep_books if _rows_kept <= MOST_PLAIN_ROWS else _compiled()


@cache
def _compiled() -> Any:
    return kernel(_keep_books)


def _keep_books(
    order: Array,
    starts: Array,
    symbol: Array,
    is_idle: Array,
    fill: Array,
    close: Array,
    unit_cost: Array,
    short_cost: Array,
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
        ruin = DUST * worth
        for at in range(starts[date], starts[date + 1]):
            row = order[at]
            worth += held[symbol[row]] * (fill[row] - mark[symbol[row]]) + min(held[symbol[row]], 0) * short_cost[row]
        if compounds and worth <= ruin:
            break
        orders = 0
        for at in range(starts[date], starts[date + 1]):
            row = order[at]
            now = units[row] = held[symbol[row]]
            if is_idle[row]:
                continue
            wanted = target[row] * worth / fill[row] if compounds else target[row]
            if now != wanted and (now * wanted <= 0 or abs(now - wanted) > drift * abs(wanted)):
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
        if compounds and worth <= ruin:
            break
        equity[date] = worth
    return units, equity, costs, traded
