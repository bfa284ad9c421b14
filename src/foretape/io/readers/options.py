"""What a user may say about a file, where it cannot speak for itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import final

from foretape.core.errors import InputError
from foretape.data.dates import known_zone
from foretape.data.names import column_name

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
    encoding: str | None = None
    resample: str | None = None
    skip_bad: bool = False
    used: tuple[str, ...] = ()  # names that the task reads, its target's first: they stay columns, and keep their names
    categories: Sequence[str] = ()  # columns of words to keep, as numbers

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"--{name.replace('_', '-')} is {value!r}; give {' or '.join(map(repr, choices))}.")
        if self.tz is not None:
            object.__setattr__(self, "tz", known_zone(self.tz))
        object.__setattr__(self, "used", tuple(map(column_name, self.used)))
        try:
            "x".encode(self.encoding or "utf-8")
        except LookupError, ValueError:
            raise InputError(f"--encoding is {self.encoding!r}; give one such as utf-8, cp1252 or big5.") from None


def listed(names: str | Sequence[str] | None) -> list[str]:
    """The columns of an option that takes several, with commas between them."""
    return [part.strip() for part in names.split(",")] if isinstance(names, str) else [str(n) for n in names or ()]
