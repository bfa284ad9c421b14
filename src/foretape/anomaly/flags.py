"""The checks that need no model: values that freeze, thaw or are not positive, and an open or close out of range."""

from typing import NamedTuple, final

import numpy as np

from foretape.anomaly.checks import Criterion
from foretape.anomaly.parts import Parts
from foretape.anomaly.schema import GAP, PRICES, PartSchema
from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.stats.robust import SlotMeans, Streaks
from foretape.stats.trailing import RunningCount

OUTSIDE_TOLERANCE = 0.1  # of the usual move
STALE_WEIGHT, FAULT_WEIGHT = 0.6, 2.0  # one column may just be quiet; the other flags are faults by their nature
THAW_WEIGHT = 1.5  # so that a first move alarms after hundreds of still bars, but not after dozens
FIRST_ZEROS = 2
HOUR_SPAN, HOUR_CLIP = 100, 25.0


class Flags(NamedTuple):
    values: Array  # (row, check): how unlikely each flag's present run is, in standard deviations
    frozen_bars: Array  # (row, column): for how many bars it has not changed
    impossible: Array  # (row,): the column of a price that is zero or negative under logs, else -1
    is_blank: Array  # (row,): there is nothing to judge


def flag_checks(schema: PartSchema) -> tuple[Criterion, ...]:
    return *_run_checks(schema), *(Criterion("thawed", column) for column in range(len(schema.columns)))


def _run_checks(schema: PartSchema) -> tuple[Criterion, ...]:
    columns = range(len(schema.columns))
    frozen = (Criterion("frozen", column) for column in (*columns, -1))
    return *frozen, *(Criterion("not positive", column) for column in columns), Criterion("outside", -1)


@final
class FlagRun:
    def __init__(self, schema: PartSchema, symbols: int) -> None:
        self._schema, checks = schema, _run_checks(schema)
        self._thaws = Streaks(symbols, len(schema.columns))
        self._streaks = Streaks(symbols, len(checks))
        self._hours = SlotMeans(symbols, schema.slots, len(checks), HOUR_SPAN)
        # A lone column is called close, but one that reverts and keeps touching zero is a count or a load.
        wanders = [part.kind == "change" for part in schema.column_parts]
        self._most_impossible = np.where(np.isin(schema.columns, PRICES), np.where(wanders, np.inf, FIRST_ZEROS), 0)
        self._strays = RunningCount(symbols, len(schema.columns))
        stale = np.array([check.kind == "frozen" and check.subject >= 0 for check in checks])
        self._weights = 2 * np.where(stale, STALE_WEIGHT, FAULT_WEIGHT)

    def feed(self, panel: Panel, parts: Parts) -> Flags:
        frozen = np.where(np.isnan(parts.series + parts.last), np.nan, parts.series == parts.last)
        stray = parts.logs[:, self._schema.part_of_column] & (parts.raw <= 0)
        whole = frozen.min(1) if frozen.shape[1] > 1 else np.zeros(len(frozen))
        outside = np.zeros(len(frozen))
        if self._schema.has_candle:
            opening, high, low, close = parts.series[:, :4].T
            beyond = np.maximum(np.maximum(opening, close) - high, low - np.minimum(opening, close))
            whole = np.where(high == low, 0, whole)  # a flat bar repeats when nothing trades
            outside = beyond > OUTSIDE_TOLERANCE * parts.scale[:, GAP]
        raised = np.column_stack([frozen, whole, np.where(np.isnan(parts.raw), np.nan, stray), outside])
        surprisal, lengths = self._streaks.feed(raised, panel.offsets)
        squares = self._weights * surprisal
        if self._schema.slots > 1:  # a market may stand still at the same hour every day
            slots = self._schema.slot_of(panel.time)
            squares /= np.fmax(self._hours.feed(squares.clip(0, HOUR_CLIP), slots, panel.offsets), 1)
        thawed = np.zeros(frozen.shape)
        if self._schema.lasting:
            squares[lengths > self._schema.lasting] = 0
            surprisal, moves = self._thaws.feed(1 - frozen, panel.offsets)
            thawed = 2 * THAW_WEIGHT * surprisal * (moves == 1)
        impossible, is_blank = np.full(len(panel), -1), np.asarray(np.isnan(parts.values).all(1))
        if stray.any():
            wrong = stray & (self._strays.feed(np.where(stray, 1, np.nan), panel.offsets) <= self._most_impossible)
            impossible, is_blank = np.where(wrong.any(1), wrong.argmax(1), -1), is_blank & ~stray.any(1)
        return Flags(np.sqrt(np.hstack([squares, thawed])), lengths[:, : frozen.shape[1]], impossible, is_blank)
