"""Documents for result tables, which are told apart by their columns."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from foretape.data.panel import BAR_COLUMNS, Panel
from foretape.io.reading import as_panel
from foretape.report.about import document_about
from foretape.report.alarms import scores_document
from foretape.report.calls import calls_document
from foretape.report.digits import column_texts, count, listing, quantile_names, time_text
from foretape.report.forecasts import forecast_document, tested_document
from foretape.report.parts import Block, Chart, Document, Finding, Row, Section, SymbolPicker, Table, Text, by_symbol
from foretape.report.paths import paths_document
from foretape.report.prices import Prices
from foretape.report.subject import Subject
from foretape.report.time_charts import over_time, spread_over
from foretape.report.time_figure import TimeFigure
from foretape.report.trends import followed_document, trend_document

MOST_COLUMNS, MOST_WIDE_CHARTS, MOST_SAID = 48, 8, 3


def frame_document(table: pd.DataFrame, panel: Panel | None) -> Document:
    columns = set(table)
    if panel is not None and "symbol" in table and not set(table["symbol"].unique()) <= set(panel.symbols):
        panel = None
    if {"window", "label", "excess"} <= columns and panel is not None:
        return followed_document(table, Subject(panel))
    if (panel := panel or _bars_of(table)) is None or "symbol" not in table:
        return _plain(table)
    subject = Subject(panel)
    if {"window", "label"} <= columns and columns & {"time", "start"}:
        return trend_document(table, subject)
    if {"time", "score", "alarm", "reason"} <= columns:
        return scores_document(table, subject)
    if table.empty or "time" not in table:
        return _plain(table)
    if {"target", "origin", "step"} <= columns and quantile_names(table):
        return (tested_document if "truth" in columns else forecast_document)(table, subject)
    if {"target", "path", "step", "value"} <= columns:
        return paths_document(table, subject)
    if {"code", "acts", "signal"} <= columns:
        return calls_document(table, subject)
    if table.duplicated(["symbol", "time"]).any():  # a line over time would have to pick one of them
        return _plain(table)
    return _columns(table, subject)


def _bars_of(table: pd.DataFrame) -> Panel | None:
    """For a table that comes without its bars: its own if it has closes, and else its symbols and times alone."""
    names = [name for name in ("origin", "time", "start", "end") if name in table]
    if "symbol" not in table or not names or table.empty:
        return None
    if names == ["time"] and "close" in table:
        return as_panel(table)
    keys = pd.concat(pd.DataFrame({"symbol": table["symbol"].astype("str"), "time": table[name]}) for name in names)
    keys = keys.dropna().drop_duplicates().sort_values(["symbol", "time"])
    return replace(as_panel(keys.assign(close=1.0)), columns={})


def _plain(table: pd.DataFrame) -> Document:
    shown = Table(table)
    return Document("Table", count(len(table), "row"), (), lambda: [Section("Table", [shown])], table=shown)


def _columns(table: pd.DataFrame, subject: Subject) -> Document:
    """A line for each column of numbers, under the prices."""
    is_bars = "close" in table
    names = [name for name in table.columns.drop(["symbol", "time"]) if table[name].dtype.kind in "fiub"]
    names = [name for name in names if not (is_bars and name in BAR_COLUMNS)]
    mine, prices = by_symbol(table), Prices(subject)

    def draw(symbol: str, rows: pd.DataFrame, name: str) -> TimeFigure:
        times = subject.times(symbol)
        return over_time(times, {name: spread_over(times, rows, name)})

    def blocks(symbol: str) -> list[Block]:
        rows = mine(symbol)
        blank = [name for name in names[:MOST_COLUMNS] if not np.isfinite(rows[name].astype(float)).any()]
        drawn = [name for name in names[:MOST_COLUMNS] if name not in blank]
        charts: list[Block] = [Chart(f"{symbol}: {name}", partial(draw, symbol, rows, name)) for name in drawn]
        why = f"Nothing to draw for {listing(blank)}: {symbol} has too few bars for it, or lacks what it reads."
        lines = charts if len(charts) <= MOST_WIDE_CHARTS else [Row(charts)]
        return [*prices.charts(symbol), *lines, *[Text(why, "absent")] * bool(blank)]

    more = [Text(f"The first {MOST_COLUMNS} of {len(names):,} columns are drawn.", "quiet")] * (
        len(names) > MOST_COLUMNS
    )
    latest = table.sort_values("time", ascending=False, kind="stable")
    shown = Table(latest, "The latest first", follows_symbol=True, as_named=True)
    sections = [Section("Charts", [SymbolPicker(blocks), *more]), Section("Table", [shown])]
    findings = [Finding("Latest", _latest(latest.head(1), names or ["close"] * is_bars))]
    kind = "Bars" if is_bars else "Features"
    return document_about(kind, subject.panel, findings, lambda: sections, table=shown)


def _latest(row: pd.DataFrame, names: list[str]) -> str:
    values = [f"{name} was {column_texts(row[name])[0] or 'blank'}" for name in names[:MOST_SAID]]
    more = f" The table has {count(len(names) - MOST_SAID, 'more column')}." * (len(names) > MOST_SAID)
    return (
        f"For {row['symbol'].iloc[0]} on {time_text(row['time'].iloc[0])}, {listing(values) or 'see the table'}.{more}"
    )
