"""The document for each kind of result."""

import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import pandas as pd

from foretape.core.errors import InputError
from foretape.io.reading import as_panel
from foretape.report.about import document_about, with_bars
from foretape.report.alarms import anomalies_document
from foretape.report.calls import classification_document
from foretape.report.curves import network_losses, response_blocks, response_table, rule
from foretape.report.digits import capital, listing
from foretape.report.faults import fault_blocks, fault_marks
from foretape.report.figures import BLUE, figure, marks, value_axis
from foretape.report.folders import without_folders
from foretape.report.frames import frame_document
from foretape.report.overview import survey_document
from foretape.report.parts import Chart, Document, Figure, Finding, Row, Section, SymbolPicker, Table
from foretape.report.prices import Prices
from foretape.report.ranking import ranking_document
from foretape.report.risk import risk_document
from foretape.report.scores import backtest_sections, backtest_settings, input_blocks, score_table, verdict_findings
from foretape.report.subject import Subject
from foretape.report.trades import trading_document
lazy from foretape.audit.inspection import Audit
lazy from foretape.backtest.results import Backtest
lazy from foretape.backtest.tuning.search import Tuning
lazy from foretape.event_study.study import EventResponse
lazy from foretape.io.checking import Check


def document_of(result: Any, bars: Any = None) -> Document:
    if isinstance(result, Document):
        return result
    if isinstance(result, pd.DataFrame):
        return frame_document(result, None if bars is None else as_panel(bars))
    # By name, since importing every analysis to draw one would load JAX for all of them.
    if (build := BUILDERS.get(type(result).__name__)) is None:
        raise InputError(f"A {type(result).__name__} cannot be drawn. Give a result of foretape's, or its table.")
    document = build(result)
    return document if document.knows_faults or bars is None else with_bars(document, as_panel(bars))


def _backtest(tested: Backtest) -> Document:
    def sections() -> list[Section]:
        losses = network_losses(tested.fitted)
        training = [Section("Training", [Row(losses)])] * bool(losses)
        return [*backtest_sections(tested), Section("Inputs", input_blocks(tested)), *training]

    findings, settings = verdict_findings(tested), backtest_settings(tested)
    return document_about("Backtest", tested.panel, findings, sections, settings=settings, table=score_table(tested))


def _tuning(found: Tuning) -> Document:
    def draw() -> Figure:
        trace = marks(found.trials["trial"].to_numpy(), found.trials["loss"], "loss", BLUE)
        return figure([trace], {"title": {"text": "trial"}}, value_axis(found.trials["loss"]), shapes=rule(1, "y"))

    def sections() -> list[Section]:
        chart = Chart("Trials", draw, "Loss on the search's own bars, over that of the untuned model.")
        return [Section("Search", [chart, table]), *backtest_sections(found.backtest)]

    table = Table(found.trials.sort_values("loss", kind="stable"))
    findings = [Finding("Search", " ".join(found.sentences)), *verdict_findings(found.backtest)]
    settings = backtest_settings(found.backtest)
    return document_about("Tuning", found.backtest.panel, findings, sections, settings=settings, table=table)


def _responses(found: EventResponse) -> Document:
    sections = [Section("Responses", response_blocks(found)), Section("Table", [response_table(found)])]
    events = [kind for kind, _ in found.table.groupby(["event", "target"], sort=False).groups]
    findings = list(map(Finding, events, map(capital, found.sentences), strict=True))
    settings = {name: listing(found.table[name].unique().tolist()) for name in ("event", "target")}
    return Document("Responses to events", "", findings, lambda: sections, settings=settings)


def _check(found: Check) -> Document:
    def sections() -> list[Section]:
        prices = Prices(Subject(found.panel), marks={"fault": fault_marks(found.faults)})
        files = found.files.assign(file=[PurePath(name).name for name in found.files["file"]])
        return [
            Section("Prices", [SymbolPicker(prices.charts)]),
            Section("Faults", fault_blocks(found.faults)),
            Section("Files", [Table(files)]),
        ]

    findings = [Finding("Bars", found.summary.replace("_", " "), "" if found.is_sound else "caution")]
    for reason in found.skipped:
        paths = [*found.files["file"], *re.findall(r"\S*[/\\]\S+\.\w+", reason)]
        findings.append(Finding("Skipped", without_folders(reason, paths)))
    table = Table(found.faults) if len(found.faults) else None
    return document_about("Check", found.panel, findings, sections, table=table, faults=found.faults)


def _audit(found: Audit) -> Document:
    *faults, verdict = str(found).split("\n")
    findings = [Finding("Audit", verdict, "passed" if found.passed else "failed")]
    sections = [Section("Findings", [Table(found.findings)])] * bool(faults)
    return Document("Audit", "", findings, lambda: sections, table=Table(found.findings) if faults else None)


BUILDERS: dict[str, Callable[[Any], Document]] = {
    "Anomalies": anomalies_document,
    "Audit": _audit,
    "Backtest": _backtest,
    "Check": _check,
    "Classification": classification_document,
    "EventResponse": _responses,
    "Ranking": ranking_document,
    "Risk": risk_document,
    "Survey": survey_document,
    "TradingTest": trading_document,
    "Tuning": _tuning,
}
