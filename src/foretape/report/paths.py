"""The page of a table of sample paths."""

from functools import partial

import pandas as pd

from foretape.report.about import document_about
from foretape.report.digits import count
from foretape.report.figures import BLUE, figure, line, value_axis
from foretape.report.parts import Block, Chart, Document, Figure, Finding, Row, Section, SymbolPicker, by_symbol
from foretape.report.subject import Subject

MOST_PATHS_DRAWN = 40


def paths_document(table: pd.DataFrame, subject: Subject) -> Document:
    mine, paths = by_symbol(table[table["path"] <= MOST_PATHS_DRAWN]), int(table["path"].max())

    def blocks(symbol: str) -> list[Block]:
        by_target = mine(symbol).groupby("target", sort=False)
        return [
            Row([Chart(f"{symbol}: {subject.name(name)}", partial(_draw, rows), zoom="") for name, rows in by_target])
        ]

    said = f"{count(paths, 'path')} of {subject.span(int(table['step'].max()))} from each symbol's last bar."
    said += f" The first {MOST_PATHS_DRAWN} are drawn." * (paths > MOST_PATHS_DRAWN)
    sections = [Section("Paths", [SymbolPicker(blocks)])]
    return document_about("Paths", subject.panel, [Finding("Paths", said)], lambda: sections)


def _draw(rows: pd.DataFrame) -> Figure:
    traces = [
        line(each["step"].to_numpy(), each["value"], f"path {path}", BLUE, 0.8, opacity=0.5)
        for path, each in rows.groupby("path")
    ]
    x = {"title": {"text": "bars ahead"}}
    return figure(traces, x, value_axis(rows["value"]), showlegend=False, hovermode="closest")
