"""Forecasts reduced to sums of losses by step, symbol, period and date, one block at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, final

import numpy as np

from foretape.backtest.cases import MEDIAN, Cases, Levels
from foretape.core.arrays import Array, kernel
from foretape.data.panel import Panel
from foretape.forecast.forecasts import Forecasts
from foretape.stats.bootstrap import Interval, ratio_interval

type Grouping = Literal["step", "symbol", "period", "date"]

# The sums. STILL and DRIFTING are the absolute errors of no change and of past drift; SCALED is the absolute error over
# the usual one-bar change. WIDTH is the pinball loss of half the band's width as a quantile of DRIFTING, so that where
# the band lies does not count. It is taken in logs, or one crash would outweigh years.
MEASURES = CASES, PINBALL, ABSOLUTE, SQUARED, COVERED, CALLS, HITS, SCALED_CASES, SCALED, WIDTH, STILL, DRIFTING = (
    tuple(range(12))
)
MOST_DATES = 4000  # beyond this, neighbouring dates are summed together; the bootstrap's blocks are far longer
FEWEST_PERIODS = 3
ROUNDING = 1e-6  # the share of a change that float32 cannot tell from none


@final
@dataclass(frozen=True, eq=False)
class Groups:
    """The rows of a tally, which are the same for every fold."""

    horizon: int
    symbols: int
    periods: Array  # the first time of each
    period_names: tuple[str, ...]
    dates: Array  # the first time of each
    overlap: int  # how many consecutive dates one forecast spans

    @staticmethod
    def of(panel: Panel, start: int, horizon: int) -> Groups:
        tested = panel.time >= start
        times, position = np.unique(panel.time[tested], return_inverse=True)
        # Symbols whose bars fall at different times take more dates than bars to cover the horizon.
        gaps = np.diff(position)[np.diff(panel.symbol_index[tested]) == 0]
        span, merged = horizon * (gaps.mean() if len(gaps) else 1), -(-len(times) // MOST_DATES)
        overlap = round(span) if merged == 1 else 1 + int(np.ceil((span - 1) / merged))
        return Groups(horizon, len(panel.symbols), *_periods(panel, times), times[::merged], overlap)

    def rows(self, grouping: Grouping) -> slice:
        sizes = {"step": self.horizon, "symbol": self.symbols, "period": len(self.periods), "date": len(self.dates)}
        first = sum(list(sizes.values())[: list(sizes).index(grouping)])
        return slice(first, first + sizes[grouping])

    def one_step(self) -> Groups:
        """The same rows, for losses of the first step alone, which overlap less."""
        return replace(self, overlap=-(-self.overlap // self.horizon))

    def date_of(self, time: Array) -> Array:
        return np.asarray(np.searchsorted(self.dates, time, "right") - 1)

    def by_date(self, time: Array, values: Array) -> Array:
        """The sums of the known values, which are shaped (origin, anything)."""
        return np.bincount(self.date_of(time), np.nansum(values, 1), len(self.dates))

    def gain(self, loss: Array, benchmark: Array) -> Interval:
        """The share of a benchmark's loss that is saved, from both losses by date."""
        found = ratio_interval(benchmark - loss, benchmark, overlap=self.overlap)
        # Two ways to compute one forecast differ by rounding, always to the same side. That is no gain and no loss.
        return Interval(*(round(value, 5) + 0.0 for value in found))

    def empty(self, models: int, targets: int) -> Array:
        return np.zeros((models, targets, self.rows("date").stop, len(MEASURES)))


