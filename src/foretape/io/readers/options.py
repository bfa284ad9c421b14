"""What a user may say about a file, where it cannot speak for itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import final

import pandas as pd

from foretape.core.errors import InputError, suggestion

CHOICES = {"date_order": ("dmy", "mdy", "ymd"), "decimal": (".", ","), "repeats": ("first", "last", "keep")}


@final
@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Columns are named by their header, in any letter case, or by their position from 1."""

    symbol: str | Sequence[str] | None = None
    time: str | Sequence[str] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # our name to the file's
    tz: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    repeats: str | None = None
    sheet: str | None = None
    resample: str | None = None
    skip_bad: bool = False

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"--{name.replace('_', '-')} is {value!r}; give {' or '.join(map(repr, choices))}.")
        if self.tz is not None:
            object.__setattr__(self, "tz", known_zone(self.tz))


def listed(names: str | Sequence[str] | None) -> list[str]:
    """The columns of an option that takes several, with commas between them."""
    return [part.strip() for part in names.split(",")] if isinstance(names, str) else [str(n) for n in names or ()]


@lru_cache(maxsize=64)
def known_zone(name: str) -> str:
    """A zone's name, as pandas spells it."""
    try:
        return str(pd.DatetimeIndex([], tz=name).tz)
    except LookupError, ValueError, TypeError, OSError:
        from zoneinfo import available_timezones

        zones = {zone.lower(): zone for zone in sorted(available_timezones())}
        if str(name).lower() in zones:
            return zones[name.lower()]
        hint = suggestion(str(name), zones.values())
        raise InputError(f"There is no time zone {name!r}; name one like America/New_York. {hint}") from None
