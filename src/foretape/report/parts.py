"""What a page is made of. Charts and symbols' parts are functions, so that only what is shown gets drawn."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from foretape.report.time_figure import Figure as Figure
from foretape.report.time_figure import TimeFigure


@dataclass(frozen=True, eq=False)
class Chart:
    """Charts over time with the same `zoom` move together, under that name in the address. With none, it is fixed."""

    title: str
    draw: Callable[[], Figure | TimeFigure]
    caption: str = ""
    tall: bool = False
    zoom: str = "dates"


@dataclass(frozen=True)
class Text:
    text: str
    style: str = ""  # quiet, absent, name, note or code


@dataclass(frozen=True, eq=False)
class Table:
    """All the rows, in the order in which they are first shown. `formats` writes a column; it still sorts by value."""

    rows: pd.DataFrame
    title: str = ""
    formats: dict[str, Callable[[Any], str]] = field(default_factory=dict)
    place: Sequence[str] = ("time",)  # the times that a row leads to on the charts; the first is pointed at
    follows_symbol: bool = False  # whether it starts with the chosen symbol's rows alone
    as_named: bool = False  # whether the columns are the user's own, whose names mean nothing to us
    sorts: bool = True


class Finding(NamedTuple):
    topic: str
    text: str
    verdict: str = ""


@dataclass(frozen=True)
class Findings:
    items: Sequence[Finding]


@dataclass(frozen=True)
class Row:
    """Blocks side by side, where the screen has room."""

    blocks: Sequence[Block]


@dataclass(frozen=True)
class Tabs:
    tabs: dict[str, Sequence[Block]]


@dataclass(frozen=True)
class SymbolPicker:
    """Blocks that follow the page's chosen symbol. It stands directly in a section."""

    blocks: Callable[[str], Sequence[Block]]


type Block = Chart | Text | Table | Findings | Row | Tabs | SymbolPicker


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    """`findings` open the page, and with `table` they are the display in a notebook."""

    title: str
    subtitle: str
    findings: Sequence[Finding]
    sections: Callable[[], Sequence[Section]]
    symbols: Sequence[str] = ()
    table: Table | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    notes: Sequence[str] = ()
    command: str = ""  # that repeats the page
    knows_faults: bool = False  # whether the findings cover the faults of the bars
    latest: int = 0  # how many of the latest bars the charts open on; 0 for all


def leaves(blocks: Sequence[Block]) -> Iterator[Block]:
    """The blocks, with rows and tabs opened up."""
    for block in blocks:
        match block:
            case Row():
                yield from leaves(block.blocks)
            case Tabs():
                yield from leaves([each for inner in block.tabs.values() for each in inner])
            case _:
                yield block


def charts_in(blocks: Sequence[Block], symbol: str, path: str) -> Iterator[tuple[str, Chart]]:
    """Each chart for one symbol, with the titles of the section and tabs that hold it."""
    for block in blocks:
        match block:
            case Chart():
                yield f"{path}: {block.title}", block
            case Row():
                yield from charts_in(block.blocks, symbol, path)
            case SymbolPicker():
                yield from charts_in(block.blocks(symbol), symbol, path)
            case Tabs():
                for name, inner in block.tabs.items():
                    yield from charts_in(inner, symbol, f"{path}: {name}")


def by_symbol(table: pd.DataFrame | None) -> Callable[[str], pd.DataFrame]:
    """A quick way to one symbol's rows, less that column. A missing table has none."""
    rows = pd.DataFrame({"symbol": []}) if table is None else table
    positions = rows.groupby("symbol", sort=False).indices
    texts = [name for name in rows if name != "symbol" and rows[name].dtype == "str"]
    rows = rows.drop(columns="symbol").astype(dict.fromkeys(texts, object))  # Arrow's text is slow to pick from
    return lambda symbol: rows.take(positions.get(symbol, []))
