"""`event_response`: the measured curve, with the learned one beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.errors import InputError, note, require_between
from foretape.core.plotting import Plottable
from foretape.data.calendar.markets import learn_calendar
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.event_study.learned import LEAD, learned_response
from foretape.event_study.measured import measure
from foretape.forecast.model import MOST_STEPS, Forecaster, Model, can_fit
from foretape.inputs.events import event_rows
from foretape.inputs.task import series_name
from foretape.inputs.transform import TargetTransform
from foretape.io.events import place_events
from foretape.io.reading import as_panel

CLEAR_MARGIN = 1.6  # of many offsets one is likely to miss zero by chance, so words need a wider interval
MOST_KINDS = 100
MOST_CASES = 20_000_000  # events × offsets


@final
@dataclass(frozen=True, eq=False, repr=False)
class EventResponse(Plottable):
    """`table` has `event, target, offset, response, low, high, count, learned, unit, note, dates`.

    The `unit` is `share` (0.5 is 50% above normal) or `points`. The bounds are a 95% interval.

    Attributes:
        table: A row for each event, target and offset.
        peaks: The largest response of each target to each event.
        sentences: The same in words.

    Example:
        >>> peaks = ft.event_response(bars, ft.option_expiries(bars)).peaks
    """

    table: pd.DataFrame

    @property
    def peaks(self) -> pd.DataFrame:
        """The row of the largest response, for each kind of event and target that has a clear one."""
        return pd.concat(_peak(rows) for _, rows in self.table.groupby(["event", "target"], sort=False))

    @property
    def sentences(self) -> list[str]:
        """The largest response to each kind of event, in words."""
        return [_sentence(rows) for _, rows in self.table.groupby(["event", "target"], sort=False)]

    def __repr__(self) -> str:
        return "\n".join(self.sentences)


def event_response(
    bars: Any,
    events: Any,
    *,
    target: str | Sequence[str] = "price",
    before: int = 5,
    after: int = 20,
    model: Model | Forecaster | None = None,
    calendar: str | None = None,
) -> EventResponse:
    """The average response to each kind of event, pooled over symbols, net of drift and of unaffected symbols.

    With a `model`, fitted or not, what it learned stands beside the measurement.

    Parameters:
        bars: A table of bars, or anything that `read` takes.
        events: A table from `read_events`, or a file of events.
        target: What responds: `price`, `volume`, `range`, a column or a formula; or several of these.
        before: How many bars before the event are shown.
        after: How many bars after it.
        model: A forecasting model.
        calendar: The trading calendar's name. By default it is worked out from the bars.

    Example:
        >>> table = ft.event_response(bars, ft.option_expiries(bars), target="volume", after=5).table
    """
    if not isinstance(model, Model | Forecaster | None):
        raise InputError(f"model is {model!r:.60}; give a forecaster, such as ft.HAR(), or None.")
    require_between("before", before, 0, MOST_STEPS)
    require_between("after", after, 0, MOST_STEPS - LEAD)
    panel, offsets = as_panel(bars), np.arange(-before, after + 1)
    targets = [target] if isinstance(target, str) else list(dict.fromkeys(target))
    days = model.schema.calendar if isinstance(model, Forecaster) else learn_calendar(panel, calendar)
    days.require_like(panel)
    timeline = place_events(events, days)
    if isinstance(model, Forecaster):
        timeline = model.events.joined(timeline)
    rows = _rows_by_kind(timeline, panel, len(offsets))
    if isinstance(model, Model):
        model = replace(model, target=targets, horizon=after + LEAD, calendar=calendar)
        if can_fit(model, panel):
            model = model.fit(panel, events=timeline)
        else:
            note(f"The bars are too few to fit {model.name}, so no learned response is shown.")
            model = None
    outputs = {transform.name: transform for transform in model.schema.targets} if model else {}
    names = dict(zip(targets, map(series_name, targets), strict=True))
    transforms = {
        t: outputs.get(name) or TargetTransform.learn(name, panel, days, after + LEAD) for t, name in names.items()
    }
    tables = []
    for kind, mine in rows.items():
        learned = (
            dict(zip(outputs, learned_response(model, panel, timeline, kind, mine, offsets).T, strict=True))
            if model
            else {}
        )
        for name, transform in transforms.items():
            found = measure(panel, days, transform, mine, offsets)
            bounded = np.isfinite(found.low)
            curves = {"response": found.response, "low": found.low, "high": found.high}
            curves = {key: np.where(np.isfinite(curve), curve, np.nan) for key, curve in curves.items()}
            curves["learned"] = learned.get(transform.name, np.full(len(offsets), np.nan))
            table = pd.DataFrame({key: np.expm1(curve) if transform.log else curve for key, curve in curves.items()})
            table.insert(3, "count", found.events)
            keys = pd.DataFrame({"event": kind, "target": name, "offset": offsets})
            unit = "share" if transform.log else "points"
            notes = np.where(bounded, "", "too few events")
            tables.append(keys.join(table).assign(unit=unit, note=notes, dates=found.dates))
    return EventResponse(pd.concat(tables, ignore_index=True))


def _rows_by_kind(timeline: Timeline, panel: Panel, offsets: int) -> dict[str, np.ndarray]:
    kinds = sorted(set(timeline.kinds))
    if not kinds:
        raise InputError("There are no events to study. Give a file of them with --events or --schedule.")
    require_between("The number of kinds of event", len(kinds), 1, MOST_KINDS)
    rows = {kind: found for kind in kinds if len(found := event_rows(timeline, kind, panel))}
    if not rows:
        raise InputError("No event falls within these bars. Check the events' dates and symbols.")
    if missing := [kind for kind in kinds if kind not in rows]:
        note(f"No {' or '.join(missing[:5])} event falls within these bars.")
    require_between("The number of events times offsets", max(map(len, rows.values())) * offsets, 1, MOST_CASES)
    return rows


def _peak(rows: pd.DataFrame) -> pd.DataFrame:
    """The row of the largest clear response, if there is one."""
    response = rows["response"]
    margin = np.where(response > 0, response - rows["low"], rows["high"] - response)
    clear = rows[response.abs() > CLEAR_MARGIN * margin]
    return clear.loc[clear["response"].abs().nlargest(1).index]


def _sentence(rows: pd.DataFrame) -> str:
    first, count, dates = rows.iloc[0], int(rows["count"].max()), int(rows["dates"].max())
    cases = f"{count:,} event{'s' * (count != 1)}" + f" on {dates:,} date{'s' * (dates != 1)}" * (dates < count)
    opening = f"{first['target']} around {first['event']} ({cases})"
    if rows["low"].isna().all():
        return f"{opening}: too few events to tell a response from chance."
    if (found := _peak(rows)).empty:
        return f"{opening}: no clear response."
    peak = found.iloc[0]
    form = "+.1%" if peak["unit"] == "share" else "+.4g"
    size, low, high = (format(peak[key], form) for key in ("response", "low", "high"))
    clear = f"{opening}: {size} at offset {peak['offset']:+d} (95% interval {low} to {high})."
    # The interval widens with the offset, so the largest clear response need not be the whole of it.
    later = rows[rows["offset"] >= peak["offset"]]
    furthest = later.loc[(later["response"] * np.sign(peak["response"])).idxmax()]
    if abs(furthest["response"] - peak["response"]) > (peak["high"] - peak["low"]) / 2:
        return f"{clear} It goes on to {furthest['response']:{form}} at offset {furthest['offset']:+d}, less surely."
    if peak["offset"] == rows["offset"].max() > 0:
        return f"{clear} The window ends there, and a longer one may show more."
    return clear
