"""The plain sentences that open a report."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foretape.backtest.comparisons import OWN_DRIFT
from foretape.report.digits import capital, count, listing, number, proper, quantile_names, time_text, time_texts
from foretape.report.fans import amounts
from foretape.report.parts import Finding
from foretape.report.scores import badge, percent, topic_of
from foretape.report.screen import RECENT_BARS
from foretape.trend.model import Trend

if TYPE_CHECKING:
    from foretape.backtest.verdicts import Verdict
    from foretape.event_study.study import EventResponse
    from foretape.report.survey import Survey

MOST_EVENT_SENTENCES = 3
NO_RANGE = "The chosen quantiles lie on one side of the median, so they give no range. See them under Forecast."
RIVALS = {"no change": "assuming no change", "past drift": "following the past drift", OWN_DRIFT: "a steady drift"}


def symbol_findings(found: Survey, standing: dict[str, Any], forecast: pd.DataFrame) -> list[Finding]:
    """For one symbol, from its row of the screen and its rows of the forecast."""
    held = _held(found) if len(found.screen) == 1 else ""
    return [
        Finding("Trend", found.absent.get("trend") or _trend(found.windows, standing)),
        Finding("Anomalies", found.absent.get("anomalies") or _alarms(found, standing)),
        Finding("Expected range", found.absent.get("forecast") or _range(found, standing, forecast) + held),
    ]


def market_findings(found: Survey) -> list[Finding]:
    """The same three for many symbols."""
    return [
        Finding("Trend", found.absent.get("trend") or _trends(found)),
        Finding("Anomalies", found.absent.get("anomalies") or _recent_alarms(found.screen)),
        Finding("Expected range", found.absent.get("forecast") or _ranges(found) + _held(found)),
    ]


def shared_findings(found: Survey) -> list[Finding]:
    """The verdicts, and what else holds for all the symbols."""
    if found.backtest is None:
        findings = [Finding("Edge", f"Not tested, so trust no forecast here. {found.absent['backtest']}")]
    else:
        verdicts = found.backtest.verdicts.values()
        findings = [Finding(topic_of(each), _edge(each), badge(each.headline)) for each in verdicts]
        if len({each.text for each in findings}) == 1 < len(findings):
            findings = [findings[0]._replace(topic="Forecasts")]
    if found.responses is not None:
        findings.append(Finding("Events", _responses(found.responses)))
    if serious := int(found.faults["serious"].sum()):
        symbols = listing(found.faults.loc[found.faults["serious"], "symbol"].unique().tolist(), 3)
        text = f"{count(serious, 'serious fault')} in {symbols} may distort the results. Nothing was repaired."
        findings.append(Finding("Data", text, "caution"))
    return findings


def trained_until(found: Survey) -> str:
    """The anomaly detector's last training bar."""
    assert found.anomalies is not None
    return time_texts(found.bars.clock.stamps(np.array([found.anomalies.cutoff])))[0]


def _responses(found: EventResponse) -> str:
    if (peaks := found.peaks).empty:
        return f"No clear response to {listing(found.table['event'].unique().tolist(), 3)}."
    sentences = [
        f"Around {kind} ({count(rows['count'].max(), 'event')}), {listing(list(map(_peak, rows.itertuples())))}."
        for kind, rows in peaks.groupby("event", sort=False)
    ]
    return " ".join(sentences[:MOST_EVENT_SENTENCES])


def _peak(row: Any) -> str:
    size = _size(row.response) if row.unit == "share" else number(abs(row.response), 3)
    when = f"{count(abs(row.offset), 'bar')} {'later' if row.offset > 0 else 'before'}" if row.offset else "on that bar"
    return f"{row.target} is {size} {'above' if row.response > 0 else 'below'} normal {when}"


def _size(share: float) -> str:
    """Without its sign, and with no more digits than it needs."""
    return percent(abs(share), 0 if abs(share) >= 0.095 else 1 if abs(share) >= 0.001 else 3)


def _trend(windows: tuple[int, ...], standing: dict[str, Any]) -> str:
    labels = {window: standing.get(f"trend_{window}") for window in windows}
    phrases = {"up": "Rising over", "down": "Falling over", "none": "No trend beyond chance over"}
    sentences = [
        f"{phrase} the last {listing(spans)} bars."
        for label, phrase in phrases.items()
        if (spans := [str(window) for window, its in labels.items() if its == label])
    ]
    if short := [str(window) for window, label in labels.items() if label not in phrases]:
        sentences.append(f"Too few bars for {'a window' if len(short) == 1 else 'windows'} of {listing(short)}.")
    return " ".join(sentences)


def _trends(found: Survey) -> str:
    sentences, quiet, short, screen = [], [], [], found.screen
    for window in found.windows:
        if (name := f"trend_{window}") not in screen:
            short.append(f"Too few bars for a window of {window}.")
            continue
        parts = []
        for label, word in (("up", "rising"), ("down", "falling")):
            if symbols := screen.loc[screen[name] == label, "symbol"].tolist():
                named = listing(symbols) if len(symbols) <= 2 and len("".join(symbols)) < 20 else f"{len(symbols):,}"
                parts.append(f"{named} {'is' if len(symbols) == 1 else 'are'} {word}")
        if parts:
            sentences.append(f"Over {window} bars, {' and '.join(parts)}.")
        else:
            quiet.append(str(window))
    if quiet:
        sentences.append(f"No symbol has a trend beyond chance over the last {listing(quiet)} bars.")
    if (by_chance := round(Trend.rate * len(screen))) > 1:
        sentences.append(f"Chance alone could label about {by_chance:,} on each window.")
    return " ".join(sentences + short)


