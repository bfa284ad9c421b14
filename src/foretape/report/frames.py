"""Documents for result tables, which are told apart by their columns."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from foretape.data.panel import BAR_COLUMNS, Panel
from foretape.io.reading import as_panel
from foretape.report.curves import over_time, rule
from foretape.report.digits import count, quantile_names
from foretape.report.fans import fans, next_bar_rows, zooms
from foretape.report.figures import share_axis
from foretape.report.overview import price_block, span_of, title_of
from foretape.report.parts import Block, Chart, Document, Figure, Row, Section, SymbolPicker, Table, Text, by_symbol
from foretape.report.prices import Marks, Prices

MOST_COLUMNS, MOST_WIDE_CHARTS, MOST_POINTS_IN_ALL = 48, 8, 400_000


def frame_document(table: pd.DataFrame, panel: Panel | None) -> Document:
    symbols = table["symbol"].unique().tolist() if "symbol" in table else []
    if panel is None and {"symbol", "time", "close"} <= set(table):
        panel = as_panel(table)
    if panel is not None and not set(symbols) <= set(panel.symbols):
        panel = None
    if panel is not None and "alarm" in table:  # a symbol with no alarm still has its chart
        symbols = list(dict.fromkeys([*symbols, *(panel.symbols[at] for at, _ in panel.segments())]))
    kind, blocks = _charts(table, panel)
    shown = Table(table)
    if len(table) > shown.most and "time" in table and not {"step", "change"} & set(table):
        shown = Table(table.sort_values("time", ascending=False, kind="stable"), "The latest first")

    def sections() -> list[Section]:
        return [*[Section(kind, blocks)] * bool(blocks and symbols), Section("Table", [shown])]

    title = f"{kind}: {title_of(symbols)}" if symbols else kind
    subtitle = count(len(table), "row") if panel is None else span_of(panel)
    return Document(title, subtitle, (), sections, symbols, shown)


def score_charts(scores: pd.DataFrame, threshold: float | None = None) -> SymbolPicker:
    def draw(rows: pd.DataFrame) -> Figure:
        found = over_time(rows["time"], {"score": rows["score"]}, most=_points(scores, 1))
        found["layout"]["shapes"] = [] if threshold is None else rule(threshold, "y")
        return found

    caption = "" if threshold is None else "The dotted line is the alarm threshold."
    return _each(scores, lambda symbol, rows: [Chart(f"{symbol}: anomaly score", partial(draw, rows), caption)])


def call_charts(calls: pd.DataFrame, panel: Panel) -> SymbolPicker:
    def blocks(symbol: str, rows: pd.DataFrame) -> list[Block]:
        sides = {"call up": rows[rows["signal"] > 0], "call down": rows[rows["signal"] < 0]}
        return [
            Text(symbol, "name"),
            Prices(panel, symbol, {kind: Marks(side["time"], side["label"]) for kind, side in sides.items()}).block(),
        ]

    return _each(calls, blocks)


def _charts(table: pd.DataFrame, panel: Panel | None) -> tuple[str, list[Block]]:
    columns = set(table)
    if {"symbol", "target", "origin", "step", "time"} <= columns and quantile_names(table):
        if "truth" in columns:
            return "Backtest", [zooms(lambda: next_bar_rows([table]))]
        latest = table[table["origin"] == table.groupby("symbol")["origin"].transform("max")]
        return "What if" if "effect" in columns else "Forecast", [fans(latest, panel)]
    if {"symbol", "window", "label"} <= columns:
        is_screen = {"time", "change"} <= columns  # empty strips would say that no earlier bar had a trend
        labels = None if is_screen else table if "time" in columns else _labels_of(table, panel)
        prices = [] if panel is None else [price_block(panel, trend=labels)]
        return "Trend", [*prices, *[_each(table, _lean_chart)] * ("p_up" in columns and not is_screen)]
    if not {"symbol", "time"} <= columns:
        return "Results", []
    if {"score", "alarm", "reason"} <= columns:
        prices = [] if panel is None else [price_block(panel, alarms=table[table["alarm"]], whole_first=True)]
        return "Anomalies", [*prices, *[score_charts(table)] * (panel is None or not table["alarm"].all())]
    return _column_charts(table, panel)


def _column_charts(table: pd.DataFrame, panel: Panel | None) -> tuple[str, list[Block]]:
    """A line for each column of numbers, under the prices where the table has calls or bars."""
    columns = set(table)
    calls = [call_charts(table, panel)] if panel is not None and {"code", "acts", "signal"} <= columns else []
    names = [name for name in table.columns.drop(["symbol", "time"]) if table[name].dtype.kind in "fiub"]
    if "close" in columns and panel is not None:
        names, calls = [name for name in names if name not in BAR_COLUMNS], [price_block(panel)]
    shown = names[:MOST_COLUMNS]
    most = _points(table, len(shown))

    def lines(symbol: str, rows: pd.DataFrame) -> list[Block]:
        charts = [
            Chart(f"{symbol}: {name}", partial(over_time, rows["time"], {name: rows[name]}, most=most))
            for name in shown
        ]
        return list(charts) if len(charts) <= MOST_WIDE_CHARTS else [Row(charts)]

    blocks: list[Block] = [*calls, _each(table, lines)] if shown else [*calls]
    if len(names) > MOST_COLUMNS:
        blocks.append(Text(f"The first {MOST_COLUMNS} of {len(names):,} columns are drawn.", "quiet"))
    return "Calls" if "acts" in columns else "Bars" if "close" in columns else "Features", blocks


def _each(table: pd.DataFrame, blocks: Callable[[str, pd.DataFrame], list[Block]]) -> SymbolPicker:
    mine = by_symbol(table)
    return SymbolPicker(lambda symbol: blocks(symbol, rows) if len(rows := mine(symbol)) else [])


def _points(table: pd.DataFrame, charts: int) -> int:
    """The points in each chart, such that the page stays small."""
    return min(max(MOST_POINTS_IN_ALL // max(table["symbol"].nunique() * charts, 1), 100), 1200)


def _lean_chart(symbol: str, rows: pd.DataFrame) -> list[Block]:
    def draw() -> Figure:
        lean = rows.assign(lean=rows["p_up"] - rows["p_down"]).pivot(index="time", columns="window", values="lean")
        return over_time(
            lean.index, {f"{window} bars": lean[window] for window in lean}, share_axis(zeroline=True), 400
        )

    return [Chart(f"{symbol}: the chance of up less that of down", draw)]


def _labels_of(segments: pd.DataFrame, panel: Panel | None) -> pd.DataFrame | None:
    """Trend segments as a label for each bar within them."""
    if panel is None or segments.empty:
        return None
    bars = by_symbol(panel.table({}))
    parts = [
        rows[rows["time"].between(each.start, each.end)].assign(symbol=symbol, window=each.window, label=each.label)
        for symbol, mine in segments.groupby("symbol", sort=False)
        for rows in [bars(symbol)]
        for each in mine.itertuples()
    ]
    return pd.concat(parts)
