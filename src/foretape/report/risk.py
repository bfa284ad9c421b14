"""The page of a portfolio's risk, and the blocks that a folder's report shares with it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foretape.report.about import document_about
from foretape.report.digits import count, percent, time_text
from foretape.report.figures import (
    AMBER,
    BLUE,
    DOWN,
    INK,
    colour,
    figure,
    floats,
    line,
    line_look,
    literal,
    marks_look,
    share_axis,
)
from foretape.report.parts import Block, Chart, Document, Figure, Finding, Row, Section, Table, Tabs, Text
from foretape.report.subject import Subject
from foretape.report.time_charts import time_figure
from foretape.report.time_figure import BarValues, TimeFigure
lazy from foretape.risk.result import Risk

NAMES = {"var": "value-at-risk", "es": "expected shortfall", "volatility": "volatility"}
TEST_NAMES = {
    "step": "bars",
    "level": "level",
    "windows": "periods",
    "breaches": "breaches",
    "rate": "breach rate",
    "p_rate": "p, Kupiec",
    "p_independence": "p, Christoffersen",
    "shortfall_ratio": "loss / shortfall",
    "p_shortfall": "p, shortfall",
    "light": "traffic light",
    "verdict": "against history",
}
METHOD = (
    "Breaches are counted over periods that do not overlap. A p-value under 0.05 points to a fault: a wrong number of "
    "breaches (Kupiec), breaches that follow each other (Christoffersen), or losses beyond the expected shortfall. "
    "The traffic light is the Basel Committee's, over the last 250 periods."
)
MOST_HOLDINGS_DRAWN = 15


def risk_document(found: Risk) -> Document:
    subject, model = Subject(found.panel), found.fitted.model

    def sections() -> list[Section]:
        tested = [] if found.tests is None else [Section("Backtest", _backtest(found, found.tests, subject))]
        return [Section("Risk", risk_blocks(found, subject)), *tested]

    findings = [Finding("Risk", " ".join(found.risk_sentences(subject.span)))]
    if found.tests is not None:
        said = zip(found.test_sentences(subject.span), found.tests["verdict"], strict=True)
        findings += [Finding("Backtest", sentence, verdict) for sentence, verdict in said]
    weights = np.array(list(found.fitted.weights.values()))
    settings = {
        "long": f"{percent(weights[weights > 0].sum())} of the capital",
        "short": f"{percent(abs(weights[weights < 0].sum()))} of the capital",
        "horizon": subject.span(model.horizon),
        "forecaster": found.fitted.forecaster.model.name,
        "fitted up to": subject.text(found.fitted.cutoff),
        "paths": f"{model.paths_drawn:,}",
    }
    table = _figures(found.latest.drop(columns="origin"))
    return document_about("Risk", found.panel, findings, sections, settings=settings, table=table, by_symbol=False)


def risk_blocks(found: Risk, subject: Subject) -> list[Block]:
    """The risk from the last bar, by step and by holding."""
    model, latest = found.fitted.model, found.latest
    level = model.levels[-1]
    how = f"Losses as shares of the capital, from {time_text(latest['origin'].iloc[0])}, at the {_level(level)} level."
    charts: list[Block] = [Chart("Risk by step", partial(_by_step, latest[latest["level"] == level]), how, zoom="")]
    tables: list[Block] = [_figures(latest.drop(columns="origin"), "By step")]
    if len(found.fitted.weights) > 1:
        parts = found.main_contributions
        how = f"Over {subject.span(model.horizon)}. They add up to the portfolio's, and a hedge's is negative."
        how += f" The {MOST_HOLDINGS_DRAWN} largest of {count(len(parts), 'holding')} are drawn." * (
            len(parts) > MOST_HOLDINGS_DRAWN
        )
        charts.append(Chart("Contributions to the expected shortfall", partial(_by_holding, parts), how, zoom=""))
        tables.append(_figures(parts, f"By holding, over {subject.span(model.horizon)} at {_level(level)}"))
    return [Row(charts), *tables]


def _level(level: float) -> str:
    return f"{100 * level:.4g}%"


def _figures(rows: pd.DataFrame, title: str = "") -> Table:
    names = NAMES | {f"{name}_amount": f"{words}, amount" for name, words in NAMES.items()}
    formats: dict[str, Callable[[Any], str]] = dict.fromkeys(["weight", *NAMES.values()], partial(percent, places=2))
    formats |= {names[name]: "{:,.0f}".format for name in rows if name.endswith("_amount")} | {"level": _level}
    rows = rows.rename(columns=names)
    return Table(rows, title, {name: formats[name] for name in rows if name in formats}, place=())


def _by_step(rows: pd.DataFrame) -> Figure:
    colours, steps = {"es": DOWN, "var": AMBER, "volatility": BLUE}, rows["step"].to_numpy()
    traces = [line(steps, rows[name], NAMES[name], rgb, mode="lines+markers") for name, rgb in colours.items()]
    return figure(traces, {"title": {"text": "bars ahead"}}, share_axis(rangemode="tozero"), showlegend=True)


def _by_holding(parts: pd.DataFrame) -> Figure:
    drawn = parts.head(MOST_HOLDINGS_DRAWN)
    look = {"color": [colour(DOWN if share > 0 else BLUE, 0.8) for share in drawn["es"]]}
    symbols = [literal(symbol) for symbol in drawn["symbol"]]
    bars = {"type": "bar", "x": symbols, "y": floats(drawn["es"]), "name": NAMES["es"], "marker": look}
    return figure([bars], {"type": "category"}, share_axis(), showlegend=False)


def _backtest(found: Risk, tests: pd.DataFrame, subject: Subject) -> list[Block]:
    table, tabs = found.table, {}
    for step, level in zip(tests["step"], tests["level"], strict=True):
        rows = table[(table["step"] == step) & (table["level"] == level)]
        how = "Each date is an origin: the limits that were set then, and the return that followed."
        how += " Every origin is drawn, so one fall can breach several." * (step > 1)
        title = f"{subject.span(step)} at {_level(level)}"
        tabs[title] = [Chart(f"Returns and limits over {title}", partial(_breaches, rows), how, tall=True)]
    formats: dict[str, Callable[[Any], str]] = {"level": _level, "breach rate": percent}
    shown = Table(tests[list(TEST_NAMES)].round(3).rename(columns=TEST_NAMES), formats=formats, place=())
    return [Tabs(dict(tabs)), shown, Text(METHOD, "quiet")]


def _breaches(rows: pd.DataFrame) -> TimeFigure:
    lines = [
        ("return", rows["truth"], line_look("return", INK, 0.8)),
        (NAMES["var"], -rows["var"], line_look(NAMES["var"], AMBER, 1.4)),
        (NAMES["es"], -rows["es"], line_look(NAMES["es"], DOWN, 1.2, dash="dot")),
        ("breach", rows["truth"].where(-rows["truth"] > rows["var"]), marks_look("breach", DOWN, "circle", 6)),
    ]
    series = [BarValues(name, {"y": floats(values)}, look, True) for name, values, look in lines]
    return time_figure(rows["origin"], series, share_axis(), showlegend=True)
