"""The calibrator at work: quantiles that are kept true by the errors already seen."""

from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel
from foretape.forecast.calibration import LEVELS, PRIOR_SHAPE, Calibrator, probit, steadied
from foretape.inputs.running import InputBlock

RATE = 0.003  # at which a level's log width adapts, for each bar time and standard deviation of a breach
FULL_RATE_STEPS = 10  # later steps adapt more slowly, since one lasting move breaches their bands for many bars
MOST_DRIFT = 1.5  # of a level's log width, either way
SOFT_EDGE = 50  # a breach counts in full only 1/100 past the edge, so that rounding cannot part live from batch

# A symbol's own width is judged by its breaches of the levels whose tails lie between these.
NEAREST_TAIL, FARTHEST_TAIL = 0.21, 0.04
BREACHES_A_LOG_WIDTH = 0.4  # by how much the share of those breaches falls as the log width rises
EVIDENCE_RATE, EVIDENCE_NOISE = 2 / 41, 0.053  # of the recent excess of breaches; its deviation when all is well
ALARM_RANGE = 1.6  # in those deviations, from the first alarm to the fastest rate
CRASH_ALLOWANCE = 1.3  # more of them for too many breaches, since a crash brings a burst that the model soon allows for
FASTEST, FASTEST_TILT = 0.2, 0.04
UNREST = (
    0.02  # a width that is far from the model's is seldom there for good, so its rate is at least this times as far
)
TILTED_STEPS, UNSETTLED = 10, 0.08  # the latter is a rate of the first step's width
MOST_LOG_WIDTH = 25.0
LEAST_SHAPE = 0.5  # of the prior's; what is widened where the fitted shape has next to no width
LOG_WIDTH, EVIDENCE, OWN_RATE = range(3)
FIRST, TILT = range(2)  # a symbol's own width at the first step, and that of a later step over it


@final
class CalibratorRun:
    """Adaptive quantile tracking (compare Gibbs and Candès, 2021), in two layers.

    Each level of each step widens slowly while it is breached too often, and narrows while it is breached too seldom.
    A `pooled` panel shares that. Besides, each symbol has its own width, for all steps, which follows its one-step
    errors: slowly while they are as expected, and fast when they are not (compare Trigg and Leach, 1967). The errors of
    a later step tilt that width, so a walk may turn into noise, or noise into a walk.

    A step's error counts only once that step's bar has come. The median is never moved, so nothing that is pooled
    over symbols here can tell a direction.
    """

    def __init__(
        self, calibrator: Calibrator, quantiles: tuple[float, ...], symbols: int, pooled: bool, cutoff: int
    ) -> None:
        horizon, outputs, _ = calibrator.shape.shape
        levels, wanted, grid = np.array(calibrator.levels), probit(quantiles), probit(calibrator.levels)
        least = LEAST_SHAPE * np.abs(np.interp(grid, probit(LEVELS), PRIOR_SHAPE))
        self._fitted = np.array(calibrator.shrinkage), np.array(calibrator.drift), np.array(calibrator.shape)
        self._width_powers = calibrator.width_powers
        tilted = min(horizon, TILTED_STEPS)
        tilts = np.minimum(np.log(np.arange(1, horizon + 1)) / np.log(max(tilted, 2)), 1)
        tables = levels, np.minimum(levels, 1 - levels), least, tilts
        self._settings = tables, (float(calibrator.own_rate), float(calibrator.alarm_level)), cutoff
        self._state = (
            np.zeros(symbols, np.int64) if pooled else np.arange(symbols),  # each symbol's group
            np.ones((1 if pooled else symbols, *calibrator.shape.shape)),  # each group's stretch of the shape
            np.zeros((symbols, outputs, 2, 3)),  # each symbol's own widths
            np.zeros((symbols, horizon, outputs, 2)),  # the own widths and last values of the waiting forecasts
        )
        self._waiting: Array = np.empty((symbols, 0, horizon, outputs, 3))  # a ring of forecasts that await their bar
        self._count = np.zeros(symbols, np.int64)  # of origins
        below = np.searchsorted(grid, wanted, "right").clip(1, len(grid) - 1) - 1
        self._wanted = np.array(quantiles), below, (wanted - grid[below]) / np.diff(grid)[below]

    def feed(self, inputs: InputBlock, bands: Array) -> Array:
        """Quantiles of the change from the origin's last value, shaped (origin, step, output, quantile).

        One that is a value of zero is -inf.
        """
        panel, rows = inputs.panel, inputs.origins
        time, symbol = panel.time[rows], panel.symbol_index[rows]
        self._make_room(symbol)
        return _calibrate(
            (np.argsort(time, kind="stable"), time, symbol),
            tuple(np.ascontiguousarray(each) for each in (inputs.value[rows], inputs.last, inputs.still)),
            (inputs.anchor, inputs.scale, inputs.zero_chance, steadied(bands, self._width_powers)),
            self._fitted,
            self._settings,
            (*self._state, self._waiting, self._count),
            self._wanted,
        )

    def _make_room(self, symbol: Array) -> None:
        """The ring grows with the origins seen. Whole, it takes 24 MB for each symbol at a horizon of 1,000."""
        symbols, slots, horizon, *rest = self._waiting.shape
        if slots < horizon and (needed := (self._count + np.bincount(symbol, minlength=symbols)).max()) > slots:
            grown = np.empty((symbols, int(np.clip(needed, min(2 * slots, horizon), horizon)), horizon, *rest))
            grown[:, :slots] = self._waiting
            self._waiting = grown


