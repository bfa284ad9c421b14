"""What all anomaly models have in common: what they read, their alarm settings, and how they are fitted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from foretape.anomaly.context import BarContext
from foretape.anomaly.detector import Detector, DetectorRun
from foretape.anomaly.inputs import FormulaColumns, PreparationRun, Prepared
from foretape.anomaly.parts import WARM_UP
from foretape.anomaly.reconstructor import Reconstructor
from foretape.anomaly.schema import FEWEST_PEERS, PartSchema, default_columns
from foretape.anomaly.scoring import ScoreRun
from foretape.anomaly.settings import DetectorSettings
from foretape.anomaly.threshold import Tail
from foretape.core.errors import InputError
from foretape.core.formula_text import pinned
from foretape.core.plotting import with_plot
from foretape.data.calendar.markets import learn_calendar
from foretape.data.panel import Panel
from foretape.io.events import place_events
from foretape.io.reading import as_panel

FEWEST_BARS = 30
HOLDOUT_SHARE = 0.25
MOST_HOLDOUT_ROWS = 100_000
MOST_SAMPLE_CELLS = 25_000_000  # of the inputs; a larger training set is sampled
MOST_SCHEMA_ROWS = 200_000
MOST_KEPT_SCORES = 20_000


@dataclass(frozen=True, kw_only=True)
class AnomalyModel(DetectorSettings, ABC):
    """A frozen description of a detector. `fit` returns a new fitted object and leaves this one as it is.

    `inputs` are columns or formulas; the default is the bars themselves. Alarms go off on `rate` of the ordinary
    bars, or above a manual `threshold`, and those up to `merge` bars apart form one episode. With `novel`, a bar
    scores only by how far it goes beyond all that its symbol has shown. `outputs` may name `code` and `rebuilt`.
    """

    @abstractmethod
    def learn(self, schema: PartSchema, train: BarContext, holdout: BarContext) -> Reconstructor:
        """Fit on the training bars. The holdout may say when to stop."""

    def fit(self, bars: Any, *, events: Any = None, until: Any = None) -> Detector:
        """Fit on all the bars, or on those before `until`. The latest quarter of them sets the threshold."""
        panel = as_panel(bars)
        if until is not None:
            panel = panel.between(stop=panel.clock.instant(until, "The end of training"))
        return self._fitted(panel.reordered(panel.content_order()), events)[0]

    def fit_and_score(self, panel: Panel, end: int, events: Any = None) -> tuple[Detector, pd.DataFrame]:
        """`fit` on the bars before `end`, then `predict`, but going through those bars only once."""
        ordered = panel.reordered(panel.between(stop=end).content_order())
        detector, warmed = self._fitted(ordered.between(stop=end), events)
        if detector.keeps_records:  # its records go back further than the fit has scored
            return detector, detector.predict(panel)
        table = DetectorRun(detector, ordered, warmed=warmed).feed(ordered.between(end))
        rows = np.argsort(pd.Index(panel.symbols).get_indexer(table["symbol"]), kind="stable")
        return detector, with_plot(table.iloc[rows].reset_index(drop=True), panel)

    def _fitted(self, panel: Panel, events: Any) -> tuple[Detector, tuple[PreparationRun, ScoreRun]]:
        longest = int(panel.lengths.argmax())
        if panel.lengths[longest] < FEWEST_BARS:
            raise InputError(
                f"{panel.symbols[longest]} has {panel.lengths[longest]} bars to train on; a detector needs "
                f"{FEWEST_BARS}. Supply more history, or end training later."
            )
        schema, held_from = self._schema(panel), _holdout_start(panel)
        window = self.window_for(schema)
        inputs = PreparationRun(schema, panel, window)
        train, holdout, held_blocks = self._samples(inputs, panel, held_from)
        reconstructor = self.learn(schema, train, holdout)
        scoring = ScoreRun(schema, reconstructor, window, len(panel.symbols))
        scores = np.concatenate([scoring.feed(block)[0].score for block in held_blocks])
        scores = np.sort(scores[np.isfinite(scores)])
        kept = scores[np.linspace(0, len(scores) - 1, min(len(scores), MOST_KEPT_SCORES)).round().astype(int)]
        timeline = place_events(events, schema.calendar)
        model, cutoff = replace(self, inputs=tuple(map(pinned, self.inputs))), int(panel.time.max())
        detector = Detector(model, schema, reconstructor, kept, Tail.learn(kept), timeline, held_from, cutoff)
        return detector, (inputs, scoring)

    def _schema(self, panel: Panel) -> PartSchema:
        calendar, sample = learn_calendar(panel, self.calendar), _latest_of_some_symbols(panel)
        formulas = tuple(pinned(text) for text in self.inputs if text not in panel.columns)
        computed = FormulaColumns(formulas, sample)
        named = tuple(dict.fromkeys([*(text for text in self.inputs if text in panel.columns), *computed.names]))
        pools = self.uses_peers and np.unique(panel.time, return_counts=True)[1].mean() >= FEWEST_PEERS - 0.5
        columns, span = named or default_columns(panel), int(np.ptp(panel.time))
        return PartSchema.learn(computed.feed(sample), columns, formulas, calendar, span, bool(pools))

    def _samples(
        self, run: PreparationRun, panel: Panel, held_from: int
    ) -> tuple[BarContext, BarContext, list[Prepared]]:
        """Samples of the training and the held-out bars to learn from, and all the held-out bars."""
        rng, train, holdout, held_blocks = np.random.default_rng(self.seed), [], [], []
        for block in run.blocks(panel):
            inputs, is_held = block.inputs, block.bars.time >= held_from
            share = MOST_SAMPLE_CELLS / (len(panel) * sum(array.shape[1] for array in inputs))
            usable = np.isfinite(inputs.bar).any(1) & (rng.random(len(is_held)) < share)
            train.append(inputs.take(np.flatnonzero(usable & ~is_held)))
            holdout.append(inputs.take(np.flatnonzero(usable & is_held)))
            if is_held.any():
                held_blocks.append(block.take(np.flatnonzero(is_held)))
        samples = BarContext.joined(train), BarContext.joined(holdout)
        if min(len(sample.bar) for sample in samples) < 3:
            raise InputError(
                f"After a warm-up of {WARM_UP} known values, {len(samples[0].bar)} bars are left to fit on and "
                f"{len(samples[1].bar)} to set the threshold. Supply more history, or end training later."
            )
        return *samples, held_blocks


def _holdout_start(panel: Panel) -> int:
    """The time from which training bars are held out: the latest quarter, less in a long history."""
    warm = np.concatenate([panel.time[rows][WARM_UP:] for _, rows in panel.segments()])
    count = int(min(HOLDOUT_SHARE * len(warm), max(MOST_HOLDOUT_ROWS, 50 * len(panel.symbols))))
    return int(np.partition(warm, -count)[-count])


def _latest_of_some_symbols(panel: Panel) -> Panel:
    """Enough bars to choose each column's transform, in stretches that are long enough for any formula."""
    stride = -(-int(panel.lengths.clip(0, MOST_SCHEMA_ROWS).sum()) // MOST_SCHEMA_ROWS)
    chosen = range(int(panel.lengths.argmax()) % stride, len(panel.symbols), stride)
    return panel.take(np.concatenate([np.arange(*panel.offsets[s : s + 2])[-MOST_SCHEMA_ROWS:] for s in chosen]))
