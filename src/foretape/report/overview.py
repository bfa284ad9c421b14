"""The full report: a survey as a document."""

from dataclasses import replace
from typing import Any

import pandas as pd

from foretape.core.registry import model_names
from foretape.report.about import document_about
from foretape.report.alarms import NOT_SCORED, alarm_marks, alarms_sentence, detector_settings, episode_table
from foretape.report.curves import loss_chart, network_losses, response_blocks
from foretape.report.digits import capital, count, listing, percent, price_text, proper
from foretape.report.fans import fans
from foretape.report.faults import fault_blocks, fault_marks
from foretape.report.forecasts import as_quoted, task_settings
from foretape.report.opening import Opening
from foretape.report.parts import Block, Document, Findings, Row, Section, SymbolPicker, Table, Text, by_symbol
from foretape.report.prices import Prices, marked
from foretape.report.risk import risk_blocks
from foretape.report.scores import backtest_sections, input_blocks, together
from foretape.report.screen import RECENT_BARS
from foretape.report.subject import Subject
from foretape.report.trends import called_strips, spans_of
lazy from foretape.report.survey import Survey

LATEST_BARS = 120
LABEL_SHIFT = 4  # a lean lies within ±1, so shifted by its label it sorts as the label and then as its strength
ARROWS = {1: "▲ up", -1: "▼ down", 0: "none"}


def survey_document(found: Survey) -> Document:
    subject = Subject(found.bars)
    forecast = None if found.forecast is None else as_quoted(found.forecast, subject)
    opening, many = Opening(found, subject, forecast), len(subject.symbols) > 1

    def sections() -> list[Section]:
        prices, tested = _prices(found, subject), found.backtest

        def own(symbol: str) -> list[Block]:
            lead: list[Block] = [Text(symbol, "name"), Findings(opening.of_symbol(symbol))] if many else []
            return [*lead, *prices.charts(symbol)]

        return [
            *([Section("Screen", _screen(found, subject))] if many else []),
            Section("Prices" if subject.is_price else "Series", [SymbolPicker(own), *_scored_from(found, subject)]),
            Section("Anomalies", _anomalies(found, subject)),
            Section("Forecast", _forecast(found, forecast, subject)),
            *([Section("Risk", _risk(found, subject))] if many else []),
            *(backtest_sections(tested) if tested else [Section("Backtest", _absent(found, "backtest"))]),
            Section("Events", _events(found, subject)),
            Section("Inputs", _inputs(found)),
            Section("Training", _training(found)),
            Section("Data", fault_blocks(found.faults)),
        ]

    findings = [*(opening.of_market() if many else opening.of_symbol(subject.symbols[0])), *opening.verdicts()]
    document = document_about(
        "", found.bars, findings, sections, settings=_settings(found, subject), faults=found.faults
    )
    return replace(document, notes=found.notes, command=_call(found), latest=LATEST_BARS)


def _prices(found: Survey, subject: Subject) -> Prices:
    marks = {"fault": fault_marks(found.faults[found.faults["serious"]])}
    if found.anomalies is not None:
        marks["anomaly"] = alarm_marks(found.anomalies.alarms, subject)
    if found.events is not None:
        marks["event"] = marked(found.events, "event")
    if found.trend is None or found.trending is None:
        return Prices(subject, marks=marks)
    return Prices(
        subject, marks=marks, strips=called_strips(found.trending, found.trend["window"].unique().tolist(), subject)
    )


def _absent(found: Survey, *parts: str) -> list[Block]:
    reasons = [found.absent[part] for part in parts if part in found.absent]
    return [Text(" ".join(reasons), "absent")] if reasons else []


def _risk(found: Survey, subject: Subject) -> list[Block]:
    if found.risk is None:
        return _absent(found, "risk")
    held = found.risk.fitted.weights
    left_out = [symbol for symbol in subject.symbols if symbol not in held]
    what = f"This is a portfolio with equal weights in {count(len(held), 'symbol')}. For your own, run foretape risk."
    what += f" It leaves out {listing(left_out)}, whose prices are too few or stop early." if left_out else ""
    said = Text(" ".join(found.risk.risk_sentences(subject.span)))
    return [Text(what, "quiet"), said, *risk_blocks(found.risk, subject)]


def _scored_from(found: Survey, subject: Subject) -> list[Block]:
    if found.anomalies is None:
        return []
    end = subject.text(found.anomalies.cutoff)
    return [Text(f"Anomalies are marked only after {end}, since the detector learned from the bars before.", "quiet")]


