import sys
from contextlib import nullcontext
from typing import Annotated, Any, Literal

import typer
lazy import pandas as pd

from foretape.cli.options.execution import Executing, Resuming
from foretape.cli.options.fitting import ModelFile
from foretape.cli.options.forecaster import ForecastOptions
from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.sources import EventSource, Source
from foretape.cli.options.walk_forward import Folds
from foretape.cli.render.output import Json, Output
from foretape.cli.render.terminal import say, show_text
lazy from foretape.backtest import backtesting
lazy from foretape.backtest.results import Backtest, records
lazy from foretape.cli.render.tables import show_table

Breakdown = Literal["step", "symbol", "period", "level", "coverage", "input"]


def backtest(
    source: Source,
    start: Annotated[str, typer.Option(help="The first origin; only earlier bars are fitted on.", metavar="DATE")],
    output: Output,
    options: ForecastOptions,
    formulas: FormulaOptions,
    happenings: EventSource,
    file: ModelFile,
    where: Executing,
    resuming: Resuming,
    refit: Annotated[str, typer.Option(help="never, or fit again every N bars.", metavar="never|N")] = "never",
    window: Annotated[int | None, typer.Option(help="Fit on the last N bars. Default: all.", metavar="N")] = None,
    cold: Annotated[bool, typer.Option("--cold", help="Start every refit afresh.")] = False,
    by: Annotated[
        Breakdown | None,
        typer.Option(help="Give scores, calibration, coverage or importance in place of the forecasts."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Test forecasters walk-forward, and say whether they beat the baselines.

    Example: foretape backtest prices/ --start 2017-01-01 --target volume
    """
    every, bars, events = Folds(refit=refit).every(), source.read(), happenings.read()
    models = options.chosen_all(file, bars, formulas.chosen(bars))
    worth_resuming = every is not None or resuming.resume is not None
    with (
        resuming.folder(source, start, options, refit, window) if worth_resuming else nullcontext() as folder,
        where.executor() as executor,
    ):
        result = backtesting.backtest(
            models,
            bars,
            start=start,
            refit=every,
            window=window,
            warm=not cold,
            events=events,
            executor=executor,
            resume=folder,
        )
        file.keep(result.fitted)
        table = None if by is None else _breakdown(result, by)
        summary: dict[str, Any] | None = result.summary() if as_json else None
        for target, found in summary["targets"].items() if summary and table is not None else ():
            found[f"by_{by}"] = records(table, target)
        output.emit(
            lambda: result.forecast_blocks() if table is None else table,
            show=lambda: _show(result, table),
            summary=summary,
            result=result,
            bars=result.panel,
        )
    if not (as_json or sys.stdout.isatty()):
        for verdicts in result.verdicts_by_model.values():
            for verdict in verdicts.values():
                say(verdict.sentence)


def _breakdown(result: Backtest, by: Breakdown) -> pd.DataFrame:
    match by:
        case "level":
            return result.calibration
        case "coverage":
            return result.coverage
        case "input":
            return result.importance
    return result.scores_by(by)


def _show(result: Backtest, table: pd.DataFrame | None) -> None:
    in_sentences = ["gain", "low", "high", "verdict", "miscovered"]
    show_table(result.scores.drop(columns=["cases", *in_sentences]) if table is None else table)
    if "return" in result.targets and table is None:
        show_table(result.breaches().drop(columns="target"), "Breaches at the last step")
    for line in repr(result).splitlines():
        show_text(line)
