"""The options that describe a forecasting model."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from foretape.cli.options.fitting import ModelFile, Seed, numbers
from foretape.cli.options.sources import CalendarName
from foretape.core.errors import InputError
lazy from foretape.forecast.catalogue import DEFAULT_MODEL, models_named
lazy from foretape.forecast.model import Forecaster, Model

MODEL_NAMES = "auto (default), wavenet, lstm, dense, linear, har, garch, naive or seasonal."


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Model", show_default=False)


@dataclass(frozen=True, kw_only=True)
class ForecastOptions:
    target: Annotated[
        list[str] | None, _option("price (default), return, volume, range, a column or a formula.", "T")
    ] = None
    horizon: Annotated[int | None, _option("How many bars ahead. Default: 10.", "H")] = None
    quantiles: Annotated[str | None, _option("Such as 0.01,0.5. Default: the nine deciles.", "Q,Q")] = None
    model: Annotated[list[str] | None, _option(MODEL_NAMES, "NAME")] = None
    param: Annotated[
        list[str] | None, _option("A model's setting, such as channels=32 or steps=2000.", "KEY=VALUE")
    ] = None
    known: Annotated[list[str] | None, _option("A column whose values are known ahead.", "COLUMN")] = None
    calendar: CalendarName = None
    seed: Seed = None

    def chosen(self, file: ModelFile, inputs: tuple[str, ...] = ()) -> Model | Forecaster:
        first, *others = self.chosen_all(file, inputs)
        if others:
            raise InputError("--model is given more than once. Choose one, or compare them with foretape backtest.")
        return first

    def chosen_all(self, file: ModelFile, inputs: tuple[str, ...] = ()) -> list[Model | Forecaster]:
        """The saved model if there is one, else those that the options describe."""
        if (fitted := file.loaded(Forecaster)) is not None:
            given = [f"--{name}" for name, value in vars(self).items() if value not in (None, [], ())]
            if given := given + ["-f"] * len(inputs):
                raise InputError(f"{given[0]} cannot change a saved model. Leave it out, or fit again without --load.")
            return [fitted]
        task: dict[str, Any] = {
            "target": self.target or None,
            "horizon": self.horizon,
            "quantiles": None if self.quantiles is None else numbers(self.quantiles, "--quantiles"),
            "inputs": inputs,
            "known": self.known or None,
            "calendar": self.calendar,
            "seed": self.seed,
        }
        task = {name: value for name, value in task.items() if value is not None}
        return list(models_named(self.model or [DEFAULT_MODEL], task, self.param or []))
