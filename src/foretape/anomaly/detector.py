"""A fitted detector, and the run that takes it through bars in batch or live."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, final

import numpy as np
import pandas as pd

from foretape.anomaly.alarms import Episodes, threshold_for
from foretape.anomaly.inputs import InputRun, no_inputs
from foretape.anomaly.novelty import NoveltyRun
from foretape.anomaly.parts import Parts, rebuilt_columns
from foretape.anomaly.reasons import EventNames, Reasons
from foretape.anomaly.rebuilder import Rebuilder
from foretape.anomaly.recipe import Recipe
from foretape.anomaly.scoring import ScoreRun, Scores
from foretape.anomaly.surroundings import Inputs
from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.modelfile import Savable, require_shape
from foretape.core.plotting import with_plot
from foretape.data.live import Stream
from foretape.data.panel import Panel
from foretape.data.reading import as_panel
from foretape.data.timeline import Timeline
from foretape.features.trailing import Previous

if TYPE_CHECKING:
    from foretape.anomaly.model import AnomalyModel

ADJUSTABLE = ("rate", "threshold", "merge", "outputs")
Rows = TypeVar("Rows", Parts, Inputs, Scores)


@final
@dataclass(frozen=True, eq=False)
class Detector(Savable):
    """What `AnomalyModel.fit` returns. It has seen no bar after `cutoff`, and scores no bar up to it."""

    model: "AnomalyModel"
    recipe: Recipe
    rebuilder: Rebuilder
    held_out: Array  # the scores of the latest training bars, in order
    events: Timeline
    watched_from: int  # the time from which errors are followed, to learn each symbol's habits
    cutoff: int  # the time of the last training bar

    @property
    def pools_symbols(self) -> bool:
        """Whether a symbol's score may depend on the others' bars."""
        from foretape.features.computing import Features  # it loads TA-Lib

        return self.recipe.pools_symbols or Features(self.model.inputs).pools_symbols

    def check_saved(self) -> None:
        require_shape("held_out", self.held_out, (None,))
        if not len(self.held_out):
            raise InputError("it has no held-out scores")
        self.rebuilder.check_fits(self.recipe, no_inputs(self.recipe, self.model.window_for(self.recipe)))

    @cached_property
    def threshold(self) -> float:
        """A score above this raises an alarm."""
        if self.model.threshold is not None:
            return float(self.model.threshold)
        if self.model.novel:  # its scores are mostly zero, so there is no tail to extend
            return float(np.quantile(self.held_out, 1 - self.model.rate))
        return threshold_for(self.held_out, self.model.rate)

    def adjusted(self, **settings: Any) -> "Detector":
        """The same detector with another `rate`, `threshold`, `merge` or `outputs`. Nothing is fitted again."""
        if fixed := [name for name in settings if name not in ADJUSTABLE]:
            raise InputError(f"{fixed[0]} cannot change in a fitted detector. Leave it out, or fit again.")
        if "rate" in settings:
            settings.setdefault("threshold", None)
        return replace(self, model=replace(self.model, **settings))

    def predict(self, bars: Any, *, events: Any = None) -> pd.DataFrame:
        """Each bar after the cut-off: `symbol, time, score, alarm, reason, episode, event`, then any `outputs`."""
        panel = as_panel(bars)
        return with_plot(DetectorRun(self, panel, events).feed(panel), panel)

    def stream(self, history: Any, *, events: Any = None) -> Stream:
        """Live scores: each `update` gives that bar's rows of `predict`."""
        return Stream(lambda panel: DetectorRun(self, panel, events), history)


class _Judged(NamedTuple):
    """What is known of some rows of a block."""

    rows: Array
    parts: Parts
    inputs: Inputs
    expected: Array
    scores: Scores


