"""The page of a trading test."""

from functools import partial
from typing import Any

from foretape.report.about import NO_FAULTS, document_about
from foretape.report.digits import count, percent, time_text
from foretape.report.figures import share_axis, value_axis
from foretape.report.parts import Block, Chart, Document, Finding, Section, Table
from foretape.report.time_charts import over_time
from foretape.report.time_figure import TimeFigure
lazy from foretape.trading.result import TradingTest

LEAST_LOG_RATIO = 4


def trading_document(tested: TradingTest) -> Document:
    equity, found = tested.equity.rename(columns=lambda name: name.replace("_", " ")), tested.summary()

    def growth() -> TimeFigure:
        is_log = not tested.in_points and 0 < LEAST_LOG_RATIO * equity.min().min() < equity.max().max()
        log = {"type": "log", "minorloglabels": "complete"} if is_log else {}
        return over_time(equity.index, dict(equity.items()), value_axis(equity, **log))

    def drawdown() -> TimeFigure:
        fall = equity - equity.cummax() if tested.in_points else equity / equity.cummax() - 1
        return over_time(equity.index, dict(fall.iloc[:, :2].items()), None if tested.in_points else share_axis())

    def sections() -> list[Section]:
        unit = "In points of the series." if tested.in_points else "The capital is 1 at the start."
        how = f'{unit} "One bar later" is the same signal, acted on a bar late.'
        charts: list[Block] = [Chart("Equity after costs", growth, how, tall=True), Chart("Drawdown", drawdown), table]
        variants = [Section("Variants", [Table(tested.variants)])] * (len(tested.variants) > 1)
        return [Section("Equity", charts), Section("Trades", [_trades(tested)]), *variants]

    table, panel = Table(tested.readable_figures(), sorts=False), tested.accounts["strategy"].market.panel
    findings = [Finding("Verdict", tested.explanation.partition(". ")[2], tested.verdict), *_luck(found)]
    findings += [Finding("Caution", text) for text in tested.cautions]
    points = f" and {tested.terms.points:g} points" * bool(tested.terms.points)
    settings = {
        "signal": tested.signal,
        "tested": f"{time_text(equity.index[0])} to {time_text(equity.index[-1])}",
        "trades": f"{found['trades']:,}",
        "cost of each purchase or sale": f"{found['cost_bps']:g} bps{points}",
        "borrowing": f"{found['borrow_bps']:g} bps a year",
        "filled at": "the next open" if found["filled_at_open"] > 0.5 else "a close",
    }
    return document_about(
        "Trading test", panel, findings, sections, settings=settings, table=table, by_symbol=False, faults=NO_FAULTS
    )


def _luck(found: dict[str, Any]) -> list[Finding]:
    if not found["trades"] or None in (found["sharpe"], *found["sharpe_interval"]):
        return []
    low, high = found["sharpe_interval"]
    side = "lies above zero" if low > 0 else "lies below zero" if high < 0 else "includes zero, so it may be luck"
    rival = f"the luckiest of {count(found['trials'], 'worthless variant')}" if found["trials"] > 1 else "zero"
    said = (
        f"Over {count(found['trades'], 'trade')}, the Sharpe ratio's 95% interval {side}. It is "
        f"{percent(found['deflated_sharpe'], 0)} sure to beat {rival}. With its usual position taken away, its timing "
        f"alone has a ratio of {found['timing_sharpe']:.2f}."
    )
    return [Finding("Skill or luck", said)]


def _trades(tested: TradingTest) -> Table:
    latest = tested.trades.sort_values("entry_time", ascending=False, kind="stable").rename(columns={"pnl": "gain"})
    keys = ["symbol", "entry_time", "exit_time", "direction"]
    formats = {"return": partial(percent, places=2, sign="+")}
    title = "The latest first. Prices are adjusted where the file has an adjusted close; gains are after costs."
    return Table(latest[[*keys, *latest.columns.drop(keys)]], title, dict(formats), place=("entry_time", "exit_time"))
