"""What a network may know of a bar besides the bar itself: its past, the calendar, and the other symbols."""

from typing import NamedTuple, final

import numpy as np

from foretape.anomaly.parts import Parts
from foretape.anomaly.schema import PartSchema
from foretape.core.arrays import Array
from foretape.data.known_at import pool_keys, symbol_cohorts
from foretape.data.panel import Panel
from foretape.inputs.calendar import CalendarInputs
from foretape.stats.robust import SlotMeans, others_means
from foretape.stats.trailing import ExponentialMeans, Previous

MOST_INPUT = 8.0
HABIT_SPAN, SLOT_SPAN, BETA_SPAN, LEAD_SPANS = 60, 8, 120, (2, 12)
PEER_CLIP = 4.0


class BarContext(NamedTuple):
    """Float32 arrays with a row for each bar. Only `bar` holds NaN."""

    bar: Array
    moved: Array
    past: Array  # the parts of the bars just before
    context: Array
    peers: Array  # all zero where a bar has none

    def take(self, rows: Array) -> BarContext:
        return BarContext(*(array.take(rows, 0) for array in self))

    @staticmethod
    def joined(pieces: list[BarContext]) -> BarContext:
        return BarContext(*(np.concatenate(arrays) for arrays in zip(*pieces, strict=True)))


@final
class ContextRun:
    def __init__(self, schema: PartSchema, like: Panel, window: int) -> None:
        self._schema, parts, symbols = schema, len(schema.parts), len(like.symbols)
        self._cohorts = symbol_cohorts(like)
        self._lags = [Previous(symbols, parts) for _ in range(window - 1)]
        self._habits = _Before(symbols, 2 * parts, (HABIT_SPAN,))
        self._slots = SlotMeans(symbols, schema.slots, 2 * parts, SLOT_SPAN)
        self._previous_time = Previous(symbols, 1)
        self._calendar = CalendarInputs(schema.calendar, schema.calendar_inputs)
        self._betas = _Before(symbols, 2 * parts, (BETA_SPAN,))
        self._leads = _Before(symbols, parts, LEAD_SPANS)

    def feed(self, panel: Panel, parts: Parts) -> BarContext:
        schema, offsets = self._schema, panel.offsets
        bar = parts.values.clip(-PEER_CLIP, PEER_CLIP)
        past = [parts.values]
        for lag in self._lags:
            past.append(lag.feed(past[-1], offsets))
        both = np.concatenate([bar, np.abs(bar)], 1)
        times, position = np.unique(panel.time, return_inverse=True)
        calendar = self._calendar.at(times)[position]
        context = [parts.trailing, self._habits.feed(both, offsets), calendar]
        if schema.slots > 1:
            time = panel.time[:, None].astype(np.float64)
            pause = np.log(np.maximum((time - self._previous_time.feed(time, offsets)) / schema.calendar.spacing, 1))
            context += [self._slots.feed(both, schema.slot_of(times)[position], offsets), pause / 2]
        peers = self._peers(panel, both) if schema.pools_symbols else []
        return BarContext(
            parts.values, parts.moved, *(_tidy(group, len(panel)) for group in (past[1:], context, peers))
        )

    def _peers(self, panel: Panel, both: Array) -> list[Array]:
        """The others' mean parts, those times this symbol's trailing beta, and how far it has lately been ahead."""
        others = others_means(both, pool_keys(panel.time, panel.offsets, self._cohorts))
        count = both.shape[1] // 2
        bar, market = both[:, :count], others[:, :count]
        moments = self._betas.feed(np.concatenate([bar * market, market * market + 0 * bar], 1), panel.offsets)
        beta = (moments[:, :count] + 0.01) / (moments[:, count:] + 0.01)
        lead = self._leads.feed(bar - market, panel.offsets)
        return [others, beta * market, beta - 1, lead, np.isfinite(others).max(1, keepdims=True)]


@final
class _Before:
    """Exponential means as they stood before each row, side by side."""

    def __init__(self, symbols: int, series: int, spans: tuple[float, ...]) -> None:
        self._width = series * len(spans)
        self._means, self._previous = ExponentialMeans(symbols, series, spans), Previous(symbols, self._width)

    def feed(self, values: Array, offsets: Array) -> Array:
        return self._previous.feed(self._means.feed(values, offsets).reshape(len(values), self._width), offsets)


def _tidy(group: list[Array], rows: int) -> Array:
    with np.errstate(over="ignore"):
        table = np.concatenate([np.empty((rows, 0)), *group], 1, dtype=np.float32)
    table[np.isnan(table)] = 0
    return np.clip(table, -MOST_INPUT, MOST_INPUT, out=table)