@kernel
def _calibrate(
    keys: tuple[Array, ...],
    now: tuple[Array, ...],
    ahead: tuple[Array, ...],
    fitted: tuple[Array, ...],
    settings: tuple[tuple[Array, ...], tuple[float, float], int],
    state: tuple[Array, ...],
    wanted: tuple[Array, ...],
) -> Array:
    (order, time, symbol), (value, last, still), (anchor, scale, zero_chance, bands) = keys, now, ahead
    (shrinkage, drift, shape), ((levels, tails, least, tilts), (own_rate, alarm_level), cutoff) = fitted, settings
    (group, stretch, own, origins, waiting, count), (quantiles, below, share) = state, wanted
    horizon, outputs, _ = shape.shape
    out = np.empty((len(order), horizon, outputs, len(below)), np.float32)
    edges, breaches, seen = np.empty(shape.shape), np.zeros(shape.shape), np.zeros((horizon, outputs))
    first, current, middle = 0, -1, len(levels) // 2
    tilted = min(horizon, TILTED_STEPS) - 1
    while first < len(order):
        mine, stop = group[symbol[order[first]]], first + 1
        while stop < len(order) and time[order[stop]] == time[order[first]] and group[symbol[order[stop]]] == mine:
            stop += 1
        if mine != current:
            _place_edges(shape, stretch[mine], edges)
            current = mine
        is_new = time[order[first]] > cutoff  # the shape was fitted to the errors until then
        for row in order[first:stop]:
            one = symbol[row]
            for step in range(min(horizon if is_new else tilted + 1, count[one])):
                made = (count[one] - 1 - step) % horizon
                for output in range(outputs):
                    error = value[row, output] - waiting[one, made, step, output, 0]
                    z = error / waiting[one, made, step, output, 1 if error < 0 else 2]
                    if not np.isfinite(z):
                        continue
                    width = origins[one, made, output, 0] * np.exp(tilts[step] * own[one, output, TILT, LOG_WIDTH])
                    excess, judged = 0.0, 0
                    for level in range(len(levels)):
                        past_edge = (
                            z - _widened(edges[step, output, level], level - middle, width, least[level])
                        ) / width
                        breach = min(max(past_edge * (SOFT_EDGE if level > middle else -SOFT_EDGE) + 0.5, 0.0), 1.0)
                        breaches[step, output, level] += breach * is_new
                        if step in (0, tilted) and FARTHEST_TAIL < tails[level] < NEAREST_TAIL:
                            excess, judged = excess + breach - tails[level], judged + 1
                    seen[step, output] += is_new
                    if judged:
                        is_unmoved = value[row, output] == origins[one, made, output, 1]
                        _follow(own[one, output], step, 2 * excess / judged, is_unmoved, own_rate, alarm_level)
        if is_new:
            _stretch(stretch[mine], breaches, seen, tails)
            _place_edges(shape, stretch[mine], edges)
        for row in order[first:stop]:
            one = symbol[row]
            made = count[one] % horizon
            count[one] += 1
            for output in range(outputs):
                log_width, tilt = own[one, output, FIRST, LOG_WIDTH], own[one, output, TILT, LOG_WIDTH]
                origins[one, made, output, 0], origins[one, made, output, 1] = np.exp(log_width), last[row, output]
                for step in range(horizon):
                    width = np.exp(log_width + tilts[step] * tilt)
                    size, zero = scale[row, step, output], zero_chance[row, step, output]
                    call = shrinkage[output] * bands[row, step, output, 0] + drift[step, output]
                    centre = anchor[row, step, output] + (0 if still[row, output] else call) * size
                    lower, upper = bands[row, step, output, 1] * size, bands[row, step, output, 2] * size
                    waiting[one, made, step, output, 0] = np.nan if still[row, output] else last[row, output] + centre
                    waiting[one, made, step, output, 1], waiting[one, made, step, output, 2] = lower, upper
                    for k in range(len(quantiles)):
                        level, part = below[k], share[k]
                        if zero:
                            level, part = _place((quantiles[k] - zero) / (1 - zero), levels)
                        low = _widened(edges[step, output, level], level - middle, width, least[level])
                        high = _widened(edges[step, output, level + 1], level + 1 - middle, width, least[level + 1])
                        z = low + part * (high - low)
                        change = centre + z * (lower if z < 0 else upper)
                        if still[row, output] and FARTHEST_TAIL < quantiles[k] < 1 - FARTHEST_TAIL:
                            change = centre
                        out[row, step, output, k] = -np.inf if quantiles[k] <= zero and size > 0 else change
        first = stop
    return out


