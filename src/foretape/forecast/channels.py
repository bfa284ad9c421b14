"""The target transform: how each series is put on a common scale, chosen from the training bars."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note
from foretape.data.calendar import Calendar
from foretape.data.panel import Panel
from foretape.features.seasons import Seasons, likely_periods, positions
from foretape.features.trailing import ExponentialMeans

if TYPE_CHECKING:
    from foretape.features.running import FormulaRun

LEVEL_SPANS = (1, 3, 8, 20, 66, 250)
WALK_SPAN, REVERTING_SPAN, STEADY_SPAN = 1, 20, 250
MOST_ZEROS, MOST_NEGATIVES = 0.03, 0.002  # the shares that may count as strays, and go missing under logs
OUTAGE = 3  # zeros in a row, after which the rest of the run is taken for a gap in the data
FLOOR_SHARE = 0.05  # of the usual surprise
MOST_TRIAL_BARS = 60_000
STRETCH = 50  # bars over which the size of changes is measured
STALE_SHARE = 0.25  # of bars without a change
SEASON_MUST_GAIN, SEASON_CHANCE = 0.97, 0.003
NEVER_DIRECTIONAL = ("volume", "range")


def is_formula(name: str, panel: Panel) -> bool:
    return name not in ("price", "range", "volume") and name not in panel.columns


def formula_run(formula: str, like: Panel) -> "FormulaRun":
    from foretape.features.running import FormulaRun

    run = FormulaRun([formula], like)
    if len(run.names) != 1:
        raise InputError(f"The target {formula} has several outputs ({', '.join(run.names)}); name one of them.")
    return run


def series_of(name: str, panel: Panel) -> Array:
    """A series in its own units: a column, `price`, `range`, which is ln(high/low), or a formula."""
    if name == "range" and name not in panel.columns:
        with np.errstate(all="ignore"):
            return np.asarray(np.log(panel.column("high") / panel.column("low")))
    return formula_run(name, panel).values(panel)[:, 0] if is_formula(name, panel) else panel.column(name)


@final
@dataclass(frozen=True, eq=False)
class Channel:
    """One series that a model reads. It is forecast as (value − anchor) / (trailing surprise × growth).

    The anchor is the season of the given `periods`, if any, plus an exponential mean of the rest. That mean's `span`
    is 1, the last value, for a series that wanders like a price.
    """

    name: str
    log: bool
    never_negative: bool
    periods: tuple[int, ...]
    span: int
    steady: bool  # whether its scale is the long-run one, or follows the present volatility
    floor: float  # the least surprise; relative to the level, unless under logs
    growth: Array  # of the anchor's error, for each step

    @staticmethod
    def learn(name: str, panel: Panel, calendar: Calendar, horizon: int, *, relative: bool = False) -> "Channel":
        """A `horizon` of 0 is for a series that is read and not forecast. A `relative` one takes logs if it can."""
        raw = series_of(name, panel)
        known = raw[np.isfinite(raw)]
        if not len(known):
            raise InputError(f"{name} has no values in the training bars; choose another target.")
        log = _is_positive(name, raw, panel)
        rows = _trial_rows(panel)
        log = log and (relative or name in NEVER_DIRECTIONAL or not _moves_in_points(panel.take(rows), raw[rows]))
        if log and (strays := int((known <= 0).sum())):
            note(f"{name} is modelled in logs, so its {strays:,} zero or negative values count as missing.")
        trial = _Trial(panel.take(rows), _transformed(raw[rows], log), log, calendar, horizon)

        # One step ahead, a walk's last value is 2.3 times as close as its mean; pure noise's is 0.7 times. A short walk
        # often looks as if it reverts, so it gets the benefit of the doubt, and a price with candles always does.
        is_traded = name == "price" and {"high", "low"} <= panel.columns.keys()
        bar = 0 if is_traded else 1.4 - 4 / np.sqrt(np.isfinite(trial.values).sum() + 1)
        plain = trial.errors(())
        wanders = name not in NEVER_DIRECTIONAL and plain[REVERTING_SPAN][0] >= bar * plain[WALK_SPAN][0]
        span = WALK_SPAN if wanders else REVERTING_SPAN
        periods, errors = tuple[int, ...](), plain[span]
        for likely in likely_periods(calendar, trial.panel, trial.values) if horizon else ():
            seasonal = trial.errors(likely)
            best = min(seasonal, key=lambda span: seasonal[span].sum())
            is_closer = seasonal[best].sum() < SEASON_MUST_GAIN * min(each.sum() for each in plain.values())
            # A season can come closer by luck, or by following a trend, so its pattern must be real too.
            if is_closer and trial.chance_of_pattern(likely[0], span) < SEASON_CHANCE:
                periods, span, errors = likely, best, seasonal[best]
                break
        power = np.clip(np.log(errors[-1] / errors[0]) / np.log(trial.steps[-1]), 0, 1) if errors.all() else 0.5
        growth = np.arange(1, horizon + 1) ** power
        floor = max(FLOOR_SHARE * float(errors[0]) / (10 if periods else 1), 1e-9)
        # A price's moves scale with its volatility. The effects on a volume do not, and a stale price has none.
        steady = log and (
            span != WALK_SPAN or bool(periods) or float(np.mean(np.diff(trial.values) == 0)) > STALE_SHARE
        )
        return Channel(name, log, bool(known.min() >= 0), periods, span, steady, floor, growth)

    @property
    def is_walk(self) -> bool:
        return self.span == WALK_SPAN and not self.periods

    @property
    def wanders(self) -> bool:
        """Whether its centre may be a call on direction, which other symbols' same-date bars must not inform."""
        return self.name not in NEVER_DIRECTIONAL

    def values(self, panel: Panel) -> Array:
        return _transformed(series_of(self.name, panel), self.log)

    def in_own_units(self, values: Array) -> Array:
        return np.asarray(np.exp(values) if self.log else np.maximum(values, 0) if self.never_negative else values)


