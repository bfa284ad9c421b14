"""A fitted detector."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, final

import pandas as pd

from foretape.anomaly.inputs import no_inputs
from foretape.anomaly.novelty import NOVEL_THRESHOLD
from foretape.anomaly.reconstructor import Reconstructor
from foretape.anomaly.running import DetectorRun
from foretape.anomaly.schema import PartSchema
from foretape.anomaly.threshold import threshold_for
from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.modelfile import Savable, require_shape
from foretape.core.plotting import with_plot
from foretape.data.events import Timeline
from foretape.io.reading import as_panel
from foretape.live.stream import Stream

if TYPE_CHECKING:
    from foretape.anomaly.model import AnomalyModel

ADJUSTABLE = ("rate", "threshold", "merge", "novel", "outputs")


@final
@dataclass(frozen=True, eq=False)
class Detector(Savable):
    """What `AnomalyModel.fit` returns. It has seen no bar after `cutoff`, and scores no bar up to it."""

    model: AnomalyModel
    schema: PartSchema
    reconstructor: Reconstructor
    held_out: Array  # the sorted scores of the latest training bars
    events: Timeline
    watched_from: int  # the time from which errors are followed, to learn each symbol's habits
    cutoff: int  # the time of the last training bar

    @property
    def pools_symbols(self) -> bool:
        """Whether a symbol's score may depend on the others' bars."""
        from foretape.features.computing import Features  # it loads TA-Lib

        return self.schema.pools_symbols or Features(self.model.inputs).pools_symbols

    def check_saved(self) -> None:
        require_shape("held_out", self.held_out, (None,))
        if not len(self.held_out):
            raise InputError("it has no held-out scores")
        self.reconstructor.check_fits(self.schema, no_inputs(self.schema, self.model.window_for(self.schema)))

    @cached_property
    def threshold(self) -> float:
        """A score above this raises an alarm."""
        if self.model.threshold is not None:
            return float(self.model.threshold)
        return NOVEL_THRESHOLD if self.model.novel else threshold_for(self.held_out, self.model.rate)

    def adjusted(self, **settings: Any) -> Detector:
        """The same detector with another `rate`, `threshold`, `merge`, `novel` or `outputs`, without a new fit."""
        if fixed := [name for name in settings if name not in ADJUSTABLE]:
            raise InputError(f"{fixed[0]} cannot change in a fitted detector. Leave it out, or fit again.")
        if "rate" in settings:
            settings.setdefault("threshold", None)
        if settings.get("novel", self.model.novel) != self.model.novel:  # the two kinds of score have different units
            settings = {"rate": type(self.model).rate, "threshold": None} | settings
        return replace(self, model=replace(self.model, **settings))

    def predict(self, bars: Any, *, events: Any = None) -> pd.DataFrame:
        """Each bar after the cut-off: `symbol, time, score, alarm, reason, episode, event`, then any `outputs`."""
        panel = as_panel(bars)
        return with_plot(DetectorRun(self, panel, events).feed(panel), panel)

    def stream(self, history: Any, *, events: Any = None) -> Stream:
        """Live scores: each `update` gives that bar's rows of `predict`."""
        return Stream(lambda panel: DetectorRun(self, panel, events), history)
