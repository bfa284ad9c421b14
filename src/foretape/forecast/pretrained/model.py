"""`pretrained`: a forecast from a net that has learned from other symbols, and needs little of this one."""

import os
from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.errors import InputError, note, some_of
from foretape.data.clock import DAY
from foretape.data.panel import Panel
from foretape.forecast.fits import Fits
from foretape.forecast.model import Model
from foretape.forecast.predictor import Predictor
from foretape.forecast.pretrained.history import SERIES
from foretape.forecast.pretrained.inputs import is_daily
from foretape.forecast.pretrained.net import PretrainedNet
from foretape.forecast.pretrained.predictor import PretrainedPredictor, series_of_outputs
from foretape.inputs.input import FLAG, Input
from foretape.inputs.training_set import TrainingSet

FEWEST_BARS = 20
LONG_PANEL = 50_000  # training bars
LARGEST_SHOCK = 6


@final
@dataclass(frozen=True, kw_only=True)
class Pretrained(Model):
    """A WaveNet that was trained on five million daily bars before 2017. It forecasts from 20 bars on.

    Its targets are `price`, `return`, `volume` and `range`, of daily bars on any exchange. It reads the candles, the
    volume, other symbols and one kind of event, where there are any. Fitting adjusts only the shape of its bands. A
    fit that ends before the net's cut-off is refused, since the net has seen what came next.
    Its other parameters are those of `Model`.

    Parameters:
        weights: A file that `foretape pretrain` wrote. By default, the net that comes with foretape.

    Example:
        >>> month = ft.simulate_market(2500).tail(21)
        >>> len(ft.Pretrained(target="volume").fit(month).forecast(month))
        10
    """

    name = "pretrained"

    weights: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.weights, os.PathLike):
            object.__setattr__(self, "weights", os.fspath(self.weights))
        super().__post_init__()

    def require_bars(self, panel: Panel) -> None:
        if (longest := panel.lengths.max()) < FEWEST_BARS:
            name = panel.symbols[int(panel.lengths.argmax())]
            raise InputError(f"{name} has {longest} bars; {self.name} needs {FEWEST_BARS}. Supply more history.")

    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        if others := [each.name for each in data.schema.targets if each.name not in SERIES]:
            raise InputError(
                f"pretrained forecasts price, return, volume and range, but not {some_of(others)}. Use --model auto."
            )
        if self.inputs or self.known:
            note("pretrained reads no formulas or columns that are known ahead; --model auto does.")
        if reason := self._refusal(data, fits):
            raise InputError(reason)
        return self.predictor(data, fits)

    def unfit_for(self, data: TrainingSet, fits: Fits) -> bool:
        """Whether an ensemble must do without the net.

        It has seen how volatile its own years were, so a holdout in those years flatters it. A short history needs the
        net all the same, but a long panel would only lose by it.
        """
        if self._refusal(data, fits):
            return True
        is_seen = data.split // DAY < np.datetime64(self._net(fits).cutoff, "D").astype(int)
        return bool(is_seen and len(data.train) >= LONG_PANEL)

    def _refusal(self, data: TrainingSet, fits: Fits) -> str | None:
        """Why the net must not be used on these bars, if there is a reason."""
        calendar = data.schema.calendar
        if not is_daily(calendar):
            return "pretrained needs daily bars with dates, five or more a week, for every symbol. Use --model auto."
        # The first bar that this fit can forecast must be one that the net has not seen.
        cutoff, last = self._net(fits).cutoff, np.array([data.panel.time.max()])
        following = min(int(market.wall(market.ahead(last, 1)[0])[0]) for market in calendar.markets)
        if following // DAY < np.datetime64(cutoff, "D").astype(int):
            return (
                f"The pretrained net has seen bars up to its cut-off, {cutoff}, and this fit ends earlier, at "
                f"{calendar.clock.text(int(last[0]))}. Start from {cutoff} or later, or use --model auto."
            )
        return None

    def predictor(self, data: TrainingSet, fits: Fits) -> PretrainedPredictor:
        """The net, set up for these bars, whether or not it knows all the targets."""
        return PretrainedPredictor(self._net(fits), _strongest_event(data), series_of_outputs(data.schema))

    def _net(self, fits: Fits) -> PretrainedNet:
        """A refit keeps the weights that it had."""
        if isinstance(earlier := fits.earlier.get(self), PretrainedPredictor):
            return earlier.net
        return PretrainedNet.shipped() if self.weights is None else PretrainedNet.at(self.weights)


def _strongest_event(data: TrainingSet) -> str | None:
    """The kind on whose first two bars the targets were most clearly unusual."""
    if not data.schema.kinds:
        return None
    sizes = np.nan_to_num(np.abs(data.inputs.shock), nan=1).clip(max=LARGEST_SHOCK).mean(1)

    def strength(name: str) -> float:
        columns = [data.schema.layout.past.index(Input("event", name, FLAG, age)) for age in (0, 1)]
        flagged = data.inputs.past[:, columns].any(1)
        return float((sizes[flagged] - sizes.mean()).sum() / np.sqrt(flagged.sum() + 1))

    return max((kind.name for kind in data.schema.kinds), key=strength)
