"""Exchanges' regular holidays. Surprise closures are left out, since nobody knew them ahead."""

from functools import lru_cache

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError, suggestion


@lru_cache(maxsize=64)
def regular_closures(exchange: str, first_day: int, last_day: int) -> tuple[Array, Array]:
    """The holidays and the early closes between two days, all counted from the epoch."""
    import exchange_calendars

    if exchange not in (names := exchange_calendars.get_calendar_names()):
        raise InputError(f"There is no calendar {exchange!r}. {suggestion(exchange, names)}")
    calendar = exchange_calendars.get_calendar(exchange, start="2024-01-08", end="2024-01-12")
    bounds = [pd.Timestamp(np.datetime64(int(day), "D")) for day in (first_day, last_day)]

    def days(rules: list[object]) -> Array:
        found = [rule.holidays(*bounds).to_numpy("datetime64[D]") for rule in rules if hasattr(rule, "holidays")]
        return np.unique(np.concatenate([np.empty(0, "datetime64[D]"), *found])).astype(np.int64)

    return days([calendar.regular_holidays]), days([rule for _, rule in calendar.special_closes])