def _alarms(found: Survey, standing: dict[str, Any]) -> str:
    if pd.isna(standing["alarms"]):
        return "It has no bars after the detector's training to score."
    if pd.isna(standing["alarm_time"]):
        return f"No abnormal bar since {trained_until(found)}, when the detector's training ended."
    recent = count(int(standing["alarms"]), "abnormal bar") if standing["alarms"] else "No abnormal bar"
    latest = f"{time_text(standing['alarm_time'])}: {standing['alarm_reason']}"
    return f"{recent} in the last {RECENT_BARS}. The latest was on {latest}."


def _recent_alarms(screen: pd.DataFrame) -> str:
    rows = screen[screen["alarms"] > 0].sort_values("alarm_time", ascending=False, kind="stable")
    if rows.empty:
        return f"No symbol had an abnormal bar in its last {RECENT_BARS}."
    latest = rows.iloc[0]
    return (
        f"{len(rows):,} of {len(screen):,} symbols had an abnormal bar in their last {RECENT_BARS}. The latest was "
        f"{latest['symbol']} on {time_text(latest['alarm_time'])}: {latest['alarm_reason']}."
    )


def _odds(found: Survey) -> str:
    return f"{100 * (found.model.levels[-1] - found.model.levels[0]):g}%"


def _has_range(found: Survey) -> bool:
    return found.model.levels[0] < 0.5 < found.model.levels[-1]


def _held(found: Survey) -> str:
    """How often the range held on unseen bars, since odds are only a claim."""
    if found.backtest is None or not _has_range(found):
        return ""
    scores = found.backtest.scores
    shares = scores.loc[scores["model"] == found.backtest.models[0], "coverage"].dropna()
    ends = dict.fromkeys(percent(share, 0) for share in (shares.min(), shares.max()))
    return f" In the test, such ranges held {' to '.join(ends)} of the time." * (len(shares) > 0)


def _range(found: Survey, standing: dict[str, Any], forecast: pd.DataFrame) -> str:
    if forecast.empty:
        return "It has too few recent values for a forecast."
    names, ahead, next_bar = quantile_names(forecast), [], []
    if not _has_range(found):
        return NO_RANGE
    targets, edges = forecast["target"].to_numpy(), np.stack([forecast[names[at]].to_numpy() for at in (0, -1)], 1)
    for target in dict.fromkeys(targets):
        rows = np.flatnonzero(targets == target)
        if target in ("volume", "range"):
            low, high = amounts(target, edges[rows[0]])
            next_bar.append(f"a {'high-low range' if target == 'range' else target} of {low} to {high}")
            continue
        low, high, *now = amounts(target, np.append(edges[rows[-1]], [standing["price"]] * (target == "price")))
        subject = f"The price, now {now[0]}," if now else capital(target)
        when = f"{count(len(rows), 'bar')} ({time_text(forecast['time'].iloc[rows[-1]])})"
        ahead.append(f"{subject} should be between {low} and {high} in {when}.")
    sentences = [*ahead, f"The next bar should have {listing(next_bar)}."] if next_bar else ahead
    return f"{' '.join(sentences)} {'Each range' if len(set(targets)) > 1 else 'That'} has {_odds(found)} odds."


def _ranges(found: Survey) -> str:
    screen = found.screen
    if "low" not in screen or not _has_range(found) or (rows := screen[screen["price"] > 0].dropna(subset="low")).empty:
        return "Each symbol's is under Forecast."
    low, high = (percent((rows[edge] / rows["price"]).median() - 1, sign="+") for edge in ("low", "high"))
    ahead = count(found.model.horizon, "bar")
    return f"At {_odds(found)} odds, the typical price moves between {low} and {high} in the next {ahead}."


def _edge(verdict: Verdict) -> str:
    found = verdict.headline
    if np.isnan(found.gain):
        return f"There is nothing to judge, as {found.caveat}."
    if not np.isfinite(found.low):
        return "The test is too short to tell skill from luck."
    rival = RIVALS.get(found.against, f"the {found.against} baseline")
    size = _size(found.gain)
    sentence = {
        "edge": f"Forecasts beat {rival} by {size} on unseen bars.",
        "worse": f"Forecasts did worse than {rival}, by {size}, on unseen bars.",
    }.get(found.verdict, f"Forecasts did no better than {rival} on unseen bars.")
    if verdict.band and verdict.band.verdict == "edge":
        return f"{sentence} The size of the moves is predictable, though." if found.verdict != "edge" else sentence
    if found.verdict == "edge" and verdict.baseline.verdict != "edge":
        how = "better" if verdict.baseline.verdict == "worse" else "as well"
        return f"{sentence} A simple {proper(verdict.baseline.against)} model does {how}."
    return sentence
