"""What the pretrained net reads of a symbol's own bars. It is free of units, and needs no training bars.

Shipped weights depend on every number here. To change an input, add one under a new statistic, and retrain.
"""

from typing import NamedTuple, final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.inputs.input import INNOVATION, INNOVATION_SIZE, MEAN, MISSING, VOLATILITY, Input
from foretape.inputs.logs import transformed
from foretape.stats.trailing import ExponentialMeans, Previous, RunningCount

SERIES = ("price", "volume", "range")
PRICE, VOLUME, RANGE = range(3)
LEVEL_SPANS = (1, 3, 8, 20, 66, 250, 1000)
SIZE_SPANS = (5, 20, 66, 250, 1000)
ANCHOR_SPAN, LONG_SPAN = 20, 250
PRICE_MIX = (0, 0.3, 0.4, 0.2, 0.1)  # of the sizes, in the price's scale
USUAL_RETURN, USUAL_SURPRISE = 0.015, 0.3  # mean absolute values over stocks; surprises are in logs
PRIOR_BARS = 4  # that the usual surprise is worth
LEAST_RETURN, LEAST_SURPRISE = 1e-6, 0.01
WILDEST = 12  # typical returns, at which a bad print is cut so that it does not widen the bands for months
ORDINARY_RETURN = 0.03  # which is never cut, so that the end of a calm is believed at once
LIMIT = 6

type Columns = dict[Input, Array]


class History(NamedTuple):
    """Arrays shaped (row, series) and in logs, then the inputs. Unknown values are NaN."""

    value: Array
    last: Array
    anchor: Array  # the last price, and the recent mean of the others
    scale: Array  # the usual distance of the next value from the anchor
    missed: Array  # (row,): the bars since the last price
    age: Array  # (row,): the bars so far
    surprises: Array  # (row, 2): how far the volume, and the size of the move, were above what is usual
    columns: Columns


@final
class HistoryRun:
    def __init__(self, symbols: int) -> None:
        self._levels = ExponentialMeans(symbols, len(SERIES), LEVEL_SPANS)
        self._sizes = ExponentialMeans(symbols, len(SERIES), SIZE_SPANS)
        self._roots, self._last_seen = ExponentialMeans(symbols, 1, (66,)), ExponentialMeans(symbols, 1, (1,))
        self._habits = ExponentialMeans(symbols, 6, (LONG_SPAN,))
        self._previous, self._counts = Previous(symbols, 7), RunningCount(symbols, len(SERIES) + 1)

    def feed(self, panel: Panel) -> History:
        offsets, bar = panel.offsets, _logs(panel)
        value = np.column_stack([bar[name] for name in SERIES])
        counts = self._counts.feed(np.column_stack([value, np.zeros(len(panel))]), offsets)
        counts, age = counts[:, :-1], counts[:, -1]
        levels = self._levels.feed(value, offsets)
        last, recent, long_run = (levels[..., LEVEL_SPANS.index(span)] for span in (1, ANCHOR_SPAN, LONG_SPAN))
        anchor = np.column_stack([last[:, PRICE], recent[:, 1:]])
        before = self._previous.feed(np.column_stack([anchor, last[:, 1:], long_run[:, 1:]]), offsets)
        innovation = value - before[:, :3]
        sizes = self._sizes.feed(self._tamed(np.abs(innovation), offsets), offsets)
        sizes = np.maximum(sizes, np.array([[LEAST_RETURN], [LEAST_SURPRISE], [LEAST_SURPRISE]]))
        usual = sizes[:, 1:, SIZE_SPANS.index(LONG_SPAN)]
        usual += (USUAL_SURPRISE - usual) * PRIOR_BARS / (PRIOR_BARS + counts[:, 1:])
        scale = np.column_stack([sizes[:, PRICE] @ np.array(PRICE_MIX), usual])

        change = innovation[:, PRICE]
        gap = change - (bar["close"] - bar["open"])
        # The errors of the last value and of the long-run mean say how persistent this symbol is.
        errors = np.abs(np.column_stack([value[:, 1:] - before[:, 3:5], value[:, 1:] - before[:, 5:7], gap]))
        habits = self._habits.feed(np.column_stack([errors, np.abs(change) < LEAST_RETURN]), offsets)[..., 0]
        missed = age - self._last_seen.feed((age + 0 * value[:, PRICE])[:, None], offsets)[:, 0, 0]

        columns = {Input("constant"): np.ones(len(panel))}
        for at, name in enumerate(SERIES):
            parts = innovation[:, at], levels[:, at] - anchor[:, [at]], sizes[:, at], scale[:, at], counts[:, at]
            columns |= _series_columns(name, *parts)
        for at, name in enumerate(SERIES[1:]):
            columns[Input("series", name, "error of the last value")] = 4 * habits[:, at] / usual[:, at] - 4
            columns[Input("series", name, "error of the long mean")] = 4 * habits[:, 2 + at] / usual[:, at] - 4
        unit = scale[:, PRICE]
        with np.errstate(all="ignore"):
            place = (2 * bar["close"] - bar["high"] - bar["low"]) / (bar["high"] - bar["low"])
        columns |= {
            Input("series", "price", "gap"): gap / unit,
            Input("series", "price", "gap size"): np.abs(gap) / unit,
            Input("series", "price", "usual gap size"): 2 * habits[:, 4] / unit,
            Input("series", "price", "still share"): 5 * habits[:, 5],
            Input("series", "range", "place of the close"): place.clip(-1, 1),
            Input("series", "range", "over the returns"): 3 * (anchor[:, RANGE] - np.log(unit)) - 2,
        }
        move = np.fmax(np.abs(change), np.exp(value[:, RANGE]) / 2 + np.nan_to_num(np.abs(gap))) / unit
        surprises = np.column_stack([innovation[:, VOLUME] / scale[:, VOLUME], 3 * np.log1p(move) - 2.5])
        return History(value, last, anchor, scale, missed, age, surprises.clip(-LIMIT, LIMIT), columns)

    def _tamed(self, sizes: Array, offsets: Array) -> Array:
        """The typical return is a mean of roots, which one wild bar moves little and a new regime moves soon."""
        typical = self._roots.feed(np.sqrt(sizes[:, [PRICE]]), offsets)[:, 0, 0] ** 2
        sizes[:, PRICE] = np.minimum(sizes[:, PRICE], np.maximum(WILDEST * typical, ORDINARY_RETURN))
        return sizes


