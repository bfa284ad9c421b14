from foretape.cli.fitting import ModelFile
from foretape.cli.forecasting import ForecastOptions
from foretape.cli.output import Output
from foretape.cli.sources import EventSource, Source


def forecast(
    source: Source, output: Output, options: ForecastOptions, happenings: EventSource, file: ModelFile
) -> None:
    """Forecast the next bars, as quantiles.

    Example: foretape forecast msft.csv --target volume --horizon 10
    """
    from foretape.forecast.model import Model

    model = options.chosen(file)
    bars, events = source.read(), happenings.read()
    fitted = model.fit(bars, events=events) if isinstance(model, Model) else model
    table = fitted.forecast(bars, events=events)
    file.keep(fitted)
    output.emit(lambda: table, bars=bars)
