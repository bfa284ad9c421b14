"""The page of a ranking."""

from functools import partial
from typing import Any

import pandas as pd

from foretape.report.about import document_about
from foretape.report.curves import rule
from foretape.report.digits import count, time_text
from foretape.report.figures import AMBER, BLUE, band, error_bars, figure, line, marks, share_axis, value_axis
from foretape.report.parts import Block, Chart, Document, Figure, Finding, Row, Section, Table
from foretape.report.subject import Subject
from foretape.report.time_charts import over_time
from foretape.report.time_figure import TimeFigure
lazy from foretape.ranking.result import Ranking

COEFFICIENT_AXIS = {"hoverformat": ".3f", "tickformat": ".3~f"}
STRETCHES = 20  # the running mean of the coefficient spans one of so many parts of the dates


def ranking_document(found: Ranking) -> Document:
    panel, dates = found.universe.market.panel, found.by_date
    span = Subject(panel).span(found.horizon)

    def table(rows: pd.DataFrame) -> Table:
        rows = rows.dropna(axis=1, how="all")
        return Table(rows, formats=found.text_formats(rows))

    def sections() -> list[Section]:
        peers = "all its bars" if found.universe.is_one_symbol else "the symbols that they are ranked with"
        how = f"The mean return over {span} from the close, less that of {peers}, with its 95% interval."
        groups = Chart("Return by group", partial(_groups, found), how, zoom="")
        how = "The rank information coefficient for the return over each horizon. The band is a 95% interval."
        decay = Chart("Decay", partial(_decay, found), how, zoom="")
        years = [Section("By year", [table(found.by_year)])] * (len(found.by_year) > 1)
        return [
            *[Section("Signals", [signals])] * is_one_of_several,
            Section("Groups and horizons", [Row([groups, decay]), Row([table(found.groups), table(found.decay)])]),
            Section("Over time", _courses(found)),
            *years,
        ]

    signals, is_one_of_several = table(found.table), len(found.table) > 1
    best = f"The strongest of {len(found.table):,} signals is {found.signal}. " * is_one_of_several
    findings = [Finding("Verdict", best + found.explanation.partition(". ")[2], found.verdict)]
    findings += [Finding("After costs", found.spread_sentence)] * bool(found.spread_sentence)
    findings += [Finding("Caution", text) for text in found.cautions]
    settings = {
        "signal": found.signal,
        "horizon": span,
        "ranked": f"{time_text(dates['time'].iloc[0])} to {time_text(dates['time'].iloc[-1])}",
    }
    return document_about("Ranking", panel, findings, sections, settings=settings, table=signals, by_symbol=False)


def _groups(found: Ranking) -> Figure:
    rows = found.groups
    bounds = error_bars(rows["return"], rows["low"], rows["high"], BLUE)
    dots = marks(rows["group"].to_numpy(), rows["return"], "return", BLUE, error_y=bounds)
    x: dict[str, Any] = {"title": {"text": "group, from the lowest values to the highest"}, "dtick": 1}
    y = value_axis(rows["return"]) if found.universe.market.in_points else share_axis(hoverformat=".3%")
    return figure([dots], x, y, shapes=rule(0, "y"), showlegend=False)


def _decay(found: Ranking) -> Figure:
    rows, x = found.decay, found.decay["horizon"].to_numpy()
    traces = [
        *band(x, rows["open_low"], rows["open_high"], ("low", "high"), BLUE),
        line(x, rows["open_ic"], f"from {found.entry}", BLUE, mode="lines+markers"),
        line(x, rows["ic"], "from the close", AMBER, dash="dash"),
    ]
    axis = {"title": {"text": "horizon, in bars"}, "type": "log", "tickvals": x.tolist()}
    return figure(traces, axis, dict(COEFFICIENT_AXIS), shapes=rule(0, "y"), showlegend=True)


def _courses(found: Ranking) -> list[Block]:
    dates = found.by_date
    window = max(len(dates) // STRETCHES, 1)

    def coefficient() -> TimeFigure:
        means = dates[["open_ic", "ic"]].rolling(window, min_periods=(window + 1) // 2).mean()
        lines = {f"from {found.entry}": means["open_ic"], "from the close": means["ic"]}
        return over_time(dates["time"], lines, dict(COEFFICIENT_AXIS), shapes=rule(0, "y"))

    def spread() -> TimeFigure:
        return over_time(dates["time"], {"top less bottom": dates["spread"].cumsum() / found.horizon}, share_axis())

    how = f"Its mean over the last {count(window, 'date')}."
    charts: list[Block] = [Chart("Rank information coefficient", coefficient, how)]
    if found.spread_sentence:
        how = f"Added up, not compounded. Each date's groups get 1/{found.horizon} of the capital on each side."
        charts.append(Chart("Top group less bottom group, after costs", spread, how))
    return charts
