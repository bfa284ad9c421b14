"""Anomalies in sentences, tables and charts."""

from functools import partial
from typing import Any

import pandas as pd

from foretape.report.about import document_about
from foretape.report.curves import loss_chart, rule
from foretape.report.digits import count, percent, time_text
from foretape.report.parts import Block, Chart, Document, Finding, Findings, Section, SymbolPicker, Table, by_symbol
from foretape.report.prices import MARKET, Prices, marked
from foretape.report.subject import Subject
from foretape.report.time_charts import over_time, spread_over
from foretape.report.time_figure import TimeFigure
lazy from foretape.anomaly.finding import Anomalies

NOT_SCORED = "It was never scored, since it has no usable bars after the detector's training."


def anomalies_document(found: Anomalies) -> Document:
    subject = Subject(found.bars)
    latest = episode_table(found.episodes, subject)

    def sections() -> list[Section]:
        losses = found.losses
        curve = loss_chart("autoencoder", losses["step"], losses["training"], losses["validation"])
        return [
            Section("Alarms", [_charts(subject, found.scores, found.threshold)]),
            Section("Episodes", [latest]),
            *[Section("Training", [curve])] * bool(len(losses)),
        ]

    findings = [Finding("Anomalies", alarms_sentence(subject, found.scores))]
    return document_about("Anomalies", found.bars, findings, sections, settings=detector_settings(found), table=latest)


def scores_document(table: pd.DataFrame, subject: Subject) -> Document:
    """For the table of scores, or for its alarms alone."""
    rows = table.drop(columns=["episode", "event", "scope"], errors="ignore")
    shown = Table(
        rows.sort_values("time", ascending=False, kind="stable"), "The latest first", {"reason": subject.reworded}
    )
    sections = [Section("Alarms", [_charts(subject, table, None)]), Section("Table", [shown])]
    findings = [Finding("Anomalies", alarms_sentence(subject, table))]
    return document_about("Anomalies", subject.panel, findings, lambda: sections, table=shown)


def detector_settings(found: Anomalies) -> dict[str, Any]:
    return {
        "detector": found.fitted.model.name,
        "trained on bars up to": Subject(found.bars).text(found.cutoff),
        "alarm threshold": f"{found.threshold:.3g}, {found.threshold_basis}",
    }


def alarms_sentence(subject: Subject, scores: pd.DataFrame) -> str:
    """For the rows of one symbol, or of all if they have that column. They may be the alarms alone."""
    alarms, symbols = scores[scores["alarm"]], scores["symbol"].nunique() if "symbol" in scores else 1
    if len(alarms) == len(scores):
        said = f"{count(len(alarms), 'alarm')}." if len(alarms) else "No alarm."
    else:
        each = f", over {symbols:,} symbols" * (symbols > 1)
        share = f" ({percent(len(alarms) / len(scores), 2)})" * bool(len(alarms))
        since = f"scored since {time_text(scores['time'].min())}"
        said = f"Of the {subject.span(len(scores))} {since}{each}, {len(alarms) or 'none'}{share} raised an alarm."
    if alarms.empty:
        return said
    worst = alarms.iloc[alarms["score"].argmax()]
    whose = f"{worst['symbol']}'s, " if symbols > 1 and worst.get("scope") != "market" else ""
    return f"{said} The worst was {whose}on {time_text(worst['time'])}: {subject.reworded(worst['reason'])}."


def episode_table(episodes: pd.DataFrame, subject: Subject) -> Table:
    """The score and the reason are the peak's, so that is the date which stands beside them."""
    latest = episodes.sort_values("peak", ascending=False, kind="stable").round({"score": 1})
    rows = latest[["symbol", "peak", "score", "reason", "start", "end", "bars"]].rename(columns={"bars": "alarms"})
    title = "Runs of alarms, the latest first. The score and reason are those of the peak."
    return Table(rows, title, {"reason": subject.reworded}, place=("peak", "start", "end"))


def alarm_marks(alarms: pd.DataFrame, subject: Subject) -> pd.DataFrame:
    """A shock to the whole market is marked on every symbol."""
    marks = marked(alarms.assign(reason=alarms["reason"].map(subject.reworded)), "reason")
    return (
        marks.assign(symbol=marks["symbol"].mask(alarms["scope"] == "market", MARKET)) if "scope" in alarms else marks
    )


def _charts(subject: Subject, scores: pd.DataFrame, threshold: float | None) -> SymbolPicker:
    prices = Prices(subject, marks={"anomaly": alarm_marks(scores[scores["alarm"]], subject)})
    mine, has_every_bar = by_symbol(scores), not scores["alarm"].all()
    caption = "Only bars after the training have a score." + " Above the dotted line is an alarm." * bool(threshold)

    def draw(symbol: str) -> TimeFigure:
        times, shapes = subject.times(symbol), rule(threshold, "y") if threshold else []
        return over_time(times, {"score": spread_over(times, mine(symbol), "score")}, shapes=shapes)

    def blocks(symbol: str) -> list[Block]:
        rows = mine(symbol)
        said = NOT_SCORED if rows.empty and has_every_bar else alarms_sentence(subject, rows)
        score = Chart(f"{symbol}: anomaly score", partial(draw, symbol), caption)
        own = [Findings([Finding(symbol, said)])] * (len(subject.symbols) > 1)
        return [
            *own,
            *prices.charts(symbol),
            *[score] * ((has_every_bar or not subject.panel.columns) and not rows.empty),
        ]

    return SymbolPicker(blocks)
