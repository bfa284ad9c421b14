"""What followed each label. A trend describes the past; this says whether it told anything about the next bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, segment_of
from foretape.data.panel import Panel
from foretape.stats.bootstrap import mean_interval
from foretape.trend.labelling import LABELS, Judged
from foretape.trend.series import CleanSeries

FEWEST_EPISODES = 10  # with fewer, a bootstrap has not seen enough to say how they vary
COLUMNS = ["window", "label", "horizon", "bars", "episodes", "mean", "excess", "low", "high", "unit", "verdict"]


def what_followed(parts: Sequence[Judged], series: CleanSeries, panel: Panel, horizon: int) -> pd.DataFrame:
    """One row for each window and label, with all symbols pooled."""
    moves, unit = _moves(series, horizon)
    rows = []
    for part in parts:
        known = np.isfinite(moves[part.ends])
        ends, directions = part.ends[known], part.direction[known]
        date = np.unique(panel.time[series.rows[ends]], return_inverse=True)[1]
        for direction in (1, -1, 0):
            figures = _figures(moves[ends], date, directions == direction, direction, horizon)
            rows.append({"window": part.length, "label": LABELS[direction], "horizon": horizon, "unit": unit} | figures)
    return pd.DataFrame(rows, columns=COLUMNS)


def _moves(series: CleanSeries, horizon: int) -> tuple[Array, str]:
    """From each value to the one `horizon` later; NaN where its symbol has none."""
    in_logs = bool((series.values > 0).all())
    values, symbol = np.log(series.values) if in_logs else series.values, segment_of(series.offsets)
    moves = np.full(len(values), np.nan)
    moves[:-horizon] = np.where(series.seen[horizon:] > horizon, values[horizon:] - values[:-horizon], np.nan)
    if in_logs:
        return moves, "log return"
    known = np.isfinite(moves)
    with np.errstate(invalid="ignore"):
        usual = np.sqrt(np.bincount(symbol, np.where(known, moves, 0) ** 2) / np.bincount(symbol, known))
    return moves / np.where(usual > 0, usual, 1)[symbol], "usual moves"


def _figures(moves: Array, date: Array, chosen: Array, direction: int, horizon: int) -> dict[str, Any]:
    if not chosen.any():
        return {"bars": 0, "episodes": 0, "verdict": "too few"}
    mean, usual = moves[chosen].mean(), moves.mean()
    # Counted in stretches of time, since symbols that trend together are one piece of evidence.
    episodes = len(np.unique(date[chosen] // (2 * horizon)))
    figures = {"bars": int(chosen.sum()), "episodes": episodes, "mean": mean, "excess": mean - usual}
    # Each bar's part in the excess. Centring on the label's own mean would hide its largest error: a run of labels
    # lasts longer when the move goes on, so the count of bars is as random as their moves.
    interval = mean_interval((chosen / chosen.mean() - 1) * (moves - usual), date, overlap=horizon)
    if episodes < FEWEST_EPISODES or not interval.bounded:
        return figures | {"verdict": "too few"}
    side = int(interval.low > 0) - int(interval.high < 0)
    verdict = "no edge" if not side else "differed" if not direction else ("reversed", "continued")[side == direction]
    return figures | {"low": interval.low, "high": interval.high, "verdict": verdict}
