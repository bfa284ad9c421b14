"""The backtest of risk figures: breaches, the shortfall, the traffic light, and historical simulation as the rival."""

import math
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.special import bdtr, stdtr

from foretape.backtest.breaches import coverage_tests
from foretape.core.arrays import Array
from foretape.risk.measures import tail_of
from foretape.stats.bootstrap import mean_interval

HISTORY, FEWEST_PAST_RETURNS = 500, 20  # that historical simulation uses
BASEL_WINDOWS, GREEN, YELLOW = 250, 0.95, 0.9999  # the chance of so few breaches, up to which each light shows
LEAST_SHORTFALL = 1e-8  # the loss takes its log
TEST_COLUMNS = (
    *("step", "level", "windows", "breaches", "expected", "rate", "rate_all_origins", "p_rate", "p_independence"),
    *("shortfall_ratio", "p_shortfall", "light", "loss", "history_loss", "gain", "low", "high", "verdict"),
)


def historical_simulation(returns: Array, step: int, origins: Array, level: float) -> Array:
    """Value-at-risk and shortfall, shaped (2, origin), from the returns over `step` bars that had ended by then."""
    found = np.full((2, len(origins)), np.nan)
    for number, origin in enumerate(origins.tolist()):
        past = returns[max(origin - step + 1 - HISTORY, 0) : max(origin - step + 1, 0)]
        if len(losses := np.sort(-past[np.isfinite(past)])) >= FEWEST_PAST_RETURNS:
            found[:, number] = np.concatenate(tail_of(losses, (level,)))
    return found


def fz_loss(losses: Array, var: Array, es: Array, level: float) -> Array:
    """FZ0 (Patton, Ziegel and Chen, 2019), in percent. Only the true value-at-risk and shortfall make it least."""
    es = np.maximum(es, LEAST_SHORTFALL)
    return np.asarray(np.maximum(losses - var, 0) / ((1 - level) * es) + var / es + np.log(100 * es) - 1)


def judged(rows: pd.DataFrame, rival: Array, step: int, level: float) -> dict[str, Any]:
    """The tests of one step and level, whose rows are consecutive origins. `rival` has its figures for them."""
    known = rows["truth"].notna().to_numpy()
    losses, var, es = -rows["truth"].to_numpy()[known], rows["var"].to_numpy()[known], rows["es"].to_numpy()[known]
    everywhere, apart = losses > var, slice(None, None, step)  # windows that overlap share their breaches
    breached = everywhere[apart]
    window = np.arange(len(breached))
    hits = np.column_stack([breached, breached])
    (counted,) = coverage_tests(np.array([level, 0.5]), hits, window, np.diff(window) == 1, 0 * window).to_dict(
        "records"
    )
    own, history = fz_loss(losses, var, es, level), fz_loss(losses, rival[0, known], rival[1, known], level)
    both = np.isfinite(history)
    gain = mean_interval(history - own, overlap=step)
    return {
        **counted,
        "step": step,
        "rate_all_origins": _mean(everywhere),
        **_shortfall((losses / np.maximum(es, LEAST_SHORTFALL))[apart][breached]),
        "light": traffic_light(breached[-BASEL_WINDOWS:], level),
        "loss": _mean(own[both]),
        "history_loss": _mean(history[both]),
        **dict(zip(("gain", "low", "high"), gain, strict=True)),
        "verdict": gain.outcome,
    }


def traffic_light(breached: Array, level: float) -> str:
    """The Basel Committee's (1996): at 99% over 250 days, up to 4 breaches are green, and 10 or more are red."""
    chance = bdtr(int(breached.sum()), len(breached), 1 - level) if breached.any() else 0
    return "green" if chance < GREEN else "yellow" if chance < YELLOW else "red"


def _shortfall(ratios: Array) -> dict[str, float]:
    """McNeil and Frey's test (2000) that the losses which breach are no larger, on average, than was expected."""
    chance = math.nan
    if len(ratios) > 1 and (spread := ratios.std(ddof=1)):
        chance = float(stdtr(len(ratios) - 1, (1 - ratios.mean()) * math.sqrt(len(ratios)) / spread))
    return {"shortfall_ratio": _mean(ratios), "p_shortfall": chance}


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else math.nan
