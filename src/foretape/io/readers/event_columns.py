"""Which column of an event file is what."""

import numpy as np

from foretape.core.errors import InputError
from foretape.data import names
from foretape.data.clock import DAY
from foretape.io.readers.numbers import parse_numbers
from foretape.io.readers.symbols import coded
from foretape.io.readers.table import RawTable

TIMING_NAMES = {
    "bmo": "bmo, before market open, before open, before the open, before market, pre market, pre, before, am, open",
    "amc": "amc, after market close, after close, after the close, after market, after hours, post market, post, after,"
    "pm, close",
    "intraday": "intraday, dmh, dmt, during market hours, during market, during, noon, midday",
    None: "all day, tentative, tns, tas, tbd, tba, unknown, not supplied, unspecified, day 1, day 2, day 3",
}
TIMINGS = {names.folded(name): timing for timing, listed in TIMING_NAMES.items() for name in listed.split(",")}


def key_columns(table: RawTable, wanted: list[str]) -> tuple[int, ...]:
    """The columns that --symbol names for the bars, if the events have them."""
    labels = [names.folded(label) for label in table.labels]
    lacking = [name for name in wanted if names.folded(name) not in labels]
    if 0 < len(lacking) < len(wanted) and "symbol" not in labels:
        way_out = f"Add it, or name each event's series in a column `symbol`, with _ between {' and '.join(wanted)}."
        raise InputError(f"{table.source} has no column {lacking[0]!r}, which --symbol names. {way_out}")
    return () if lacking else tuple(labels.index(names.folded(name)) for name in wanted)


def find_roles(table: RawTable, when: tuple[int, ...]) -> dict[str, int]:
    ranked = [
        (found, c) for c, label in enumerate(table.labels) if c not in when and (found := names.meaning(label, True))
    ]
    roles: dict[str, int] = {}
    for found, column in sorted(ranked):
        is_timing = names.folded(table.labels[column]) == "time" and table.kinds[column] != "date"
        roles.setdefault("timing" if is_timing else found.role, column)
    roles.pop("date", None)
    if "value" in roles and table.kinds[roles["value"]] == "text":
        table.notes.append(f"{table.title(roles.pop('value'))} holds words, so the events have no value.")
    roles = {role: column for role, column in roles.items() if not _is_a_description(table, column, roles)}
    free = [column for column in range(len(table.labels)) if column not in (*when, *roles.values())]
    if timings := [column for column in free if _holds_timings(table, column)]:
        roles.setdefault("timing", timings[0])
    if not any(table.labels):
        for role, kind in (("event", "text"), ("value", "number")):
            fitting = [column for column in free if table.kinds[column] == kind and column not in timings]
            if role == "event" and len(fitting) > 1:
                raise InputError(f"{table.source} needs a header row to name its columns, such as date,symbol,event.")
            if fitting:
                roles[role] = fitting[0]
                table.notes.append(f"it has no header, so {table.title(fitting[0])} is taken as `{role}`.")
    return roles


def _is_a_description(table: RawTable, column: int, roles: dict[str, int]) -> bool:
    """Free text or a company's full name, which names neither a kind of event nor a symbol."""
    label = names.folded(table.labels[column])
    if label not in ("name", "company", "description"):
        return False
    found, codes = coded(table.columns[column])
    if label == "name" and "symbol" in roles:
        symbols, owners = coded(table.columns[roles["symbol"]])
        return 1 < len(found) == len(symbols) == len(set(zip(codes.tolist(), owners.tolist(), strict=True)))
    return (label == "company" and len(found) == 1) or (label == "description" and 2 * len(found) > len(table))


def _holds_timings(table: RawTable, column: int) -> bool:
    """Under any name: a timing that is missed would make an after-close event known a day too soon."""
    if table.kinds[column] != "text":
        return table.kinds[column] == "clock"
    found = [names.folded(text).removeprefix("time") for text in coded(table.columns[column])[0] if text]
    return all(word in TIMINGS for word in found) and any(map(TIMINGS.get, found))


def refuse_flags(table: RawTable, date: np.ndarray, taken: set[int]) -> None:
    """A row for every day, with 1 where something happened, would make each day an event."""
    if len(date) > 2 and np.median(np.abs(np.diff(date))) == DAY:
        for column in set(range(len(table.labels))) - taken:
            if table.kinds[column] == "number" and set(parse_numbers(table.columns[column], ".")[0]) == {0, 1}:
                way_out = "Keep only the rows of events, and name each in a column `event`."
                raise InputError(f"{table.source} marks days with 0 and 1 in {table.title(column)}. {way_out}")
