import sys
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer

from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.groups import options_under
from foretape.cli.options.sources import EventSource, Source
from foretape.cli.options.walk_forward import Jumps, WalkForward
from foretape.cli.render.output import Json, Output
from foretape.cli.render.terminal import say, show_text
lazy from foretape.cli.render.tables import show_table
lazy from foretape.ranking import sorting
lazy from foretape.ranking.result import Ranking

_option = options_under("Ranking")


@dataclass(frozen=True, kw_only=True)
class RankingOptions:
    groups: Annotated[int, _option("How many equal groups to sort the symbols into.")] = 5
    neutral: Annotated[str | None, _option("Rank within sectors: a column, or a list of them.", "COLUMN|FILE")] = None
    cost_bps: Annotated[float, _option("The cost of a purchase or a sale, in basis points of its value.")] = 5
    fill: Annotated[str, _option("Trade at the next bar's open, if it has one, or its close.", "open|close")] = "open"
    trials: Annotated[int | None, _option("How many signals you have tried in all, these included.")] = None
    jumps: Jumps = None


def rank(
    source: Source,
    output: Output,
    ranking: RankingOptions,
    walk: WalkForward,
    formulas: FormulaOptions,
    happenings: EventSource,
    signal: Annotated[
        list[str] | None, typer.Option(help="Higher should do better. Repeat it to compare.", metavar="FORMULA|MODEL")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find which signals sort the symbols that will do well from those that will not.

    Example: foretape rank prices/ --signal 'roc(price, 120)' --horizon 20
    """
    bars = source.read()
    inputs = formulas.chosen(bars)
    models, settings = walk.models(inputs), walk.settings(inputs)
    options: dict[str, Any] = asdict(ranking) | {"warm": not walk.cold, "events": happenings.read()}
    if (horizon := settings.pop("horizon")) is not None:
        options["horizon"] = horizon
    with walk.running(source, signal) as folds:
        result = sorting.rank(bars, signal or [], models=models, settings=settings, **options, **folds)
    summary = result.summary() if as_json else None
    output.emit(lambda: result.table, show=lambda: _show(result), summary=summary, result=result, bars=bars)
    if not (as_json or sys.stdout.isatty()):
        for line in (f"{result.signal}: {result.explanation}", *result.cautions):
            say(line)


def _show(result: Ranking) -> None:
    if len(result.table) > 1:
        columns = ["signal", "ic", "open_ic", "spread", "turnover", "verdict"]
        show_table(result.readable(result.table[columns]), f"{len(result.table):,} signals, best first")
    show_table(result.readable(result.groups), f"{result.signal}: {result.horizon}-bar return, less the mean")
    show_table(result.readable(result.decay), "Rank information coefficient by horizon")
    if len(result.by_year) > 1:
        show_table(result.readable(result.by_year), "By year")
    show_text(result.explanation)
    if result.spread_sentence:
        show_text(result.spread_sentence)
    for caution in result.cautions:
        show_text(f"Caution: {caution}")
