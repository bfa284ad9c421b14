"""A fitted forecaster, and the run that takes it through bars in batch or live."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, final

import numpy as np
import pandas as pd

from foretape.core.errors import InputError, note, require_between, some_of
from foretape.core.modelfile import Savable, require_shape
from foretape.core.plotting import with_plot
from foretape.data.clock import LATEST
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.forecast.calibration import LEVELS, Calibrator, CalibratorRun
from foretape.forecast.forecasts import Forecasts
from foretape.forecast.predictor import Pass, Predictor
from foretape.inputs.known import stream_with_known, without_future_rows
from foretape.inputs.running import InputRun
from foretape.inputs.scaling import WARM_UP
from foretape.inputs.schema import InputSchema
from foretape.io.reading import as_panel
from foretape.live.stream import Stream
from foretape.stats.seasons import MOST_SLOTS

if TYPE_CHECKING:
    from foretape.forecast.model import Model

BLOCK_CELLS = 600_000  # origins × steps that are worked on at once


@final
@dataclass(frozen=True, eq=False)
class Forecaster(Savable):
    """What `Model.fit` returns. It has seen no bar after `cutoff`, and it keeps the events that it was given."""

    model: Model
    schema: InputSchema
    predictor: Predictor
    calibrator: Calibrator
    events: Timeline
    cutoff: int  # the time of the last training bar

    def forecast(self, bars: Any, *, events: Any = None) -> pd.DataFrame:
        """The forecast from each symbol's last bar: `symbol, target, origin, step, time`, then the quantiles."""
        whole = as_panel(bars)
        panel = without_future_rows(whole, self.model.known)
        latest = panel.time[panel.last_rows()]
        if early := [panel.symbols[s] for s in np.flatnonzero(latest < self.cutoff)]:
            note(f"The bars of {some_of(early)} end before the training cut-off, {panel.clock.text(self.cutoff)}.")
        run = ForecastRun([self], whole, events)
        (forecasts,) = run.advance(panel, last_only=True)
        run.note_empty_schedules(panel)
        table = forecasts.table(panel)
        cold = np.isnan(forecasts.change[:, 0, :, 0]).any(1)
        if names := some_of([panel.symbols[symbol] for symbol in forecasts.symbol[cold]]):
            message = (
                f"A forecast needs {WARM_UP} known values of its target; {cold.sum()} symbols have fewer ({names})."
            )
            if table.empty:
                raise InputError(f"{message} Supply more history.")
            note(message)
        return with_plot(table, panel)

    def predict(self, bars: Any, *, events: Any = None) -> pd.DataFrame:
        """The forecast from every bar from the training cut-off on. None of them is in-sample."""
        panel = as_panel(bars)
        return with_plot(ForecastRun([self], panel, events).feed(without_future_rows(panel, self.model.known)), panel)

    def stream(self, history: Any, *, events: Any = None) -> Stream:
        """Live forecasts: each `update` gives that bar's rows of `predict`."""

        def start(like: Panel, panel: Panel) -> ForecastRun:
            run = ForecastRun([self], like, events)
            run.note_empty_schedules(panel)
            return run

        return stream_with_known(start, history, self.model.known)

    def refit(self, bars: Any, *, events: Any = None) -> Forecaster:
        """A cheap refit on newer bars: the networks go on from their weights, and the inputs stay as they are."""
        known = self.events.joined(Timeline.place(events, self.schema.calendar))
        return self.model.fit(bars, events=known, warm=self)

    def check_saved(self) -> None:
        schema, shape = self.schema, (self.schema.horizon, self.schema.outputs)
        require_shape("The calibrator's trust", self.calibrator.trust, shape[1:], kind="f")
        require_shape("The calibrator's drift", self.calibrator.drift, shape, kind="f")
        require_shape("The calibrator's shape", self.calibrator.shape, (*shape, len(LEVELS)), kind="f")
        for position, transform in enumerate(schema.transforms):
            require_shape(
                "A transform's growth", transform.growth, (schema.horizon * (position < schema.outputs),), kind="f"
            )
            require_between("A period", min(transform.periods, default=1), 1, MOST_SLOTS)
        self.predictor.require_fits(schema)


