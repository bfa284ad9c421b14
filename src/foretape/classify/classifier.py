"""The classifier."""

from dataclasses import dataclass
from typing import Any, final

from foretape.classify.fitted import FittedClassifier
from foretape.classify.settings import ClassifierSettings
from foretape.inputs.known import without_future_rows
from foretape.io.reading import as_panel
lazy from foretape.classify.training import fit


@final
@dataclass(frozen=True, kw_only=True)
class Classifier(ClassifierSettings):
    """Which of the `thresholds` will the target be above, `horizon` bars from now? It abstains where it cannot tell.

    The target is `direction`, which is the price's change as a fraction, or a column or formula. A `thermometer` code
    has an output for each threshold. An `opposite` code adds, for each, an output trained apart on the opposite label;
    it is the default for one threshold. An output counts as on or off only when it is `confidence` sure.

    `network` is a name or a network such as `WaveNet(channels=32)`, whose design is used and whose task is not.
    """

    def fit(self, bars: Any, *, events: Any = None, until: Any = None) -> FittedClassifier:
        """Fit on all the bars, or on those before `until`."""
        panel = as_panel(bars)
        if until is not None:
            panel = panel.between(stop=panel.clock.instant(until, "until"))
        return fit(self, without_future_rows(panel, self.known), events)
