"""A simulated stock market, for trials where the truth must be known."""

import numpy as np
import pandas as pd


def simulate_market(
    bars: int = 1000, symbols: int = 1, *, clustering: float = 0.4, autocorrelation: float = 0.0, seed: int = 0
) -> pd.DataFrame:
    """Weekday bars from 2010 on, with no drift. Volume and range follow the volatility, so they are predictable.

    Parameters:
        bars: How many bars each symbol has.
        symbols: How many symbols.
        clustering: The standard deviation of the log volatility.
        autocorrelation: That of successive returns. At 0 the price's direction is unpredictable.
        seed: Fixes every random choice.

    Example:
        >>> len(ft.simulate_market(500, symbols=3))
        1500
    """
    rng = np.random.default_rng(seed)

    def noise() -> np.ndarray:
        return rng.normal(size=(bars, symbols))

    def persistent(shocks: np.ndarray, memory: float) -> np.ndarray:
        values = shocks.copy()
        for row in range(1, bars):
            values[row] = memory * values[row - 1] + np.sqrt(1 - memory**2) * shocks[row]
        return values

    heat = clustering * persistent(noise(), 0.97)
    volatility = 0.012 * np.exp(heat)
    shocks = persistent(noise(), autocorrelation)
    close = np.log(100) + np.cumsum(volatility * shocks, axis=0)
    opening = close - volatility * (0.85 * shocks + 0.35 * noise())
    logs = {
        "open": opening,
        "high": np.maximum(opening, close) + volatility * (0.05 + 0.45 * np.abs(noise())),
        "low": np.minimum(opening, close) - volatility * (0.05 + 0.45 * np.abs(noise())),
        "close": close,
        "volume": 14 + 0.6 * heat + 0.15 * np.abs(shocks) + 0.2 * persistent(noise(), 0.7) + 0.1 * noise(),
    }
    days = np.busday_offset(np.datetime64("2010-01-04"), np.arange(bars)).astype("datetime64[us]")
    names = [f"SIM{number:0{len(str(symbols - 1))}}" for number in range(symbols)]
    keys = {"symbol": pd.array(np.repeat(names, bars), dtype="str"), "time": np.tile(days, symbols)}
    return pd.DataFrame(keys | {name: np.exp(values).T.ravel() for name, values in logs.items()})