@final
class ForecastRun:
    """Several forecasters that were fitted together, so that they share their inputs."""

    def __init__(self, forecasters: Sequence[Forecaster], like: Panel, events: Any = None) -> None:
        self._first = first = forecasters[0]
        schema, symbols = first.schema, len(like.symbols)
        schema.calendar.require_like(like)
        self._inputs = InputRun(schema, like, first.events)
        through = Pass(schema, symbols)
        self._predicts = [through.start(each.predictor) for each in forecasters]
        self._calibrators = [
            CalibratorRun(each.calibrator, first.model.levels, symbols, schema.pools_symbols) for each in forecasters
        ]
        self.add_events(events)

    @property
    def pools_symbols(self) -> bool:
        return self._first.schema.pools_symbols

    def add_events(self, events: Any) -> None:
        if events is None:
            return
        schema = self._first.schema
        newer, learned = Timeline.place(events, schema.calendar), schema.told
        if strange := sorted({*newer.kinds} - {*learned, *self._inputs.events.kinds}):
            way_out = (
                f"It knows {', '.join(learned)}; name them in an event column." if learned else "Fit it with them."
            )
            note(f"The model has learned nothing about {some_of(strange)} events, and ignores them. {way_out}")
        self._inputs.know(self._inputs.events.joined(newer))

    def note_empty_schedules(self, panel: Panel) -> None:
        """A forecast takes a schedule that has run out for one without events, so the user must hear of it."""
        events, ends = self._inputs.events, np.full(len(panel.symbols), LATEST)
        ends[panel.lengths > 0] = panel.time[panel.last_rows()]
        for kind in self._first.schema.kinds:
            by_symbol = zip(panel.symbols, ends, events.rows_by_symbol(kind.name, panel.symbols), strict=True)
            scheduled = [
                (name, end, rows) for name, end, rows in by_symbol if (events.known[rows] < events.at[rows]).any()
            ]
            if over := [name for name, end, rows in scheduled if events.at[rows[-1]] <= end < LATEST]:
                names = some_of(over)
                note(
                    f"The schedule has no future {kind.name} dates for {names}, so none is expected. Add the next ones."
                )

    def skip(self, panel: Panel) -> None:
        self.advance(panel, since=LATEST)

    def feed(self, panel: Panel) -> pd.DataFrame:
        return self.advance(panel)[0].table(panel)

    def advance(self, panel: Panel, *, since: int | None = None, last_only: bool = False) -> list[Forecasts]:
        """Each forecaster's forecasts from the origins `since` a time on, or from each symbol's last bar.

        Origins from the cut-off on are always worked out, since their errors calibrate later bands.
        """
        model, schema, cutoff = self._first.model, self._first.schema, self._first.cutoff
        ends = np.full(len(panel.symbols), LATEST)
        if last_only:
            ends[panel.lengths > 0], since = panel.time[panel.last_rows()], LATEST
        parts: list[list[Forecasts]] = [[] for _ in self._predicts]
        for block in panel.blocks(BLOCK_CELLS // schema.horizon):
            is_end = block.time == ends[block.symbol_index]
            origins = np.flatnonzero(is_end | (block.time >= cutoff))
            inputs = self._inputs.feed(block, origins)
            kept = slice(None) if since is None else is_end[origins] | (block.time[origins] >= since)
            rows = origins[kept]
            keys = block.symbol_index[rows], block.time[rows], inputs.times[inputs.time_index[kept]], inputs.last[kept]
            for part, predict, calibrator in zip(parts, self._predicts, self._calibrators, strict=True):
                change = calibrator.feed(inputs, predict(inputs))[kept]
                part.append(Forecasts(model.targets, model.levels, schema.targets, *keys, change))
        return [Forecasts.joined(part) for part in parts]
