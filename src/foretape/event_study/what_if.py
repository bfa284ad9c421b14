"""`what_if`: the forecast with and without an event."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.errors import InputError, note, some_of, suggestion
from foretape.core.plotting import with_plot
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.forecast.forecasts import quantile_name
from foretape.forecast.model import Forecaster
from foretape.inputs.known import without_future_rows
from foretape.io.events import place_events
from foretape.io.reading import as_panel


def what_if(fitted: Forecaster, bars: Any, suppose: str | Sequence[str], *, events: Any = None) -> pd.DataFrame:
    """The forecast table without the supposed events, each `EVENT@DATE`, and beside it `with_q10` and so on.

    They befall every symbol. `effect` is the change in the quantile nearest the median.

    Parameters:
        fitted: A forecaster that was fitted with events of the supposed kinds.
        bars: A table of bars, or anything that `read` takes.
        suppose: One event or several, such as `"earnings@2024-04-25"`.
        events: A table from `read_events`, or a file of events.

    Example:
        >>> past = pd.DataFrame({"date": bars["time"][::60], "event": "earnings"})
        >>> fitted = ft.HAR(target="volume").fit(bars, events=ft.read_events(past, scheduled=True))
        >>> effect = ft.what_if(fitted, bars, "earnings@2013-11-06")["effect"]
    """
    if not isinstance(fitted, Forecaster):
        raise InputError("A what-if needs a fitted forecaster, such as ft.Auto().fit(bars, events=events).")
    panel = as_panel(bars)
    supposed = place_events(None, fitted.schema.calendar)
    for text in [suppose] if isinstance(suppose, str) else suppose:
        supposed = supposed.joined(_supposed(text, fitted, without_future_rows(panel, fitted.model.known)))
    real = fitted.events.joined(place_events(events, fitted.schema.calendar))
    clashes = set(zip(supposed.kinds, supposed.at.tolist(), strict=True))
    others = real.take(np.flatnonzero([key not in clashes for key in zip(real.kinds, real.at.tolist(), strict=True)]))
    without, with_them = (replace(fitted, events=case).forecast(panel) for case in (others, others.joined(supposed)))
    middle = quantile_name(min(fitted.model.levels, key=lambda level: abs(level - 0.5)))
    beside = with_them[[*map(quantile_name, fitted.model.levels), *fitted.request.columns]].add_prefix("with_")
    kinds = [kind for kind in fitted.schema.kinds if kind.name in supposed.kinds]
    for output, transform in enumerate(fitted.schema.targets):
        idle = [kind.name for kind in kinds if not kind.moves[:, output : output + 1].any()]
        if idle and not fitted.calibrator.shrinkage[output]:
            note(
                f"Past {some_of(idle)} events moved {transform.name} in no direction that is clear of chance, "
                "so they change only its band."
            )
    return with_plot(without.join(beside).assign(effect=with_them[middle] - without[middle]), panel)


def _supposed(text: str, fitted: Forecaster, panel: Panel) -> Timeline:
    kind, _, when = (part.strip() for part in text.rpartition("@"))
    if not kind:
        raise InputError(f"--what-if is {text!r}; give EVENT@DATE, such as earnings@2024-04-25.")
    calendar, kinds = fitted.schema.calendar, {known.name.lower(): known.name for known in fitted.schema.kinds}
    if kind.lower() not in kinds:
        way_out = suggestion(kind, kinds.values()) if kinds else "Give past ones with --events or --schedule."
        raise InputError(f"The model has learned nothing about {kind!r} events. {way_out}")
    wall = calendar.clock.local(np.array([calendar.clock.instant(when, "The date of --what-if")]))
    at = place_events(pd.DataFrame({"date": replace(calendar.clock, zone=None).stamps(wall)}), calendar).at
    end = int(calendar.after(panel, panel.last_rows(), fitted.model.horizon)[0].max())
    if at[0] > end:
        raise InputError(f"{when} is after the last forecast bar, {calendar.clock.text(end)}. Lengthen --horizon.")
    # It is foretold only to symbols whose bars end before it, or it would pass for a schedule that has run out.
    symbols = tuple(panel.symbols[symbol] for symbol, _ in panel.segments())
    known, at = np.minimum(panel.time[panel.last_rows()], at[0]), at.repeat(len(symbols))
    return Timeline((kinds[kind.lower()],) * len(at), symbols, at, known, np.full(len(at), np.nan), at, at)
