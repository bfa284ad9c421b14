"""The forecasts that any network must beat. All but `Naive` read the same calendar and events as the networks."""

from dataclasses import dataclass
from typing import final

from foretape.core.arrays import Array
from foretape.forecast.fits import Fits
from foretape.forecast.model import Model
from foretape.forecast.predictor import Predict, Predictor, PredictorRun, as_bands
from foretape.forecast.regression import fit_regression
from foretape.inputs.input import MEAN, SEASONAL_CHANGE, USUAL, Input
from foretape.inputs.running import InputBlock
from foretape.inputs.training_set import TrainingSet

FROM_THE_ANCHOR = (SEASONAL_CHANGE, USUAL)  # these distances would tell `Seasonal` the recent level


@final
@dataclass(frozen=True, kw_only=True)
class Naive(Model):
    """No change from the last value, inside a band as wide as the series' long-run changes.

    Its parameters are those of `Model`.

    Example:
        >>> table = ft.Naive(horizon=5).fit(bars).forecast(bars)
    """

    name = "naive"

    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        return LastValue()


@final
@dataclass(frozen=True)
class LastValue(Predictor):
    fixed_centre = True

    def start(self, run: PredictorRun) -> Predict:
        def predict(inputs: InputBlock) -> Array:
            return as_bands(-inputs.anchor / inputs.scale, inputs.long_scale[:, None])

        return predict


@final
@dataclass(frozen=True, kw_only=True)
class Seasonal(Model):
    """What is usual: the long-run level (a walk's last value), moved by the season, the calendar and events.

    Its parameters are those of `Model`.

    Example:
        >>> table = ft.Seasonal(target="volume").fit(bars).forecast(bars)
    """

    name = "seasonal"

    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        ahead = set(data.schema.layout.ahead)

        def reads(each: Input, target: str) -> bool:
            return each in ahead and each.source != "series" and each.statistic not in FROM_THE_ANCHOR

        return fit_regression(fits.design, reads, from_usual=True)


@final
@dataclass(frozen=True, kw_only=True)
class HAR(Model):
    """Corsi's heterogeneous autoregression: the target's own means and volatilities, from one bar to a year.

    Its parameters are those of `Model`.

    Example:
        >>> table = ft.HAR(target="range").fit(bars).forecast(bars)
    """

    name = "har"

    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        ahead = set(data.schema.layout.ahead)
        return fit_regression(fits.design, lambda each, target: each in ahead or _is_own(each, target))


@final
@dataclass(frozen=True, kw_only=True)
class GARCH(Model):
    """A GJR-GARCH(1,1) band around the HAR centre, widened by events. One set of parameters serves all symbols.

    Its parameters are those of `Model`.

    Example:
        >>> table = ft.GARCH(target="return", quantiles=0.01).fit(bars).forecast(bars)
    """

    name = "garch"

    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        ahead = set(data.schema.layout.ahead)

        def reads(each: Input, target: str) -> bool:
            return each in ahead or (_is_own(each, target) and each.statistic == MEAN)

        return fit_regression(fits.design, reads, garch=True)


@final
@dataclass(frozen=True, kw_only=True)
class Linear(Model):
    """A ridge regression on every input that the networks get.

    Its parameters are those of `Model`.

    Example:
        >>> table = ft.Linear(target="volume", inputs=["rsi(close, 14)"]).fit(bars).forecast(bars)
    """

    name = "linear"

    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        return fit_regression(fits.design, lambda each, target: True)


def _is_own(each: Input, target: str) -> bool:
    return each.source == "series" and each.name == target
