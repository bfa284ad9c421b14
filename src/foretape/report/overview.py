"""The full report: a survey as a document."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foretape.core.registry import model_names
from foretape.core.version import __version__
from foretape.data.panel import Panel
from foretape.report.curves import loss_chart, network_losses, response_blocks
from foretape.report.digits import count, price_text, time_texts
from foretape.report.fans import fans
from foretape.report.opening import market_findings, shared_findings, symbol_findings, trained_until
from foretape.report.parts import Block, Document, Findings, Row, Section, SymbolPicker, Table, Text, by_symbol
from foretape.report.prices import Marks, Prices
from foretape.report.scores import backtest_sections, input_blocks, percent
from foretape.report.screen import RECENT_BARS

if TYPE_CHECKING:
    from foretape.report.survey import Survey

LATEST_ALARMS = 5
ARROWS = {"up": "▲ up", "down": "▼ down", "none": "–"}


def survey_document(found: Survey, command: str | None = None) -> Document:
    """`command` is the command line that repeats the survey."""
    standing = {row["symbol"]: row for row in found.screen.to_dict("records")}
    forecast, symbols = by_symbol(found.forecast), list(standing)

    def about(symbol: str) -> Findings:
        return Findings(symbol_findings(found, standing[symbol], forecast(symbol)))

    def sections() -> list[Section]:
        many = len(symbols) > 1
        prices = price_block(
            found.bars,
            _trend_rows(found),
            found.anomalies and found.anomalies.alarms,
            found.events,
            found.faults,
            about=about if many else None,
        )
        tested = found.backtest
        return [
            *[Section("Screen", _screen(found))] * many,
            Section("Prices", [prices, *_scored_from(found)]),
            Section("Anomalies", _anomalies(found)),
            Section("Forecast", _forecast(found)),
            *(backtest_sections(tested) if tested else [Section("Backtest", _absent(found, "backtest"))]),
            Section("Events", _events(found)),
            Section("Inputs", _inputs(found)),
            Section("Training", _training(found)),
            Section("Data", fault_blocks(found.faults)),
            Section("Settings", _settings(found, command)),
        ]

    own = about(symbols[0]).items if len(symbols) == 1 else market_findings(found)
    findings = [*own, *shared_findings(found)]
    return Document(title_of(found.bars.symbols), span_of(found.bars), findings, sections, symbols)


def title_of(symbols: Any) -> str:
    return " and ".join(symbols) if 0 < len(symbols) <= 2 else count(len(symbols), "symbol")


def span_of(panel: Panel) -> str:
    first, last = time_texts(panel.clock.stamps(np.array([panel.time.min(), panel.time.max()])))
    return f"{count(len(panel), 'bar')}, {first} to {last}"


def price_block(
    panel: Panel,
    trend: pd.DataFrame | None = None,
    alarms: pd.DataFrame | None = None,
    events: pd.DataFrame | None = None,
    faults: pd.DataFrame | None = None,
    *,
    whole_first: bool = False,
    about: Callable[[str], Block] | None = None,
) -> SymbolPicker:
    """Each symbol's price chart, with whichever of these tables there are."""
    serious = None if faults is None else faults[faults["serious"] | whole_first]
    tables = {
        "anomaly": (alarms, "time", "reason"),
        "event": (events, "time", "event"),
        "fault": (serious, "end", "kind"),
    }
    marks = {kind: (by_symbol(table), time, text) for kind, (table, time, text) in tables.items() if table is not None}
    trends = by_symbol(None if trend is None else trend[["symbol", "time", "window", "label"]])

    def blocks(symbol: str) -> list[Block]:
        mine = {kind: (rows(symbol), time, text) for kind, (rows, time, text) in marks.items()}
        found = {kind: Marks(rows[time], rows[text]) for kind, (rows, time, text) in mine.items() if len(rows)}
        lead = [*[Text(symbol, "name")] * (len(panel.symbols) > 1), *([about(symbol)] if about else [])]
        return [*lead, Prices(panel, symbol, found, trends(symbol)).block(whole_first=whole_first)]

    return SymbolPicker(blocks)


