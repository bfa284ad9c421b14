"""A document as HTML: one self-contained page, or a short display for a notebook."""

import base64
import gzip
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from foretape.report import figures
from foretape.report.digits import column_texts
from foretape.report.parts import Chart, Document, SymbolPicker, Table, Text

MOST_SYMBOL_BYTES = 12_000_000  # for the symbols' own charts, so that the page can be sent by mail
NOTEBOOK_ROWS = 20


class PageColumn(NamedTuple):
    name: str
    kind: str  # number, time, symbol or text
    texts: list[str]
    ranks: list[int]  # by which the page sorts; 0 for a blank


def render(document: Document) -> str:
    sections = list(document.sections())
    places = [block for section in sections for block in section.blocks if isinstance(block, SymbolPicker)]
    drawn = _symbol_parts(places, document.symbols)
    symbols = list(drawn)
    if len(document.symbols) > len(symbols):
        limit = f"To keep the page small, only the first {len(symbols):,} of {len(document.symbols):,} have charts."
        sections[0] = sections[0]._replace(blocks=[Text(limit, "absent"), *sections[0].blocks])
    return _templates().get_template("page.html").render(
        document=document,
        sections=sections,
        symbols=symbols,
        parts={place: [parts[at] for parts in drawn.values()] for at, place in enumerate(places)},
        links={symbol: at for at, symbol in enumerate(symbols)} if len(symbols) > 1 else {},
        look={"template": figures.TEMPLATE, "dark": figures.DARK},
        plotly=_plotly(),
    )  # fmt: skip


def fragment(document: Document) -> str:
    table = document.table and replace(document.table, most=NOTEBOOK_ROWS)
    return _templates().get_template("notebook.html").render(document=document, table=table, links={})


def _symbol_parts(places: list[SymbolPicker], symbols: Sequence[str]) -> dict[str, list[str]]:
    """The HTML of each place, for as many symbols as fit."""
    macros: Any = _templates().get_template("blocks.html").make_module({"links": {}})
    drawn, size = {}, 0
    for symbol in symbols:
        drawn[symbol] = [macros.show(place.blocks(symbol)) for place in places]
        if (size := size + sum(map(len, drawn[symbol]))) > MOST_SYMBOL_BYTES:
            break
    return drawn


@cache
def _templates() -> Environment:
    loader = PackageLoader("foretape.report")
    found = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    found.filters.update(kind=lambda block: type(block).__name__, packed=_packed, columns=_columns, slug=_slug)
    return found


@cache
def _plotly() -> str:
    """Plotly's script, packed: a browser unpacks it sooner than it would parse it out of the HTML."""
    spec = find_spec("plotly")  # located, not imported
    assert spec is not None and spec.origin is not None
    return _squeezed((Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes())


def _squeezed(text: bytes) -> str:
    return base64.b64encode(gzip.compress(text, 4, mtime=0)).decode()


def _slug(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())


def _columns(table: Table) -> list[PageColumn]:
    found = []
    for name, values in table.rows.head(table.most).items():
        texts = list(map(table.formats[name], values)) if name in table.formats else column_texts(values)
        is_figures = values.dtype.kind in "fiu" or all(re.fullmatch(r"[-+\d.,%]*", text) for text in texts)
        kind = (
            "symbol" if name == "symbol" else "time" if values.dtype.kind == "M" else "number" if is_figures else "text"
        )
        keys = (
            np.array(texts) if values.dtype.kind == "O" else values.to_numpy(np.float64 if kind == "number" else None)
        )
        ranks = (np.unique(keys, return_inverse=True)[1] + 1) * np.array([bool(text) for text in texts], bool)
        found.append(PageColumn(str(name), kind, texts, ranks.tolist()))
    return found


def _packed(chart: Chart) -> str:
    """A figure as gzipped JSON in base 64: a quarter of the size, and the browser unpacks only what it shows."""
    return _squeezed(json.dumps(chart.draw(), default=_plain, separators=(",", ":"), allow_nan=False).encode())


def _plain(values: Any) -> Any:
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
        return values.tolist()
    return {"dtype": "f4", "bdata": base64.b64encode(values.astype("<f4").tobytes()).decode()}
