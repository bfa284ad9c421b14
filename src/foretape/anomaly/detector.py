"""A fitted detector, and the run that takes it through bars in batch or live."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.anomaly.episodes import Episodes
from foretape.anomaly.event_reasons import EventNames
from foretape.anomaly.inputs import PreparationRun, Prepared, no_inputs
from foretape.anomaly.novelty import NOVEL_THRESHOLD, NoveltyRun
from foretape.anomaly.parts import rebuilt_columns
from foretape.anomaly.reasons import Reasons
from foretape.anomaly.reconstructor import Reconstructor
from foretape.anomaly.schema import PartSchema
from foretape.anomaly.scoring import ScoreRun
from foretape.anomaly.settings import DetectorSettings
from foretape.anomaly.threshold import Crowding, threshold_for
from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.modelfile import Savable, require_shape
from foretape.core.plotting import with_plot
from foretape.core.summary import Summary, loss_table
from foretape.data.clock import EARLIEST
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.io.events import place_events
from foretape.io.reading import as_panel
from foretape.live.stream import Stream
lazy from foretape.features.computing import Features

IMPOSSIBLE = 1000.0
ADJUSTABLE = ("rate", "threshold", "merge", "novel", "outputs")


@final
@dataclass(frozen=True, eq=False)
class Detector(Savable):
    """What `AnomalyModel.fit` returns. It has seen no bar after `cutoff`, and scores no bar up to it.

    Attributes:
        model: The description that was fitted.
        threshold: A score above this raises an alarm.

    Example:
        >>> detector = ft.ZScore().fit(bars, until="2013-01-01")
        >>> detector.adjusted(rate=0.05).threshold < detector.threshold
        True
    """

    model: DetectorSettings
    schema: PartSchema
    reconstructor: Reconstructor
    held_out: Array  # the sorted scores of the latest training bars
    events: Timeline
    watched_from: int  # the time from which errors are followed, to learn each symbol's habits
    cutoff: int  # the time of the last training bar

    def __repr__(self) -> str:
        cutoff = self.schema.calendar.clock.text(self.cutoff)
        return f"<Detector: {self.model.name}, alarms above {self.threshold:.3g}, fitted up to {cutoff}>"

    def summary(self) -> Summary:
        """The `parts` of a bar that it watches, and a network's `losses` in training."""
        parts = [{"part": part.name, "kind": part.kind, "in_logs": part.log} for part in self.schema.parts]
        curve = self.reconstructor.losses
        return Summary.of(self, parts=parts, losses=loss_table({self.model.name: [curve] if curve else []}))

    @property
    def pools_symbols(self) -> bool:
        """Whether a symbol's score may depend on the others' bars."""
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


@final
class DetectorRun:
    """A fit may hand over the runs that it has `warmed` on the training bars, so that only later ones need feeding."""

    def __init__(
        self, detector: Detector, like: Panel, events: Any = None, warmed: tuple[PreparationRun, ScoreRun] | None = None
    ) -> None:
        self._detector, model, schema, symbols = detector, detector.model, detector.schema, len(like.symbols)
        schema.calendar.require_like(like)
        window = model.window_for(schema)
        self._inputs, self._scores = warmed or (
            PreparationRun(schema, like, window),
            ScoreRun(schema, detector.reconstructor, window, symbols),
        )
        self._novelty = NoveltyRun(schema, symbols) if model.novel else None
        self._crowding = Crowding(detector.held_out, symbols)
        self._reasons = Reasons(schema, (self._novelty or self._scores).checks)
        self._episodes = Episodes(symbols, model.merge)
        self._events = EventNames(detector.events)
        self.add_events(events)

    @property
    def pools_symbols(self) -> bool:
        return self._inputs.pools_symbols

    def add_events(self, events: Any) -> None:
        if events is not None:
            placed = place_events(events, self._detector.schema.calendar)
            self._events = EventNames(self._events.timeline.joined(placed))

    def skip(self, panel: Panel) -> None:
        for block in self._inputs.blocks(panel):
            self._columns(block)

    def feed(self, panel: Panel) -> pd.DataFrame:
        blocks = [self._columns(block) for block in self._inputs.blocks(panel)]
        order = np.argsort(np.concatenate([block.pop("symbol") for block in blocks]), kind="stable")
        columns = {name: np.concatenate([block.pop(name) for block in blocks])[order] for name in list(blocks[0])}
        columns |= {name: pd.array(columns[name], dtype="str") for name in ("reason", "event")}
        return panel.table(columns, np.flatnonzero(panel.time > self._detector.cutoff))

    def _columns(self, block: Prepared) -> dict[str, Array]:
        """The results for the bars after the cut-off."""
        detector = self._detector
        block = block.take(block.rows_from(EARLIEST if self._novelty else detector.watched_from))
        scores, expected = self._scores.feed(block)
        if self._novelty:
            scores = self._novelty.feed(block, expected)
        later = block.rows_from(detector.cutoff + 1)
        block, score = block.take(later), scores.score[later]
        if not self._novelty:
            score = self._crowding.feed(score, block.bars.offsets)
        impossible = block.flags.impossible >= 0
        score, alarm = np.where(impossible, IMPOSSIBLE, score), (score > detector.threshold) | impossible
        alarms, episode = np.flatnonzero(alarm), np.zeros(len(score), np.int64)
        episode[alarms] = self._episodes.feed(block.bars, alarms)
        reason, event = np.full((2, len(score)), "", object)
        if len(alarms):
            alarmed, rows = block.take(alarms), later[alarms]
            event[alarms], remarks = self._events.of(alarmed)
            reason[alarms] = np.array(self._reasons.of(alarmed, expected[rows], scores.values[rows]), object) + remarks
        columns = {"score": score, "alarm": alarm, "reason": reason, "episode": episode, "event": event}
        return {"symbol": block.bars.symbol_index} | columns | self._outputs(block)

    def _outputs(self, block: Prepared) -> dict[str, Array]:
        if not (outputs := self._detector.model.outputs):
            return {}
        rebuilt, code = self._scores.rebuilding.denoise(block.inputs)
        code = np.where(np.isnan(block.parts.values).all(1, keepdims=True), np.nan, code).astype(np.float64)
        columns = {f"code_{number}": values for number, values in enumerate(code.T, 1) if "code" in outputs}
        if "rebuilt" in outputs:
            bars = rebuilt_columns(self._detector.schema, block.parts, rebuilt)
            columns |= {f"rebuilt_{name}": values for name, values in bars.items()}
        return columns
