"""Breaks bars into scale-free parts, by trailing statistics alone."""

from typing import NamedTuple, final

import numpy as np

from foretape.anomaly.schema import GAP, LOWER_WICK, MOVE, RANGE, UPPER_WICK, PartSchema
from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.stats.robust import RobustMeans
from foretape.stats.trailing import ExponentialMeans, Previous

LEVEL_SPANS = (5, 20, 100)
SIZE_SPANS = (5, 20, 66, 250)
SIZE_MIX = np.array([0.1, 0.35, 0.35, 0.2])
WARM_UP = 10
FLOOR_SHARE = 0.02  # of the usual change in the training bars
PRIOR_BARS = 2
MOST_SCALES = 1e9
FLAT_SPAN, RARELY_FLAT = 250, 0.03


class Parts(NamedTuple):
    """Part p of a row is `anchor + scale × unbent(values)`, in logs if the part is."""

    values: Array  # (row, part), NaN where unknown or still warming up
    moved: Array  # (row, part); false for an ordinary change, wick or range of zero, whose size is not judged
    anchor: Array
    scale: Array
    trailing: Array  # (row, input): where the level and the scale have been heading
    raw: Array  # (row, column), as given
    series: Array  # (row, column), transformed
    last: Array  # (row, column): the last known `series` before this row


@final
class PartRun:
    def __init__(self, schema: PartSchema, symbols: int) -> None:
        self._schema, columns = schema, len(schema.columns)
        self._logs = np.array([part.log for part in schema.column_parts])
        self._first = first = 3 * schema.has_candle  # a candle is tracked through its close
        tracked = schema.column_parts[first:]
        self._wanders = np.array([part.kind == "change" for part in tracked])
        self._usual = np.array([part.usual for part in tracked])
        self._known, self._previous = ExponentialMeans(symbols, columns, (1,)), Previous(symbols, columns)
        self._levels = RobustMeans(symbols, len(tracked), LEVEL_SPANS)
        self._sizes = RobustMeans(symbols, len(tracked), SIZE_SPANS)
        self._flat = ExponentialMeans(symbols, 1, (FLAT_SPAN,))

    def feed(self, panel: Panel) -> Parts:
        schema, first, offsets = self._schema, self._first, panel.offsets
        raw = np.stack([panel.column(name) for name in schema.columns], 1)
        with np.errstate(all="ignore"):
            series = np.where(self._logs, np.log(raw), raw)
        series[~np.isfinite(series)] = np.nan
        last = self._previous.feed(self._known.feed(series, offsets)[..., 0], offsets)
        levels, seen = self._levels.feed(series[:, first:], offsets)
        anchor = np.where(self._wanders, last[:, first:], np.where(seen > 0, levels[..., 1], np.nan))
        distance = series[:, first:] - anchor
        size = np.abs(distance)
        if schema.has_candle:
            size[:, 0] = np.fmax(np.fmax(series[:, 1], anchor[:, 0]) - np.fmin(series[:, 2], anchor[:, 0]), size[:, 0])
        sizes = self._trailing_sizes(size, anchor, offsets)
        scale = np.where(seen >= WARM_UP, sizes @ SIZE_MIX, np.nan)
        reach = np.where(self._wanders[:, None], np.sqrt(LEVEL_SPANS), 1)
        with np.errstate(over="ignore"):
            leaning = (levels - anchor[..., None]) / (scale[..., None] * reach)
            trailing = np.concatenate([leaning, 2 * np.log(sizes / scale[..., None])], 2)
            if schema.has_candle:
                distance, anchor, scale = _with_candle(series, distance, anchor, scale)
            scaled = np.clip(distance / scale, -MOST_SCALES, MOST_SCALES).astype(np.float32)
        values = np.stack([part.bent(scaled[:, index]) for index, part in enumerate(schema.parts)], 1)
        moved = (distance != 0) | np.array([part.kind == "level" for part in schema.parts])
        if schema.has_candle:
            # A thin market has many bars of one trade. A network would learn to expect those, and nothing else.
            flat = np.where(np.isnan(distance[:, [RANGE]]), np.nan, ~moved[:, [RANGE]])
            moved[:, RANGE] |= self._flat.feed(flat, offsets)[:, 0, 0] < RARELY_FLAT
        trailing = trailing.reshape(len(panel), trailing.shape[1] * trailing.shape[2])
        return Parts(values, moved, anchor, scale, trailing, raw, series, last)

    def _trailing_sizes(self, size: Array, anchor: Array, offsets: Array) -> Array:
        """The usual size of a move, among the bars that move: a stale price has no volatility to measure."""
        sizes, moves = self._sizes.feed(np.where(size > 0, size, np.nan), offsets)
        logs = self._logs[self._first :]
        trust = np.where(logs, moves / (moves + PRIOR_BARS), moves > 0)[..., None]
        prior = (self._usual * np.where(logs, 1, np.abs(anchor)))[..., None]
        floor = np.where(logs, FLOOR_SHARE * self._usual, 1e-150)[:, None]
        return np.asarray(np.maximum(trust * sizes + (1 - trust) * prior, floor))


def rebuilt_columns(schema: PartSchema, parts: Parts, bent: Array) -> dict[str, Array]:
    """The columns that rebuilt parts stand for, in their own units."""
    values = parts.anchor + parts.scale * schema.unbent(bent.astype(np.float64))
    if schema.has_candle:
        opening, close = values[:, GAP], values[:, MOVE]
        high = np.maximum(opening, close) + values[:, UPPER_WICK]
        low = np.minimum(opening, close) - values[:, LOWER_WICK]
        values = np.column_stack([opening, high, low, close, values[:, RANGE + 1 :]])
    columns = zip(schema.columns, schema.column_parts, values.T, strict=True)
    return {name: np.exp(series) if part.log else series for name, part, series in columns}


def _with_candle(series: Array, distance: Array, anchor: Array, scale: Array) -> tuple[Array, Array, Array]:
    """Puts the five parts of a candle in the place of its close."""
    opening, high, low, close = series[:, :4].T
    wicks = high - np.maximum(opening, close), np.minimum(opening, close) - low
    distance = np.column_stack([opening - anchor[:, 0], distance[:, 0], *wicks, high - low, distance[:, 1:]])
    source = np.concatenate([np.zeros(RANGE, np.int64), np.arange(anchor.shape[1])])
    anchor, scale = anchor[:, source], scale[:, source]
    anchor[:, MOVE + 1 : RANGE + 1] = 0
    scale[:, : MOVE + 1] *= 0.5  # a move is about half of a range
    return distance, anchor, scale
