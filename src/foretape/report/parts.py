"""What a page is made of. Charts and symbols' parts are functions, so that only what is shown gets drawn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

type Figure = dict[str, Any]  # Plotly's `data` and `layout`


@dataclass(frozen=True)
class Chart:
    title: str
    draw: Callable[[], Figure]
    caption: str = ""
    tall: bool = False


@dataclass(frozen=True)
class Text:
    text: str
    style: str = ""  # quiet, absent, name or code


@dataclass(frozen=True)
class Table:
    """`formats` turns a column's values into text; they still sort by value."""

    rows: pd.DataFrame
    title: str = ""
    formats: dict[str, Callable[[Any], str]] = field(default_factory=dict)
    most: int = 200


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
    """The `chosen` tab is open at first; on a phone, the first one."""

    tabs: dict[str, Sequence[Block]]
    chosen: int = 0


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
                tabs = list(block.tabs.items())
                for name, inner in tabs[block.chosen :] + tabs[: block.chosen]:
                    yield from charts_in(inner, symbol, f"{path}: {name}")


def by_symbol(table: pd.DataFrame | None) -> Callable[[str], pd.DataFrame]:
    """A quick way to one symbol's rows, less that column. A missing table has none."""
    rows = pd.DataFrame({"symbol": []}) if table is None else table
    positions = rows.groupby("symbol", sort=False).indices
    texts = [name for name in rows if name != "symbol" and rows[name].dtype == "str"]
    rows = rows.drop(columns="symbol").astype(dict.fromkeys(texts, object))  # Arrow's text is slow to pick from
    return lambda symbol: rows.take(positions.get(symbol, []))
