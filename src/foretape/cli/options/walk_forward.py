"""The options of the commands that walk models forward to get their outputs as columns."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foretape.cli.options.fitting import Seed
from foretape.cli.options.sources import CalendarName
from foretape.core.errors import InputError

if TYPE_CHECKING:
    from foretape.trading.columns import Named


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Model", show_default=False)


@dataclass(frozen=True, kw_only=True)
class Folds:
    start: Annotated[str | None, _option("The first bar used; models are fitted on earlier ones.", "DATE")] = None
    refit: Annotated[str, _option("never (default), or fit again every N bars.", "never|N")] = "never"

    def every(self) -> int | None:
        if self.refit.lower() != "never" and not self.refit.isdecimal():
            raise InputError(f"--refit is {self.refit!r}; give never, or a number of bars.")
        return int(self.refit) if self.refit.isdecimal() else None


@dataclass(frozen=True, kw_only=True)
class WalkForward(Folds):
    model: Annotated[
        list[str] | None,
        _option("forecast, classifier, trend, anomaly, a forecaster's name or a saved file.", "[NAME=]MODEL"),
    ] = None
    load: Annotated[list[Path] | None, _option("A saved model; the same as --model FILE.")] = None
    target: Annotated[list[str] | None, _option("What a forecaster forecasts. Default: price.")] = None
    horizon: Annotated[int | None, _option("How many bars ahead models look. Default: 5.")] = None
    calendar: CalendarName = None
    seed: Seed = None

    def settings(self, inputs: tuple[str, ...]) -> dict[str, Any]:
        shared = {"horizon": self.horizon, "calendar": self.calendar, "seed": self.seed}
        return shared | {"target": self.target or None, "inputs": inputs or None}

    def models(self, inputs: tuple[str, ...]) -> list[Named]:
        from foretape.core.modelfile import load
        from foretape.trading.catalogue import NAMES, is_model_file, named_model
        from foretape.trading.columns import Named
        from foretape.trading.outputs import kind_of

        found = [Named(kind_of(fitted), fitted) for fitted in map(load, self.load or [])]
        for text in self.model or []:
            name, _, what = text.partition("=")
            if not (name.isidentifier() and what):
                name, what = "", text
            if what.lower() not in NAMES and is_model_file(what):
                model = load(what)
            else:
                name, model = name or what, named_model(what.lower(), **self.settings(inputs))
            found.append(Named(name.lower() or kind_of(model), model))
        return found
