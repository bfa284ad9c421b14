"""The options that describe a forecasting model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foretape.cli.fitting import ModelFile, Seed, numbers
from foretape.cli.sources import CalendarName
from foretape.core.errors import InputError

if TYPE_CHECKING:
    from foretape.forecast.forecaster import Forecaster
    from foretape.forecast.model import Model


def _option(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Model", show_default=False)


@dataclass(frozen=True, kw_only=True)
class ForecastOptions:
    target: Annotated[list[str] | None, _option(help="price (default), return, volume, range or a column.")] = None
    horizon: Annotated[int | None, _option(help="How many bars ahead. Default: 10.")] = None
    quantiles: Annotated[str | None, _option(help="Such as 0.01,0.5. Default: the nine deciles.")] = None
    model: Annotated[str | None, _option(help="wavenet (default), lstm, dense or naive.")] = None
    calendar: CalendarName = None
    seed: Seed = None

    def chosen(self, file: ModelFile) -> "Model | Forecaster":
        """The saved model if there is one, else the one that the options describe."""
        from foretape.forecast.catalogue import DEFAULT_MODEL, model_named
        from foretape.forecast.forecaster import Forecaster

        settings: dict[str, Any] = {
            "target": self.target or None,
            "horizon": self.horizon,
            "quantiles": None if self.quantiles is None else numbers(self.quantiles, "--quantiles"),
            "calendar": self.calendar,
            "seed": self.seed,
        }
        settings = {name: value for name, value in settings.items() if value is not None}
        if (fitted := file.loaded(Forecaster)) is None:
            return model_named(self.model or DEFAULT_MODEL)(**settings)
        if given := [*settings, *(["model"] if self.model else [])]:
            raise InputError(f"--{given[0]} cannot change a saved model. Leave it out, or fit again without --load.")
        return fitted
