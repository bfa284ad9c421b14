"""Tables that fit the terminal. No number is ever wrapped or cut."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from foretape.cli.render.terminal import MOST_ROWS, plain
from foretape.report.digits import column_texts, count, digits_apart, numbers, quantile_names, time_text, time_texts

NARROWEST_TEXT = 18  # to which a column of words is wrapped before the table is split
MOST_FANS = 4  # that are shown step by step
LABELS = ("symbol", "target", "model", "time", "step", "window")
UNITS = {6: "in millions", 9: "in billions", -3: "in thousandths", -6: "in millionths"}


class Column(NamedTuple):
    name: str
    cells: list[str]
    is_number: bool = True
    wraps: bool = False

    @property
    def width(self) -> int:
        return max(map(cell_len, [self.name, *self.cells]))

    @property
    def least(self) -> int:
        return min(self.width, NARROWEST_TEXT) if self.wraps else self.width


def show_table(table: pd.DataFrame, title: str | None = None) -> None:
    """A compact table; the middle of a long one is left out."""
    console = Console(highlight=False)
    quantiles = quantile_names(table)
    if quantiles and {"symbol", "target", "origin", "step", "time"} <= set(table) and len(table):
        others = [name for name in table if name not in (*quantiles, "symbol", "target", "origin", "step", "time")]
        if "effect" in others:  # a what-if: the two fans' ends and middles, side by side
            ends = list(dict.fromkeys(quantiles[at] for at in (0, len(quantiles) // 2, -1)))
            quantiles, others = [*ends, *(f"with_{name}" for name in ends), "effect"], []
        if not others and not table.duplicated(["symbol", "target", "step"]).any():
            _print_forecast(console, table, quantiles)
            return
    half, is_cut = MOST_ROWS // 2, len(table) > MOST_ROWS
    shown = table.iloc[[*range(half), *range(-half, 0)]] if is_cut else table
    columns = [_column(str(name), values) for name, values in shown.items()]
    if _width(columns, 1) > console.width and len(shown) > 1:
        same = [each for each in columns[:3] if each.name in ("symbol", "target") and len(set(each.cells)) == 1]
        if same and not is_cut:
            title = ": ".join(filter(None, [title, ", ".join(each.cells[0] for each in same)]))
            columns = [each for each in columns if each not in same]
    for column in columns if is_cut else ():
        column.cells.insert(half, "…" if column is columns[0] else "")
    _print(console, columns, title)
    if is_cut:
        console.print(Text(f"{len(table):,} rows; write them all with -o.\n", "dim"))


def _column(name: str, values: pd.Series) -> Column:
    cells = list(map(plain, column_texts(values)))
    is_number = values.dtype.kind in "fiu" or all(re.fullmatch(r"[-+\d.,%e ]*[MBT]?", cell) for cell in cells)
    is_time = values.dtype.kind == "M"
    return Column(plain(name), cells, is_number and not is_time, not (is_number or is_time))


def _print_forecast(console: Console, table: pd.DataFrame, quantiles: list[str]) -> None:
    fans = table.groupby(["symbol", "target"], sort=False)
    if fans.ngroups <= MOST_FANS:
        for (symbol, target), rows in fans:
            _print_fan(console, f"{symbol}: {target} after {time_text(rows['origin'].iloc[0])}", rows, quantiles)
        return
    ends = table[table["step"] == table["step"].max()]
    for target, rows in ends.groupby("target", sort=False):
        values = rows[quantiles].to_numpy()[:MOST_ROWS]
        keys, times = [_column("symbol", rows["symbol"][:MOST_ROWS])], _column("time", rows["time"][:MOST_ROWS])
        title = f"{target}, {count(int(rows['step'].iloc[0]), 'bar')} ahead"
        if len(set(times.cells)) > 1:
            keys.append(times)
        else:
            title += f": {times.cells[0]}"
        for least in (4, 3):
            texts = np.array([numbers(row, digits_apart(row, least)) for row in values])
            columns = [*keys, *map(Column, quantiles, texts.T.tolist(), strict=True)]
            if _width(columns, 1) <= console.width:
                break
        _print(console, columns, title)
    console.print(
        Text(f"{len(table):,} rows for {count(table['symbol'].nunique(), 'symbol')}; write them all with -o.")
    )


def _print_fan(console: Console, title: str, rows: pd.DataFrame, quantiles: list[str]) -> None:
    """One symbol's steps. What they share, a date or a power of ten, goes into the title."""
    if len(rows) > MOST_ROWS:
        title += f" ({MOST_ROWS} of {len(rows):,} steps)"
        rows = rows.iloc[np.linspace(0, len(rows) - 1, MOST_ROWS).round().astype(int)]
    values, times = rows[quantiles].to_numpy(), time_texts(rows["time"])
    if len(times[0]) > 10 and len({time[:10] for time in times}) == 1:
        title, times = title + f", on {times[0][:10]}" * (times[0][:10] not in title), [time[11:] for time in times]
    elif len(times[0]) > 10:
        times = [time[5:] for time in times]
    needed = digits_apart(values[0, [name != "effect" for name in quantiles]], 3)
    if (top := np.abs(values).max()) and not (0.01 if needed <= 4 else 1) <= top < 1e6:
        power = 3 * math.floor(math.log10(top) / 3)
        title, values = f"{title}, {UNITS.get(power, f'in units of 1e{power}')}", values / 10.0**power
    keys = [_column("step", rows["step"]), Column("time", times, False)]
    for digits, shown in ((max(needed, 5), keys), (max(needed, 4), keys), (needed, keys), (needed, keys[1:])):
        texts = np.reshape([text.replace(",", "") for text in numbers(values.ravel(), digits)], values.shape)
        columns = [*shown, *map(Column, quantiles, texts.T.tolist(), strict=True)]
        if _width(columns, 1) <= console.width:
            break
    _print(console, columns, title)


def _width(columns: list[Column], gap: int) -> int:
    return sum(column.least + gap for column in columns) - gap


def _parts(columns: list[Column], width: int) -> Iterator[list[Column]]:
    """A table that is too wide, as several that repeat its labels."""
    labels = [column for column in columns if column.name in LABELS] or columns[:1]
    part: list[Column] = []
    for column in columns:
        if _width([*part, column], 1) > width and len(part) > len(labels) and column not in labels:
            yield part
            part = list(labels)
        part.append(column)
    yield part


def _print(console: Console, columns: list[Column], title: str | None) -> None:
    if title:
        console.print(Text(plain(title), "bold"))
    for part in _parts(columns, console.width):
        gap = 2 if _width(part, 2) <= console.width else 1
        widths, spare = [column.least for column in part], console.width - _width(part, gap)
        for at in sorted(range(len(part)), key=lambda at: part[at].width):
            more = min(part[at].width - widths[at], max(spare, 0))
            widths[at], spare = widths[at] + more, spare - more
        view = Table(box=None, padding=(0, gap, 0, 0), pad_edge=False, header_style="dim")
        for column, width in zip(part, widths, strict=True):
            justify = "right" if column.is_number else "left"
            view.add_column(Text(column.name), justify=justify, width=width, overflow="fold")  # type: ignore[arg-type]
        for row in zip(*(column.cells for column in part), strict=True):
            view.add_row(*map(Text, row))
        console.print(view)
        console.print()
