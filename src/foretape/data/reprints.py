"""A simulated market for one trading card, whose price falls for 200 bars after each reprint."""

from dataclasses import dataclass
from typing import final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import require_between

QUIET_BARS = 300  # after a reprint, in which there is no other
REPRINT_CHANCE = 0.005  # for each later bar


@final
@dataclass(frozen=True, eq=False)
class ReprintMarket:
    bars: pd.DataFrame
    events: pd.DataFrame  # unscheduled
    age: Array  # of the latest printing, at each bar

    def __repr__(self) -> str:
        return f"<ReprintMarket: {len(self.bars):,} bars, {len(self.events):,} events>"

    def expected_path(self, horizon: int) -> Array:
        """The true rule's forecast from each bar, shaped (bar, step). It does not know of later reprints."""
        drift = _drift(self.age[:, None] + np.arange(1, horizon + 1))
        return np.asarray(self.bars["close"].to_numpy()[:, None] + drift.cumsum(1))


def simulate_reprints(
    bars: int = 4001, *, noise: float = 0.01, start_price: float = 1.0, seed: int = 0
) -> ReprintMarket:
    """Daily bars from 2010 on. The price gains 0.005 a bar, plus `noise`, and may go below zero.

    From the bar after a reprint it loses 0.007 a bar until bar 20, and then 0.002 a bar until bar 200.

    Parameters:
        bars: How many bars.
        noise: The standard deviation of the price's random moves.
        start_price: The first price.
        seed: Fixes every random choice.

    Example:
        >>> len(ft.simulate_reprints(1000).bars)
        1000
    """
    require_between("bars", bars, 2, 100_000)
    require_between("noise", noise, 0, 1e6)
    rng = np.random.default_rng(seed)
    age = np.zeros(bars, np.int64)
    for row, chance in enumerate(rng.random(bars - 1), 1):
        age[row] = 0 if chance < REPRINT_CHANCE and age[row - 1] > QUIET_BARS else age[row - 1] + 1
    close = start_price + np.concatenate([[0], (_drift(age[1:]) + noise * rng.normal(size=bars - 1)).cumsum()])
    days = pd.date_range("2010-01-01", periods=bars, unit="us")
    events = pd.DataFrame({"date": days[age == 0], "event": "reprint"})
    return ReprintMarket(pd.DataFrame({"symbol": "CARD", "time": days, "close": close}), events, age)


def _drift(age: Array) -> Array:
    return np.select([age == 0, age < 20, age < 200], [0.005, -0.007, -0.002], 0.005)