def fault_blocks(faults: pd.DataFrame) -> list[Block]:
    if faults.empty:
        return [Text("No fault was found: no likely split or 100× error, stale run or hole.")]
    kinds = ", ".join(f"{total:,} {kind.replace('_', ' ')}" for kind, total in faults["kind"].value_counts().items())
    serious = f"{faults['serious'].sum() or 'none'} of them serious"
    worst_first = faults.sort_values("serious", ascending=False, kind="stable")
    return [Text(f"{count(len(faults), 'fault')} ({kinds}), {serious}. Nothing was repaired."), Table(worst_first)]


def _trend_rows(found: Survey) -> pd.DataFrame | None:
    """The last bar's rows give a strip to each window, even one that never called a trend."""
    if found.trend is None:
        return None
    return pd.concat([found.trending, found.trend[found.trend["label"] == "none"]], join="inner")


def _absent(found: Survey, *parts: str) -> list[Block]:
    reasons = [found.absent[part] for part in parts if part in found.absent]
    return [Text(" ".join(reasons), "absent")] if reasons else []


def _scored_from(found: Survey) -> list[Block]:
    if found.anomalies is None:
        return []
    end = trained_until(found)
    return [Text(f"Anomalies are marked only after {end}, since the detector learned from the bars before.", "quiet")]


def _screen(found: Survey) -> list[Block]:
    screen, recent = found.screen, f"{RECENT_BARS}-bar change"
    columns = {"symbol": screen["symbol"], "price": screen["price"], recent: screen["change"]}
    formats: dict[str, Any] = {"price": price_text, recent: lambda share: percent(share, sign="+")}
    for window in (window for window in found.windows if f"trend_{window}" in screen):
        # Its lean, shifted by its label, sorts as the label and then as its strength.
        columns[f"trend {window}"] = screen[f"lean_{window}"] + 4 * screen[f"trend_{window}"].map(
            {"up": 1, "none": 0, "down": -1}
        )
        formats[f"trend {window}"] = lambda key: (
            "" if pd.isna(key) else ARROWS["up" if key > 2 else "down" if key < -2 else "none"]
        )
    if "alarms" in screen:
        columns["recent alarms"] = screen["alarms"]
    for edge in ("low", "high") if "low" in screen else ():
        columns[f"expected {edge}"] = screen[edge] / screen["price"].where(screen["price"] > 0) - 1
        formats[f"expected {edge}"] = formats[recent]
    how = "Click a heading to sort, or a symbol for its charts." + " Scroll the table for more." * (len(screen) > 13)
    how += f" The expected range is for {count(found.model.horizon, 'bar')} ahead." * ("low" in screen)
    return [Text(how, "quiet"), Table(pd.DataFrame(columns), formats=formats, most=len(screen))]


def _anomalies(found: Survey) -> list[Block]:
    if found.anomalies is None:
        return _absent(found, "anomalies")
    episodes = found.anomalies.episodes
    mine = by_symbol(episodes[["symbol", "start", "bars", "score", "reason"]].round({"score": 1}))

    def blocks(symbol: str) -> list[Block]:
        if (rows := mine(symbol)).empty:
            return [Text(f"{symbol} raised no alarm.")]
        which = f"the latest {LATEST_ALARMS} of " if len(rows) > LATEST_ALARMS else ""
        return [Table(rows[::-1][:LATEST_ALARMS], f"{symbol}: {which}{count(len(rows), 'episode')}")]

    return [SymbolPicker(blocks), Text(found.anomalies.summary, "quiet")]


def _forecast(found: Survey) -> list[Block]:
    if found.forecast is None:
        return _absent(found, "forecast")
    return [fans(found.forecast, found.bars), *_absent(found, "volume", "range")]


def _events(found: Survey) -> list[Block]:
    if found.responses is not None:
        return response_blocks(found.responses)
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


def _settings(found: Survey, command: str | None) -> list[Block]:
    model = found.model
    settings = {
        "model": model.name,
        "targets": ", ".join(model.targets),
        "horizon": count(model.horizon, "bar"),
        "trained on bars up to": found.fitted and found.bars.clock.text(found.fitted.cutoff),
        "trend windows": ", ".join(map(str, found.windows)),
        "seed": str(model.seed),
        "version": f"foretape {__version__}",
    }
    same = "The forecast comes from the very model that the backtest judged, with no later fit."
    return [
        Text(command or _call(found), "code"),
        Text(" ".join(f"{name.capitalize()}: {value}." for name, value in settings.items() if value), "quiet"),
        *[Text(same, "quiet")] * (found.backtest is not None),
        *(Text(f"Note: {note}", "quiet") for note in found.notes),
    ]
