"""Tells a monitored series, such as traffic or a sensor, from a price."""

import numpy as np

from foretape.core.arrays import Array
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import DAY
from foretape.data.panel import Panel

WALK_LAGS, WALK_ERRORS = (2, 4, 16, 64), 3  # standard errors, by which a walk's variance ratios may be off
WALK_SLACK = 1.3  # and a factor more, for the bounce between bid and ask


def looks_monitored(sample: Panel, calendar: Calendar) -> bool:
    """Whether it is read many times a day, and no column is a random walk. A rate would give it alarms every day."""
    if calendar.clock.kind != "time" or calendar.spacing >= DAY:
        return False
    lags = (*WALK_LAGS, DAY // calendar.spacing)
    return not any(_is_random_walk(values, sample.symbol_index, lags) for values in sample.columns.values())


def _is_random_walk(values: Array, symbol: Array, lags: tuple[int, ...]) -> bool:
    """A variance ratio test (Lo and MacKinlay, 1988): a walk's squared changes grow in step with their lag."""
    values, symbol = values[np.isfinite(values)], symbol[np.isfinite(values)]

    def variance(lag: int) -> float:
        changes = (values[lag:] - values[:-lag])[symbol[lag:] == symbol[:-lag]]
        return float(np.mean(changes**2)) / lag

    longest = np.bincount(symbol, minlength=1).max()
    if longest < 2 or not (step := variance(1)):
        return False
    for lag in (lag for lag in lags if 2 * lag < longest):
        slack = WALK_SLACK * np.exp(WALK_ERRORS * np.sqrt(4 * (lag - 1) / (3 * longest)))
        if not step / slack < variance(lag) < step * slack:
            return False
    return True
