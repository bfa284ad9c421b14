"""A fitted classifier, and the run that takes it through bars in batch or live."""

from dataclasses import dataclass
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.classify.codes import decoded, plain_logits
from foretape.classify.head_inputs import head_inputs, shared_count
from foretape.classify.settings import ClassifierSettings
from foretape.core.arrays import Array
from foretape.core.errors import require_between
from foretape.core.modelfile import Savable, require_shape
from foretape.core.plotting import with_plot
from foretape.core.summary import Summary, loss_table
from foretape.data.clock import LATEST
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.forecast.running import BLOCK_CELLS
from foretape.inputs.known import stream_with_known, without_future_rows
from foretape.inputs.running import InputRun
from foretape.inputs.schema import InputSchema
from foretape.inputs.transform import formula_run, is_formula
from foretape.io.events import place_events
from foretape.io.reading import as_panel
from foretape.live.stream import Stream
from foretape.nets.settings import LossCurve, Weights
lazy from foretape.classify.network import CodeNet, LogitRun
lazy from foretape.nets.weights import with_weights


@final
@dataclass(frozen=True, eq=False)
class FittedClassifier(Savable):
    """What `Classifier.fit` returns. It has seen no bar after `cutoff`.

    Attributes:
        model: The description that was fitted.
        curves: The loss curve of each network.

    Example:
        >>> model = ft.Classifier(members=1, training=ft.Training(steps=10))
        >>> calls = model.fit(bars, until="2013-01-01").predict(bars)
    """

    model: ClassifierSettings
    schema: InputSchema
    weights: tuple[Weights, ...]  # the members of each polarity in turn
    curves: tuple[LossCurve, ...]
    line: Array  # (2, threshold): the intercept and slope of the plain guess
    shrinkage: Array  # (polarity, threshold): how much of the networks' departure from it is kept
    events: Timeline
    cutoff: int

    def __repr__(self) -> str:
        task = f"{self.model.design.name} of {self.model.target}, horizon {self.model.horizon}"
        return f"<FittedClassifier: {task}, fitted up to {self.schema.calendar.clock.text(self.cutoff)}>"

    def summary(self) -> Summary:
        """The networks' `weights` against the plain guess at each threshold, and their `losses` in training."""
        weights = {"threshold": self.model.thresholds, "networks": self.shrinkage.mean(0)}
        return Summary.of(self, weights=weights, losses=loss_table({self.model.design.name: self.curves}))

    def predict(self, bars: Any, *, events: Any = None) -> pd.DataFrame:
        """The call on every bar from the cut-off on: `symbol, time, p_above, code, level, acts, label, signal`."""
        panel = as_panel(bars)
        table = ClassifierRun(self, panel, events).feed(without_future_rows(panel, self.model.known))
        if not self.model.is_direction:  # its columns do not say what was called, and its page must
            table.attrs.update(target=self.model.target, thresholds=list(self.model.thresholds))
        return with_plot(table, panel)

    def stream(self, history: Any, *, events: Any = None) -> Stream:
        """Live calls: each `update` gives that bar's rows of `predict`."""
        return stream_with_known(lambda like, _: ClassifierRun(self, like, events), history, self.model.known)

    def networks(self) -> list[CodeNet]:
        template = CodeNet(self.model, self.schema, np.random.default_rng(0))
        return [with_weights(template, weights) for weights in self.weights]

    def check_saved(self) -> None:
        model, schema = self.model, self.schema
        require_shape("The plain guess", self.line, (2, len(model.thresholds)))
        require_shape("The shrinkage", self.shrinkage, (model.polarities, len(model.thresholds)))
        require_between("The horizon", schema.horizon, model.horizon, model.horizon)
        count = model.polarities * model.design.members
        require_between("The number of networks", len(self.networks()), count, count)


@final
class ClassifierRun:
    def __init__(self, fitted: FittedClassifier, like: Panel, events: Any = None) -> None:
        fitted.schema.calendar.require_like(like)
        self._fitted, target = fitted, fitted.schema.transforms[0].name
        pooled_target = is_formula(target, like) and formula_run(target, like).pools_symbols
        self.pools_symbols = pooled_target or bool(shared_count(fitted.schema))
        self._inputs = InputRun(fitted.schema, like, fitted.events)
        self._logits = LogitRun(fitted.model, fitted.networks(), len(like.symbols))
        self.add_events(events)

    def add_events(self, events: Any) -> None:
        if events is not None:
            self._inputs.know(self._inputs.events.joined(place_events(events, self._fitted.schema.calendar)))

    def skip(self, panel: Panel) -> None:
        self._advance(panel, LATEST)

    def feed(self, panel: Panel) -> pd.DataFrame:
        symbol, time, logits = self._advance(panel, self._fitted.cutoff)
        order = np.argsort(symbol, kind="stable")
        above = 0.5 + 0.5 * np.tanh(logits[order] / 2)
        keys = {"symbol": panel.symbol_names(symbol[order]), "time": panel.clock.stamps(time[order])}
        return pd.DataFrame(keys | decoded(self._fitted.model, above), copy=False)

    def _advance(self, panel: Panel, since: int) -> list[Array]:
        """The symbol, time and logits of each bar from `since` on that is past its symbol's warm-up."""
        model, schema = self._fitted.model, self._fitted.schema
        parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, *self._fitted.shrinkage.shape)))]
        for block in panel.blocks(BLOCK_CELLS // model.horizon) if len(panel) else ():
            inputs = self._inputs.feed(block, np.flatnonzero(block.time >= since))
            inputs = inputs.at(np.flatnonzero(np.isfinite(inputs.scale[:, -1, 0])))
            ahead = head_inputs(model, schema, inputs)
            plain = plain_logits(self._fitted.line, ahead)
            logits = plain + self._fitted.shrinkage * (self._logits.feed(inputs, ahead) - plain)
            parts.append((block.symbol_index[inputs.origins], block.time[inputs.origins], logits))
        return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
