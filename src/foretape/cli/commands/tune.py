import sys
from typing import Annotated

import typer

from foretape.cli.options.execution import Executing, Resuming
from foretape.cli.options.fitting import ModelFile
from foretape.cli.options.forecaster import ForecastOptions
from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.sources import EventSource, Source
from foretape.cli.render.output import Json, Output
from foretape.cli.render.terminal import say, show_text
from foretape.core.errors import InputError
lazy from foretape.backtest.tuning import search
lazy from foretape.cli.render.tables import show_table
lazy from foretape.forecast.model import Model


def tune(
    source: Source,
    start: Annotated[
        str, typer.Option(help="The search sees earlier bars; the report is on the rest.", metavar="DATE")
    ],
    output: Output,
    options: ForecastOptions,
    formulas: FormulaOptions,
    event_source: EventSource,
    file: ModelFile,
    where: Executing,
    resuming: Resuming,
    trials: Annotated[int, typer.Option(help="How many settings to try.", metavar="N")] = 20,
    at_once: Annotated[int, typer.Option(help="Trials proposed together; raise it for a cluster.", metavar="N")] = 4,
    as_json: Json = False,
) -> None:
    """Search for a model's settings, and test the best on bars that the search never saw.

    Example: foretape tune prices/ --start 2017-01-01 --target volume --model wavenet
    """
    bars, events = source.read(), event_source.read()
    model = options.chosen(file, bars, formulas.chosen(bars))
    if not isinstance(model, Model):
        raise InputError("--load cannot go with tune, which fits every trial afresh. Name a model with --model.")
    with resuming.folder(source, start, options, "tune") as folder, where.executor() as executor:
        result = search.tune(
            model, bars, start=start, trials=trials, at_once=at_once, events=events, executor=executor, resume=folder
        )
        file.keep(result.backtest.fitted)

        def show() -> None:
            show_table(result.trials.nsmallest(5, "loss"), "The best trials, by loss over the untuned model's")
            for line in repr(result).splitlines():
                show_text(line)

        summary = result.summary() if as_json else None
        output.emit(lambda: result.trials, show=show, summary=summary, result=result, bars=bars)
    if not (as_json or sys.stdout.isatty()):
        for sentence in result.sentences:
            say(sentence)
