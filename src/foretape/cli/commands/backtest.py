from typing import Annotated

import typer

from foretape.cli.fitting import ModelFile
from foretape.cli.forecasting import ForecastOptions
from foretape.cli.output import Output
from foretape.cli.sources import EventSource, Source
from foretape.cli.terminal import show_table
from foretape.core.errors import InputError


def backtest(
    source: Source,
    start: Annotated[str, typer.Option(help="The first origin; only earlier bars are fitted on.", metavar="DATE")],
    output: Output,
    options: ForecastOptions,
    happenings: EventSource,
    file: ModelFile,
    refit: Annotated[str, typer.Option(help="never, or fit again every N bars.", metavar="never|N")] = "never",
) -> None:
    """Test a forecaster walk-forward, against the baselines.

    Example: foretape backtest prices/ --start 2017-01-01 --target volume
    """
    from foretape.evaluate import backtesting

    if refit != "never" and not refit.isdecimal():
        raise InputError(f"--refit is {refit!r}; give never, or a number of bars.")
    every = None if refit == "never" else int(refit)
    result = backtesting.backtest(
        options.chosen(file), source.read(), start=start, refit=every, events=happenings.read()
    )
    file.keep(result.fitted)
    means = result.scores.drop(columns="step").groupby(["target", "model"], sort=False, as_index=False).mean()
    output.emit(lambda: result.forecasts, show=lambda: show_table(means))
