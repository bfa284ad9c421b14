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

    Parameters:
        target: `direction`, which is the price's change as a fraction, or a column or formula.
        thresholds: One level or several.
        horizon: How many bars ahead.
        code: A `thermometer` has an output for each threshold. `opposite` adds, for each, an output trained apart on
            the opposite label; it is the default for one threshold.
        confidence: An output counts as on or off only when it is this sure.
        network: A name, or a network such as `WaveNet(channels=32)`, whose design is used and whose task is not.
        inputs: Formulas to read, besides the inputs that every model gets.
        known: Columns whose values are known ahead of time.
        calendar: The trading calendar's name. By default it is worked out from the bars.
        members: How many networks are averaged, in place of the network's own number.
        training: How they are trained, in place of the network's own `Training`.
        seed: Fixes every random choice.

    Example:
        >>> ft.Classifier(thresholds=[-0.01, 0.01], horizon=5).class_names
        ('up to -0.01', '-0.01 to 0.01', 'above 0.01')
    """

    def fit(self, bars: Any, *, events: Any = None, until: Any = None) -> FittedClassifier:
        """Fit on all the bars, or on those before `until`."""
        panel = as_panel(bars)
        if until is not None:
            panel = panel.between(stop=panel.clock.instant(until, "until"))
        return fit(self, without_future_rows(panel, self.known), events)
