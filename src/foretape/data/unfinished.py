"""Input whose end is incomplete: a longer bar that is still being made, and prices that are not yet adjusted."""

from collections.abc import Callable

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import note, some_of
from foretape.data.panel import Panel
lazy from foretape.data.calendar.markets import learn_calendar

CALENDAR_BARS = 3000  # of each symbol, which are enough to recognise its exchange
JUDGED_BARS, LEAST_FORETOLD = 50, 0.5


def without_unfinished_period(short: Panel, periods_of: Callable[[Array, Array], Array]) -> Panel:
    """Less the latest period's bars, if the calendar says that more will come in it. Ticks follow no calendar."""
    ends = short.last_rows()
    if len(short) < 2:
        return short
    latest = periods_of(short.time[ends], short.symbol_index[ends]).max()
    recent = short.latest(CALENDAR_BARS)
    if recent.lengths.max() < 2:
        return short
    calendar, judged = learn_calendar(recent), short.latest(JUDGED_BARS)
    grid, index = calendar.after(judged, np.arange(len(judged)), 1)
    expected, symbol = grid[index, 0], judged.symbol_index
    if np.mean((expected[:-1] == judged.time[1:])[np.diff(symbol) == 0]) < LEAST_FORETOLD:
        return short
    # A symbol that did not trade on the last day is not waited for: its market's latest bar decides.
    market, is_open = calendar.market_of(short.symbols)[symbol], False
    for each in np.unique(market):
        row = [int(np.flatnonzero(market == each)[judged.time[market == each].argmax()])]
        is_open |= all(periods_of(time[row], symbol[row])[0] == latest for time in (judged.time, expected))
    if not is_open:
        return short
    is_over = periods_of(short.time, short.symbol_index) < latest
    since = short.clock.text(int(short.time[~is_over].min()))
    if not is_over.any():
        note(f"The one longer bar, from {since}, is unfinished.")
        return short
    note(f"The longer bar from {since} on is unfinished, so it is left out.")
    return short.take(np.flatnonzero(is_over))


def with_latest_adjusted(panel: Panel) -> Panel:
    """Where a symbol's last rows have a close and no adjusted one, that follows the close from its last value."""
    if not {"close", "adj_close"} <= panel.columns.keys():
        return panel
    close, adjusted = panel.columns["close"], panel.columns["adj_close"]
    if not np.isnan(adjusted[panel.last_rows()]).any():
        return panel
    adjusted, continued = adjusted.copy(), []
    for symbol, rows in panel.segments():
        known = rows.start + np.flatnonzero(np.isfinite(adjusted[rows]))
        paired = known[np.isfinite(close[known]) & (close[known] != 0)]
        if len(paired) and np.isfinite(close[later := slice(known[-1] + 1, rows.stop)]).any():
            adjusted[later] = close[later] * (adjusted[paired[-1]] / close[paired[-1]])
            continued.append(f"{panel.symbols[symbol]} after {panel.clock.text(int(panel.time[known[-1]]))}")
    if not continued:
        return panel
    note(f"The adjusted close is blank for {some_of(continued)}, so it follows the close, as if with no split since.")
    return panel.with_columns({"adj_close": adjusted})
