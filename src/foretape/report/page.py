"""A document as HTML: one self-contained page, or a short display for a notebook."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from foretape.core.version import __version__
from foretape.report import figures
from foretape.report.digits import count
from foretape.report.packing import packed_figures, squeezed
from foretape.report.parts import Block, Chart, Document, Section, SymbolPicker, Table, Text, leaves
from foretape.report.tables import FIRST_ROWS, PageTable, page_columns, page_table

MOST_BYTES = 14_000_000  # so that the page can be sent by mail
MOST_SHARED_BYTES = 4_000_000  # for the charts that are not one symbol's
MOST_TABLE_BYTES, LARGE_TABLE_CELLS = 4_000_000, 50_000  # a page's large tables share those bytes
MARKUP_BYTES = 3000  # about, around one symbol's charts
NOTEBOOK_ROWS = 20
# Each has one job, and may use those before it as it loads.
SCRIPTS = "helpers unpacking address axis thinning charts zooming readout gestures filters tables choices printing main"


def render(document: Document) -> str:
    sections = [*document.sections(), _notes(document)]
    pickers = [block for section in sections for block in section.blocks if isinstance(block, SymbolPicker)]
    named = len(document.symbols)
    shared = _packed([block for section in sections for block in section.blocks], MOST_SHARED_BYTES, named)
    bodies = [[_macros().show([block], shared) for block in section.blocks] for section in sections]
    room = MOST_BYTES - len(_plotly()) - sum(len(block.encode()) for body in bodies for block in body)
    drawn = _symbol_parts(pickers, document.symbols, room)
    limit = f"To keep the page small, only the first {len(drawn):,} of {named:,} symbols have charts."
    return _templates().get_template("page.html").render(
        document=document,
        sections=list(zip(sections, bodies, strict=True)),
        symbols=list(drawn),
        limit=limit * (len(drawn) < named),
        parts={picker: [parts[at] for parts in drawn.values()] for at, picker in enumerate(pickers)},
        look={"template": figures.TEMPLATE, "dark": figures.DARK},
        plotly=_plotly(),
        scripts=SCRIPTS.split(),
    )  # fmt: skip


def fragment(document: Document) -> str:
    shown = None
    if (table := document.table) is not None:
        rows = table.rows.head(NOTEBOOK_ROWS)
        limit = f"The first {len(rows)} of {len(table.rows):,} rows." * (len(rows) < len(table.rows))
        shown = PageTable(page_columns(table, rows), len(rows), "", limit)
    return _templates().get_template("notebook.html").render(document=document, shown=shown)


def _notes(document: Document) -> Section:
    notes = [Text(note, "note") for note in dict.fromkeys(document.notes)]
    command = [Text(document.command, "code")] * bool(document.command)
    return Section("Notes", [*notes, *command, Text(f"Made by foretape {__version__}.", "quiet")])


def _symbol_parts(pickers: list[SymbolPicker], symbols: Sequence[str], room: float) -> dict[str, list[str]]:
    """The HTML of each picker, for as many symbols as fit. They share the room equally."""
    drawn: dict[str, list[str]] = {}
    for symbol in symbols:
        groups = [picker.blocks(symbol) for picker in pickers]
        share = room / (len(symbols) - len(drawn)) - MARKUP_BYTES
        data = _packed([block for group in groups for block in group], share, 1)
        parts = [_macros().show(group, data) for group in groups]
        room -= sum(len(part.encode()) for part in parts)
        if room < 0 and drawn:
            break
        drawn[symbol] = parts
    return drawn


def _packed(blocks: Sequence[Block], most_bytes: float, symbols: int) -> dict[Block, Any]:
    """The data of each chart and table."""
    found = list(leaves(blocks))
    tables = [block for block in found if isinstance(block, Table)]
    large = sum(table.rows.size > LARGE_TABLE_CELLS for table in tables)
    shown: dict[Block, Any] = {table: page_table(table, symbols, MOST_TABLE_BYTES // max(large, 1)) for table in tables}
    charts = [block for block in found if isinstance(block, Chart)]
    drawn = packed_figures([chart.draw() for chart in charts], most_bytes)
    return {**shown, **dict(zip(charts, drawn, strict=True))}


@cache
def _macros() -> Any:
    return _templates().get_template("blocks.html").module


@cache
def _templates() -> Environment:
    loader = PackageLoader("foretape.report")
    found = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    found.filters.update(kind=lambda block: type(block).__name__, slug=_slug, counted=count)
    found.globals.update(FIRST_ROWS=FIRST_ROWS)
    return found


@cache
def _plotly() -> str:
    """Plotly's script, packed: a browser unpacks it sooner than it would parse it out of the HTML."""
    spec = find_spec("plotly")  # located, not imported
    assert spec is not None and spec.origin is not None
    return squeezed((Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes())


def _slug(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())
