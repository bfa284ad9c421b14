from typing import Annotated

import typer

from foretape.cli.options.execution import Device
from foretape.cli.options.fitting import ModelFile
from foretape.cli.options.forecaster import ForecastOptions
from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.sources import EventSource, Source
from foretape.cli.render.output import Output
from foretape.core.errors import InputError
lazy from foretape.event_study.what_if import what_if as what_if_table
lazy from foretape.forecast.model import Model


def forecast(
    source: Source,
    output: Output,
    options: ForecastOptions,
    formulas: FormulaOptions,
    event_source: EventSource,
    file: ModelFile,
    _device: Device,
    what_if: Annotated[
        list[str] | None,
        typer.Option(help="Forecast with and without this event.", metavar="EVENT@DATE", rich_help_panel="Events"),
    ] = None,
    paths: Annotated[
        int | None, typer.Option(help="Give so many sample paths, not quantiles.", metavar="N", rich_help_panel="Paths")
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Refit the loaded model cheaply on these bars.", rich_help_panel="Model")
    ] = False,
) -> None:
    """Forecast the next bars, as quantiles.

    Example: foretape forecast msft.csv --target volume --horizon 10
    """
    if refresh and file.load is None:
        raise InputError("--refresh needs a saved model to go on from. Name one with --load.")
    if paths is not None and (what_if or options.touch or options.mean or options.quantiles):
        raise InputError("--paths gives another table than --quantiles, --mean, --touch and --what-if. Run each alone.")
    bars, events = source.read(), event_source.read()
    model = options.chosen(file, bars, formulas.chosen(bars))
    if isinstance(model, Model):
        fitted = model.fit(bars, events=events)
    else:
        fitted = model.refit(bars, events=events) if refresh else model
    if paths is not None:
        drawn = fitted.simulate(bars, paths, events=events)
        file.keep(fitted)
        output.emit(drawn.blocks, bars=bars)
        return
    table = what_if_table(fitted, bars, what_if, events=events) if what_if else fitted.forecast(bars, events=events)
    file.keep(fitted)
    output.emit(lambda: table, bars=bars)
