"""The calibrator: a predictor's bands become quantiles, by the shape of its errors on the training bars."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import final

import numpy as np

from foretape.core.arrays import Array, distinct
from foretape.core.errors import InputError, require_between
from foretape.core.modelfile import require_shape
from foretape.forecast.predictor import Predictor
from foretape.inputs.schema import InputSchema
from foretape.inputs.training_set import TrainingSet
from foretape.stats.shrinkage import LEAST_T, shrinkage_of, significance, time_blocks

LOWER_LEVELS = np.array([0.002, 0.01, 0.05, 0.1, 0.2, 0.35])
LEVELS = np.concatenate([LOWER_LEVELS, [0.5], 1 - LOWER_LEVELS[::-1]])
STUDENT_5 = np.array([-3.896, -2.606, -1.561, -1.143, -0.712, -0.316])  # at unit variance: the shape before any data
PRIOR_SHAPE = np.concatenate([STUDENT_5, [0], -STUDENT_5[::-1]])
PRIOR_CASES_IN_A_TAIL = 2
TAILS = np.minimum(LEVELS, 1 - LEVELS)
OWN_RATE, ALARM_LEVEL = 0.003, 2.8
# Each symbol's own width is settled on so many bars before the cut-off; on fewer in a large panel.
WARM_UP_BARS, FEWEST_WARM_UP_BARS, MOST_WARM_UP_CELLS = 150, 30, 1_000_000
WIDTH_ERROR = 0.8  # the standard error of a band's log width, from one case
# The independent outcomes of a walk at which what was fitted to them counts half.
CASES_FOR_A_SHAPE, CASES_FOR_A_WIDTH, CASES_FOR_A_GROWTH = 20, 12, 100
NEAR_STEPS = 10


def probit(levels: Array | tuple[float, ...]) -> Array:
    return np.array([NormalDist().inv_cdf(level) for level in levels])


SUM_SHAPE = (PRIOR_SHAPE + probit(LEVELS)) / 2  # the sum of several moves has thinner tails than one


@final
@dataclass(frozen=True, eq=False)
class Calibrator:
    """The quantiles of the standardised errors at `levels`, and the share of a call on direction that is kept."""

    shrinkage: Array  # (output,)
    drift: Array  # (step, output): added to the centre
    shape: Array  # (step, output, level), zero at the median
    levels: tuple[float, ...] = tuple(LEVELS.tolist())  # in rising order, with the median in the middle
    own_rate: float = 0  # at which each symbol's own log width follows its breaches, while they are no surprise
    alarm_level: float = 4  # the deviations from the expected breaches at which it starts to follow them fast
    warm_up: int = 0  # the time before the cut-off over which that width is settled
    # For each output, the power to which the predictor's widths are taken; under 1 where they rest on few outcomes.
    width_powers: tuple[float, ...] = ()

    def require_fits(self, schema: InputSchema) -> None:
        shape = schema.horizon, schema.outputs
        require_shape("The calibrator's shrinkage", self.shrinkage, shape[1:])
        require_shape("The calibrator's drift", self.drift, shape)
        require_shape("The calibrator's shape", self.shape, (*shape, len(self.levels)))
        if len(self.levels) % 2 == 0 or len(self.levels) == 1 or (np.diff([0, *self.levels, 1]) <= 0).any():
            raise InputError("the calibrator's levels are out of order")
        require_between("The number of the calibrator's powers", len(self.width_powers), 0, schema.outputs)
        require_between("The calibrator's rate", self.own_rate, 0, 1)
        require_between("The calibrator's warm-up", self.warm_up, 0, 2**62)

    @staticmethod
    def learn(data: TrainingSet, predictor: Predictor, bands: Array) -> Calibrator:
        """From a predictor's bands on the sample: origins of the holdout, and earlier ones for the tails."""
        origins = data.sample.origins
        labels, time = data.labels[origins], data.panel.time[origins]
        held = time >= data.split
        horizon, transforms = data.schema.horizon, data.schema.targets
        shrinkage, shape = np.ones(len(transforms)), np.empty((horizon, len(transforms), len(LEVELS)))
        drift = np.zeros((horizon, len(transforms)))
        cases = _independent_cases(data)
        power = float(_share_earned(cases, CASES_FOR_A_WIDTH)[horizon // 2])  # one fit serves all the steps
        # Widths that were calibrated elsewhere do not rest on these few outcomes.
        width_powers = tuple(
            power if each.is_walk and not predictor.fixed_centre and predictor.known_shape(output) is None else 1.0
            for output, each in enumerate(transforms)
        )
        bands = steadied(bands, width_powers)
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
            if transform.is_walk:
                widths = np.where(np.isfinite(label[:, :1]), lower + upper, np.nan) * transform.growth
                shape[:, output] = _towards_a_walk(shape[:, output], widths, cases)
        return Calibrator(
            shrinkage,
            drift,
            shape,
            own_rate=OWN_RATE,
            alarm_level=ALARM_LEVEL,
            warm_up=_warm_up(data),
            width_powers=width_powers,
        )


def steadied(bands: Array, width_powers: tuple[float, ...]) -> Array:
    """A predictor's bands, with their widths drawn towards the target's trailing scale."""
    bands = np.array(bands, np.float32, order="C")
    for output, power in enumerate(width_powers):
        if power != 1:
            bands[:, :, output, 1:] **= power
    return bands


def _warm_up(data: TrainingSet) -> int:
    panel = data.panel
    bars = np.clip(MOST_WARM_UP_CELLS // (len(panel.symbols) * data.schema.horizon), FEWEST_WARM_UP_BARS, WARM_UP_BARS)
    longest = int(panel.lengths.argmax())
    times = panel.time[panel.offsets[longest] : panel.offsets[longest + 1]][-bars:]
    return int(times[-1] - times[0])


def _independent_cases(data: TrainingSet) -> Array:
    """For each step, how many of a walk's outcomes do not overlap.

    Symbols move together, so a panel is worth more bars than it has times, and fewer than it has rows.
    """
    time, steps = data.panel.time[np.concatenate([data.train, data.holdout])], np.arange(1, data.schema.horizon + 1)
    return np.asarray(np.maximum(np.sqrt(len(distinct(time)) * len(time)) - steps, 1) / steps)


def _share_earned(cases: Array, half: float) -> Array:
    return np.asarray(cases**2 / (cases**2 + half**2))


def _towards_a_walk(shape: Array, widths: Array, cases: Array) -> Array:
    """Make each step's band even, and as wide as the root of the step, unless the bars show otherwise.

    A history of a few horizons holds few far outcomes, and what a model fits to those is mostly luck.
    """
    steps, weights = np.arange(1, len(shape) + 1), np.gradient(LEVELS)
    deviations = np.sqrt(shape**2 @ weights)
    # One crash is in the tails of many far outcomes, so those are measured by their middle.
    usual_band = TAILS.round(3) == 0.1
    middles = np.ptp(shape[:, usual_band], 1) / np.ptp(SUM_SHAPE[usual_band])
    deviations = np.where(steps > NEAR_STEPS, np.minimum(deviations, middles), deviations)
    even = np.outer(deviations, SUM_SHAPE / np.sqrt(SUM_SHAPE**2 @ weights))
    shape = even + (shape - even) * _share_earned(cases, CASES_FOR_A_SHAPE)[:, None]
    with np.errstate(all="ignore"):
        spreads = deviations * np.exp(np.nanmean(np.log(widths), 0))
        gap = np.log(spreads[0] * np.sqrt(steps) / spreads)
    gap = np.where(np.isfinite(gap), gap, 0)
    pull = 1 - _share_earned(cases, CASES_FOR_A_GROWTH)
    # A few outcomes are often far too close to home, and seldom far too far from it.
    chance = np.where(gap > 0, 3 * LEAST_T, LEAST_T) ** 2 * WIDTH_ERROR**2 / cases
    return np.asarray(shape * np.exp(pull * gap / (1 + (gap**2 / chance) ** 2))[:, None])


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
    near = known & (np.arange(horizon) < NEAR_STEPS)
    if (recent := near & held[:, None]).any() and sizes[near].any():
        # A model fits its training bars better than new ones; the holdout says by how much. Its far steps say
        # little, since one lasting move is in most of them.
        evidence = cases * held.mean()
        shape *= (sizes[recent].mean() / sizes[near].mean()).clip(0.5, 3) ** (evidence / (evidence + 50))
    shape = np.where(np.sign(shape) == np.sign(PRIOR_SHAPE), shape, 0)
    return np.sort(shape, 1)
