"""The run that takes fitted forecasters through bars, in batch or live."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note, some_of
from foretape.core.threads import one_blas_thread, thread_map
from foretape.data.clock import LATEST
from foretape.data.events import Timeline
from foretape.data.known_at import symbol_cohorts
from foretape.data.panel import Panel
from foretape.forecast.calibration import Calibrator
from foretape.forecast.forecasts import Forecasts
from foretape.forecast.paths.dynamics import Dynamics
from foretape.forecast.paths.requests import PathRequest
from foretape.forecast.paths.shaping import KNOTS
from foretape.forecast.paths.summaries import Summariser
from foretape.forecast.predictor import Predictor, PredictorRun
from foretape.forecast.sessions import past_the_close
from foretape.forecast.tracking import CalibratorRun
from foretape.inputs.running import InputBlock, InputRun
from foretape.inputs.schema import InputSchema
from foretape.inputs.task import Task
from foretape.io.events import place_events

BLOCK_CELLS = 600_000  # origins × steps that are worked on at once
ROWS_WORTH_THREADS = 5_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Pipeline(ABC):
    """The fitted stages from bars to quantiles."""

    schema: InputSchema
    predictor: Predictor
    calibrator: Calibrator
    events: Timeline
    cutoff: int  # the time of the last training bar
    dynamics: tuple[Dynamics, ...] = ()  # of each output's paths

    @property
    @abstractmethod
    def task(self) -> Task: ...

    @property
    @abstractmethod
    def request(self) -> PathRequest: ...

    @property
    def dynamics_by_output(self) -> tuple[Dynamics, ...]:
        """A model from before there were paths has the defaults."""
        return self.dynamics or (Dynamics(),) * self.schema.outputs

    def check_saved(self) -> None:
        if len(self.dynamics_by_output) != self.schema.outputs:
            raise InputError("its paths do not match its targets")
        self.calibrator.require_fits(self.schema)
        self.predictor.require_fits(self.schema)


@final
class ForecastRun:
    """Several forecasters that were fitted together, so that they share their inputs.

    `for_paths`, it gives what paths are drawn from: the series' own quantiles at the `KNOTS`, with no aggregate taken.
    """

    def __init__(
        self, forecasters: Sequence[Pipeline], like: Panel, events: Any = None, *, for_paths: bool = False
    ) -> None:
        self._first = first = forecasters[0]
        schema, symbols = first.schema, len(like.symbols)
        schema.calendar.require_like(like)
        self._inputs = InputRun(schema, like, first.events)
        predictors = PredictorRun(schema, symbols, symbol_cohorts(like))
        self._predicts = [predictors.start(each.predictor) for each in forecasters]
        self._task = first.task
        self._request, asked = first.request, first.task.levels
        self._aggregates = self._request.aggregates(first.task.targets, schema)
        reads_paths = not for_paths and bool(self._aggregates or self._request.columns)
        self._levels = KNOTS if for_paths else tuple(sorted({*asked, *KNOTS})) if reads_paths else asked
        self._summarisers = [
            Summariser(each.request, asked, each.dynamics_by_output) for each in forecasters if reads_paths
        ]
        self._calibrators = [
            CalibratorRun(each.calibrator, self._levels, symbols, schema.pools_symbols, first.cutoff)
            for each in forecasters
        ]
        self.add_events(events)

    @property
    def pools_symbols(self) -> bool:
        return self._first.schema.pools_symbols

    def add_events(self, events: Any) -> None:
        if events is None:
            return
        schema = self._first.schema
        newer, learned = place_events(events, schema.calendar), schema.event_names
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

        Origins from a little before the cut-off on are always worked out, since their errors calibrate later bands.
        """
        task, schema, cutoff = self._task, self._first.schema, self._first.cutoff
        ends = np.full(len(panel.symbols), LATEST)
        if last_only:
            ends[panel.lengths > 0], since = panel.time[panel.last_rows()], LATEST
        since, warm_from = cutoff if since is None else max(since, cutoff), cutoff - self._first.calibrator.warm_up
        parts: list[list[Forecasts]] = [[] for _ in self._predicts]
        for block in panel.blocks(BLOCK_CELLS // schema.horizon):
            is_end = block.time == ends[block.symbol_index]
            origins = np.flatnonzero(is_end | (block.time >= warm_from))
            inputs = self._inputs.feed(block, origins)
            kept = is_end[origins] | (block.time[origins] >= since)
            rows = origins[kept]
            keys = block.symbol_index[rows], block.time[rows], inputs.times[inputs.time_index[kept]]
            units = inputs.last[kept], inputs.tangent[kept], inputs.bounds[kept]
            for part, change in zip(parts, self._changes(inputs, kept), strict=True):
                if self._request.until_close:
                    change[past_the_close(schema.calendar, block, keys[0], keys[2])] = np.nan
                made = Forecasts(task.targets, self._levels, schema.targets, *keys, *units, change, self._aggregates)
                part.append(made)
            for part, summariser in zip(parts, self._summarisers, strict=False):
                part[-1] = summariser.summarised(part[-1])
        return [Forecasts.joined(part) for part in parts]

    def _changes(self, inputs: InputBlock, kept: Array) -> list[Array]:
        """Each forecaster's quantiles at the `kept` origins."""

        def change(at: int) -> Array:
            return np.asarray(self._calibrators[at].feed(inputs, self._predicts[at](inputs))[kept])

        forecasters = range(len(self._predicts))
        if len(forecasters) == 1 or len(inputs.panel) < ROWS_WORTH_THREADS:
            return list(map(change, forecasters))
        with one_blas_thread():
            return thread_map(change, forecasters)