@kernel
def _widened(edge: float, side: int, width: float, least: float) -> float:
    """An edge at a symbol's own width. A model that was fitted on still bars has edges at zero, which must open too."""
    return float(edge * width if width <= 1 else edge + (width - 1) * np.sign(side) * max(abs(edge), least))


@kernel
def _follow(widths: Array, step: int, excess: float, is_unmoved: bool, least_rate: float, alarm_level: float) -> None:
    """Move a symbol's own width, or its tilt, by one bar's excess of breaches at a step."""
    own = widths[TILT if step else FIRST]
    if is_unmoved:
        # The quantiles of a stale price lie on its last value, which shows no band of the model's to be too wide.
        excess = -(NEAREST_TAIL + FARTHEST_TAIL) * min(max(own[LOG_WIDTH] * SOFT_EDGE, 0.0), 1.0)
    if step:  # while the first step's width is on the move, a later one's breaches tell nothing of the tilt
        excess *= max(1 - (widths[FIRST, OWN_RATE] / UNSETTLED) ** 2, 0.0)
    own[EVIDENCE] += EVIDENCE_RATE * (excess - own[EVIDENCE])
    overlap = 1 + step / 2
    deviations = own[EVIDENCE] / (EVIDENCE_NOISE * np.sqrt(overlap))
    alarm = min(max(max(deviations - CRASH_ALLOWANCE * (not step), -deviations) - alarm_level, 0.0) / ALARM_RANGE, 1.0)
    # After an alarm the rate falls as that of a plain mean does.
    rate = max(own[OWN_RATE] / (1 + own[OWN_RATE]), FASTEST * alarm**2, UNREST * min(abs(own[LOG_WIDTH]), 1.0))
    if step:  # a change that the first step has met may have changed the later ones otherwise
        own[OWN_RATE] = min(max(rate, widths[FIRST, OWN_RATE] - 2 * least_rate), FASTEST_TILT)
    else:
        own[OWN_RATE] = max(rate, least_rate)
    moved = own[LOG_WIDTH] + own[OWN_RATE] * excess / BREACHES_A_LOG_WIDTH
    own[LOG_WIDTH] = min(max(moved, -MOST_LOG_WIDTH), MOST_LOG_WIDTH)


@kernel
def _stretch(stretch: Array, breaches: Array, seen: Array, tails: Array) -> None:
    """Move each level by the breaches of one bar time, which are used up."""
    for step in range(stretch.shape[0]):
        rate = RATE * min(FULL_RATE_STEPS / (step + 1), 1.0)
        for output in range(stretch.shape[1]):
            if seen[step, output]:
                for level, tail in enumerate(tails):
                    excess = breaches[step, output, level] / seen[step, output] - tail
                    moved = stretch[step, output, level] * (1 + rate * excess / np.sqrt(tail * (1 - tail)))
                    stretch[step, output, level] = min(max(moved, np.exp(-MOST_DRIFT)), np.exp(MOST_DRIFT))
                    breaches[step, output, level] = 0
                seen[step, output] = 0


@kernel
def _place(quantile: float, levels: Array) -> tuple[int, float]:
    """The level below a quantile, and how far it is from there to the next."""
    level = 0
    while level < len(levels) - 2 and levels[level + 1] < quantile:
        level += 1
    return level, max((quantile - levels[level]) / (levels[level + 1] - levels[level]), 0.0)


@kernel
def _place_edges(shape: Array, stretch: Array, edges: Array) -> None:
    """Stretch each level about the median, keeping the levels in order."""
    middle = shape.shape[2] // 2
    for step in range(shape.shape[0]):
        for output in range(shape.shape[1]):
            edges[step, output, middle] = 0
            for distance in range(1, middle + 1):
                for side in (-1, 1):
                    level = middle + side * distance
                    reach = side * shape[step, output, level] * stretch[step, output, level]
                    edges[step, output, level] = side * max(reach, side * edges[step, output, level - side])
