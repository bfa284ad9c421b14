"""Takes a fitted detector through bars, in batch or live."""

from typing import TYPE_CHECKING, Any, final

import numpy as np
import pandas as pd

from foretape.anomaly.episodes import Episodes
from foretape.anomaly.event_reasons import EventNames
from foretape.anomaly.inputs import InputRun, Prepared
from foretape.anomaly.novelty import NoveltyRun
from foretape.anomaly.parts import rebuilt_columns
from foretape.anomaly.reasons import Reasons
from foretape.anomaly.scoring import ScoreRun
from foretape.anomaly.threshold import Crowding
from foretape.core.arrays import Array
from foretape.data.clock import EARLIEST
from foretape.data.events import Timeline
from foretape.data.panel import Panel

if TYPE_CHECKING:
    from foretape.anomaly.detector import Detector

IMPOSSIBLE = 1000.0


@final
class DetectorRun:
    """A fit may hand over the runs that it has `warmed` on the training bars, so that only later ones need feeding."""

    def __init__(
        self, detector: Detector, like: Panel, events: Any = None, warmed: tuple[InputRun, ScoreRun] | None = None
    ) -> None:
        self._detector, model, schema, symbols = detector, detector.model, detector.schema, len(like.symbols)
        schema.calendar.require_like(like)
        window = model.window_for(schema)
        self._inputs, self._scores = warmed or (
            InputRun(schema, like, window),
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
            placed = Timeline.place(events, self._detector.schema.calendar)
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
