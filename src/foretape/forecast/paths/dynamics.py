"""How one series' errors hang together from step to step, learned from a model's errors on its training bars."""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array, distinct
from foretape.core.errors import require_between
from foretape.inputs.training_set import TrainingSet

FAST_DECAY, SLOW_DECAY = 0.6, 0.97  # a step, of the two parts of a shock that outlast their bar
FAST_SHARES, SLOW_SHARES = np.linspace(-0.5, 0.9, 29), np.linspace(0, 1, 41)
MOST_STEPS, MOST_ORIGINS = 60, 5000  # that are learned from
LARGEST_ERROR = 3.0
VOLATILITY_STEPS, FEWEST_VOLATILITY_STEPS = 10, 4
USUAL_EXCESS = 0.068  # the variance of the log of realised volatility, beyond a normal walk's, at a turbulence of 1
MOST_TURBULENCE = 2.5
PRIOR_WINDOWS = 10  # the defaults count for as much as so many horizons of bars
QUARTILES = 1.349  # the distance between them, in standard deviations


@final
@dataclass(frozen=True)
class Dynamics:
    """The defaults are those of shares' daily bars.

    A walk keeps each shock whole. Its `turbulence` scales how far its volatility strays from the forecast: 0 is a
    normal random walk. Any other series keeps a `fast` and a `slow` share of each shock, which both decay.
    """

    fast: float = 0.25
    slow: float = 0.15
    turbulence: float = 1.0

    def check_saved(self) -> None:
        require_between("A path's fast share", self.fast, -1, 1)
        require_between("A path's slow share", self.slow, 0, 1)
        require_between("A path's turbulence", self.turbulence, 0, MOST_TURBULENCE)


def learn_dynamics(data: TrainingSet, bands: Array) -> tuple[Dynamics, ...]:
    """For each output, from a predictor's bands on the training set's sample."""
    picked = slice(None, None, -(-len(bands) // MOST_ORIGINS) or 1)
    origins, found = data.sample.origins[picked], []
    for output, transform in enumerate(data.schema.targets):
        label = data.labels[origins, :MOST_STEPS, output].astype(np.float64)
        centre, lower, upper = np.moveaxis(bands[picked, :MOST_STEPS, output], -1, 0)
        whole = np.isfinite(label + centre + lower + upper).all(1)
        label, centre, width = label[whole], centre[whole], (lower + upper)[whole] / 2
        windows = np.sqrt(len(distinct(data.panel.time[origins[whole]])) * whole.sum()) / label.shape[1]
        trust = windows / (windows + PRIOR_WINDOWS)
        if not whole.any() or not width.all():
            found.append(Dynamics())
        elif transform.is_walk:
            scale = data.sample.scale[picked, :VOLATILITY_STEPS, output][whole]
            moves, sizes = (each[:, :VOLATILITY_STEPS] * scale for each in (label, width))
            found.append(Dynamics(turbulence=_turbulence(moves, sizes[:, -1], trust)))
        else:
            found.append(Dynamics(*_shares((label - centre) / width, trust)))
    return tuple(found)


def _turbulence(moves: Array, size: Array, trust: float) -> float:
    """Match the spread of realised volatility about the forecast."""
    steps, realised = moves.shape[1], np.sqrt(np.square(np.diff(moves, prepend=0)).mean(1))
    if steps < FEWEST_VOLATILITY_STEPS or not realised.any():
        return 1.0
    low, high = np.quantile(np.log(realised / size, where=realised > 0, out=size * 0)[realised > 0], [0.25, 0.75])
    excess = ((high - low) / QUARTILES) ** 2 - 1 / (2 * (steps - 1))
    return float(np.sqrt(np.clip(1 + trust * (excess / USUAL_EXCESS - 1), 0, MOST_TURBULENCE**2)))


def _shares(errors: Array, trust: float) -> tuple[float, float]:
    """Match the variance of the errors' running sum, which is what the band of a total depends on."""
    prior, steps = Dynamics(), errors.shape[1]
    errors = errors - np.median(errors, 0)
    if steps < 2 or not errors.std(0).all():
        return prior.fast, prior.slow
    errors = (errors / errors.std(0)).clip(-LARGEST_ERROR, LARGEST_ERROR)
    seen = np.log((errors / errors.std(0)).cumsum(1).var(0) + 1e-9)
    usual = _log_variances(np.array([prior.fast]), np.array([prior.slow]), steps)
    fast, slow = (grid.ravel() for grid in np.meshgrid(FAST_SHARES, SLOW_SHARES))
    best = np.square(_log_variances(fast, slow, steps) - usual - trust * (seen - usual)).sum(1).argmin()
    return float(fast[best]), float(slow[best])


def _log_variances(fast: Array, slow: Array, steps: int) -> Array:
    """Of the running sum of standardised errors, shaped (candidate, step)."""
    lags = np.arange(steps - 1)
    response = np.column_stack(
        [np.ones(len(fast)), np.outer(fast, FAST_DECAY**lags) + np.outer(slow, SLOW_DECAY**lags)]
    )
    sizes, total, found = np.sqrt(np.square(response).cumsum(1)), np.zeros(response.shape), []
    for step in range(steps):
        total[:, : step + 1] += response[:, step::-1] / sizes[:, step, None]
        found.append(np.square(total).sum(1))
    return np.asarray(np.log(found).T)