def _screen(found: Survey, subject: Subject) -> list[Block]:
    screen = found.screen
    quotes = [subject.quote(each.symbol, each.time) for each in screen.itertuples()]
    columns = {
        "symbol": screen["symbol"],
        subject.name("price", quoted=True): quotes,
        "last date": screen["time"],
        "change": screen["change"],
    }
    formats: dict[str, Any] = {subject.name("price", quoted=True): price_text}
    for window in (window for window in found.windows if f"trend_{window}" in screen):
        sides = screen[f"trend_{window}"].map({"up": 1, "none": 0, "down": -1})
        columns[f"trend {window}"], formats[f"trend {window}"] = screen[f"lean_{window}"] + LABEL_SHIFT * sides, _trend
    if "alarms" in screen:
        columns["recent alarms"] = screen["alarms"]
    for edge in ("low", "high") if "low" in screen else ():
        columns[f"expected {edge}"] = screen[edge] / screen["price"].where(screen["price"] > 0) - 1
        formats[f"expected {edge}"] = lambda share: percent(share, sign="+")
    how = (
        f"Each row is as of its last date. The change, in {subject.name('price')}, and the alarms are over "
        f"{subject.span(RECENT_BARS)}. A trend's strength is the chance of up less that of down."
    )
    how += f" The expected range is for {subject.span(found.model.horizon)} ahead." * ("low" in screen)
    hint = Text("Click a heading to sort, or a symbol for its charts.", "quiet hint")
    return [hint, Table(pd.DataFrame(columns), formats=formats, place=()), Text(how, "quiet")]


def _trend(key: float) -> str:
    side = round(key / LABEL_SHIFT)
    return f"{ARROWS[side]} {percent(key - LABEL_SHIFT * side, 0, '+')}"


def _anomalies(found: Survey, subject: Subject) -> list[Block]:
    if found.anomalies is None:
        return _absent(found, "anomalies")
    scores, episodes = found.anomalies.scores, found.anomalies.episodes
    mine, many = by_symbol(scores), len(subject.symbols) > 1

    def own(symbol: str) -> list[Block]:
        said = NOT_SCORED if (rows := mine(symbol)).empty else alarms_sentence(subject, rows)
        return [*[Text(symbol, "name")] * many, Text(said)]

    settings = " ".join(f"{capital(name)}: {value}." for name, value in detector_settings(found.anomalies).items())
    pooled = [*together(subject), *[Text(alarms_sentence(subject, scores))] * many]
    return [
        SymbolPicker(own),
        *pooled,
        *[episode_table(episodes, subject)] * bool(len(episodes)),
        Text(settings, "quiet"),
    ]


def _forecast(found: Survey, forecast: pd.DataFrame | None, subject: Subject) -> list[Block]:
    if forecast is None:
        return _absent(found, "forecast")
    same = Text("The forecast comes from the very model that the backtest judged, with no later fit.", "quiet")
    lacking = _absent(found, "volume", "range") if subject.is_price else []
    return [fans(forecast, subject), *[same] * (found.backtest is not None), *lacking]


def _events(found: Survey, subject: Subject) -> list[Block]:
    if found.responses is not None:
        return [*together(subject), *response_blocks(found.responses)]
    none = Text("No events were given. Add a file of dates with --schedule or --events to see their effect.", "absent")
    return _absent(found, "responses") or [none]


def _inputs(found: Survey) -> list[Block]:
    if found.backtest is not None and found.importance is not None:
        return input_blocks(found.backtest)
    return _absent(found, "importance") or [Text("Inputs are judged in the backtest, and there is none.", "absent")]


def _training(found: Survey) -> list[Block]:
    charts = [] if found.fitted is None else network_losses(found.fitted)
    why = ": the history is too short" if found.model.name == "auto" else ""
    none: list[Block] = [] if charts else [Text(f"The {found.model.name} model trained no network{why}.", "absent")]
    if found.anomalies is not None and len(losses := found.anomalies.losses):
        charts.append(loss_chart("autoencoder", losses["step"], losses["training"], losses["validation"]))
    how = Text("Each network keeps the weights that did best on its holdout, the latest of its training bars.", "quiet")
    return [*none, how, Row(charts)] if charts else none


def _call(found: Survey) -> str:
    """The Python that repeats a survey, given its bars and events."""
    usual = vars(type(found.model)()) if found.model.name in model_names("forecast") else {}
    settings = ", ".join(f"{key}={value!r}" for key, value in vars(found.model).items() if value != usual.get(key))
    given = "".join(f", {key}={value!r}" for key, value in found.settings.items())
    events = ", events=events" * (found.events is not None)
    return f"ft.survey(bars, ft.{type(found.model).__name__}({settings}){events}, windows={found.windows}{given})"


def _settings(found: Survey, subject: Subject) -> dict[str, object]:
    model = found.model
    trained = {"trained on bars up to": subject.text(found.fitted.cutoff)} if found.fitted else {}
    task = task_settings(subject, list(model.targets), model.horizon, quoted=True)
    windows = spans_of(subject, found.windows)
    return {"model": proper(model.name), **task, **trained, "trend windows": windows, "seed": model.seed}
