"""How often a ranking's verdict is "edge": for worthless signals, for the best of 200, and for planted ones."""

import logging
from collections import Counter

import numpy as np
import pandas as pd
from harness import arguments
from scipy.signal import lfilter

import foretape as ft

SIGNALS, TRIALS, RUNS = 100, 200, 100
MEMORIES = (1, 5, 20, 100, 1000)  # bars, over which a random signal keeps its order
SYMBOLS, DATES, PLANTED, HORIZON = 200, 1000, 0.03, 5


def persistent_noise(shape: tuple[int, int], memory: int, rng: np.random.Generator) -> np.ndarray:
    """Standard normal values by date and symbol, which keep their order for about `memory` bars."""
    values, keep = rng.normal(size=shape), 1 - 1 / memory
    values[1:] *= np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], values, axis=0)


def with_random_signals(bars: pd.DataFrame, count: int, rng: np.random.Generator) -> tuple[pd.DataFrame, list[str]]:
    """The bars with signals of each memory in turn, and their names. Every symbol must have every date."""
    shape = bars["time"].nunique(), bars["symbol"].nunique()
    memories = enumerate(np.resize(MEMORIES, count))
    columns = {f"noise_{at}": persistent_noise(shape, memory, rng).T.ravel() for at, memory in memories}
    return pd.concat([bars.reset_index(drop=True), pd.DataFrame(columns)], axis=1), list(columns)


def worthless(name: str, bars: pd.DataFrame, rounds: int) -> None:
    rng = np.random.default_rng(0)
    table, names = with_random_signals(bars, SIGNALS, rng)
    alone = Counter(ft.rank(table[[*bars, name]], name).verdict for name in names)
    best = Counter(ft.rank(*with_random_signals(bars, TRIALS, rng)).verdict for _ in range(rounds))
    print(f"{name}: of {SIGNALS} random signals {dict(alone)}; the best of {TRIALS}, {rounds} times {dict(best)}")


def planted(keys: pd.DataFrame, seed: int, memory: int) -> ft.Ranking:
    """Each bar's return leans on the signal, by as much as gives the coefficient over the horizon."""
    rng, keep = np.random.default_rng(seed), 1 - 1 / memory
    signal = persistent_noise((DATES, SYMBOLS), memory, rng)
    correlation = 2 * np.sin(np.pi * PLANTED / 6)  # of normal values whose ranks have the planted one
    lean = correlation * np.sqrt(HORIZON) / (keep ** np.arange(HORIZON)).sum()
    moves = lean * np.roll(signal, 1, 0) + rng.normal(size=signal.shape) + rng.normal(size=(DATES, 1))
    overnight = 0.3 * rng.normal(size=signal.shape)
    close = 100 * np.exp(0.01 * np.cumsum(moves, 0))
    columns = {"open": close * np.exp(0.01 * (overnight - moves)), "close": close, "signal": signal}
    return ft.rank(keys.assign(**{name: grid.T.ravel() for name, grid in columns.items()}), "signal")


def one_symbol() -> None:
    """Slow signals of the price itself, which fool a plain correlation over time."""
    for formula in ("-price", "-roc(price, 250)", "rsi(price, 14)"):
        found = [ft.rank(ft.simulate_market(1000, seed=seed), formula) for seed in range(RUNS)]
        plain = sum(each.table["open_low"].iloc[0] > 0 for each in found)
        print(f"One random walk, {formula}: interval above zero {plain}; {dict(Counter(f.verdict for f in found))}")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="how many sets of 200 signals to try")
    options = parser.parse_args()
    logging.getLogger("foretape").setLevel(logging.ERROR)
    stocks = ft.read(options.data / "stocks")
    worthless("40 simulated symbols", ft.simulate_market(DATES, 40), options.rounds)
    worthless("40 stocks from 2016", stocks[stocks["time"] >= "2016"], options.rounds)
    keys = ft.simulate_market(DATES, SYMBOLS)[["symbol", "time"]]
    for memory in (20, 1):
        found = pd.concat(planted(keys, seed, memory).table for seed in range(RUNS))
        mean, edges = found["ic"].mean(), (found["verdict"] == "edge").sum()
        print(f"Planted, with a memory of {memory}: mean coefficient {mean:.4f}; edge in {edges} of {RUNS}")
    one_symbol()


if __name__ == "__main__":
    main()
