"""Columns and event values that know too much.

A leak that was made before the file was written passes every truncation test.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, distinct
from foretape.data.calendar.markets import learn_calendar
from foretape.data.panel import BAR_COLUMNS, Panel
from foretape.io.events import place_events

# Each is the return from the close of one bar ahead to that of another.
SPANS = (*((0, last) for last in (1, 2, 3, 5, 10, 20, 60)), *((first, first + 1) for first in range(1, 21)))
PAST_RETURNS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 40, 60, 120)
LEAST_CORRELATION = 0.2
LEAST_Z = 5.5  # some 80 correlations are tried for each column
FEWEST_SPARE_BARS = 15
MOST_ROWS = 100_000


class Foresight(NamedTuple):
    z: float
    correlation: float
    column: str
    form: str  # what was tested, such as `the change in oil`
    span: tuple[int, int]

    def __str__(self) -> str:
        first, last = self.span
        bars = f"of the bar {last} ahead" if first else f"over the next {last} bars" if last > 1 else "of the next bar"
        return (
            f"{self.form} has a rank correlation of {self.correlation:+.2f} with the return {bars}"
            ", beyond what past prices explain. Check when its values became known"
        )


def supplied_columns(panel: Panel) -> list[str]:
    """The columns besides the bars' own. There are none to judge without a price."""
    return [name for name in panel.columns if name not in BAR_COLUMNS] if _has_price(panel) else []


def event_values(panel: Panel, events: Any) -> dict[str, Array]:
    """For each kind of event that has values, a column that holds each on the first bar that a model may read it."""
    if events is None or not _has_price(panel):
        return {}
    timeline, columns = place_events(events, learn_calendar(panel)), {}
    for kind in sorted(set(timeline.kinds)):
        column, by_symbol = np.full(len(panel), np.nan), timeline.rows_by_symbol(kind, panel.symbols)
        for symbol, rows in panel.segments():
            own = by_symbol[symbol][np.isfinite(timeline.value[by_symbol[symbol]])]
            bars = rows.start + np.searchsorted(panel.time[rows], timeline.published[own])
            is_inside = (bars > rows.start) & (bars < rows.stop)  # all earlier events would land on the first bar
            column[bars[is_inside]] = timeline.value[own[is_inside]]
        if np.isfinite(column).any():
            columns[kind] = column
    return columns


def find_event_foresight(panel: Panel, values: dict[str, Array]) -> list[Foresight]:
    """`find_foresight` for the columns of `event_values`."""
    kinds = {f"the value of the {kind} events": kind for kind in values}
    own = {name: column for name, column in panel.columns.items() if name in BAR_COLUMNS}
    found = find_foresight(replace(panel, columns=own | {label: values[kind] for label, kind in kinds.items()}))
    return [sign._replace(column=kinds[sign.column]) for sign in found]


def find_foresight(panel: Panel) -> list[Foresight]:
    """For each supplied column that tracks later returns too well to be believed, its strongest sign of that."""
    if not (names := supplied_columns(panel)):
        return []
    if len(panel) > MOST_ROWS:  # whole symbols rather than a few bars of each
        kept = np.flatnonzero(panel.offsets[:-1] < MOST_ROWS)
        panel = panel.take(np.arange(panel.offsets[kept[-1] + 1])[-2 * MOST_ROWS :])
    price = panel.column("price")
    close = panel.columns.get("close", price)

    def change(values: Array, first: int, last: int) -> Array:
        before, after = (_shifted(values, panel, bars) for bars in (first, last))
        return np.asarray(after / before - 1 if np.mean(values <= 0) < 0.03 else after - before)

    with np.errstate(all="ignore"):
        future = _ranks([change(price, *span) for span in SPANS], panel)
        # A price that bounces or reverts is foretold by its own past, and so by any honest indicator of it.
        inside_bar = [panel.columns[name] / close for name in ("open", "high", "low") if name in panel.columns]
        past = _ranks([price, panel.time, *inside_bar, *(change(price, -bars, 0) for bars in PAST_RETURNS)], panel)
        past = np.column_stack([np.nan_to_num(past), np.ones(len(panel))])
        found = []
        for name in names:
            values = panel.columns[name]
            forms = {"{}": values, "the change in {}": change(values, -1, 0), "{} over the close": values / close}
            signs = [
                Foresight(*_partial(form, future[:, place], past, panel.time, span), name, label.format(name), span)
                for label, form in zip(forms, _ranks(list(forms.values()), panel).T, strict=True)
                for place, span in enumerate(SPANS)
            ]
            if strong := [sign for sign in signs if sign.z >= LEAST_Z and abs(sign.correlation) >= LEAST_CORRELATION]:
                found.append(max(strong, key=lambda sign: abs(sign.correlation)))
    return found


def _has_price(panel: Panel) -> bool:
    return "close" in panel.columns or "adj_close" in panel.columns


def _shifted(values: Array, panel: Panel, bars: int) -> Array:
    """Each row's value so many bars later, within its symbol."""
    rows = np.arange(len(values)) + bars
    inside = (rows >= panel.offsets[panel.symbol_index]) & (rows < panel.offsets[panel.symbol_index + 1])
    return np.where(inside, values[rows.clip(0, len(values) - 1)], np.nan)


def _ranks(columns: list[Array], panel: Panel) -> Array:
    """Ranks within each symbol, from −0.5 to 0.5."""
    table = pd.DataFrame(np.column_stack(columns)).replace([np.inf, -np.inf], np.nan).groupby(panel.symbol_index)
    return np.asarray((table.rank() - 0.5) / table.transform("count") - 0.5)


def _partial(x: Array, y: Array, controls: Array, time: Array, span: tuple[int, int]) -> tuple[float, float]:
    """The correlation of what the controls leave of x and y, after its size in standard errors."""
    known = np.isfinite(x) & np.isfinite(y)
    if known.sum() < FEWEST_SPARE_BARS + controls.shape[1]:
        return 0.0, 0.0
    pair, controls = np.column_stack([x[known], y[known]]), controls[known]
    left = pair - controls @ np.linalg.lstsq(controls.T @ controls, controls.T @ pair)[0]
    sizes = np.sqrt((left**2).mean(0))
    if sizes.min() < 0.01:  # nothing is left, as of a constant or a copy of the price
        return 0.0, 0.0
    correlation = float((left[:, 0] * left[:, 1]).mean() / sizes.prod())
    if abs(correlation) < LEAST_CORRELATION:
        return 0.0, correlation
    # Symbols move together and long returns overlap, so only separate stretches of time count as evidence.
    cases = (len(distinct(time[known])) - controls.shape[1]) / (span[1] - span[0]) - 3
    return float(np.arctanh(min(abs(correlation), 1 - 1e-9)) * np.sqrt(max(cases, 0))), correlation
