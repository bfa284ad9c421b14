import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.groups import options_under
from foretape.cli.options.sources import EventSource, Source
from foretape.cli.options.walk_forward import Jumps, WalkForward
from foretape.cli.render.output import Json, Output
from foretape.cli.render.terminal import say, show_text
lazy from foretape.cli.render.tables import show_table
lazy from foretape.io.writing import require_table_path, write_table
lazy from foretape.trading import testing
lazy from foretape.trading.result import TradingTest

_option = options_under("Trading")


@dataclass(frozen=True, kw_only=True)
class Dealing:
    size: Annotated[str, _option("Hold by the signal's sign, size, or rank (market-neutral).", "sign|signal|rank")] = (
        "sign"
    )
    cost_bps: Annotated[float, _option("The cost of a purchase or a sale, in basis points of its value.")] = 5
    cost_points: Annotated[float, _option("A further cost for each share or contract, in the price's units.")] = 0
    borrow_bps: Annotated[
        float | None, _option("The yearly cost of a short position. Default: 50, or 0 with no other costs.")
    ] = None
    fill: Annotated[str, _option("Fill at the next bar's open, where it has one, or its close.", "open|close")] = "open"
    risk: Annotated[float | None, _option("Size positions for this yearly volatility, such as 0.1.")] = None
    volatility: Annotated[str | None, _option("One bar's volatility, to size by.", "FORMULA|MODEL")] = None
    drift: Annotated[float, _option("Trade a position back to its size once it is off by this share.")] = 0.2
    trials: Annotated[int | None, _option("How many variants you have tried in all, these included.")] = None
    bars_a_year: Annotated[float | None, _option("For yearly figures. Default: counted.")] = None
    jumps: Jumps = None


def trade(
    source: Source,
    signal: Annotated[
        list[str],
        typer.Option(help="Long above zero, short below. Repeat it to try variants.", metavar="FORMULA|MODEL"),
    ],
    output: Output,
    dealing: Dealing,
    walk: WalkForward,
    formulas: FormulaOptions,
    event_source: EventSource,
    positions: Annotated[Path | None, typer.Option(help="Write what is held on each bar.")] = None,
    trades: Annotated[Path | None, typer.Option(help="Write each trade, from entry to exit.")] = None,
    as_json: Json = False,
) -> None:
    """Test whether a signal makes money after costs, and whether that is more than luck.

    Example: foretape trade msft.csv --signal 'price - sma(price, 200)'
    """
    files = {name: path for name, path in (("positions", positions), ("trades", trades)) if path is not None}
    for path in files.values():
        require_table_path(path)
    bars = source.read()
    inputs = formulas.chosen(bars)
    models, settings, events = walk.models(inputs), walk.settings(inputs), event_source.read()
    with walk.running(source, signal) as folds:
        options: dict[str, Any] = folds | asdict(dealing) | {"warm": not walk.cold}
        result = testing.trade(bars, signal, models=models, settings=settings, events=events, **options)
    for name, path in files.items():
        write_table(getattr(result, name), path)
        say(f"Wrote {path}")
    summary = result.summary()
    output.emit(
        lambda: result.table,
        show=lambda: _show(result, summary),
        summary=summary if as_json else None,
        result=result,
        bars=bars,
    )
    if not (as_json or sys.stdout.isatty()):
        for line in (result.explanation, *result.cautions):
            say(line)


def _show(result: TradingTest, summary: dict[str, Any]) -> None:
    if len(result.variants) > 1:
        show_table(result.variants.head(10).round(2), f"The best of {len(result.variants):,} variants")
    title = f"{result.signal}: {summary['start']} to {summary['end']}, {summary['trades']:,} trades"
    show_table(result.readable_figures(), title)
    show_text(result.explanation)
    luck = "zero" if result.trials == 1 else f"the luckiest of {result.trials:,} worthless variants"
    show_text(f"Timing alone: Sharpe ratio {result.timing_sharpe:.2f}.")
    show_text(f"Deflated Sharpe ratio: {result.deflated_sharpe:.1%} sure to beat {luck}; an edge needs 97.5%.")
    for caution in result.cautions:
        show_text(f"Caution: {caution}")
