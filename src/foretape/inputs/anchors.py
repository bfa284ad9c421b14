"""What a forecast starts from: the last value or a mean, perhaps with a season, chosen on the training bars."""

from typing import NamedTuple, final

import numpy as np
lazy from scipy.special import fdtrc

from foretape.core.arrays import Array
from foretape.data.calendar.calendar import Calendar
from foretape.data.panel import Panel
from foretape.stats.seasons import Seasons, likely_periods, positions
from foretape.stats.sizes import GrowthPowers
from foretape.stats.trailing import ExponentialMeans, Previous

WALK_SPAN, REVERTING_SPAN, STEADY_SPAN = 1, 20, 250
SIZE_SPAN = 66
MOST_TRIAL_BARS = 60_000
SEASON_MUST_GAIN, SEASON_CHANCE = 0.97, 0.003


class Anchor(NamedTuple):
    periods: tuple[int, ...]
    span: int
    error: float  # the mean one, a step ahead; relative to the level, unless under logs
    power: float  # of the step, by which the error grows


def trial_rows(panel: Panel) -> Array:
    """The latest bars of symbols from all over the panel."""
    each = min(int(panel.lengths.max()), MOST_TRIAL_BARS)
    segments = [rows for _, rows in panel.segments()]
    longest = int(np.argmax([rows.stop - rows.start for rows in segments]))
    stride = -(-min(len(panel), each * len(segments)) // MOST_TRIAL_BARS)
    return np.concatenate([np.arange(rows.start, rows.stop)[-each:] for rows in segments[longest % stride :: stride]])


@final
class AnchorTrial:
    """Tries the possible anchors, at the first step and at a far one, on a sample of the bars."""

    def __init__(self, panel: Panel, values: Array, log: bool, calendar: Calendar, horizon: int) -> None:
        self._panel, self._values, self._calendar = panel, values, calendar
        self._steps = (1, max(min(horizon, int(panel.lengths.max()) // 4), 2))
        known, count = np.isfinite(values), len(panel.symbols)
        index = panel.symbol_index[known]
        sizes = np.bincount(index, np.abs(values[known]), count) / np.bincount(index, minlength=count).clip(1)
        self._size = np.ones(len(values)) if log else sizes[panel.symbol_index]
        self._plain = self._errors(())

    def wanders(self) -> bool:
        """One step ahead, a walk's last value is 2.3 times as close as its mean; pure noise's is 0.7 times.

        A short walk often looks as if it reverts, so it gets the benefit of the doubt.
        """
        bar = 1.4 - 4 / np.sqrt(np.isfinite(self._values).sum() + 1)
        return bool(self._plain[REVERTING_SPAN][0] >= bar * self._plain[WALK_SPAN][0])

    def plain(self, span: int) -> Anchor:
        return self._anchor((), span, self._plain[span])

    def seasonal(self, span: int) -> Anchor | None:
        """The first season that is clearly closer than every plain anchor; `span` is that of the one it replaces."""
        to_beat = SEASON_MUST_GAIN * min(errors.sum() for errors in self._plain.values())
        for periods in likely_periods(self._calendar, self._panel, self._values):
            best, errors = min(self._errors(periods).items(), key=lambda item: item[1].sum())
            # A season can come closer by luck, or by following a trend, so its pattern must be real too.
            if errors.sum() < to_beat and self._chance_of_pattern(periods[0], span) < SEASON_CHANCE:
                return self._anchor(periods, best, errors)
        return None

    def near_power(self, span: int) -> float | None:
        """What `GrowthPowers` finds for a plain anchor's errors, in the middle symbol of those that move."""
        symbols, offsets = len(self._panel.symbols), self._panel.offsets
        level = ExponentialMeans(symbols, 1, (span,)).feed(self._values[:, None], offsets)[..., 0]
        errors = self._values[:, None] - Previous(symbols, 1).feed(level, offsets)
        sizes = ExponentialMeans(symbols, 1, (SIZE_SPAN,)).feed(np.abs(errors), offsets)[..., 0]
        with np.errstate(invalid="ignore"):
            powers, _ = GrowthPowers(symbols, span).feed((errors / sizes)[:, 0], offsets)
        found = np.sort(powers[self._panel.last_rows(), 0])
        found = found[np.isfinite(found)]
        return float(found[len(found) // 2]) if len(found) else None

    def _anchor(self, periods: tuple[int, ...], span: int, errors: Array) -> Anchor:
        power = np.clip(np.log(errors[-1] / errors[0]) / np.log(self._steps[-1]), 0, 1) if errors.all() else 0.5
        return Anchor(periods, span, float(errors[0]), float(power))

    def _errors(self, periods: tuple[int, ...]) -> dict[int, Array]:
        """The mean errors at the two steps, by the span of the mean that follows what the season leaves."""
        panel, rows = self._panel, np.arange(len(self._panel))
        later = np.minimum(rows[:, None] + self._steps, len(panel) - 1)
        # The last two thirds of each symbol are judged, so that a season has been seen before it is tried.
        start, stop = panel.offsets[panel.symbol_index, None], panel.offsets[panel.symbol_index + 1, None]
        judged = (rows[:, None] + self._steps < stop) & (3 * (later - start) >= stop - start)
        rest, truth = self._values, self._values[later]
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

    def _chance_of_pattern(self, period: int, span: int) -> float:
        """The middle symbol's p-value in an F test that the errors of a plain anchor differ by slot of the cycle."""
        slots, chances = positions(self._calendar, self._panel.time) % period, []
        anchors = ExponentialMeans(len(self._panel.symbols), 1, (span,)).feed(
            self._values[:, None], self._panel.offsets
        )
        for _, rows in self._panel.segments():
            errors = self._values[rows][1:] - anchors[rows][:-1, 0, 0]
            known = np.isfinite(errors)
            _, slot, counts = np.unique(slots[rows][1:][known], return_inverse=True, return_counts=True)
            between, within, errors = len(counts) - 1, len(slot) - len(counts), errors[known]
            if min(between, within) > 0 and errors.std():
                means = (np.bincount(slot, errors) / counts)[slot]
                unexplained = max((errors - means).var() / errors.var(), 1e-12)
                chances.append(fdtrc(between, within, (1 / unexplained - 1) * within / between))
        return float(np.median(chances)) if chances else 1.0