def _series_columns(
    name: str, innovation: Array, distances: Array, sizes: Array, scale: Array, count: Array
) -> Columns:
    is_price = name == SERIES[PRICE]
    absolute = np.log(scale / USUAL_RETURN) if is_price else 3 * np.log(scale / USUAL_SURPRISE)
    columns = {
        Input("series", name, INNOVATION): innovation / scale,
        Input("series", name, INNOVATION_SIZE): np.abs(innovation) / scale - 1,
        Input("series", name, MISSING): np.isnan(innovation),
        Input("series", name, "scale"): absolute,
        Input("series", name, "log length"): np.log1p(count.clip(max=LEVEL_SPANS[-1])) / 2 - 2.5,
        Input("series", name, "shortness"): 8 / np.sqrt(count.clip(4, LEVEL_SPANS[-1])) - 0.7,
    }
    for at, span in enumerate(LEVEL_SPANS):
        if span != (1 if is_price else ANCHOR_SPAN):
            reach = np.sqrt(np.minimum(span, count.clip(1))) / 2 if is_price else 1  # a walk strays by the root of time
            columns[Input("series", name, MEAN, span)] = distances[:, at] / (scale * reach)
    for at, span in enumerate(SIZE_SPANS):
        columns[Input("series", name, VOLATILITY, span)] = 3 * np.log(sizes[:, at] / scale)
    return columns


def _logs(panel: Panel) -> dict[str, Array]:
    """Of the three series and of the candle. What the bars lack, or have as zero, is unknown."""
    unknown = np.full(len(panel), np.nan)
    raw = {name: panel.columns.get(name, unknown) for name in ("open", "high", "low", "close", "volume")}
    raw["price"] = panel.columns.get("price", panel.columns.get("adj_close", raw["close"]))
    with np.errstate(all="ignore"):
        raw["range"] = panel.columns.get("range", np.log(raw["high"] / raw["low"]))
    return {name: transformed(values, log=True) for name, values in raw.items()}
