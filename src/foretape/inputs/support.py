"""The values that a target can take next: its bounds, and the chance that it is exactly zero."""

from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import DAY
from foretape.data.panel import Panel
from foretape.inputs.transform import TargetTransform
from foretape.stats.seasons import bars_a_day, positions
from foretape.stats.trailing import RunningCount
from foretape.stats.zeros import ZeroChances

WEEKDAYS = 7
OUTWARDS = np.array([-1, 1])  # from the lower bound, and from the upper
# The least chance of a zero that is forecast. A price's few zeros are bad prints. In points zeros are values like any
# other, which the band allows for already, so only near certainty adds anything.
LEAST_CHANCE, LEAST_OF_A_WALK, LEAST_IN_POINTS = 0.05, 0.15, 0.9


@final
class Support:
    """One target's. A bound gives way, for a symbol, at the first value beyond it."""

    def __init__(self, transform: TargetTransform, calendar: Calendar, like: Panel, flags: int) -> None:
        self._transform, self._calendar = transform, calendar
        self._bounds, symbols = np.array(transform.bounds_on(like)), len(like.symbols)
        self._beyond = RunningCount(symbols, 2)
        self._has_weekdays = calendar.clock.kind != "count" and calendar.spacing <= DAY
        self._periods = sorted({bars_a_day(calendar), *transform.periods} - {0, WEEKDAYS * self._has_weekdays})
        self._slots = WEEKDAYS * self._has_weekdays + sum(self._periods)
        self._firsts, self._has_had_zeros = np.cumsum([0, *self._periods]).tolist(), False
        self._zeros = ZeroChances(symbols, self._slots + flags, min(self._periods, default=0))

    def bounds(self, raw: Array, panel: Panel, origins: Array) -> Array:
        """Shaped (origin, 2), in the target's own units; infinite where there is none."""
        is_beyond = OUTWARDS * raw[:, None] > OUTWARDS * self._bounds
        passed = self._beyond.feed(np.where(is_beyond, 1.0, np.nan), panel.offsets)[origins]
        return np.where(passed, OUTWARDS * np.inf, self._bounds)

    def zero_chances(
        self, raw: Array, panel: Panel, origins: Array, times: Array, time_index: Array, flags: tuple[Array, Array]
    ) -> Array:
        """Shaped (origin, step). `flags` are those of each row, and of the bars at `times[time_index]`."""
        self._has_had_zeros = self._has_had_zeros or bool((raw == 0).any())
        now = self._causes(self._slots_of(panel.time), flags[0])
        if not self._has_had_zeros:  # as for most series, which then need no look at the bars ahead
            self._zeros.feed(raw, now, panel.offsets, origins[:0], np.empty((0, 0, 0), np.int32))
            return np.zeros(time_index.shape, np.float32)
        ahead = self._slots_of(times)[time_index]
        chances = self._zeros.feed(raw, now, panel.offsets, origins, self._causes(ahead, flags[1]))
        transform = self._transform
        least = LEAST_IN_POINTS if not transform.log else LEAST_OF_A_WALK if transform.is_walk else LEAST_CHANCE
        return np.where(chances >= least, chances, 0)

    def _slots_of(self, times: Array) -> Array:
        position, firsts = positions(self._calendar, times), self._firsts
        slots = [first + position % period for first, period in zip(firsts, self._periods, strict=False)]
        if self._has_weekdays:
            slots.append(firsts[-1] + self._calendar.wall(times) // DAY % WEEKDAYS)
        return np.array(slots, np.int32).reshape(len(slots), len(times)).T

    def _causes(self, slots: Array, flags: Array) -> Array:
        if not flags.shape[-1]:
            return np.ascontiguousarray(slots)
        numbers = np.arange(self._slots, self._slots + flags.shape[-1], dtype=np.int32)
        return np.ascontiguousarray(np.concatenate([slots, np.where(flags, numbers, -1)], -1))
