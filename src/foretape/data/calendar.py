"""The one source of future bar times, in training, backtests and live use alike."""

from dataclasses import dataclass, field
from typing import Literal, final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.clock import DAY, WEEK, Clock
from foretape.data.exchanges import regular_closures
from foretape.data.panel import Panel

YEARS_OF_HOLIDAYS_AHEAD = 40
MONDAY = 4 * DAY  # the first one after the epoch


def _no_days() -> Array:
    return np.empty(0, np.int64)


@final
@dataclass(frozen=True, eq=False)
class Calendar:
    """When bars regularly occur, learned from the training bars.

    `weekly` bars fall on fixed `slots` of the local week, less holidays; `spaced` ones follow each other by `spacing`.
    Days are counted from the epoch, and are stored so that a saved model does not depend on a library's tables.
    """

    clock: Clock
    rule: Literal["weekly", "spaced"]
    spacing: int
    slots: Array = field(default_factory=_no_days)  # microseconds after Monday midnight
    exchange: str | None = None
    holidays: Array = field(default_factory=_no_days)
    early_closes: Array = field(default_factory=_no_days)

    @staticmethod
    def learn(panel: Panel, exchange: str | None = None) -> "Calendar":
        gaps = np.concatenate([np.diff(panel.time[rows]) for _, rows in panel.segments()])
        spacing = int(np.median(gaps)) if len(gaps) else 1 if panel.clock.kind == "count" else DAY
        if panel.clock.kind != "date" or spacing != DAY:
            return Calendar(panel.clock, "spaced", spacing)
        times = np.unique(panel.time)
        slots, counts = np.unique((times - MONDAY) % WEEK, return_counts=True)
        slots, days = slots[counts > counts.max() / 4], times // DAY
        holidays, early = regular_closures(exchange or "XNYS", days[0] - 366, days[-1] + 366 * YEARS_OF_HOLIDAYS_AHEAD)
        passed = holidays[(holidays > days[0]) & (holidays < days[-1])]
        if exchange or (len(slots) == 5 and len(passed) and np.isin(passed, days).mean() < 0.1):
            return Calendar(panel.clock, "weekly", spacing, slots, exchange or "XNYS", holidays, early)
        return Calendar(panel.clock, "weekly", spacing, slots)

    def ahead(self, instants: Array, steps: int) -> Array:
        """The times of the next `steps` bars after each instant, shaped (instant, step)."""
        if self.rule == "spaced" or not len(instants):
            return np.asarray(instants[:, None] + self.spacing * np.arange(1, steps + 1))
        first, last = (instants.min() - MONDAY) // WEEK, (instants.max() - MONDAY) // WEEK
        weeks = np.arange(first, last + 2 * steps // len(self.slots) + 4)
        grid = (MONDAY + WEEK * weeks[:, None] + self.slots).ravel()
        grid = grid[~np.isin(grid // DAY, self.holidays)]
        return np.asarray(grid[np.searchsorted(grid, instants, "right")[:, None] + np.arange(steps)])

    @property
    def weekmask(self) -> Array:
        """Which weekdays, from Monday, have bars."""
        return np.isin(np.arange(7), self.slots // DAY) if self.rule == "weekly" else np.ones(7, bool)
