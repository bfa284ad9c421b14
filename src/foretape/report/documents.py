"""The document for each kind of result."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd

from foretape.core.errors import InputError
from foretape.io.reading import as_panel
from foretape.report.curves import loss_chart, network_losses, over_time, response_blocks, rule
from foretape.report.digits import count, time_text
from foretape.report.figures import BLUE, figure, marks, share_axis, value_axis
from foretape.report.frames import call_charts, frame_document, score_charts
from foretape.report.overview import fault_blocks, price_block, span_of, survey_document, title_of
from foretape.report.parts import Block, Chart, Document, Figure, Finding, Row, Section, Table
from foretape.report.scores import backtest_sections, diagonal, input_blocks, score_table, verdict_findings

if TYPE_CHECKING:
    from foretape.anomaly.finding import Anomalies
    from foretape.audit.inspection import Audit
    from foretape.backtest.results import Backtest
    from foretape.backtest.tuning.search import Tuning
    from foretape.data.panel import Panel
    from foretape.event_study.study import EventResponse
    from foretape.io.checking import Check
    from foretape.trading.classifying import Classification
    from foretape.trading.result import TradingTest


def document_of(result: Any, bars: Any = None) -> Document:
    if isinstance(result, Document):
        return result
    if isinstance(result, pd.DataFrame):
        return frame_document(result, None if bars is None else as_panel(bars))
    # By name, since importing every analysis to draw one would load JAX for all of them.
    if (build := BUILDERS.get(type(result).__name__)) is None:
        raise InputError(f"A {type(result).__name__} cannot be drawn. Give a result of foretape's, or its table.")
    return build(result)


def _about(kind: str, panel: Panel, findings: list[Finding], sections: Any, table: Table | None) -> Document:
    symbols = [panel.symbols[at] for at, _ in panel.segments()]
    return Document(f"{kind}: {title_of(symbols)}", span_of(panel), findings, sections, symbols, table)


def _backtest(tested: Backtest) -> Document:
    def sections() -> list[Section]:
        losses = network_losses(tested.fitted)
        training = [Section("Training", [Row(losses)])] * bool(losses)
        return [*backtest_sections(tested), Section("Inputs", input_blocks(tested)), *training]

    return _about("Backtest", tested.panel, verdict_findings(tested), sections, score_table(tested))


def _tuning(found: Tuning) -> Document:
    def draw() -> Figure:
        trace = marks(found.trials["trial"].to_numpy(), found.trials["loss"], "loss", BLUE)
        return figure([trace], {"title": {"text": "trial"}}, value_axis(found.trials["loss"]), shapes=rule(1, "y"))

    def sections() -> list[Section]:
        chart = Chart("Trials", draw, "Loss on the search's own bars, over that of the untuned model.")
        return [Section("Search", [chart, table]), *backtest_sections(found.backtest)]

    table = Table(found.trials.sort_values("loss", kind="stable"))
    findings = [Finding("Search", " ".join(found.sentences)), *verdict_findings(found.backtest)]
    return _about("Tuning", found.backtest.panel, findings, sections, table)


def _anomalies(found: Anomalies) -> Document:
    def sections() -> list[Section]:
        prices = price_block(found.bars, alarms=found.alarms, whole_first=True)
        losses = found.losses
        curve = loss_chart("autoencoder", losses["step"], losses["training"], losses["validation"])
        return [
            Section("Alarms", [prices, score_charts(found.scores, found.threshold)]),
            Section("Episodes", [table]),
            *[Section("Training", [curve])] * bool(len(losses)),
        ]

    latest = found.episodes.sort_values("start", ascending=False, kind="stable").round({"score": 1})
    table = Table(latest.drop(columns=["end", "peak", "event"]))
    return _about("Anomalies", found.bars, [Finding("Anomalies", found.summary)], sections, table)


def _responses(found: EventResponse) -> Document:
    kinds = found.table["event"].unique().tolist()
    sections = [Section("Responses", response_blocks(found)), Section("Table", [Table(found.table)])]
    events = [kind for kind, _ in found.table.groupby(["event", "target"], sort=False).groups]
    findings = list(map(Finding, events, found.sentences, strict=True))
    return Document("Responses to events", count(len(kinds), "kind") + " of event", findings, lambda: sections)


def _trading(tested: TradingTest) -> Document:
    equity = tested.equity.rename(columns=lambda name: name.replace("_", " "))

    def growth() -> Figure:
        is_log = not tested.in_points and 0 < 3 * equity.min().min() < equity.max().max()
        log = {"type": "log", "minorloglabels": "complete"} if is_log else {}
        return over_time(equity.index, dict(equity.items()), value_axis(equity, **log))

    def drawdown() -> Figure:
        fall = equity - equity.cummax() if tested.in_points else equity / equity.cummax() - 1
        return over_time(equity.index, dict(fall.iloc[:, :2].items()), None if tested.in_points else share_axis())

    table = Table(tested.readable_figures())
    charts: list[Block] = [Chart("Equity after costs", growth, tall=True), Chart("Drawdown", drawdown), table]
    variants = [Section("Variants", [Table(tested.variants)])] * (len(tested.variants) > 1)
    findings = [Finding("Verdict", tested.explanation.partition(". ")[2], tested.verdict)]
    findings += [Finding("Caution", text) for text in tested.cautions]
    span = f"{time_text(equity.index[0])} to {time_text(equity.index[-1])}"
    sections = [Section("Equity", charts), *variants]
    return Document("Trading test", f"{tested.signal}; {span}", findings, lambda: sections, table=table)


def _classification(found: Classification) -> Document:
    def draw() -> Figure:
        rows = found.calibration
        cases = [count(int(total), "case") for total in rows["cases"]]
        dots = marks(rows["predicted"].to_numpy(), rows["observed"], "observed", BLUE, text=cases)
        x, y = (share_axis(title={"text": text}, range=[0, 1]) for text in ("predicted", "observed"))
        return figure([diagonal(), dots], x, y, showlegend=False)

    table = Table(found.calibration)
    chart = Chart("Calibration", draw, "Honest probabilities lie on the dotted line.")
    sections = [Section("Calls", [call_charts(found.calls, found.bars)]), Section("Calibration", [Row([chart, table])])]
    verdict = Finding("Verdict", found.explanation.partition(". ")[2], found.verdict)
    return _about("Calls", found.bars, [verdict], lambda: sections, table)


def _check(found: Check) -> Document:
    def sections() -> list[Section]:
        return [
            Section("Prices", [price_block(found.panel, faults=found.faults, whole_first=True)]),
            Section("Faults", fault_blocks(found.faults)),
            Section("Files", [Table(found.files)]),
        ]

    findings = [Finding("Data", found.summary, "" if found.is_sound else "caution")]
    findings += [Finding("Skipped", reason) for reason in found.skipped]
    return _about("Check", found.panel, findings, sections, Table(found.faults) if len(found.faults) else None)


def _audit(found: Audit) -> Document:
    *faults, verdict = str(found).split("\n")
    findings = [Finding("Audit", verdict, "passed" if found.passed else "failed")]
    sections = [Section("Findings", [Table(found.findings)])] * bool(faults)
    return Document("Audit", "", findings, lambda: sections, table=Table(found.findings) if faults else None)


BUILDERS: dict[str, Callable[[Any], Document]] = {
    "Anomalies": _anomalies,
    "Audit": _audit,
    "Backtest": _backtest,
    "Check": _check,
    "Classification": _classification,
    "EventResponse": _responses,
    "Survey": survey_document,
    "TradingTest": _trading,
    "Tuning": _tuning,
}
