"""What a forecast from the last bar needs to be current: the targets' latest values, and the known columns' next."""

from typing import Any

import numpy as np

from foretape.core.errors import InputError, note, some_of
from foretape.data.panel import Panel
from foretape.forecast.forecasts import Forecasts
from foretape.forecast.running import Pipeline
from foretape.inputs.known import KnownRun
from foretape.inputs.schema import InputSchema
from foretape.inputs.transform import is_formula, series_of
from foretape.io.events import place_events


def require_known_ahead(fitted: Pipeline, whole: Panel, events: Any, forecasts: Forecasts) -> None:
    """A guess at a planned value would give a narrow band about a case that may never occur."""
    made = forecasts.take(np.flatnonzero(~np.isnan(forecasts.change[:, 0, :, 0]).all(1)))
    for column in fitted.schema.known:
        run = KnownRun(column, whole)
        run.know(fitted.events.joined(place_events(events, fitted.schema.calendar)))
        for symbol, times in zip(made.symbol, made.times, strict=True):
            if len(missing := times[np.isnan(run.values_at(symbol, times))]):
                raise InputError(
                    f"{column.name} is known ahead, but {whole.symbols[symbol]} has no value of it for {len(missing)} "
                    f"of the next {len(times)} bars, first for {whole.clock.text(int(missing[0]))}. "
                    f"Add a row for each future bar, with {column.name} alone filled in."
                )


def note_stale_targets(schema: InputSchema, panel: Panel) -> None:
    for name in (target.name for target in schema.targets if not is_formula(target.name, panel)):
        is_known, stale = np.isfinite(series_of(name, panel)), []
        for symbol, rows in panel.segments():
            if not is_known[rows.stop - 1] and len(times := panel.time[rows][is_known[rows]]):
                stale.append(f"{panel.symbols[symbol]} after {panel.clock.text(int(times[-1]))}")
        if stale:
            note(f"{name} is blank for {some_of(stale)}, so its forecast goes on from that older value.")
