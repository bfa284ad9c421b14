"""The shape classifier, and its calibration against chance. Running it needs no JAX."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, final

import numpy as np
from scipy.special import logit

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.modelfile import Savable, load, require_shape
from foretape.trend.shapes import EVEN, ODD, Shapes

type Weights = tuple[Array, ...]

SHIPPED = Path(__file__).with_name("weights.foretape")
RATES = np.array([0.99, 0.9, 0.7, 0.5, 0.35, 0.2, 0.1, 0.05, 0.025, 0.01, 0.003, 0.001])
ROWS_A_PRODUCT = 64  # so few that BLAS starts no threads of its own, and a row's result is the same in any batch
ROWS_A_PASS = 1024  # so few that the hidden layers stay in cache
FARTHEST = 30.0  # in log odds, past the ends of the calibration


def log_odds(weights: tuple[Any, ...], odd: Any, even: Any) -> tuple[Any, Any]:
    """Of up against none, and of down against none. Down is up for the mirrored window, so mirroring swaps them.

    Written with operators alone, so that training runs it in JAX and detection in NumPy.
    """
    from_odd, from_even, first_bias, *later = weights
    signed, shared = odd @ from_odd, even @ from_even + first_bias

    def rest(hidden: Any) -> Any:
        for weight, bias in zip(later[::2], later[1::2], strict=True):
            hidden = hidden.clip(0, np.inf) @ weight + bias
        return hidden[..., 0]

    return rest(shared + signed), rest(shared - signed)


def scores_of(weights: Weights, shapes: Shapes) -> tuple[Array, Array]:
    """For each window, how much it looks like a trend, and the log odds that such a trend is up rather than down."""
    count = len(shapes.moves)
    both = np.empty((2, count))
    for start in range(0, count, ROWS_A_PASS):
        rows = slice(start, start + ROWS_A_PASS)
        sides = log_odds(weights, _stacked(shapes.odd[rows]), _stacked(shapes.even[rows]))
        both[:, rows] = [side.ravel()[: count - start] for side in sides]
    return np.where(shapes.moves, np.maximum(*both), -np.inf), both[0] - both[1]


def _stacked(rows: Array) -> Array:
    if missing := -len(rows) % ROWS_A_PRODUCT:
        rows = np.concatenate([rows, np.zeros((missing, rows.shape[1]), rows.dtype)])
    return rows.reshape(-1, ROWS_A_PRODUCT, rows.shape[1])


@final
@dataclass(frozen=True, eq=False, repr=False)
class TrendNet(Savable):
    """A trained shape classifier, as `train_trend` returns it.

    At `lengths[i]`, no family of trendless curves scores above `limits[i, j]` more often than `rates[j]`.

    Attributes:
        weights: The network's arrays.
        lengths: The window lengths at which it is calibrated.
        rates: The false-alarm rates.
        limits: The score for each length and rate.

    Example:
        >>> ft.Trend().fit().net.save("net.foretape")
        >>> model = ft.Trend(net=ft.load("net.foretape"))
    """

    weights: Weights
    lengths: Array
    rates: Array
    limits: Array

    def check_saved(self) -> None:
        sizes = [bias.size for bias in self.weights[2::2]]
        shapes: list[tuple[int, ...]] = [(ODD, *sizes[:1]), (EVEN, *sizes[:1]), tuple(sizes[:1])]
        shapes += [shape for inputs, outputs in pairwise(sizes) for shape in ((inputs, outputs), (outputs,))]
        if len(shapes) != len(self.weights) or sizes[-1] != 1 or not self.limits.size:
            raise InputError("the trend net is incomplete")
        for weight, shape in zip(self.weights, shapes, strict=True):
            require_shape("a trend weight", weight, shape)
        require_shape("lengths", self.lengths, (None,), "i")
        require_shape("rates", self.rates, (None,))
        require_shape("limits", self.limits, (len(self.lengths), len(self.rates)))

    def __repr__(self) -> str:
        return f"TrendNet({sum(weight.size for weight in self.weights):,} weights)"

    def against_chance(self, scores: Array, length: int) -> Array:
        """The log odds that the most trend-like family of trendless curves scores lower, at this length."""
        place = np.interp(np.log(length), np.log(self.lengths), np.arange(len(self.lengths)))
        share = place % 1
        limits = (1 - share) * self.limits[int(place)] + share * self.limits[int(np.ceil(place))]
        odds = -logit(self.rates)
        # A score is itself a log odds, so past the simulated rates it carries on at a slope of one.
        limits, odds = (np.concatenate([[v[0] - FARTHEST], v, [v[-1] + FARTHEST]]) for v in (limits, odds))
        return np.asarray(np.interp(scores, limits, odds))


@cache
def shipped_net() -> TrendNet:
    net: TrendNet = load(SHIPPED)
    return net
