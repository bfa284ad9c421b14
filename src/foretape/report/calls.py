"""The pages of a classifier's calls."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from foretape.report.about import document_about
from foretape.report.digits import count, listing, time_text
from foretape.report.figures import BLUE, figure, marks, share_axis
from foretape.report.parts import Block, Chart, Document, Figure, Finding, Row, Section, SymbolPicker, Table, by_symbol
from foretape.report.prices import Prices, marked
from foretape.report.scores import diagonal
from foretape.report.subject import Subject, the
from foretape.report.tables import heading
from foretape.report.time_charts import over_time, spread_over
from foretape.report.time_figure import TimeFigure
lazy from foretape.trading.classifying import Classification

LATEST_BARS = 120


def classification_document(found: Classification) -> Document:
    subject, model = Subject(found.bars), found.fitted.model
    target = "price" if model.is_direction else model.target
    name, levels = subject.name(target), () if model.is_direction else model.thresholds
    is_rise = model.is_direction and model.thresholds == (0,)
    question = "will be higher" if is_rise else f"will be {', or '.join(model.class_names[1:])}"
    asked = the("return" if model.is_direction and not is_rise else name)
    calibration = Table(found.calibration.rename(columns={"low": "from", "high": "to"}))
    chart = Chart("Calibration", partial(_calibration, found.calibration), "Honest chances lie on the dotted line.")
    sections = [
        Section("Calls", [_charts(found.calls, subject, target, levels)]),
        Section("Table", [_table(found.calls)]),
        Section("Calibration", [Row([chart, calibration])]),
    ]
    pooled = f" All {len(subject.symbols):,} symbols are scored together." * (len(subject.symbols) > 1)
    said = f"The classifier calls whether {asked} {question} in {subject.span(model.horizon)}."
    findings = [Finding("Verdict", f"{said} {found.explanation.partition('. ')[2]}{pooled}", found.verdict)]
    if not model.is_direction and target != "price":
        findings.append(Finding("Caution", f"These are calls on {the(name)}. They are no signal to buy or sell."))
    settings = {
        "target": name,
        "horizon": subject.span(model.horizon),
        "thresholds": listing([f"{each:g}" for each in model.thresholds]),
        "acts at a confidence of": f"{model.confidence:.0%}",
        "tested from": time_text(found.calls["time"].min()),
    }
    kind = "Calls" if target == "price" else f"Calls on {name}"
    document = document_about(kind, found.bars, findings, lambda: sections, settings=settings, table=calibration)
    return replace(document, latest=LATEST_BARS)


def calls_document(table: pd.DataFrame, subject: Subject) -> Document:
    """For a fitted classifier's table, which has no outcomes."""
    target, levels = table.attrs.get("target", "price"), table.attrs.get("thresholds", ())
    shown, last = _table(table), table.iloc[table["time"].argmax()]
    said = f"It acts on {int(table['acts'].sum()):,} of {count(len(table), 'call')} on {the(subject.name(target))}."
    said += f" The latest, for {last['symbol']} on {time_text(last['time'])}, is: {last['label']}."
    sections = [Section("Calls", [_charts(table, subject, target, levels)]), Section("Table", [shown])]
    settings = {"target": subject.name(target)}
    findings = [Finding("Calls", said)]
    document = document_about("Calls", subject.panel, findings, lambda: sections, settings=settings, table=shown)
    return replace(document, latest=LATEST_BARS)


def _table(calls: pd.DataFrame) -> Table:
    latest = calls.sort_values("time", ascending=False, kind="stable").drop(columns=["code", "level"], errors="ignore")
    return Table(latest, "The latest first", follows_symbol=True)


def _charts(calls: pd.DataFrame, subject: Subject, target: str, levels: Sequence[float]) -> SymbolPicker:
    sides = {"call up": calls[calls["signal"] > 0], "call down": calls[calls["signal"] < 0]}
    prices = Prices(subject, target, {kind: marked(rows, "label") for kind, rows in sides.items()}, levels=levels)
    mine, names = by_symbol(calls), [name for name in calls if name.startswith("p_above")]

    def draw(symbol: str) -> TimeFigure:
        times = subject.times(symbol)
        return over_time(times, {heading(name): spread_over(times, mine(symbol), name) for name in names}, share_axis())

    def blocks(symbol: str) -> list[Block]:
        above = f"being above {listing([f'{each:g}' for each in levels])}" if levels else "a rise"
        chances = Chart(f"{symbol}: the chance of {above}", partial(draw, symbol))
        return [*prices.charts(symbol), *[chances] * (len(mine(symbol)) > 1)]

    return SymbolPicker(blocks)


def _calibration(rows: pd.DataFrame) -> Figure:
    cases = [count(int(total), "case") for total in rows["cases"]]
    dots = marks(rows["predicted"].to_numpy(), rows["observed"], "observed", BLUE, text=cases)
    x, y = (share_axis(title={"text": text}, range=[0, 1]) for text in ("predicted", "observed"))
    return figure([diagonal(), dots], x, y, showlegend=False)
