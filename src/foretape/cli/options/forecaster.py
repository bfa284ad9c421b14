"""The options that describe a forecasting model."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import typer

from foretape.cli.options.fitting import ModelFile, Seed, numbers
from foretape.cli.options.sources import CalendarName
from foretape.core.errors import InputError
lazy from foretape.forecast.catalogue import DEFAULT_MODEL, models_named
lazy from foretape.forecast.model import Forecaster, Model

MODEL_NAMES = "auto (default), wavenet, lstm, dense, linear, har, garch, naive, seasonal or smoothing."


def _option(text: str, metavar: str, panel: str = "Model") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


@dataclass(frozen=True, kw_only=True)
class ForecastOptions:
    target: Annotated[
        list[str] | None, _option("price (default), return, volume, range, volatility, a column or a formula.", "T")
    ] = None
    horizon: Annotated[str | None, _option("How many bars ahead, or to the close. Default: 10.", "H|close")] = None
    quantiles: Annotated[str | None, _option("Such as 0.01,0.5. Default: the nine deciles.", "Q,Q")] = None
    model: Annotated[list[str] | None, _option(MODEL_NAMES, "NAME")] = None
    param: Annotated[
        list[str] | None, _option("A model's setting, such as channels=32 or steps=2000.", "KEY=VALUE")
    ] = None
    known: Annotated[list[str] | None, _option("A column whose values are known ahead.", "COLUMN")] = None
    aggregate: Annotated[
        str | None, _option("Forecast this over steps 1 to h: sum, min, max or volatility.", "KIND", "Paths")
    ] = None
    touch: Annotated[
        list[str] | None, _option("Add the chance of reaching a level, such as 95 or -5%.", "LEVEL", "Paths")
    ] = None
    mean: Annotated[bool | None, typer.Option("--mean", help="Add the mean.", rich_help_panel="Paths")] = None
    calendar: CalendarName = None
    seed: Seed = None

    def chosen(self, file: ModelFile, bars: Any, inputs: tuple[str, ...] = ()) -> Model | Forecaster:
        first, *others = self.chosen_all(file, bars, inputs)
        if others:
            raise InputError("--model is given more than once. Choose one, or compare them with foretape backtest.")
        return first

    def chosen_all(self, file: ModelFile, bars: Any, inputs: tuple[str, ...] = ()) -> list[Model | Forecaster]:
        """The saved model if there is one, else those that the options describe."""
        # What is read off paths changes no fit, so a saved model can be asked for it too.
        reading: dict[str, Any] = {
            name: value for name in ("aggregate", "touch", "mean") if (value := getattr(self, name))
        }
        if (fitted := file.loaded(Forecaster)) is not None:
            given = [name for name, value in vars(self).items() if value not in (None, [], ())]
            given = [f"--{name}" for name in given if name not in reading]
            if given := given + ["-f"] * len(inputs):
                raise InputError(f"{given[0]} cannot change a saved model. Leave it out, or fit again without --load.")
            return [replace(fitted, model=replace(fitted.model, **reading))]
        task: dict[str, Any] = {
            "target": self.target or None,
            "horizon": None if self.horizon is None or self._to_close else self._bars_ahead(self.horizon),
            "quantiles": None if self.quantiles is None else numbers(self.quantiles, "--quantiles"),
            "inputs": inputs,
            "known": self.known or None,
            "calendar": self.calendar,
            "seed": self.seed,
        }
        task = {name: value for name, value in task.items() if value is not None}
        models = models_named(self.model or [DEFAULT_MODEL], task | reading, self.param or [])
        return [model.to_close(bars) if self._to_close else model for model in models]

    @property
    def _to_close(self) -> bool:
        return str(self.horizon).lower() == "close"

    @staticmethod
    def _bars_ahead(text: str) -> int:
        try:
            return int(text)
        except ValueError:
            raise InputError(f"--horizon is {text!r}; give a whole number of bars, or close.") from None
