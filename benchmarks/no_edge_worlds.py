"""Small markets with nothing to predict, each with a trap that makes it look as if there were."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import foretape as ft

BARS = 900
PRICES = ["open", "high", "low", "close"]
CANDLE = {"open": "first", "high": "max", "low": "min", "close": "last"}
FORMULAS = {
    "log_diff(price, 10)": 0,
    "rsi(price, 14)": 50,
    "price - sma(price, 20)": 0,
    "adx(14)": 25,
    "log_diff(ema(price, 10), 3)": 0,
}
MOMENTUM = "price - lag(price, 1)"


@dataclass(frozen=True)
class World:
    """The bars, and what each command is asked about them."""

    bars: pd.DataFrame
    signal: object = MOMENTUM
    inputs: tuple[str, ...] = ()
    events: pd.DataFrame | None = None
    formula: str | None = None
    horizon: int = 1


def market(rng, symbols, autocorrelation):
    """Random walks, which may have clustered volatility, a drift and a crash."""
    settings = {"clustering": rng.choice([0, 0.4]), "autocorrelation": autocorrelation, "seed": rng.integers(2**31)}
    bars = ft.simulate_market(BARS, symbols, **settings)
    added = np.full((symbols, BARS), rng.choice([0, 0.001]))
    if rng.random() < 0.4:
        crash = rng.integers(100, BARS - 10)
        added[0, crash] = np.log(rng.choice([0.1, 0.25, 0.5, 0.7]))
        bars.loc[crash, ["volume", "high", "low"]] *= [50, 1.15, 0.85]
    return moved(bars, added.ravel())


def moved(bars, log_returns):
    total = pd.Series(log_returns).groupby(bars["symbol"]).cumsum()
    return bars.assign(**{name: bars[name] * np.exp(total) for name in PRICES})


def moved_after_the_open(bars, log_returns):
    """So that an order which fills at the open gets the move."""
    bars = moved(bars, log_returns)
    bars["open"] /= np.exp(log_returns)
    return bars.assign(high=bars[PRICES].max(axis=1), low=bars[PRICES].min(axis=1))


def rare_ruin(rng, bars):
    """After each `pump` the price gains 2%, or loses 90% just often enough to make this a fair game."""
    pump = rng.integers(2, size=len(bars))
    is_on = np.r_[0, pump[:-1]] == 1
    ruin = is_on & (rng.random(len(bars)) < 0.02 / 0.92)
    bars = moved_after_the_open(bars, np.log1p(np.where(ruin, -0.9, 0.02 * is_on)))
    return World(bars.assign(pump=pump, volume=bars["volume"] * np.where(ruin, 200, 1)), "pump")


def halts(rng, bars):
    """Trading stops, the last price is carried forward, and `news` tells which way it will reopen."""
    news, jumps = np.zeros(len(bars)), np.zeros(len(bars))
    firsts = np.arange(20, len(bars) - 20, 45)
    firsts = firsts[(firsts % BARS > 0) & (firsts % BARS < BARS - 10)]
    jumps[firsts + 4] = rng.normal(0, 0.06, len(firsts))
    bars = moved(bars, jumps)
    for first in firsts:
        bars.loc[first : first + 3, PRICES] = bars.loc[first - 1, "close"]
        bars.loc[first : first + 3, "volume"] = 0
        news[first : first + 3] = np.sign(jumps[first + 4])
    return World(bars.assign(news=news), "news")


def splits(rng, bars):
    """Raw prices, with an adjusted close or a split column. `coming` is short into each split, which is announced."""
    ratios = np.ones(len(bars))
    ratios[np.arange(rng.integers(30, 90), len(bars), 110)] = rng.choice([2, 3, 4])
    factor = pd.Series(ratios).groupby(bars["symbol"]).cumprod()
    raw = bars.assign(**{name: 1e4 * bars[name] / factor for name in PRICES}, volume=bars["volume"] * factor)
    declared = {"adj_close": bars["close"]} if rng.random() < 0.5 else {"split": ratios}
    return World(raw.assign(**declared, coming=-1.0 * (np.roll(ratios, -2) > 1)), "coming")


def joined(rng, bars):
    """The first symbol's own prices again, in longer bars that are stamped before they are known."""
    own = bars[:BARS]
    time, column, disguise = own["time"], "x.close", rng.integers(4)
    if disguise == 0:
        monthly = own.groupby(time.dt.to_period("M").dt.start_time)["close"].mean().rename("mean")
        daily = pd.Series(100 + rng.normal(size=BARS).cumsum(), time, name="daily")
        other, column = pd.concat([daily, monthly], axis=1, sort=True).rename_axis("time"), "x.mean"
    elif disguise == 1:
        other = own.groupby(time.dt.floor("3D")).agg(CANDLE)
    elif disguise == 2:
        other = own.groupby(time.dt.to_period(rng.choice(["W-TUE", "W-THU", "W-SUN"])).dt.start_time).agg(CANDLE)
    else:
        sunday_evening = time.dt.to_period("W").dt.start_time - pd.Timedelta(hours=2)
        other = own.groupby(sunday_evening.dt.tz_localize("UTC")).agg(CANDLE)
    bars = ft.join(own, {"x": other.reset_index()})
    column = next(name for name in bars if name.startswith(column))
    return World(bars, f"{column} - close", (f"log({column} / close)",))


def surprises(rng, bars):
    """Each event's value is the next day's jump, and comes out after the close."""
    rows = np.arange(rng.integers(10, 20), len(bars) - 1, 13)
    rows = rows[rows % BARS < BARS - 1]
    values, jumps = rng.normal(size=len(rows)), np.zeros(len(bars))
    jumps[rows + 1] = 0.04 * values
    events = bars.loc[rows, ["symbol", "time"]].rename(columns={"time": "date"}).assign(event="earnings", value=values)
    if rng.random() < 0.5:
        events["timing"] = rng.choice(["amc", "16:30"])
    return World(moved_after_the_open(bars, jumps), ft.Linear(horizon=1), events=events)


def formula_target(rng, bars):
    formula = rng.choice(list(FORMULAS)).item()
    return World(bars, f"{formula} - {FORMULAS[formula]}", formula=formula, horizon=rng.choice([1, 3, 5]).item())


TRAPS = (rare_ruin, halts, splits, joined, surprises, formula_target, joined, formula_target)


def world(seed, autocorrelation=0.0):
    """The trap's name, and the world. With an `autocorrelation` there is an edge, and the signal goes for it."""
    rng, trap = np.random.default_rng(seed), TRAPS[seed % len(TRAPS)]
    found = trap(rng, market(rng, rng.choice([1, 3]), autocorrelation))
    return trap.__name__, replace(found, signal=MOMENTUM, horizon=1) if autocorrelation else found