def _periods(panel: Panel, times: Array) -> tuple[Array, tuple[str, ...]]:
    """Years, months, days or hours: the longest of which there are a few. Bars without dates go by fifths."""
    if panel.clock.kind == "count":
        starts = times[:: -(-len(times) // 5)]
        return starts, tuple(map(str, starts))
    wall = panel.clock.local(times).view("datetime64[us]")
    for unit in "YMD" if panel.clock.kind == "date" else "YMDh":
        periods = wall.astype(f"datetime64[{unit}]")
        first = np.flatnonzero(np.concatenate([[True], periods[1:] != periods[:-1]]))
        if len(first) >= FEWEST_PERIODS:
            break
    return times[first], tuple(map(str, periods[first]))


def add_cases(sums: Array, groups: Groups, levels: Levels, cases: Cases, forecasts: Sequence[Forecasts]) -> None:
    """Add a block to one target's sums, shaped (model, row, measure). All the models are scored on the same cases."""
    changes = [cases.change, *(cases.change_in(each) for each in forecasts[1:])]
    moved = np.where(np.all([np.isfinite(change[..., 0]) for change in changes], 0), cases.moved, np.nan)
    time, yardstick = cases.forecasts.origin, cases.yardstick
    period = np.searchsorted(groups.periods, time, "right") - 1
    keys = {"symbol": cases.forecasts.symbol, "period": period, "date": groups.date_of(time)}
    rows = np.stack([groups.rows(grouping).start + key for grouping, key in keys.items()], 1)  # type: ignore[arg-type]
    past = cases.weight[:, 0], yardstick.usual_change[cases.rows], yardstick.drift[cases.rows]
    asked = np.isin(levels.forecast, levels.asked) / len(levels.asked)
    quantiles = np.array(levels.forecast), asked, levels.positions((levels.band[0], MEDIAN, levels.band[1]))
    for model_sums, change in zip(sums, changes, strict=True):
        _add(model_sums, rows, moved, np.ascontiguousarray(change), past, quantiles)


@kernel
def _add(
    sums: Array,
    rows: Array,
    moved: Array,
    change: Array,
    past: tuple[Array, Array, Array],
    quantiles: tuple[Array, Array, Array],
) -> None:
    weights, usual_changes, drifts = past
    levels, asked, (low, middle, high) = quantiles
    inside = levels[high] - levels[low]
    case, total = np.zeros(len(MEASURES)), np.zeros(len(MEASURES))
    for origin in range(len(moved)):
        weight, usual = weights[origin], usual_changes[origin]
        total[:] = 0
        for step in range(moved.shape[1]):
            truth, median = moved[origin, step], change[origin, step, middle]
            if np.isnan(truth):
                continue
            pinball = 0.0
            for k in range(len(levels)):
                error = truth - change[origin, step, k]
                pinball += asked[k] * max(levels[k] * error, (levels[k] - 1) * error)
            lower, upper = change[origin, step, low], change[origin, step, high]
            strayed = abs(truth - (step + 1) * drifts[origin])
            beyond = np.log((usual + strayed) / (usual + (upper - lower) / 2)) if usual > 0 else 0.0
            miss, slack = abs(truth - median), ROUNDING * abs(truth)
            called = truth != 0 and abs(median) > ROUNDING * usual
            case[CASES], case[PINBALL], case[WIDTH] = 1, weight * pinball, max(inside * beyond, (inside - 1) * beyond)
            case[ABSOLUTE], case[SQUARED] = weight * miss, (weight * miss) ** 2
            case[COVERED] = lower - slack <= truth <= upper + slack
            case[CALLS], case[HITS] = called, called and (truth > 0) == (median > 0)
            case[SCALED_CASES], case[SCALED] = usual > 0, miss / usual if usual > 0 else 0
            case[STILL], case[DRIFTING] = weight * abs(truth), weight * strayed
            for measure in range(len(MEASURES)):
                sums[step, measure] += case[measure]
                total[measure] += case[measure]
        for row in rows[origin]:
            for measure in range(len(MEASURES)):
                sums[row, measure] += total[measure]


def scores_of(sums: Array) -> dict[str, Array]:
    """The scores that users see, from sums whose last axis is the measure."""
    each = np.moveaxis(sums, -1, 0)
    with np.errstate(invalid="ignore"):
        return {
            "pinball": each[PINBALL] / each[CASES],
            "mae": each[ABSOLUTE] / each[CASES],
            "rmse": np.sqrt(each[SQUARED] / each[CASES]),
            "mase": each[SCALED] / each[SCALED_CASES],
            "coverage": each[COVERED] / each[CASES],
            "direction": each[HITS] / each[CALLS],
            "cases": each[CASES].astype(np.int64),
        }
