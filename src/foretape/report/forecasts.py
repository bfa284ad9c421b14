"""Forecasts in sentences and in quoted prices, and the pages of forecast tables."""

import re

import numpy as np
import pandas as pd

from foretape.forecast.aggregates import VOLATILITY
from foretape.report.about import document_about
from foretape.report.digits import capital, count, listing, percent, quantile_names, time_text
from foretape.report.fans import amounts, fans, middle_of, next_bar_rows, with_aggregates_named, zooms
from foretape.report.parts import Block, Document, Finding, Findings, Section, SymbolPicker, Table, Text, by_symbol
from foretape.report.subject import Subject, the

NEXT_BAR_TARGETS = ("volume", "range")  # people ask about their next bar, and about a price's last
QUOTED = "Prices are as quoted at the forecast's origin. In a .csv or .parquet file they are in adjusted terms."
NO_FORECAST = "It has too few recent values for a forecast."


def forecast_document(table: pd.DataFrame, subject: Subject) -> Document:
    """For a forecast or a what-if. Of several origins, the latest is drawn."""
    quoted = as_quoted(table, subject)
    latest = quoted[quoted["origin"] == quoted.groupby("symbol")["origin"].transform("max")]
    mine, is_many = by_symbol(latest), len(subject.symbols) > 1

    def own(symbol: str) -> list[Block]:
        return [Findings([Finding(symbol, range_sentence(subject, symbol, mine(symbol)))])] * is_many

    first = subject.symbols[0]
    said = ranges_sentence(subject, latest) if is_many else range_sentence(subject, first, mine(first))
    is_quoted = subject.is_adjusted and (table["target"] == "price").any()
    shown = Table(quoted, place=(), follows_symbol=True)
    sections = [
        Section("Forecast", [SymbolPicker(own), fans(latest, subject)]),
        Section("Table", [shown, *[Text(QUOTED, "quiet")] * bool(is_quoted)]),
    ]
    kind, findings = "What if" if "effect" in table else "Forecast", [Finding("Expected range", said)]
    settings = task_settings(subject, quoted["target"].unique().tolist(), int(table["step"].max()), quoted=True)
    return document_about(kind, subject.panel, findings, lambda: sections, settings=settings, table=shown)


def tested_document(table: pd.DataFrame, subject: Subject) -> Document:
    """For a backtest's forecasts, beside what came."""
    table = with_aggregates_named(table)
    names, known = quantile_names(table), table.dropna(subset="truth")
    said = f"{count(len(table), 'forecast')}, made from {time_text(table['origin'].min())} on."
    if len(names) > 1 and len(known):
        inside = percent(known["truth"].between(known[names[0]], known[names[-1]]).mean())
        said += f" Of the outcomes, {inside} lay between the {names[0][1:]}% and {names[-1][1:]}% quantiles."
    shown = Table(table, place=(), follows_symbol=True)
    sections = [Section("Charts", [zooms(lambda: next_bar_rows([table]), subject)]), Section("Table", [shown])]
    settings = task_settings(subject, table["target"].unique().tolist(), int(table["step"].max()))
    findings = [Finding("Forecasts", said)]
    return document_about("Backtest", subject.panel, findings, lambda: sections, settings=settings, table=shown)


def task_settings(subject: Subject, targets: list[str], horizon: int, *, quoted: bool = False) -> dict[str, object]:
    names = listing([subject.name(target, quoted=quoted) for target in targets], len(targets))
    return {"target" + "s" * (len(targets) > 1): names, "horizon": subject.span(horizon)}


def as_quoted(table: pd.DataFrame, subject: Subject) -> pd.DataFrame:
    """Forecasts of the adjusted price, in the prices that were quoted at their origins."""
    if not subject.is_adjusted:
        return with_aggregates_named(table)
    factors = np.ones(len(table))
    for (symbol, target), rows in table.groupby(["symbol", "target"], sort=False).indices.items():
        if target == "price":
            factors[rows] = subject.quote_factors(symbol, table["origin"].iloc[rows])
    if "aggregate" in table:
        factors[table["aggregate"] == VOLATILITY] = 1
    names = [name for name in table if re.fullmatch(r"(with_)?(q[\d.]+|mean)|effect", name)]
    return with_aggregates_named(table.assign(**{name: table[name] * factors for name in names}))


def odds_of(table: pd.DataFrame) -> str | None:
    """Those of the range between the outer quantiles, if the median lies inside it."""
    low, high = (float(quantile_names(table)[at][1:]) for at in (0, -1))
    return f"{high - low:g}%" if low < 50 < high else None


def range_sentence(subject: Subject, symbol: str, rows: pd.DataFrame) -> str:
    """From one symbol's quoted rows at one origin."""
    if rows.empty:
        return NO_FORECAST
    odds, targets = odds_of(rows), rows["target"].to_numpy()
    sentences = [_about(subject, symbol, rows[targets == target], target) for target in dict.fromkeys(targets)]
    past = f"As of {subject.ended[symbol]}, when its bars end: " if symbol in subject.ended else ""
    chance = f" {'Each range' if len(sentences) > 1 else 'That range'} has {odds} odds." if odds else ""
    return f"{past}{' '.join(sentences)}{chance}"


def ranges_sentence(subject: Subject, table: pd.DataFrame) -> str:
    """From all the symbols' quoted rows."""
    current, horizon = table[~table["symbol"].isin(list(subject.ended))], int(table["step"].max())
    ends = current[(current["target"] == "price") & (current["step"] == horizon)]
    now = np.array([subject.quote(each.symbol, each.origin) for each in ends.itertuples()])
    if not (odds := odds_of(table)) or not (now > 0).any():
        names = listing([the(subject.name(target, quoted=True)) for target in table["target"].unique()])
        whom = count(table["symbol"].nunique(), "symbol")
        return f"Forecasts of {names} for {whom}, {subject.span(horizon)} ahead. Pick a symbol to see its own."
    edges = (ends[quantile_names(table)[at]].to_numpy()[now > 0] / now[now > 0] for at in (0, -1))
    low, high = (percent(np.median(edge) - 1, sign="+") for edge in edges)
    name = subject.name("price", quoted=True)
    return f"At {odds} odds, the typical symbol's {name} moves between {low} and {high} in {subject.span(horizon)}."


def _about(subject: Subject, symbol: str, rows: pd.DataFrame, target: str) -> str:
    names, row = quantile_names(rows), rows.iloc[0 if target in NEXT_BAR_TARGETS and "effect" not in rows else -1]
    middle, name = middle_of(names), the(subject.name(target, quoted=True))
    wanted = [names[0], names[-1], middle, f"with_{middle}" if "effect" in rows else middle]
    now = [subject.quote(symbol, row["origin"])] if target == "price" else []
    low, high, without, with_event, *last = amounts(target, np.array([*row[wanted], *now], np.float64))
    name = capital(name) if name.startswith("the ") else name
    what = f"{name}, last {last[0]}," if last and last[0] else name
    date = time_text(row["time"])
    when = f"in {subject.span(int(row['step']))} ({date})" if row["step"] > 1 else f"the next {subject.unit} ({date})"
    effect = f" The event moves its median from {without} to {with_event}." * ("effect" in rows)
    if odds_of(rows):
        return f"{what} should be between {low} and {high} {when}{', without the event' * bool(effect)}.{effect}"
    return f"{what} has a {middle[1:]}% chance of being below {without} {when}.{effect}"
