"""Moves against the long run, for each symbol and for the market as a whole.

A reconstruction error says how abnormal a bar is against the last few. In a crisis its scale, the network's spread and
the drift correction all widen within days, and a crash then looks ordinary. None of the three applies here.
"""

from typing import NamedTuple, final

import numpy as np

from foretape.anomaly.parts import Parts
from foretape.anomaly.schema import FEWEST_PEERS, PartSchema
from foretape.core.arrays import Array
from foretape.data.known_at import pool_keys, symbol_cohorts
from foretape.data.panel import Panel
from foretape.stats.robust import NORMAL_MAD, RollingSize, SlotMeans, group_medians
from foretape.stats.trailing import ExponentialMeans, Previous

FEWEST_MOVES = 20
RUN_BARS = 3
RUN_LIMIT = 1.5  # times the size of its last move, so that the quiet bars after a jump are no run
HOUR_SPAN, HOUR_CLIP = 100, 25.0
FULL_SIZE = 6.0  # standard deviations; lesser moves are common in prices, and count for less than their size

# A `distance` covered in so many `bars`, and its `size` in long-run standard deviations of such a distance.
MOVEMENT = np.dtype([("distance", float), ("bars", int), ("size", float)])


class Shocks(NamedTuple):
    moves: Array  # (row, moving part) of MOVEMENT
    scores: Array  # (row, moving part); among peers, only for what the market leaves unexplained
    market_moves: Array  # (row,) of MOVEMENT: the median symbol's, in the first column; NaN with too few symbols
    market_scores: Array  # (row,): NaN but on the one row of each time that speaks for the market
    group: Array  # (row,): equal for bars that end together


@final
class ShockRun:
    def __init__(self, schema: PartSchema, like: Panel) -> None:
        self._schema, self._cohorts = schema, symbol_cohorts(like)
        symbols, moving = len(like.symbols), [schema.parts[part] for part in schema.moving_parts]
        wanders = np.array([part.kind == "change" for part in moving])
        self._own, self._leads = _Sizes(schema, symbols, wanders), _Sizes(schema, symbols, wanders)
        # A volume is judged with the calendar in mind, or each half day before a holiday would be a shock.
        self._is_judged = np.array([part.name != "volume" for part in moving])
        self._market = _Sizes(schema, symbols, wanders[:1])

    def feed(self, panel: Panel, parts: Parts) -> Shocks:
        moving = self._schema.moving_parts
        distance = np.where(self._is_judged, parts.distance[:, moving], np.nan)
        moves, sizes = self._own.feed(panel, distance, (parts.deviation[:, moving], parts.deviation_bars[:, moving]))
        if not self._schema.pools_symbols:
            no_market = np.array([(np.nan, 1, np.nan)], MOVEMENT).repeat(len(panel))
            return Shocks(moves, _scores(sizes), no_market, np.full(len(panel), np.nan), np.arange(len(panel)))
        group = np.unique(pool_keys(panel.time, panel.offsets, self._cohorts), return_inverse=True)[1]
        market = np.where(np.isnan(distance), np.nan, _medians(distance, group))
        leads = self._leads.feed(panel, distance - market)[1]
        # Symbols scatter when the market moves far, since each follows it by its own beta.
        leads /= np.maximum(_medians(leads, group) / NORMAL_MAD, 1)
        market_moves, market_sizes = self._market.feed(panel, market[:, :1])
        above = np.where(np.isfinite(market_sizes), distance - market, np.nan)[:, 0]
        # The median symbol speaks, or the one just above it. Of several, it is the calmest, whatever their names.
        speaks = _is_first(np.where(above >= 0, above, np.nan), parts.deviation[:, moving[0]], group)
        own_scores = _scores(np.where(leads < sizes, leads, sizes))
        market_scores = np.where(speaks, _scores(market_sizes[:, 0]), np.nan)
        return Shocks(moves, own_scores, market_moves[:, 0], market_scores, group)


@final
class _Sizes:
    """Measures each move, or the run of a few that it ends if that is larger, in long-run standard deviations."""

    def __init__(self, schema: PartSchema, symbols: int, wanders: Array) -> None:
        self._schema, self._wanders, series = schema, wanders, len(wanders)
        self._long_run = RollingSize(symbols, series, max(schema.long_run, 1))
        self._lags = [(ExponentialMeans(symbols, series, (1,)), Previous(symbols, series)) for _ in range(RUN_BARS - 1)]
        self._hours = SlotMeans(symbols, schema.slots, series, HOUR_SPAN)

    def feed(self, panel: Panel, distance: Array, long_run: tuple[Array, Array] | None = None) -> tuple[Array, Array]:
        """The moves, and the sizes to judge them by. `long_run` is the deviation and its count, if they are known."""
        deviation, count = long_run or self._long_run.feed(np.where(distance != 0, distance, np.nan), panel.offsets)
        deviation = np.where((count >= FEWEST_MOVES) & (deviation > 0), deviation, np.nan)
        run = self._run(distance, panel.offsets)
        size, run_size = np.abs(distance) / deviation, np.abs(run) / (deviation * np.sqrt(RUN_BARS))
        is_run = self._wanders & (np.sign(run) == np.sign(distance)) & (run_size > size)
        moves = np.empty(distance.shape, MOVEMENT)
        moves["distance"], moves["size"] = np.where(is_run, run, distance), np.where(is_run, run_size, size)
        moves["bars"] = np.where(is_run, RUN_BARS, 1)
        size = np.minimum(moves["size"], RUN_LIMIT * size)
        if self._schema.slots > 1:  # a day's first bar holds the night's move, and is judged against other first bars
            slots = self._schema.slot_of(panel.time)
            size /= np.sqrt(np.fmax(self._hours.feed(np.minimum(size**2, HOUR_CLIP), slots, panel.offsets), 1))
        return moves, size

    def _run(self, distance: Array, offsets: Array) -> Array:
        """The sum of the last few known moves."""
        total = earlier = distance
        for known, previous in self._lags:
            earlier = np.where(np.isnan(distance), np.nan, previous.feed(known.feed(earlier, offsets)[..., 0], offsets))
            total = total + earlier
        return total


def _scores(sizes: Array) -> Array:
    return np.asarray(np.nan_to_num(sizes * np.minimum(sizes / FULL_SIZE, 1)))


def _medians(table: Array, group: Array) -> Array:
    return np.stack([group_medians(column, group, FEWEST_PEERS) for column in table.T], 1)


def _is_first(key: Array, second_key: Array, group: Array) -> Array:
    """True for the row of each group with the least known key."""
    least = np.full(group.max(initial=0) + 1, np.inf)
    np.fmin.at(least, group, key)
    rows, chosen = np.flatnonzero(key == least[group]), np.zeros(len(key), bool)
    rows = rows[np.argsort(second_key[rows], kind="stable")]
    chosen[rows[np.unique(group[rows], return_index=True)[1]]] = True
    return chosen