@final
class DetectorRun:
    def __init__(self, detector: Detector, like: Panel, events: Any = None) -> None:
        self._detector, recipe, symbols = detector, detector.recipe, len(like.symbols)
        recipe.calendar.clock.require_like(like.clock)
        window = detector.model.window_for(recipe)
        self._inputs = InputRun(recipe, like, window)
        self._rebuilding = detector.rebuilder.start(recipe, no_inputs(recipe, window))
        self._scores = ScoreRun(recipe, symbols)
        self._novelty = NoveltyRun(recipe, self._scores.checks, symbols) if detector.model.novel else None
        self._reasons = Reasons(recipe, (self._novelty or self._scores).checks)
        self._episodes = Episodes(symbols, detector.model.merge)
        self._earlier_times = Previous(symbols, 1), Previous(symbols, 1)
        self._events = EventNames(detector.events)
        self.add_events(events)

    @property
    def pools_symbols(self) -> bool:
        return self._inputs.pools_symbols

    def add_events(self, events: Any) -> None:
        if events is not None:
            placed = Timeline.place(events, self._detector.recipe.calendar)
            self._events = EventNames(self._events.timeline.joined(placed))

    def skip(self, panel: Panel) -> None:
        for block in panel.blocks(self._inputs.block_rows):
            self._results(block, wanted=False)

    def feed(self, panel: Panel) -> pd.DataFrame:
        symbols, results = [], []
        for block in panel.blocks(self._inputs.block_rows):
            symbols.append(block.symbol_index[block.time > self._detector.cutoff])
            results.append(self._results(block, wanted=True))
        order = np.argsort(np.concatenate(symbols), kind="stable")
        columns = {name: np.concatenate([each.pop(name) for each in results])[order] for name in list(results[0])}
        columns |= {name: pd.array(columns[name], dtype="str") for name in ("reason", "event")}
        return panel.table(columns, np.flatnonzero(panel.time > self._detector.cutoff))

    def scores_from(self, panel: Panel, start: int) -> Array:
        """The known scores from a time on, with no alarms: what the threshold is set on."""
        blocks = panel.blocks(self._inputs.block_rows)
        scores = np.concatenate([self._judge(block, start).scores.score for block in blocks])
        return np.asarray(scores[np.isfinite(scores)])

    def _judge(self, block: Panel, start: int) -> _Judged:
        parts, inputs = self._inputs.feed(block)
        surprises, lengths = self._scores.streaks(parts, block.time, block.offsets)
        rows = np.flatnonzero(block.time >= self._detector.watched_from)
        offsets, parts, inputs = rows.searchsorted(block.offsets), _taken(parts, rows), _taken(inputs, rows)
        errors, expected = self._rebuilding.judge(inputs)
        scores = self._scores.feed(parts, errors, (surprises[rows], lengths[rows]), offsets)
        if self._novelty:
            scores = self._novelty.feed(parts, expected, scores, block.time[rows], offsets)
        kept = np.flatnonzero(block.time[rows] >= start)
        return _Judged(rows[kept], _taken(parts, kept), _taken(inputs, kept), expected[kept], _taken(scores, kept))

    def _results(self, block: Panel, *, wanted: bool) -> dict[str, Array]:
        detector = self._detector
        rows, parts, inputs, expected, scores = self._judge(block, detector.cutoff + 1)
        alarm = (scores.score > detector.threshold) | (scores.impossible >= 0)
        alarms, episode = np.flatnonzero(alarm), np.zeros(len(rows), np.int64)
        episode[alarms] = self._episodes.feed(block, rows[alarms])
        times = [block.time[:, None].astype(np.float64)]
        for earlier in self._earlier_times:
            times.append(earlier.feed(times[-1], block.offsets))
        if not wanted:
            return {}
        reason, event = np.full(len(rows), "", object), np.full(len(rows), "", object)
        if len(alarms):
            reason[alarms] = self._reasons.of(alarms, parts, expected, scores)
        for alarmed in alarms.tolist() if len(self._events.timeline) else ():
            now, before, earlier_still = (column[rows[alarmed], 0] for column in times)
            symbol = block.symbols[block.symbol_index[rows[alarmed]]]
            # A date alone does not say whether news came before or after the close.
            for place, span in (("on", (before, now)), ("the bar after", (earlier_still, before))):
                if not event[alarmed] and (names := self._events.between(symbol, *span)):
                    event[alarmed], reason[alarmed] = names, f"{reason[alarmed]} ({place} {names})"
        columns = {"score": scores.score, "alarm": alarm, "reason": reason, "episode": episode, "event": event}
        return columns | self._outputs(parts, inputs)

    def _outputs(self, parts: Parts, inputs: Inputs) -> dict[str, Array]:
        if not (outputs := self._detector.model.outputs):
            return {}
        rebuilt, code = self._rebuilding.denoise(inputs)
        code = np.where(np.isnan(parts.values).all(1, keepdims=True), np.nan, code).astype(np.float64)
        columns = {f"code_{number}": values for number, values in enumerate(code.T, 1) if "code" in outputs}
        if "rebuilt" in outputs:
            columns |= {f"rebuilt_{n}": v for n, v in rebuilt_columns(self._detector.recipe, parts, rebuilt).items()}
        return columns


def _taken(arrays: Rows, rows: Array) -> Rows:
    return arrays if len(rows) == len(arrays[0]) else type(arrays)(*(array.take(rows, 0) for array in arrays))
