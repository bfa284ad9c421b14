"""Bar times. Inside foretape a time is an instant: an int64 of microseconds (UTC if zoned), or a bar number."""

from dataclasses import dataclass
from typing import Any, Literal, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
EARLIEST = np.iinfo(np.int64).min // 2
LATEST = np.iinfo(np.int64).max // 2


def all_midnight(wall: Array) -> bool:
    """In blocks, to stop early; and by division, which NumPy does several times faster than a remainder."""
    blocks = (wall[start : start + 65_536] for start in range(0, len(wall), 65_536))
    return all((block // DAY * DAY == block).all() for block in blocks)


@final
@dataclass(frozen=True)
class Clock:
    """How a table tells time: by bar number, by date, or by time of day in an optional zone."""

    kind: Literal["count", "date", "time"]
    zone: str | None = None

    @staticmethod
    def read(times: pd.Series) -> tuple[Clock, Array]:
        """The clock of a `time` column, and its instants."""
        if pd.api.types.is_integer_dtype(times):
            return Clock("count"), times.to_numpy(np.int64)
        instants = pd.DatetimeIndex(times).as_unit("us").asi8
        if times.dt.tz is not None:
            return Clock("time", str(times.dt.tz)), instants
        return Clock("date" if all_midnight(instants) else "time"), instants

    def check_saved(self) -> None:
        try:
            pd.DatetimeIndex([], tz=self.zone)
        except LookupError, ValueError, TypeError, OSError:
            raise InputError(f"its time zone, {self.zone!r}, is unknown") from None

    def require_like(self, other: Clock) -> None:
        """Refuse bars whose instants cannot be compared with those of the training bars, which had this clock."""
        if self != other:
            raise InputError(f"The model was fitted on bars with {self}, but these have {other}. Fit it on these bars.")

    def __str__(self) -> str:
        if self.kind == "time":
            return f"times in {self.zone}" if self.zone else "times in no zone"
        return "plain dates" if self.kind == "date" else "no dates"

    def stamps(self, instants: Array) -> Any:
        """Instants as the values of a `time` column."""
        if self.kind == "count":
            return instants
        naive = instants.view("datetime64[us]")
        return naive if self.zone is None else pd.DatetimeIndex(naive, tz="UTC").tz_convert(self.zone)

    def local(self, instants: Array) -> Array:
        """Instants as microseconds on the local wall clock."""
        if self.zone in (None, "UTC"):
            return instants
        return np.asarray(self.stamps(instants.ravel()).tz_localize(None).asi8).reshape(instants.shape)

    def from_local(self, wall: Array) -> Array:
        """The inverse of `local`. A repeated hour means its first pass; a skipped one, the moment after it."""
        if self.zone is None:
            return wall
        naive = pd.DatetimeIndex(wall.ravel().view("datetime64[us]"))
        zoned = naive.tz_localize(self.zone, ambiguous=np.ones(len(naive), bool), nonexistent="shift_forward")
        return np.asarray(zoned.as_unit("us").asi8).reshape(wall.shape)

    def instant(self, when: Any, name: str = "The date") -> int:
        """A user's date, time or bar number. Text must start with the year, since 01/02/2020 is ambiguous."""
        try:
            if self.kind == "count":
                return int(when)
            is_text = isinstance(when, str | int)
            stamp = pd.to_datetime(str(when), format="ISO8601") if is_text else pd.Timestamp(when)
            micros = int(stamp.as_unit("us").asm8.view(np.int64))
        except ValueError, TypeError, AttributeError, OverflowError:
            wanted = "a bar number, as these bars have no dates" if self.kind == "count" else "a date like 2017-01-31"
            raise InputError(f"{name} is {when!r}; give {wanted}.") from None
        if stamp.tz is None:
            return int(self.from_local(np.array([micros]))[0])
        return micros if self.zone else self.instant(stamp.tz_localize(None))

    def text(self, instant: int) -> str:
        """One instant in ISO form, in local time."""
        if self.kind == "count":
            return str(instant)
        stamp = pd.Timestamp(self.stamps(np.array([instant], np.int64))[0])
        return str(stamp.date().isoformat() if self.kind == "date" and instant % DAY == 0 else stamp.isoformat())
