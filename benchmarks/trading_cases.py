"""Simulated markets in which the truth about a signal is known."""

import numpy as np
import pandas as pd

import foretape as ft


def random_signal(rng: np.random.Generator, bars: int) -> np.ndarray:
    """Sides held for 1 to 100 bars at a time. Some signals are long nearly always, and some never go short."""
    hold, bias = int(np.exp(rng.uniform(0, np.log(100)))), rng.choice([0, 0, 1, 2])
    values = np.repeat(rng.normal(bias, size=bars // hold + 1), hold)[:bars]
    return (values > 0).astype(float) if rng.random() < 0.3 else values


def with_drift(market: pd.DataFrame, daily: object) -> pd.DataFrame:
    """The market with a log return added to each bar, between its open and its close."""
    added = pd.Series(daily, market.index)
    total = added.groupby(market["symbol"]).cumsum()
    prices = {"open": market["open"] * np.exp(total - added), "close": market["close"] * np.exp(total)}
    return market[["symbol", "time"]].assign(**prices)


def planted(sharpe: float, bars: int, seed: int) -> pd.DataFrame:
    """A market, and a column `signal` whose true yearly Sharpe ratio at no cost is `sharpe`."""
    market = ft.simulate_market(bars, seed=seed)
    signal = np.repeat(np.random.default_rng([seed, 1]).choice([-1.0, 1.0], bars // 5 + 1), 5)[:bars]
    spread = np.log(market["close"]).diff().std()
    return with_drift(market, sharpe / np.sqrt(252) * spread * np.roll(signal, 1)).assign(signal=signal)


def sometimes_predictable(bars: int, seed: int, pull: float = 0.8) -> pd.DataFrame:
    """For about a third of the time volume is high, and the next return then follows the last one."""
    rng = np.random.default_rng(seed)
    busy = np.repeat(rng.random(bars // 25 + 1) < 1 / 3, 25)[:bars]
    returns = rng.normal(size=bars)
    for row in range(1, bars):
        if busy[row - 1]:
            returns[row] = pull * np.sign(returns[row - 1]) + np.sqrt(1 - pull**2) * returns[row]
    close = 100 * np.exp(0.01 * returns.cumsum())
    volume = np.exp(14 + busy + 0.2 * rng.normal(size=bars))
    return pd.DataFrame({"time": pd.bdate_range("2000-01-03", periods=bars), "close": close, "volume": volume})
