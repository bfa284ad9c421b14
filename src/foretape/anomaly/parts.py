"""Breaks bars into scale-free parts, by trailing statistics alone."""

from typing import NamedTuple, final

import numpy as np

from foretape.anomaly.schema import GAP, LOWER_WICK, MOVE, RANGE, UPPER_WICK, PartSchema
from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.stats.robust import RobustMeans, RollingSize
from foretape.stats.trailing import ExponentialMeans, Previous

LEVEL_SPANS = (5, 20, 100)
SIZE_SPANS = (5, 20, 66, 250)
SIZE_MIX = np.array([0.1, 0.35, 0.35, 0.2])
WARM_UP = 10
FLOOR_SHARE = 0.02  # of the usual change in the training bars
PRIOR_BARS = 2
MOST_SCALES = 1e9
STRAY_SPAN, MOST_STRAYS = 250, 0.05  # the share of values at or below zero from which logs give way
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
    distance: Array  # (row, part): from the anchor, neither scaled nor bent
    logs: Array  # (row, part)
    deviation: Array  # (row, part): the root mean square distance in the long run, of the bars that moved
    deviation_bars: Array  # (row, part): how many bars that is


@final
class PartRun:
    """A column that the schema takes in logs is taken in points while its symbol keeps going to zero or below."""

    def __init__(self, schema: PartSchema, symbols: int) -> None:
        self._schema = schema
        logs = np.array([part.log for part in schema.column_parts])
        self._may_leave_logs = logs & (np.array(schema.columns) != "volume") & bool(schema.lasting)
        self._as_fitted = _ScalingRun(schema, symbols, logs)
        self._in_points = _ScalingRun(schema, symbols, logs & ~self._may_leave_logs)
        self._strays = ExponentialMeans(symbols, len(logs), (STRAY_SPAN,))

    def feed(self, panel: Panel) -> Parts:
        schema, offsets = self._schema, panel.offsets
        raw = np.stack([panel.column(name) for name in schema.columns], 1)
        parts = self._as_fitted.feed(raw, offsets)
        is_stray = np.where(np.isnan(raw), np.nan, self._may_leave_logs & (raw <= 0))
        share = self._strays.feed(is_stray, offsets)[..., 0]
        if not (has_strayed := (share > 0).any(1, keepdims=True)).any():
            return parts
        # Points are followed only from a symbol's first stray on, so that other symbols cost nothing.
        points = self._in_points.feed(np.where(has_strayed, raw, np.nan), offsets)
        if schema.has_candle:
            share[:, :4] = share[:, :4].max(1, keepdims=True)
        by_column = (share > MOST_STRAYS) & np.isfinite(points.scale[:, schema.part_of_column])
        by_part = by_column[:, schema.column_of_part]
        by_tracked = by_part[:, schema.moving_parts]
        by_input = by_tracked.repeat(parts.trailing.shape[1] // by_tracked.shape[1], 1)
        masks = {"raw": by_column, "series": by_column, "last": by_column, "trailing": by_input}
        fields = zip(Parts._fields, points, parts, strict=True)
        return Parts(*(np.where(masks.get(name, by_part), new, old) for name, new, old in fields))


@final
class _ScalingRun:
    def __init__(self, schema: PartSchema, symbols: int, logs: Array) -> None:
        self._schema, self._logs, columns = schema, logs, len(schema.columns)
        self._first = first = 3 * schema.has_candle  # a candle is tracked through its close
        tracked = schema.column_parts[first:]
        self._wanders = np.array([part.kind == "change" for part in tracked])
        self._usual = np.array([part.usual for part in tracked])
        self._known, self._previous = ExponentialMeans(symbols, columns, (1,)), Previous(symbols, columns)
        self._levels = RobustMeans(symbols, len(tracked), LEVEL_SPANS)
        self._sizes = RobustMeans(symbols, len(tracked), SIZE_SPANS)
        self._flat = ExponentialMeans(symbols, 1, (FLAT_SPAN,))
        self._long_run = RollingSize(symbols, len(schema.parts), max(schema.long_run, 1))

    def feed(self, raw: Array, offsets: Array) -> Parts:
        schema, first = self._schema, self._first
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
        trailing = trailing.reshape(len(raw), trailing.shape[1] * trailing.shape[2])
        logs = np.broadcast_to(self._logs[schema.column_of_part], values.shape)
        long_run = self._long_run.feed(np.where(moved, distance, np.nan), offsets)
        return Parts(values, moved, anchor, scale, trailing, raw, series, last, distance, logs, *long_run)

    def _trailing_sizes(self, size: Array, anchor: Array, offsets: Array) -> Array:
        """The usual size of a move, among the bars that move: a stale price has no volatility to measure."""
        sizes, moves = self._sizes.feed(np.where(size > 0, size, np.nan), offsets)
        logs = self._logs[self._first :]
        trust = np.where(logs, moves / (moves + PRIOR_BARS), moves > 0)[..., None]
        prior = (self._usual * np.where(logs, 1, np.abs(anchor)))[..., None]
        floor = np.where(logs, FLOOR_SHARE * self._usual, 1e-150)[:, None]
        return np.asarray(np.maximum(trust * sizes + (1 - trust) * prior, floor))


def reconstructed_columns(schema: PartSchema, parts: Parts, bent: Array) -> dict[str, Array]:
    """The columns that reconstructed parts stand for, in their own units."""
    values = parts.anchor + parts.scale * schema.unbent(bent.astype(np.float64))
    if schema.has_candle:
        opening, close = values[:, GAP], values[:, MOVE]
        high = np.maximum(opening, close) + values[:, UPPER_WICK]
        low = np.minimum(opening, close) - values[:, LOWER_WICK]
        values = np.column_stack([opening, high, low, close, values[:, RANGE + 1 :]])
    np.exp(values, out=values, where=parts.logs[:, schema.part_of_column])
    return dict(zip(schema.columns, values.T, strict=True))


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
