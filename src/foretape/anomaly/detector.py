"""A fitted detector, and the run that takes it through bars in batch or live."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.anomaly.checks import Scores
from foretape.anomaly.episodes import Episodes, MarketEpisodes
from foretape.anomaly.event_reasons import EventNames
from foretape.anomaly.inputs import PreparationRun, Prepared, no_inputs
from foretape.anomaly.novelty import MONITORED_MARGIN, NOVEL_THRESHOLD, NoveltyRun
from foretape.anomaly.pacing import Crowding, Habituation
from foretape.anomaly.parts import reconstructed_columns
from foretape.anomaly.reasons import Reasons
from foretape.anomaly.reconstructor import Reconstructor
from foretape.anomaly.schema import PartSchema
from foretape.anomaly.scoring import ScoreRun
from foretape.anomaly.settings import USUAL_RATE, DetectorSettings
from foretape.anomaly.threshold import Tail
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
    tail: Tail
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
        if self.model.novel:
            return NOVEL_THRESHOLD
        return self.tail.threshold(self.model.rate or USUAL_RATE, self.held_out)

    @property
    def monitors(self) -> bool:
        """Whether it watches a series such as traffic, with no rate or threshold to keep to."""
        model = self.model
        return self.schema.is_monitored and model.rate is None and model.threshold is None and not model.novel

    @property
    def keeps_records(self) -> bool:
        return self.model.novel or self.monitors

    def adjusted(self, **settings: Any) -> Detector:
        """The same detector with another `rate`, `threshold`, `merge`, `novel` or `outputs`, without a new fit."""
        if fixed := [name for name in settings if name not in ADJUSTABLE]:
            raise InputError(f"{fixed[0]} cannot change in a fitted detector. Leave it out, or fit again.")
        if "rate" in settings:
            settings.setdefault("threshold", None)
        if settings.get("novel", self.model.novel) != self.model.novel:  # the two kinds of score have different units
            settings = {"rate": None, "threshold": None} | settings
        return replace(self, model=replace(self.model, **settings))

    def predict(self, bars: Any, *, events: Any = None) -> pd.DataFrame:
        """Bars after the cut-off: `symbol, time, score, alarm, reason, episode, event, scope`, and any `outputs`."""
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
        self._novelty = NoveltyRun(schema, symbols) if detector.keeps_records else None
        self._crowding, self._habituation = Crowding(detector.tail, symbols), Habituation(detector.threshold, symbols)
        self._reasons = Reasons(schema, self._scores.checks + (self._novelty.checks if self._novelty else ()))
        self._episodes, self._market_episodes = Episodes(symbols, model.merge), MarketEpisodes(model.merge)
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
        columns |= {name: pd.array(columns[name], dtype="str") for name in ("reason", "event", "scope")}
        return panel.table(columns, np.flatnonzero(panel.time > self._detector.cutoff))

    def _columns(self, block: Prepared) -> dict[str, Array]:
        """The results for the bars after the cut-off."""
        detector = self._detector
        block = block.take(block.rows_from(EARLIEST if self._novelty else detector.watched_from))
        scores, expected = self._scores.feed(block)
        records = self._novelty and self._novelty.feed(block, expected, scores.values[:, : expected.shape[1]])
        later = block.rows_from(detector.cutoff + 1)
        block, expected = block.take(later), expected[later]
        score, values = self._paced(block, scores.take(later), records and records.take(later))
        impossible = block.flags.impossible >= 0
        score, alarm = np.where(impossible, IMPOSSIBLE, score), (score > detector.threshold) | impossible
        is_market = values[:, self._scores.shock_checks[-1]] > detector.threshold
        is_market &= alarm & ~impossible
        episode = np.zeros(len(score), np.int64)
        for episodes, chosen in ((self._episodes, alarm & ~is_market), (self._market_episodes, is_market)):
            episode[chosen] = episodes.feed(block.bars, np.flatnonzero(chosen))
        reason, event, scope = np.full((3, len(score)), "", object)
        if len(alarms := np.flatnonzero(alarm)):
            alarmed = block.take(alarms)
            event[alarms], remarks = self._events.of(alarmed)
            reasons = self._reasons.of(alarmed, expected[alarms], values[alarms], is_market[alarms])
            reason[alarms] = np.array(reasons, object) + remarks
            scope[alarms] = np.where(is_market[alarms], "market", "symbol")
        columns = {"score": score, "alarm": alarm, "reason": reason, "episode": episode, "event": event, "scope": scope}
        return {"symbol": block.bars.symbol_index} | columns | self._outputs(block)

    def _paced(self, block: Prepared, scores: Scores, records: Scores | None) -> Scores:
        """The score that is held against the threshold, and the results of the checks that gave it."""
        if records is None:  # a crisis crowds the scores, and must not shrink its own crashes
            shock = scores.values[:, self._scores.shock_checks].max(1)
            others = self._crowding.feed(scores.score, block.bars.offsets)
            return scores._replace(score=np.where(scores.score == shock, shock, np.maximum(others, shock)))
        if self._detector.model.novel:
            return Scores(records.score, np.hstack([np.zeros_like(scores.values), records.values]))
        usual = self._habituation.feed(scores.score, block.bars.offsets)
        by_records = records.score * self._detector.threshold / MONITORED_MARGIN
        is_record = (usual <= self._detector.threshold)[:, None]
        values = np.hstack([scores.values * ~is_record, records.values * is_record])
        return Scores(np.maximum(usual, by_records), values)

    def _outputs(self, block: Prepared) -> dict[str, Array]:
        if not (outputs := self._detector.model.outputs):
            return {}
        rebuilt, code = self._scores.reconstruction.denoise(block.inputs)
        code = np.where(np.isnan(block.parts.values).all(1, keepdims=True), np.nan, code).astype(np.float64)
        columns = {f"code_{number}": values for number, values in enumerate(code.T, 1) if "code" in outputs}
        if "rebuilt" in outputs:
            bars = reconstructed_columns(self._detector.schema, block.parts, rebuilt)
            columns |= {f"rebuilt_{name}": values for name, values in bars.items()}
        return columns
