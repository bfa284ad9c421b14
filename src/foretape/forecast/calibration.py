"""The calibrator: a predictor's bands become quantiles, kept true by the errors already seen."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel
from foretape.core.errors import InputError
from foretape.core.modelfile import require_shape
from foretape.forecast.predictor import Predictor
from foretape.inputs.running import InputBlock
from foretape.inputs.schema import InputSchema
from foretape.inputs.training_set import TrainingSet
from foretape.stats.shrinkage import shrinkage_of, significance, time_blocks

LOWER_LEVELS = np.array([0.002, 0.01, 0.05, 0.1, 0.2, 0.35])
LEVELS = np.concatenate([LOWER_LEVELS, [0.5], 1 - LOWER_LEVELS[::-1]])
STUDENT_5 = np.array([-3.896, -2.606, -1.561, -1.143, -0.712, -0.316])  # at unit variance: the shape before any data
PRIOR_SHAPE = np.concatenate([STUDENT_5, [0], -STUDENT_5[::-1]])
PRIOR_CASES_IN_A_TAIL = 2
TAILS = np.minimum(LEVELS, 1 - LEVELS)
RATE = 0.003  # at which the log width adapts, for each bar time and standard deviation of a breach
MOST_DRIFT = 1.5  # of the log width, either way


def probit(levels: Array | tuple[float, ...]) -> Array:
    return np.array([NormalDist().inv_cdf(level) for level in levels])


@final
@dataclass(frozen=True, eq=False)
class Calibrator:
    """The quantiles of the standardised errors at `levels`, and the share of a call on direction that is kept."""

    shrinkage: Array  # (output,)
    drift: Array  # (step, output): added to the centre
    shape: Array  # (step, output, level), zero at the median
    levels: tuple[float, ...] = tuple(LEVELS.tolist())  # in rising order, with the median in the middle

    def require_fits(self, schema: InputSchema) -> None:
        shape = schema.horizon, schema.outputs
        require_shape("The calibrator's shrinkage", self.shrinkage, shape[1:])
        require_shape("The calibrator's drift", self.drift, shape)
        require_shape("The calibrator's shape", self.shape, (*shape, len(self.levels)))
        if len(self.levels) % 2 == 0 or len(self.levels) == 1 or (np.diff([0, *self.levels, 1]) <= 0).any():
            raise InputError("the calibrator's levels are out of order")

    @staticmethod
    def learn(data: TrainingSet, predictor: Predictor, bands: Array) -> Calibrator:
        """From a predictor's bands on the sample: origins of the holdout, and earlier ones for the tails."""
        origins = data.sample.origins
        labels, time = data.labels[origins], data.panel.time[origins]
        held = time >= data.split
        horizon, transforms = data.schema.horizon, data.schema.targets
        shrinkage, shape = np.ones(len(transforms)), np.empty((horizon, len(transforms), len(LEVELS)))
        drift = np.zeros((horizon, len(transforms)))
        for output, transform in enumerate(transforms):
            label, (centre, lower, upper) = labels[..., output], np.moveaxis(bands[:, :, output], -1, 0)
            if transform.is_walk and not predictor.fixed_centre:
                earned = shrinkage_of(label[held], centre[held], time_blocks(time[held], horizon))
                shrinkage[output] = max(earned, predictor.validated_shrinkage(output))
            error = label - shrinkage[output] * centre
            drift[:, output] = 0 if predictor.fixed_centre else _drift(error, time)
            error = error - drift[:, output]
            standardised = error / np.where(error < 0, lower, upper)
            shape[:, output] = _shape(standardised, held, overlapping=transform.is_walk)
        return Calibrator(shrinkage, drift, shape)


def _drift(error: Array, time: Array) -> Array:
    """Each step's median error, where it is clear of chance."""
    known = np.isfinite(error)
    medians = np.array([np.median(e[k]) if k.any() else 0 for e, k in zip(error.T, known.T, strict=True)])
    gains = np.sign(np.where(known, error, 0)) @ medians
    return np.asarray(medians * significance(gains, time_blocks(time, error.shape[1])))