@final
class _Trial:
    """The mean errors of the possible anchors, at the first step and at a far one, on a sample of the bars."""

    def __init__(self, panel: Panel, values: Array, log: bool, calendar: Calendar, horizon: int) -> None:
        self.panel, self.values, self._calendar = panel, values, calendar
        self.steps = (1, max(min(horizon, int(panel.lengths.max()) // 4), 2))
        known, count = np.isfinite(values), len(panel.symbols)
        index = panel.symbol_index[known]
        sizes = np.bincount(index, np.abs(values[known]), count) / np.bincount(index, minlength=count).clip(1)
        self._size = np.ones(len(values)) if log else sizes[panel.symbol_index]

    def errors(self, periods: tuple[int, ...]) -> dict[int, Array]:
        panel, rows = self.panel, np.arange(len(self.panel))
        later = np.minimum(rows[:, None] + self.steps, len(panel) - 1)
        # The last two thirds of each symbol are judged, so that a season has been seen before it is tried.
        start, stop = panel.offsets[panel.symbol_index, None], panel.offsets[panel.symbol_index + 1, None]
        judged = (rows[:, None] + self.steps < stop) & (3 * (later - start) >= stop - start)
        rest, truth = self.values, self.values[later]
        if periods:
            position = positions(self._calendar, panel.time)
            now, ahead = Seasons(len(panel.symbols), periods).feed(rest, position, panel.offsets, rows, position[later])
            rest, truth = rest - now, truth - ahead[..., 0]
        spans = (WALK_SPAN, REVERTING_SPAN, STEADY_SPAN)
        means = ExponentialMeans(len(panel.symbols), 1, spans).feed(rest[:, None], panel.offsets)
        with np.errstate(all="ignore"):
            errors = np.abs(truth[..., None] - means) / self._size[:, None, None]
        usable = np.isfinite(errors) & judged[..., None]
        return dict(zip(spans, (np.where(usable, errors, 0).sum(0) / usable.sum(0).clip(1)).T, strict=True))

    def chance_of_pattern(self, period: int, span: int) -> float:
        """The middle symbol's p-value in an F test that the errors of a plain anchor differ by slot of the cycle."""
        from scipy.special import fdtrc

        slots, chances = positions(self._calendar, self.panel.time) % period, []
        anchors = ExponentialMeans(len(self.panel.symbols), 1, (span,)).feed(self.values[:, None], self.panel.offsets)
        for _, rows in self.panel.segments():
            errors = self.values[rows][1:] - anchors[rows][:-1, 0, 0]
            known = np.isfinite(errors)
            _, slot, counts = np.unique(slots[rows][1:][known], return_inverse=True, return_counts=True)
            between, within, errors = len(counts) - 1, len(slot) - len(counts), errors[known]
            if min(between, within) > 0 and errors.std():
                means = (np.bincount(slot, errors) / counts)[slot]
                unexplained = max((errors - means).var() / errors.var(), 1e-12)
                chances.append(fdtrc(between, within, (1 / unexplained - 1) * within / between))
        return float(np.median(chances)) if chances else 1.0


def _is_positive(name: str, raw: Array, panel: Panel) -> bool:
    """Whether all but strays are above zero. Zeros before a symbol's first other value stand for no data, and so does
    a long run of them in a volume or a range: old index files are like that.
    """
    rows, is_zero, is_known = np.arange(len(raw)), raw == 0, np.isfinite(raw)
    last_other = np.maximum.accumulate(np.where(is_known & ~is_zero, rows, -1))
    has_begun = last_other >= panel.offsets[panel.symbol_index]
    counted = raw[is_known & has_begun & ((rows - last_other <= OUTAGE) | (name not in NEVER_DIRECTIONAL))]
    return bool(
        len(counted)
        and np.mean(counted <= 0) <= MOST_ZEROS
        and (counted < 0).sum() <= max(1, MOST_NEGATIVES * len(counted))
    )


def _moves_in_points(panel: Panel, raw: Array) -> bool:
    """Whether changes keep their size as the level varies, by so wide a margin that no share's would."""
    spreads = []
    for _, rows in panel.segments():
        values = raw[rows][raw[rows] > 0]
        stretches = values[: len(values) // STRETCH * STRETCH].reshape(-1, STRETCH)
        sizes = np.abs(np.diff(stretches)).mean(1)
        if len(sizes) < 10 or not sizes.all():
            return False
        spreads.append([np.log(sizes).var(), np.log(sizes / stretches.mean(1)).var()])
    in_points, in_shares = np.sum(spreads, 0)
    return bool(in_points < in_shares / 4)


def _trial_rows(panel: Panel) -> Array:
    """The latest bars of symbols from all over the panel."""
    each = min(int(panel.lengths.max()), MOST_TRIAL_BARS)
    segments = [rows for _, rows in panel.segments()]
    longest = int(np.argmax([rows.stop - rows.start for rows in segments]))
    stride = -(-min(len(panel), each * len(segments)) // MOST_TRIAL_BARS)
    return np.concatenate([np.arange(rows.start, rows.stop)[-each:] for rows in segments[longest % stride :: stride]])


def _transformed(raw: Array, log: bool) -> Array:
    with np.errstate(all="ignore"):
        values = np.log(raw) if log else raw
    return np.where(np.isfinite(values), values, np.nan)
