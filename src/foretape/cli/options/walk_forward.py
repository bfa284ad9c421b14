"""The options of the commands that walk models forward to get their outputs as columns."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from foretape.cli.options.execution import Executing, Resuming
from foretape.cli.options.fitting import Seed
from foretape.cli.options.groups import options_under
from foretape.cli.options.sources import CalendarName
from foretape.core.errors import InputError
lazy from foretape.core.modelfile import load
lazy from foretape.trading.catalogue import is_model_file, kind_of, named_model, signal_names, spelled
lazy from foretape.trading.columns import Named

_option = options_under("Model", show_default=False)


Jumps = Annotated[
    list[str] | None,
    typer.Option(
        help="What the quiet jumps by a split's ratio are. Repeat it as SYMBOL@DATE=real for one.",
        metavar="real|split",
        rich_help_panel="Reading",
    ),
]


@dataclass(frozen=True, kw_only=True)
class Folds:
    start: Annotated[str | None, _option("The first bar used; models are fitted on earlier ones.", "DATE")] = None
    refit: Annotated[str, _option("never (default), or fit again every N bars.", "never|N")] = "never"

    def every(self) -> int | None:
        if self.refit.lower() != "never" and not self.refit.isdecimal():
            raise InputError(f"--refit is {self.refit!r}; give never, or a number of bars.")
        return int(self.refit) if self.refit.isdecimal() else None


@dataclass(frozen=True, kw_only=True)
class FoldsToRun(Executing, Resuming, Folds):
    @contextmanager
    def running(self, *identity: object) -> Iterator[dict[str, Any]]:
        """The keywords that say which folds there are, where they run, and where their fits are kept."""
        refit = self.every()
        worth_resuming = refit is not None or self.resume is not None
        with self.folder(self, *identity) if worth_resuming else nullcontext() as folder, self.executor() as executor:
            yield {"start": self.start, "refit": refit, "executor": executor, "resume": folder}


@dataclass(frozen=True, kw_only=True)
class WalkForward(FoldsToRun):
    cold: Annotated[bool, typer.Option("--cold", help="Start every refit afresh.", rich_help_panel="Model")] = False
    model: Annotated[
        list[str] | None,
        _option("forecast, classifier, trend, anomaly, a forecaster's name or a saved file.", "[NAME=]MODEL"),
    ] = None
    load: Annotated[list[Path] | None, _option("A saved model; the same as --model FILE.")] = None
    target: Annotated[list[str] | None, _option("What a forecaster forecasts. Default: price.")] = None
    horizon: Annotated[int | None, _option("How many bars ahead to look. Default: 5.")] = None
    calendar: CalendarName = None
    seed: Seed = None

    def settings(self, inputs: tuple[str, ...]) -> dict[str, Any]:
        shared = {"horizon": self.horizon, "calendar": self.calendar, "seed": self.seed}
        return shared | {"target": self.target or None, "inputs": inputs or None}

    def models(self, inputs: tuple[str, ...]) -> list[Named]:
        found = [Named(kind_of(fitted), fitted) for fitted in map(load, self.load or [])]
        for text in self.model or []:
            name, _, what = text.partition("=")
            if not (name.isidentifier() and what):
                name, what = "", text
            if spelled(what) not in signal_names() and is_model_file(what):
                model = load(what)
            else:
                name, model = name or spelled(what), named_model(spelled(what), **self.settings(inputs))
            found.append(Named(name.lower() or kind_of(model), model))
        return found
