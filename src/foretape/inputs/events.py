"""Events as model inputs. An origin sees an event's date once it is known, and its value once it is published."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel, offsets_of
from foretape.core.errors import InputError, note, some_of
from foretape.core.modelfile import require_shape
from foretape.data.clock import EARLIEST
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.inputs.input import BAR_BEFORE, FLAG, RESPONSE, Input

MOST_KINDS = 12
EVENT_FLAGS = 3  # for its own bar and the two after it
KNOTS = (2, 4, 8, 14, 24, 40, 64, 96, 136, 184, 240, 320, 420)  # ages at which the response may bend
FEWEST_KNOTS = 3
REACH = 0.7  # of the usual gap between events, over which an effect is traced
NEVER = 30_000  # the age before any event


@final
@dataclass(frozen=True, eq=False)
class EventKind:
    """A kind of event that occurs in the training bars. Its effect is traced up to the age of the last knot."""

    name: str
    knots: tuple[int, ...]
    value_centre: float
    value_spread: float  # zero if it has no values that differ
    # (age, target): a walk's abnormal move on each bar from the event's own on, in logs or else in usual changes
    moves: Array = field(default_factory=lambda: np.zeros((0, 0)))

    @staticmethod
    def learn_all(events: Timeline, panel: Panel) -> tuple[EventKind, ...]:
        """The commonest kinds first. Their dates and values settle a tie, so that no number depends on a name."""
        found = {name: _gaps_and_values(events, name, panel) for name in sorted(set(events.kinds))}
        ranked = sorted(
            (name for name in found if found[name][0]), key=lambda name: (-len(found[name][0]), found[name])
        )
        if unused := [name for name in found if name not in ranked[:MOST_KINDS]]:
            is_crowded = len(ranked) > MOST_KINDS
            reason = f"only the {MOST_KINDS} commonest kinds are" if is_crowded else "none is in the training bars"
            note(f"The events {some_of(unused)} are not used: {reason}.")
        return tuple(EventKind._learn(name, *found[name]) for name in ranked[:MOST_KINDS])

    @staticmethod
    def _learn(name: str, gaps: list[int], values: list[float]) -> EventKind:
        reach = max(int(REACH * np.median(gaps)), KNOTS[FEWEST_KNOTS - 1])
        centre, spread = (float(np.mean(values)), float(np.std(values))) if values else (0.0, 0.0)
        differ = np.ptp([*values, centre]) > 1e-12 * abs(centre)
        return EventKind(name, tuple(knot for knot in KNOTS if knot <= reach), centre, spread if differ else 0.0)

    def check_saved(self) -> None:
        if len(self.knots) < FEWEST_KNOTS or (np.diff([0, *self.knots, NEVER]) <= 0).any():
            raise InputError("its knots are too few, or out of order")
        require_shape("An event's moves", self.moves, (None, None), kind="f")

    @cached_property
    def shapes(self) -> Array:
        """For each age up to the last, which stands for all later ones: the flags, then overlapping triangles."""
        ages, peaks = np.arange(self.knots[-1] + 1), np.eye(len(self.knots))[1:-1]
        flags = [ages == age for age in range(EVENT_FLAGS)]
        return np.column_stack([*flags, *(np.interp(ages, self.knots, peak) for peak in peaks)]).astype(np.float32)

    @property
    def past_inputs(self) -> list[Input]:
        return self._shape_inputs + [Input("event", self.name)] * bool(self.value_spread)

    def ahead_inputs(self, summed: bool) -> list[Input]:
        """A walk adds up an event's effect on each bar, so it needs the shapes `summed` since the origin."""
        inputs = self._shape_inputs + [replace(each, summed=True) for each in self._shape_inputs if summed]
        inputs += [replace(each, by_value=True) for each in inputs if self.value_spread]
        return [*inputs, Input("event", self.name, BAR_BEFORE)]

    @property
    def _shape_inputs(self) -> list[Input]:
        flags = [Input("event", self.name, FLAG, age) for age in range(EVENT_FLAGS)]
        return flags + [Input("event", self.name, RESPONSE, knot) for knot in self.knots[1:-1]]


def event_rows(events: Timeline, kind: str, panel: Panel) -> Array:
    """The bars that events of one kind belong to, in rising order."""
    by_symbol, rows = events.rows_by_symbol(kind, panel.symbols), [np.empty(0, np.int64)]
    for symbol, mine in panel.segments():
        at, time = events.at[by_symbol[symbol]], panel.time[mine]
        rows.append(mine.start + np.searchsorted(time, at[(at >= time[0]) & (at <= time[-1])]))
    return np.unique(np.concatenate(rows))


