"""Rows in any order, as a panel: sorted by symbol and time, with repeats settled."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from foretape.core.arrays import Array, offsets_of
from foretape.core.errors import InputError
from foretape.core.threads import thread_map
from foretape.data.clock import Clock
from foretape.data.panel import BAR_COLUMNS, Panel
from foretape.io.readers.stamps import Stamps
from foretape.io.readers.zones import on_clock

WORTH_THREADS = 200_000
REPEATS_HINT = "--repeats first, last or keep"


class Rows(NamedTuple):
    symbols: Sequence[str]
    codes: Array  # positions in `symbols`
    time: Array
    clock: Clock
    columns: Mapping[str, Array]


def in_order(rows: Rows, repeats: str | None, notes: list[str], clash: Callable[[int, int], tuple[str, str]]) -> Panel:
    """`clash` says where two conflicting rows are, and what would tell them apart. Empty symbols are left out."""
    order, used, offsets = _by_symbol(rows)
    time = rows.time if order is None else rows.time[order]
    if not rises(time, offsets):
        order = np.arange(len(time)) if order is None else order
        for start, stop in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True):
            order[start:stop] = order[start:stop][_time_order(time[start:stop], repeats)]
        time = rows.time[order]
        if not rises(time, offsets):
            order, time, offsets = _without_repeats(rows, order, offsets, repeats, notes, clash)
    columns = list(rows.columns.values())
    if order is not None:
        columns = list((thread_map if len(time) > WORTH_THREADS else map)(lambda values: values.take(order), columns))
    has_hours = repeats == "keep" and rows.clock.kind == "date" and (time % 1000).any()
    clock = Clock("time") if has_hours else rows.clock
    symbols = tuple(rows.symbols[code] for code in used)
    return Panel(symbols, offsets, time, clock, dict(zip(rows.columns, columns, strict=True)))


def _by_symbol(rows: Rows) -> tuple[Array | None, list[int], Array]:
    """The order that sorts rows by symbol, or None if they are sorted; the symbols that have any; and their offsets."""
    if len(rows.symbols) == 1:
        return None, [0], np.array([0, len(rows.codes)])
    by_name = np.array(sorted(range(len(rows.symbols)), key=rows.symbols.__getitem__))
    # NumPy sorts 16 bits in linear time, and Arrow takes by narrow codes without widening them.
    rank = np.argsort(by_name).astype(np.uint16 if len(by_name) < 1 << 16 else np.int64)
    ranks = np.asarray(pa.array(rank).take(rows.codes))
    order = None if (ranks[1:] >= ranks[:-1]).all() else np.argsort(ranks, kind="stable")
    ends = np.searchsorted(ranks, np.arange(len(rank), dtype=rank.dtype), "right", sorter=order)
    is_used = np.diff(ends, prepend=0) > 0
    return order, by_name[is_used].tolist(), np.append(0, ends[is_used])


def rises(time: Array, offsets: Array) -> bool:
    """Whether each symbol's times strictly rise."""
    rising = time[1:] > time[:-1]
    rising[offsets[1:-1] - 1] = True
    return bool(rising.all())


def _time_order(time: Array, repeats: str | None) -> Array:
    order = np.argsort(time, kind="stable")
    if repeats == "keep":
        firsts = order[np.concatenate([[True], np.diff(time[order]) > 0])]
        if (np.diff(firsts) > 0).all():
            return np.arange(len(time))  # only repeats are out of order, as when a clock was set back
        if (np.diff(time) <= 0).all():
            return np.arange(len(time))[::-1]
    return order


