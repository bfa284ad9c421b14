"""From a series' windows to probabilities and labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.threads import thread_map
from foretape.data.panel import Panel
from foretape.trend.network import TrendNet, scores_of
from foretape.trend.series import CleanSeries, signed_logs
from foretape.trend.shapes import shapes_at

LABELS = pd.array(["none", "up", "down"], dtype="str")  # indexed by direction: 0, 1 or -1
EVEN_ODDS_RATE = 0.05  # a trend's probability is a half where chance does as well this often
WINDOWS_A_BLOCK = 16_384
# A clean cycle that nearly fits the net's points leaves a tiny, smooth slope in them. No training trend is that faint,
# so the score fades, without a jump, as a window's correlation with time falls from FAINTEST_SLOPE to zero.
FAINTEST_SLOPE, FAINTNESS_COST = 0.15, 80


class Judged(NamedTuple):
    """Windows of one length, by the position in the series of their last value."""

    length: int
    ends: Array
    p_up: Array
    p_down: Array
    p_none: Array
    chance: Array
    direction: Array


def judge(net: TrendNet, rate: float, series: CleanSeries, ends: Array, length: int) -> Judged:
    """A window that stays on one side of zero is judged in logs, and any other as it is."""
    p_up, p_down, p_none, chance = np.empty((4, len(ends)))
    judged = Judged(length, ends, p_up, p_down, p_none, chance, np.empty(len(ends), np.int8))
    size = max(WINDOWS_A_BLOCK, length // 4)  # or summing over a long window would outweigh the block's own work

    def block(start: int) -> None:
        rows = slice(start, start + size)
        origin = ends[start] - length + 1
        values, places = series.values[origin : ends[rows][-1] + 1], ends[rows] - origin
        in_logs = series.same_sign[ends[rows]] >= length
        score, lean = np.empty((2, len(places)))
        for chosen, transform in ((in_logs, signed_logs), (~in_logs, np.asarray)):
            if chosen.any():
                shapes = shapes_at(transform(values), places[chosen], length)
                score[chosen], lean[chosen] = scores_of(net.weights, shapes)
                score[chosen] -= FAINTNESS_COST * (1 - np.abs(shapes.correlation) / FAINTEST_SLOPE).clip(0)
        against = np.exp(net.against_chance(score, length))
        odds = against * (EVEN_ODDS_RATE / (1 - EVEN_ODDS_RATE)) * np.isfinite(score)
        judged.p_none[rows], judged.chance[rows] = 1 / (1 + odds), 1 / (1 + against)
        trend, lean = odds * judged.p_none[rows], lean.clip(-40, 40)
        judged.p_up[rows], judged.p_down[rows] = trend / (1 + np.exp(-lean)), trend / (1 + np.exp(lean))
        judged.direction[rows] = np.sign(lean) * (judged.chance[rows] < rate)

    thread_map(block, range(0, len(ends), size))
    return judged


def table_of(parts: Sequence[Judged], series: CleanSeries, panel: Panel) -> pd.DataFrame:
    """The trend table, by symbol, time and window. `parts` are in order of length."""
    lengths = np.repeat([part.length for part in parts], [len(part.ends) for part in parts])
    columns = [lengths, *parts[0][1:]]
    if len(parts) > 1:
        columns[1:] = [np.concatenate(column) for column in list(zip(*parts, strict=True))[1:]]
        order = np.argsort(columns[1], kind="stable")
        columns = [column[order] for column in columns]
    window, ends, p_up, p_down, p_none, chance, direction = columns
    label = LABELS.take(direction % 3)
    values = {"window": window, "p_up": p_up, "p_down": p_down, "p_none": p_none, "label": label, "chance": chance}
    return panel.table(values, series.rows[ends])