def _shape(standardised: Array, held: Array, *, overlapping: bool) -> Array:
    """Quantiles for each step, drawn towards those of all steps, and towards a fat-tailed prior, as data is short."""
    known = np.isfinite(standardised)
    horizon = standardised.shape[1]
    if not known.any():
        return np.tile(PRIOR_SHAPE, (horizon, 1))
    cases = known[:, 0].sum() / (np.sqrt(horizon) if overlapping else 1)
    in_tail = cases * TAILS
    sizes = np.minimum(np.abs(standardised), 10)
    pooled = np.quantile(standardised[known][:: max(1, known.sum() // 200_000)], LEVELS)
    pooled += (PRIOR_SHAPE * sizes[known].mean() / 0.735 - pooled) / (1 + in_tail / PRIOR_CASES_IN_A_TAIL)
    shape = np.tile(pooled, (horizon, 1))
    for step in np.flatnonzero(known.any(0)):
        shape[step] += (np.quantile(standardised[known[:, step], step], LEVELS) - pooled) / (1 + 30 / in_tail)
    if (recent := known & held[:, None]).any() and sizes[known].any():
        # A model fits its training bars better than new ones; the holdout says by how much.
        evidence = cases * held.mean()
        shape *= (sizes[recent].mean() / sizes[known].mean()).clip(0.5, 3) ** (evidence / (evidence + 50))
    shape = np.where(np.sign(shape) == np.sign(PRIOR_SHAPE), shape, 0)
    return np.sort(shape, 1)


@final
class CalibratorRun:
    """Adaptive quantile tracking (compare Gibbs and Candès, 2021).

    A level that is breached too often widens, and one that is breached too seldom narrows.
    A step's error counts only once that step's bar has come. The median is never moved, so nothing that is pooled
    over symbols here can tell a direction.
    """

    def __init__(self, calibrator: Calibrator, quantiles: tuple[float, ...], symbols: int, pooled: bool) -> None:
        tails = np.minimum(calibrator.levels, np.subtract(1, calibrator.levels))
        self._fitted = np.array(calibrator.shrinkage), np.array(calibrator.drift), np.array(calibrator.shape), tails
        horizon, outputs, _ = calibrator.shape.shape
        self._group = np.zeros(symbols, np.int64) if pooled else np.arange(symbols)
        self._stretch = np.ones((1 if pooled else symbols, *calibrator.shape.shape))
        self._open = np.full((symbols, horizon, horizon, outputs, 3), np.nan)  # forecasts that await their bar
        self._position = np.zeros(symbols, np.int64)
        wanted, grid = probit(quantiles), probit(calibrator.levels)
        self._below = np.searchsorted(grid, wanted, "right").clip(1, len(grid) - 1) - 1
        self._share = (wanted - grid[self._below]) / np.diff(grid)[self._below]

    def feed(self, inputs: InputBlock, bands: Array) -> Array:
        """Quantiles of the change from the origin's last value, shaped (origin, step, output, quantile)."""
        panel, rows = inputs.panel, inputs.origins
        time = panel.time[rows]
        return _calibrate(
            np.argsort(time, kind="stable"),
            time,
            panel.symbol_index[rows],
            np.ascontiguousarray(inputs.value[rows]),
            (np.ascontiguousarray(inputs.last), inputs.anchor, inputs.scale),
            np.ascontiguousarray(bands, np.float32),
            self._fitted,
            (self._group, self._stretch, self._open, self._position),
            (self._below, self._share),
        )


@kernel
def _calibrate(
    order: Array,
    time: Array,
    symbol: Array,
    value: Array,
    transform: tuple[Array, Array, Array],
    bands: Array,
    fitted: tuple[Array, Array, Array, Array],
    state: tuple[Array, Array, Array, Array],
    wanted: tuple[Array, Array],
) -> Array:
    (last, anchor, scale), (shrinkage, drift, shape, tails) = transform, fitted
    (group, stretch, waiting, position), (below, share) = state, wanted
    rates = RATE / np.sqrt(tails * (1 - tails))
    horizon, outputs, levels = shape.shape
    out = np.empty((len(order), horizon, outputs, len(below)), np.float32)
    edges, breaches, seen = np.empty(shape.shape), np.zeros(shape.shape), np.zeros((horizon, outputs))
    first, current = 0, -1
    while first < len(order):
        mine, stop = group[symbol[order[first]]], first + 1
        while stop < len(order) and time[order[stop]] == time[order[first]] and group[symbol[order[stop]]] == mine:
            stop += 1
        if mine != current:
            _place_edges(shape, stretch[mine], edges)
            current = mine
        for row in order[first:stop]:
            for step in range(horizon):
                made = waiting[symbol[row], (position[symbol[row]] - 1 - step) % horizon, step]
                for output in range(outputs):
                    error = value[row, output] - made[output, 0]
                    if np.isfinite(error) and np.isfinite(made[output, 1]):
                        z = error / made[output, 1 if error < 0 else 2]
                        seen[step, output] += 1
                        for level in range(levels):
                            # A soft edge keeps a rounding difference between live and batch from growing.
                            past_edge = (z - edges[step, output, level]) * (50 if level > levels // 2 else -50)
                            breaches[step, output, level] += min(max(past_edge + 0.5, 0.0), 1.0)
        for step in range(horizon):
            for output in range(outputs):
                if seen[step, output]:
                    for level in range(levels):
                        excess = breaches[step, output, level] / seen[step, output] - tails[level]
                        moved = stretch[mine, step, output, level] * (1 + rates[level] * excess)
                        stretch[mine, step, output, level] = min(max(moved, np.exp(-MOST_DRIFT)), np.exp(MOST_DRIFT))
                        breaches[step, output, level] = 0
                    seen[step, output] = 0
        _place_edges(shape, stretch[mine], edges)
        for row in order[first:stop]:
            made_now = waiting[symbol[row], position[symbol[row]] % horizon]
            position[symbol[row]] += 1
            for step in range(horizon):
                for output in range(outputs):
                    size, band = scale[row, step, output], bands[row, step, output]
                    centre = anchor[row, step, output] + (shrinkage[output] * band[0] + drift[step, output]) * size
                    made_now[step, output, 0] = last[row, output] + centre
                    made_now[step, output, 1], made_now[step, output, 2] = band[1] * size, band[2] * size
                    for k in range(len(below)):
                        low, high = edges[step, output, below[k]], edges[step, output, below[k] + 1]
                        z = low + share[k] * (high - low)
                        out[row, step, output, k] = centre + z * size * band[1 if z < 0 else 2]
        first = stop
    return out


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