def _without_repeats(
    rows: Rows,
    order: Array,
    offsets: Array,
    repeats: str | None,
    notes: list[str],
    clash: Callable[[int, int], tuple[str, str]],
) -> tuple[Array, Array, Array]:
    time = rows.time[order]
    if repeats == "keep":
        for start, stop in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True):
            steps = np.arange(stop - start)
            time[start:stop] = np.maximum.accumulate(time[start:stop] - steps) + steps
        return order, time, offsets
    again = np.concatenate([[False], time[1:] == time[:-1]])
    again[offsets[:-1]] = False
    later = np.flatnonzero(again)
    differs = np.zeros(len(later), bool)
    for values in rows.columns.values():
        one, other = values[order[later - 1]], values[order[later]]
        differs |= (one != other) & ~(np.isnan(one) & np.isnan(other))
    if differs.any() and repeats is None:
        at = later[differs][0]
        where, way_out = clash(order[at - 1], order[at])
        what = f"both are {rows.symbols[rows.codes[order[at]]]} at {rows.clock.text(time[at])}"
        count = f" ({differs.sum():,} such clashes)" if differs.sum() > 1 else ""
        raise InputError(f"{where}: {what}, with different values{count}. {way_out}")
    which = f", keeping the {repeats} of each time" if differs.any() else ""
    notes.append(f"dropped {len(later):,} repeated row{'s' * (len(later) > 1)}{which}.")
    kept = np.flatnonzero(~(np.append(again[1:], False) if repeats == "last" else again))
    return order[kept], time[kept], np.searchsorted(kept, offsets)


def common_clock(clocks: Mapping[Clock, str], notes: list[str]) -> Clock:
    """The clock on which sources can be compared, given one source's name for each clock."""
    timed = [clock for clock in clocks if clock.kind == "time"]
    counted = [clock for clock in clocks if clock.kind == "count"]
    naive = [clock for clock in timed if clock.zone is None]
    for odd, pool, way_out in ((counted, clocks, "Read them apart."), (naive, timed, "Name the zone with --tz.")):
        if odd and len(pool) > 1:
            other = next(clock for clock in pool if clock != odd[0])
            raise InputError(f"{clocks[odd[0]]} has {odd[0]}, but {clocks[other]} has {other}. {way_out}")
    if timed and Clock("date") in clocks:
        notes.append(f"{clocks[Clock('date')]} has daily bars, but {clocks[timed[0]]} has times of day.")
    if len(timed) > 1:
        named = [clock for clock in timed if not str(clock.zone).startswith("UTC")]
        timed = named if len(named) == 1 else [Clock("time", "UTC")]
        notes.append(f"The files are in several zones, so times are shown in {timed[0].zone}; --tz chooses another.")
    return timed[0] if timed else next(iter(clocks))


def merged(parts: Sequence[tuple[str, Panel]], clock: Clock, repeats: str | None, notes: list[str]) -> Panel:
    """Named panels as one. A symbol may be spread over several, as with a file for each month."""
    if len(parts) == 1 and parts[0][1].clock == clock:
        return parts[0][1]
    panels = [panel for _, panel in parts]
    names = in_bar_order(name for panel in panels for name in panel.columns)
    codes: dict[str, int] = {}
    positions = [np.array([codes.setdefault(symbol, len(codes)) for symbol in p.symbols], np.int64) for p in panels]

    def column(name: str) -> Array:
        return np.concatenate([filled_column(panel, name) for panel in panels])

    def instants(panel: Panel) -> Array:
        if panel.clock.kind == "date" and clock.zone:
            return on_clock(Stamps(panel.time, "ymd"), panel.symbol_index, clock)
        return panel.time

    def clash(*rows: int) -> tuple[str, str]:
        sources = np.searchsorted(offsets_of([len(panel) for panel in panels]), rows, "right") - 1
        return " and ".join(parts[source][0] for source in sources), f"Rename one file, or choose {REPEATS_HINT}."

    every = np.concatenate([np.repeat(at, panel.lengths) for at, panel in zip(positions, panels, strict=True)])
    time = np.concatenate([instants(panel) for panel in panels])
    found_notes: list[str] = []
    panel = in_order(Rows(list(codes), every, time, clock, {n: column(n) for n in names}), repeats, found_notes, clash)
    notes += [f"Across the files, {text}" for text in found_notes]
    return panel


def in_bar_order(names: Iterable[str]) -> list[str]:
    """Distinct column names, the bars' own first."""
    found = dict.fromkeys(names)
    return [name for name in BAR_COLUMNS if name in found] + [name for name in found if name not in BAR_COLUMNS]


def filled_column(panel: Panel, name: str) -> Array:
    """A column that other sources have. Without an adjusted close of its own, a symbol's is its close."""
    if name in panel.columns:
        return panel.columns[name]
    return filled_column(panel, "close") if name == "adj_close" else np.full(len(panel), np.nan)
