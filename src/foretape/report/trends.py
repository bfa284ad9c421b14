"""Trends in sentences and strips, and the pages of the trend tables."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foretape.features.language.columns import column_for
from foretape.report.about import document_about
from foretape.report.digits import count, listing, percent, time_text, time_texts
from foretape.report.figures import DOWN, UP, line_look, share_axis
from foretape.report.parts import (
    Block,
    Chart,
    Document,
    Finding,
    Findings,
    Section,
    SymbolPicker,
    Table,
    Text,
    by_symbol,
)
from foretape.report.prices import Prices, Strips
from foretape.report.subject import Subject, the
from foretape.report.time_charts import spread_over, time_figure
from foretape.report.time_figure import BarValues, TimeFigure

PHRASES = {"up": "rising", "down": "falling", "none": "showing no trend beyond chance"}
MOST_WINDOW_CHARTS = 4
MOST_NAMED = 3


def trend_document(table: pd.DataFrame, subject: Subject) -> Document:
    """For the rolling table, the screen of last windows, or the segments."""
    target = _target(table, subject)
    name, windows = subject.name(target), sorted(table["window"].unique().tolist())
    is_segments, is_rolling = "start" in table, "change" not in table
    strips = segment_strips(table) if is_segments else called_strips(table, windows, subject) if is_rolling else None
    prices, mine = Prices(subject, target, strips=strips), by_symbol(table)

    def answer(symbol: str) -> Finding:
        tell = _segments_sentence if is_segments else partial(trend_sentence, subject)
        return Finding("Trend", tell(name, mine(symbol)))

    def blocks(symbol: str) -> list[Block]:
        has_chances = is_rolling and "p_up" in table and len(mine(symbol)) > 1
        chances = _chance_charts(subject, symbol, mine(symbol)) if has_chances else []
        own = [Findings([answer(symbol)._replace(topic=symbol)])] * (len(subject.symbols) > 1)
        return [*own, *prices.charts(symbol), *chances]

    if len(subject.symbols) == 1:
        finding = answer(subject.symbols[0])
    elif is_segments:
        finding = Finding("Trends", _segments_sentence(name, table))
    else:
        finding = Finding("Trend", trends_sentence(subject, name, table, table.attrs.get("rate", 0)))
    shown = _table(table, is_segments, is_rolling)
    settings: dict[str, Any] = {"series": name, "window" + "s" * (len(windows) > 1): spans_of(subject, windows)}
    if "rate" in table.attrs:
        settings["chance is called a trend at most"] = f"{100 * table.attrs['rate']:g}% of the time"
    sections = [Section("Charts", [SymbolPicker(blocks)]), Section("Table", [shown])]
    sections = sections if is_rolling or is_segments else sections[::-1]
    kind = "Trend" if name.endswith("price") else f"Trend of {name}"
    return document_about(kind, subject.panel, [finding], lambda: sections, settings=settings, table=shown)


def followed_document(table: pd.DataFrame, subject: Subject) -> Document:
    """For what came after each label."""
    name, horizon = subject.name(_target(table, subject)), subject.span(int(table["horizon"].max()))
    told = table[table["verdict"].isin(["continued", "reversed"])]
    clauses = [f"{each.label} trends over {subject.span(each.window)} {each.verdict}" for each in told.itertuples()]
    said = f"In the next {horizon}, {listing(clauses) or 'no trend clearly continued or reversed'}."
    is_share = (table["unit"] == "log return").all()
    formats = dict.fromkeys(["mean", "excess", "low", "high"] * bool(is_share), partial(percent, places=2, sign="+"))
    shown = Table(table.drop(columns="horizon"), formats=dict(formats))
    how = Text("The excess is the mean move less that of all bars. Low and high bound it, at 95%.", "quiet")
    sections, settings = [Section("Table", [shown, how])], {"series": name, "horizon": horizon}
    findings, kind = [Finding("After a label", said)], "What followed trends"
    return document_about(
        kind, subject.panel, findings, lambda: sections, settings=settings, table=shown, by_symbol=False
    )


def spans_of(subject: Subject, windows: Sequence[int]) -> str:
    """Such as "20, 60 and 250 trading days"."""
    return listing([*map("{:,}".format, windows[:-1]), *map(subject.span, windows[-1:])], 8) or "none"


def trend_sentence(subject: Subject, name: str, rows: pd.DataFrame) -> str:
    """Where one symbol stood at its latest labelled bar."""
    if rows.empty:
        return f"It has too few {subject.unit}s for a window."
    last = rows[rows["time"] == rows["time"].max()].sort_values("window")
    clauses = [
        f"{phrase} over {spans_of(subject, windows)}"
        for label, phrase in PHRASES.items()
        if (windows := last.loc[last["label"] == label, "window"].tolist())
    ]
    return f"On {time_text(last['time'].iloc[0])}, {the(name)} was {', and '.join(clauses)}."


def trends_sentence(subject: Subject, name: str, table: pd.DataFrame, rate: float) -> str:
    """How many symbols are rising and falling. One whose bars have ended is neither."""
    last = table[table["time"] == table.groupby("symbol")["time"].transform("max")]
    last = last[~last["symbol"].isin(list(subject.ended))]
    if last.empty:
        return f"No symbol with recent {subject.unit}s has enough of them for a window."
    sentences, quiet = [], []
    for window, rows in last.groupby("window"):
        parts = []
        for label in ("up", "down"):
            if symbols := rows.loc[rows["label"] == label, "symbol"].tolist():
                named = listing(symbols) if len(symbols) <= MOST_NAMED else f"{len(symbols):,} of {len(rows):,}"
                parts.append(f"{named} {'is' if len(symbols) == 1 else 'are'} {PHRASES[label]}")
        if parts:
            sentences.append(f"Over {subject.span(window)}, {', and '.join(parts)}.")
        else:
            quiet.append(window)
    if quiet:
        sentences.append(f"No symbol has a trend beyond chance over {spans_of(subject, quiet)}.")
    if (by_chance := round(rate * last["symbol"].nunique())) > 1:
        sentences.append(f"Chance alone could label about {by_chance:,} on each window.")
    return f"{' '.join(sentences)} That is for {the(name)}, as of {time_text(last['time'].max())}."


def called_strips(table: pd.DataFrame, windows: Sequence[int], subject: Subject) -> Strips:
    """Each unbroken run of one label."""
    runs = [pd.DataFrame(columns=["symbol", "window", "label", "start", "end"])]
    for (symbol, window), rows in table[table["label"] != "none"].groupby(["symbol", "window"], sort=False):
        places, labels = subject.times(symbol).searchsorted(rows["time"]), rows["label"].to_numpy()
        opens = np.append(True, (np.diff(places) != 1) | (labels[1:] != labels[:-1]))
        ends = {"start": rows["time"].array[opens], "end": rows["time"].array[np.roll(opens, -1)]}
        runs.append(pd.DataFrame({"symbol": symbol, "window": window, "label": labels[opens], **ends}))
    found = pd.concat(runs[1:] or runs)
    how = f"Each strip has the trend over that many {subject.unit}s, as called at the time: up above its line."
    return Strips(found.assign(text=found["label"]), windows, how)


def segment_strips(segments: pd.DataFrame) -> Strips:
    parts = zip(segments["label"], segments["change"], time_texts(segments["detected"]), strict=True)
    texts = [f"{label} {percent(change, sign='+')} with hindsight; called on {time}" for label, change, time in parts]
    how = "Each strip runs from a trend's start to its end, which are known only with hindsight: up above its line."
    return Strips(segments.assign(text=texts), sorted(segments["window"].unique().tolist()), how)


def _target(table: pd.DataFrame, subject: Subject) -> str:
    given = str(table.attrs.get("target", "price"))
    return given if given == "price" else column_for(given, subject.panel) or given


def _segments_sentence(name: str, rows: pd.DataFrame) -> str:
    if rows.empty:
        return f"No trend beyond chance was found in {the(name)}."
    latest, rises = rows.loc[rows["end"].idxmax()], int((rows["label"] == "up").sum())
    whose = f"{latest['symbol']}'s " if "symbol" in rows else "a "
    size = f" of {percent(abs(latest['change']))}" * bool(np.isfinite(latest["change"]))
    return (
        f"With hindsight, {the(name)} had {count(rises, 'rise')} and {count(len(rows) - rises, 'fall')}. The latest "
        f"was {whose}{'rise' if latest['label'] == 'up' else 'fall'}{size} from {time_text(latest['start'])} to "
        f"{time_text(latest['end'])}, first called on {time_text(latest['detected'])}."
    )


def _table(table: pd.DataFrame, is_segments: bool, is_rolling: bool) -> Table:
    keys = [name for name in ("symbol", "time", "label") if name in table]  # the answer, in view on a phone
    table = table[[*keys, *table.columns.drop(keys)]]
    if is_segments:
        latest = table.sort_values("end", ascending=False, kind="stable")
        return Table(latest, "Trends, the latest first", place=("start", "end"))
    if is_rolling:
        return Table(table.sort_values("time", ascending=False, kind="stable"), "The latest first", follows_symbol=True)
    return Table(table.rename(columns={"time": "last date"}), "The clearest rise first", place=("last date",))


def _chance_charts(subject: Subject, symbol: str, rows: pd.DataFrame) -> list[Block]:
    def draw(rows: pd.DataFrame) -> TimeFigure:
        times = subject.times(symbol)
        series = [
            BarValues(name, {"y": spread_over(times, rows, column)}, line_look(name, rgb, 1), is_share=True)
            for column, name, rgb in (("p_up", "chance of up", UP), ("p_down", "chance of down", DOWN))
        ]
        return time_figure(times, series, share_axis(range=[0, 1.02]), showlegend=True)

    return [
        Chart(f"{symbol}: the chance of a trend over {subject.span(window)}", partial(draw, its))
        for window, its in list(rows.groupby("window"))[:MOST_WINDOW_CHARTS]
    ]