def _gaps_and_values(events: Timeline, name: str, panel: Panel) -> tuple[list[int], list[float]]:
    """Of one kind's events within each symbol's bars: the bars until the next one or the end, and the values."""
    by_symbol, gaps, values = events.rows_by_symbol(name, panel.symbols), [], []
    for symbol, rows in panel.segments():
        mine, time = by_symbol[symbol], panel.time[rows]
        mine = mine[(events.at[mine] >= time[0]) & (events.at[mine] <= time[-1])]
        gaps += np.diff([*np.searchsorted(time, events.at[mine]), len(time)]).tolist()
        published = events.value[mine[events.published[mine] <= time[-1]]]
        values += published[np.isfinite(published)].tolist()
    return gaps, values


@final
class EventRun:
    """One kind's inputs. Their first columns are the flags."""

    def __init__(self, kind: EventKind, symbols: tuple[str, ...], spacing: int, summed: bool) -> None:
        self._kind, self._symbols, self._spacing, self._summed = kind, symbols, spacing, summed
        self._state = np.tile(np.array([EARLIEST, EARLIEST, NEVER]), (len(symbols), 1))  # last bar, last event, age
        self._widths = len(kind.past_inputs), len(kind.ahead_inputs(summed))

    def know(self, events: Timeline) -> None:
        by_symbol = events.rows_by_symbol(self._kind.name, self._symbols)
        rows = np.concatenate(by_symbol)
        value = np.nan_to_num((events.value[rows] - self._kind.value_centre) / (self._kind.value_spread or 1)).clip(
            -5, 5
        )
        starts = offsets_of([len(part) for part in by_symbol])
        self._events = starts, events.at[rows], events.known[rows], events.published[rows], value

    def feed(self, panel: Panel, origins: Array, next_times: Array) -> tuple[Array, Array, Array]:
        """Past and ahead inputs, and the kind's moves summed from each origin to each step.

        `next_times` holds one more step than the horizon, for the flag of the bar before.
        """
        past = np.zeros((len(panel), self._widths[0]), np.float32)
        ahead = np.zeros((len(origins), next_times.shape[1] - 1, self._widths[1]), np.float32)
        ages, moves = np.empty(ahead.shape[:2], np.int32), self._kind.moves
        settings, time = (self._kind.shapes, self._spacing, self._summed), np.array(panel.time)
        _fill((past, ahead, ages), time, panel.offsets, origins, next_times, self._events, self._state, settings)
        return past, ahead, np.pad(moves, ((0, 1), (0, 0))).take(ages, 0, mode="clip").cumsum(1)


@kernel
def _fill(
    filled: tuple[Array, Array, Array],
    time: Array,
    offsets: Array,
    origins: Array,
    next_times: Array,
    events: tuple[Array, Array, Array, Array, Array],
    state: Array,
    settings: tuple[Array, int, bool],
) -> None:
    (starts, at, known, published, values), (shapes, spacing, summed) = events, settings
    past, ahead, ages = filled
    oldest, count = shapes.shape[0] - 1, shapes.shape[1]
    block, asked, sums = count * (1 + summed), 0, np.zeros((2, count))
    for symbol in range(len(offsets) - 1):
        first, stop = starts[symbol], starts[symbol + 1]
        passed = first
        for row in range(offsets[symbol], offsets[symbol + 1]):
            now, (before, latest, age) = time[row], state[symbol]
            while passed < stop and at[passed] <= now:
                passed += 1
            coming = passed
            age = min(age + 1, NEVER)
            if coming > first and at[coming - 1] != latest:
                # An event from before the first bar, or one that is told late, is aged by the clock.
                latest = at[coming - 1]
                age = 0 if EARLIEST < before < latest else min((now - latest) // spacing, NEVER)
            state[symbol, 0], state[symbol, 1], state[symbol, 2] = now, latest, age
            out_by_now = coming - 1
            while out_by_now >= first and published[out_by_now] > now:
                out_by_now -= 1
            # While the latest event's value is awaited, an earlier one's counts only on the bar that brings it.
            is_shown = out_by_now >= first and (out_by_now == coming - 1 or published[out_by_now] > before)
            value = values[out_by_now] if is_shown else 0.0
            for shape in range(count):
                past[row, shape] = shapes[min(age, oldest), shape]
            if past.shape[1] > count:
                past[row, -1] = value * (age < oldest)
            if asked == len(origins) or origins[asked] != row:
                continue
            sums[:] = 0
            for step in range(next_times.shape[1]):
                age += 1
                while coming < stop and at[coming] <= next_times[asked, step]:
                    if known[coming] <= now:
                        age, value = 0, 0.0
                    coming += 1
                if age == 0 and step:
                    ahead[asked, step - 1, -1] = 1
                if step == ahead.shape[1]:
                    break
                ages[asked, step] = age
                out, root = ahead[asked, step], np.sqrt(step + 1)
                for shape in range(count):
                    size = shapes[min(age, oldest), shape]
                    sums[0, shape] += size
                    sums[1, shape] += size * value
                    for by_value in range(1 + (len(out) > 1 + block)):
                        out[by_value * block + shape] = size * value if by_value else size
                        if summed:
                            out[by_value * block + count + shape] = sums[by_value, shape] / root
            asked += 1
