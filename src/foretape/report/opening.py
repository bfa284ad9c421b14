"""The plain sentences that open a report."""

from typing import Any, final

import numpy as np
import pandas as pd

from foretape.backtest.comparisons import OWN_DRIFT
from foretape.report.alarms import NOT_SCORED
from foretape.report.digits import count, listing, number, percent, proper, time_text
from foretape.report.forecasts import odds_of, range_sentence, ranges_sentence
from foretape.report.parts import Finding, by_symbol
from foretape.report.scores import badge, far_off_sentence, topic_of
from foretape.report.screen import RECENT_BARS
from foretape.report.subject import Subject, the
from foretape.report.trends import spans_of, trend_sentence, trends_sentence
lazy from foretape.backtest.verdicts import Verdict
lazy from foretape.event_study.study import EventResponse
lazy from foretape.report.survey import Survey
lazy from foretape.trend.model import Trend

MOST_EVENT_SENTENCES = 3
RIVALS = {"no change": "assuming no change", "past drift": "following the past drift", OWN_DRIFT: "a steady drift"}


@final
class Opening:
    """`forecast` is the survey's, in quoted prices."""

    def __init__(self, found: Survey, subject: Subject, forecast: pd.DataFrame | None) -> None:
        self._found, self._subject, self._forecast = found, subject, forecast
        self._screen = found.screen.set_index("symbol")
        self._trend_of, self._forecast_of = by_symbol(found.trend), by_symbol(forecast)
        self._name, self._recent = subject.name("price"), subject.span(RECENT_BARS)

    def of_symbol(self, symbol: str) -> list[Finding]:
        absent, subject, trend = self._found.absent, self._subject, self._trend_of(symbol)
        held = self._held() if len(subject.symbols) == 1 else ""
        return [
            Finding("Trend", absent.get("trend") or trend_sentence(subject, self._name, trend) + self._short(trend)),
            Finding("Anomalies", absent.get("anomalies") or self._alarms(symbol)),
            Finding(
                "Expected range",
                absent.get("forecast") or range_sentence(subject, symbol, self._forecast_of(symbol)) + held,
            ),
        ]

    def of_market(self) -> list[Finding]:
        absent, subject, trend = self._found.absent, self._subject, self._found.trend
        trends = absent["trend"] if trend is None else trends_sentence(subject, self._name, trend, Trend.rate)
        ranges = absent["forecast"] if self._forecast is None else ranges_sentence(subject, self._forecast)
        return [
            Finding("Trend", trends + self._short(trend)),
            Finding("Anomalies", absent.get("anomalies") or self._recent_alarms()),
            Finding("Expected range", ranges + self._held()),
        ]

    def verdicts(self) -> list[Finding]:
        """And what else holds for all the symbols."""
        found, subject = self._found, self._subject
        if found.backtest is None:
            findings = [Finding("Edge", f"Not tested, so trust no forecast here. {found.absent['backtest']}")]
        else:
            verdicts = found.backtest.verdicts.values()
            findings = [
                Finding(topic_of(each, subject), _edge(each) + far_off_sentence(each), badge(each.headline))
                for each in verdicts
            ]
            if len({each.text for each in findings}) == 1 < len(findings):
                findings = [findings[0]._replace(topic="Forecasts")]
        if found.responses is not None:
            findings.append(Finding("Events", _responses(found.responses, subject)))
        return findings

    def _short(self, trend: pd.DataFrame | None) -> str:
        if trend is None or trend.empty:
            return ""
        short = [window for window in self._found.windows if window not in set(trend["window"])]
        return f" The history is too short for {spans_of(self._subject, short)}." * bool(short)

    def _alarms(self, symbol: str) -> str:
        standing, anomalies = self._screen.loc[symbol] if symbol in self._screen.index else None, self._found.anomalies
        if anomalies is None or standing is None or pd.isna(standing["alarms"]):
            return NOT_SCORED
        if pd.isna(standing["alarm_time"]):
            return f"No alarm since {self._subject.text(anomalies.cutoff)}, when the detector's training ended."
        recent = count(int(standing["alarms"]), "alarm") if standing["alarms"] else "No alarm"
        latest = f"{time_text(standing['alarm_time'])}: {self._subject.reworded(standing['alarm_reason'])}"
        return f"{recent} in its last {self._recent}. The latest was on {latest}."

    def _recent_alarms(self) -> str:
        scored = self._screen.drop(list(self._subject.ended), errors="ignore").dropna(subset="alarms")
        rows = scored[scored["alarms"] > 0].sort_values("alarm_time", ascending=False, kind="stable")
        among = f"Of {count(len(scored), 'scored symbol')}, {len(rows) or 'none'}"
        said = f"{among} raised an alarm in the last {self._recent}."
        if rows.empty:
            return said
        latest = rows.iloc[0]
        when = time_text(latest["alarm_time"])
        # The market's alarm stands on the median symbol's bar, and is not about that symbol.
        whose = "" if latest["alarm_scope"] == "market" else f"for {latest.name}, "
        return f"{said} The latest was {whose}on {when}: {self._subject.reworded(latest['alarm_reason'])}."

    def _held(self) -> str:
        """How often the range held on unseen bars, since odds are only a claim."""
        tested = self._found.backtest
        if tested is None or self._forecast is None or not odds_of(self._forecast):
            return ""
        shares = tested.scores.loc[tested.scores["model"] == tested.models[0], "coverage"].dropna()
        ends = dict.fromkeys(percent(share, 0) for share in (shares.min(), shares.max()))
        return f" In the test, such ranges held {' to '.join(ends)} of the time." * (len(shares) > 0)


def _responses(found: EventResponse, subject: Subject) -> str:
    if (peaks := found.peaks).empty:
        return f"No clear response to {listing(found.table['event'].unique().tolist(), 3)}."
    sentences = []
    for kind, rows in peaks.groupby("event", sort=False):
        responses = listing([_peak(row, subject) for row in rows.itertuples()])
        sentences.append(f"Around {kind} ({count(rows['count'].max(), 'event')}), {responses}.")
    return " ".join(sentences[:MOST_EVENT_SENTENCES])


def _peak(row: Any, subject: Subject) -> str:
    size = _size(row.response) if row.unit == "share" else number(abs(row.response), 3)
    when = f"{subject.span(abs(row.offset))} {'later' if row.offset > 0 else 'before'}" if row.offset else "at once"
    return f"{the(subject.name(row.target))} is {size} {'above' if row.response > 0 else 'below'} normal {when}"


def _size(share: float) -> str:
    """Without its sign, and with no more digits than it needs."""
    return percent(abs(share), 0 if abs(share) >= 0.095 else 1 if abs(share) >= 0.001 else 3)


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
