"""What a detector reads, chosen from the training bars: the columns, and the parts that a bar is broken into."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, final

import numpy as np

from foretape.anomaly.monitored import looks_monitored
from foretape.core.arrays import Array
from foretape.core.errors import InputError, note, require_between
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import DAY, WEEK
from foretape.data.panel import BAR_COLUMNS, Panel
from foretape.inputs.calendar import WEEKDAYS, CalendarInputs
from foretape.inputs.transform import TargetTransform

CANDLE = ("open", "high", "low", "close")
PRICES = (*CANDLE, "adj_close")
GAP, MOVE, UPPER_WICK, LOWER_WICK, RANGE = range(5)
MOST_COLUMNS = 64
MOST_SLOTS = 288
LONG_RUN, LASTING = 250, 25  # a year of daily bars, and a month
FEWEST_PEERS = 5  # symbols at one time
LEAST_VOLUME_SPREAD = 0.15  # in logs; so a volume within a factor of two of what was expected is hardly ever news
BEND = 4.0  # trailing scales, from which a change or a level is taken in logs
WIDTH_POWERS, WIDTH_OFFSET = {"wick": 0.7, "range": 0.3}, 0.1


@final
@dataclass(frozen=True)
class Part:
    """One number about a bar, in units of its trailing scale, and bent so that its tails are mild.

    A `change` is from the last value, a `level` from the trailing mean, and a `wick` or `range` from zero.
    """

    name: str
    kind: Literal["change", "level", "wick", "range"]
    log: bool
    usual: float  # the scale that a series with no moves yet is given, under logs
    least_spread: float = 0.0  # in the units of the transformed column

    def bent(self, scaled: Array) -> Array:
        if (power := WIDTH_POWERS.get(self.kind)) is None:
            return np.asarray(BEND * np.arcsinh(scaled / BEND))
        return np.asarray(2 * ((np.maximum(scaled, 0) + WIDTH_OFFSET) ** power - 0.5**power) / power)

    def unbent(self, bent: Array) -> Array:
        if (power := WIDTH_POWERS.get(self.kind)) is None:
            return np.asarray(BEND * np.sinh(bent / BEND))
        return np.asarray(np.maximum(np.maximum(bent * power / 2 + 0.5**power, 0) ** (1 / power) - WIDTH_OFFSET, 0))


@final
@dataclass(frozen=True, eq=False)
class PartSchema:
    """A candle's four columns come first and make five parts. Each other column makes one.

    Moves are also judged against those of the last `long_run` bars, and a change that outlasts `lasting` bars is
    taken for the new way of the series. A format 1 detector does neither, and has 0 for both.
    """

    columns: tuple[str, ...]
    formulas: tuple[str, ...]
    parts: tuple[Part, ...]
    calendar: Calendar
    calendar_inputs: tuple[str, ...]
    pools_symbols: bool
    long_run: int = 0
    lasting: int = 0
    is_monitored: bool = False  # read many times a day and no price, as traffic and sensors are

    @staticmethod
    def learn(
        sample: Panel, columns: tuple[str, ...], formulas: tuple[str, ...], calendar: Calendar, span: int, pools: bool
    ) -> PartSchema:
        """`sample` has the formulas' columns already, and `span` is the time that the training bars cover."""
        require_between("The number of columns", len(columns), 1, MOST_COLUMNS)
        empty = [name for name in columns if not np.isfinite(sample.column(name)).any()]
        if len(empty) == len(columns):
            raise InputError(f"{', '.join(empty)} has no values in the training bars. Train on later bars.")
        if empty:
            note(f"Left out, having no values in the training bars: {', '.join(empty)}.")
        columns = tuple(name for name in columns if name not in empty)
        candle = CANDLE if set(CANDLE) <= set(columns) else ()
        others = tuple(name for name in columns if name not in candle)
        parts = [_part(name, sample, calendar) for name in others]
        if candle:
            close = _part("close", sample, calendar)
            changes = [Part(name, "change", close.log, close.usual) for name in ("gap", "close")]
            wicks = [Part(name, "wick", close.log, close.usual) for name in ("upper wick", "lower wick")]
            parts = [*changes, *wicks, Part("range", "range", close.log, close.usual), *parts]
        calendar_inputs = _calendar_inputs(calendar, span)
        return PartSchema(
            candle + others,
            formulas,
            tuple(parts),
            calendar,
            calendar_inputs,
            pools,
            long_run=LONG_RUN,
            lasting=LASTING,
            is_monitored=not set(CANDLE) <= sample.columns.keys() and looks_monitored(sample, calendar),
        )

    def check_saved(self) -> None:
        if len(self.parts) != len(self.columns) + self.has_candle or not self.columns:
            raise InputError("its columns and parts do not match")
        require_between("long_run", self.long_run, 0, 10 * LONG_RUN)
        require_between("lasting", self.lasting, 0, 10 * LONG_RUN)

    @property
    def has_candle(self) -> bool:
        return self.columns[:4] == CANDLE

    @cached_property
    def column_parts(self) -> tuple[Part, ...]:
        """The part that says how each column is transformed."""
        return tuple(self.parts[index] for index in self.part_of_column)

    @property
    def part_of_column(self) -> list[int]:
        return [MOVE] * 3 * self.has_candle + self.moving_parts

    @property
    def column_of_part(self) -> list[int]:
        return [CANDLE.index("close")] * self.has_candle + list(range(len(self.columns)))

    @property
    def moving_parts(self) -> list[int]:
        """The part that holds each column's move. A candle's is that of its close."""
        return [MOVE, *range(RANGE + 1, len(self.parts))] if self.has_candle else list(range(len(self.parts)))

    def unbent(self, bent: Array) -> Array:
        """(row, part) values, back in units of their trailing scales."""
        return np.stack([part.unbent(bent[:, index]) for index, part in enumerate(self.parts)], 1)

    @property
    def slots(self) -> int:
        """How many times of day have a memory of their own."""
        return min(DAY // self.calendar.spacing, MOST_SLOTS) if self.calendar.clock.kind == "time" else 0

    def slot_of(self, time: Array) -> Array:
        return np.asarray(self.calendar.clock.local(time) % DAY * self.slots // DAY)


def default_columns(panel: Panel) -> tuple[str, ...]:
    """A candle, its volume and any series joined to it. Without a candle, every numeric column."""
    names = [name for name in panel.columns if name != "adj_close" or "close" not in panel.columns]
    if not set(CANDLE) <= set(names):
        return tuple(names)
    if ignored := [name for name in names if name not in BAR_COLUMNS and "." not in name]:
        note(f"Not scored: {', '.join(ignored)}. To score others, name them with -f in foretape anomalies.")
    return tuple(name for name in names if name not in ignored)


def _part(name: str, sample: Panel, calendar: Calendar) -> Part:
    values = sample.column(name)
    if name == "volume" and not (values < 0).any() and np.sum(values > 0) > np.sum(values == 0):
        # A thin market has many bars with none, and the rest still differ by factors, not amounts.
        sample = sample.with_columns({name: np.where(values > 0, values, np.nan)})
    transform = TargetTransform.learn(name, sample, calendar, 0)
    steps = np.abs(np.diff(transform.values(sample)))[np.diff(sample.symbol_index) == 0]
    steps = steps[steps > 0]
    usual = float(np.median(steps)) if transform.log and len(steps) else 0.01
    least_spread = LEAST_VOLUME_SPREAD if name == "volume" and transform.log else 0.0
    is_still = not len(steps)  # a peg has shown no sign of coming back to a level
    return Part(name, "change" if transform.is_walk or is_still else "level", transform.log, usual, least_spread)


def _calendar_inputs(calendar: Calendar, span: int) -> tuple[str, ...]:
    """Those whose cycle the training bars go through often enough to learn from."""

    def needed(name: str) -> int:
        return 2 * DAY if name.startswith("time of day") else 4 * WEEK if name in WEEKDAYS else 150 * WEEK

    return tuple(name for name in CalendarInputs(calendar).names if span >= needed(name))
