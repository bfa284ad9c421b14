"""For monthly, quarterly and yearly series, which are always short: a forecast by smoothing, as an input."""

from dataclasses import dataclass, field
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import require_between
from foretape.data.calendar.calendar import Calendar
from foretape.data.panel import Panel
from foretape.inputs.ahead import BarsAhead
from foretape.inputs.input import SMOOTHED, Input
from foretape.inputs.scaling import Scaled
from foretape.inputs.transform import TargetTransform
from foretape.stats.seasons import months_a_bar, positions
from foretape.stats.smoothing import FilterBank, Smoother


@final
@dataclass(frozen=True, kw_only=True)
class Smoothed:
    """One target's damped trend and season at the bar ahead, as a distance from the anchor."""

    name: str
    period: int
    bank: FilterBank = field(default_factory=FilterBank)

    @staticmethod
    def learn(transform: TargetTransform, panel: Panel, calendar: Calendar) -> Smoothed | None:
        """None where it does not apply. A traded price has neither a season nor a trend to count on."""
        months = months_a_bar(calendar)
        if not months or (transform.name == "price" and {"high", "low"} <= panel.columns.keys()):
            return None
        return Smoothed(name=transform.name, period=1 if 12 % months else 12 // months)

    @property
    def past_inputs(self) -> tuple[Input, ...]:
        return ()

    @property
    def ahead_inputs(self) -> tuple[Input, ...]:
        return (Input("series", self.name, SMOOTHED),)

    def check_saved(self) -> None:
        require_between("A period", self.period, 1, 12)

    def start(self, output: int, calendar: Calendar, symbols: int) -> SmoothedRun:
        return SmoothedRun(Smoother(self.bank, symbols, self.period), output, calendar)


@final
class SmoothedRun:
    def __init__(self, smoother: Smoother, output: int, calendar: Calendar) -> None:
        self._smoother, self._output, self._calendar = smoother, output, calendar

    def feed(self, scaled: Scaled, panel: Panel, ahead: BarsAhead) -> tuple[Array, list[Array]]:
        here, horizon = positions(self._calendar, panel.time), ahead.time_index.shape[1]
        expected = self._smoother.feed(scaled.value[:, self._output], here, panel.offsets, ahead.origins, horizon)
        distance = (expected - ahead.anchor(scaled, self._output)) / ahead.scale[..., self._output]
        return np.empty((len(panel), 0)), [distance]
