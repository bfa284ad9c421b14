"""The options that describe an anomaly detector."""

from dataclasses import dataclass, fields
from typing import Annotated, Any

import typer

from foretape.cli.options.fitting import ModelFile, Seed, numbers
from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.sources import CalendarName
from foretape.core.errors import InputError
from foretape.core.registry import model_class
lazy from foretape.anomaly.detector import ADJUSTABLE, Detector
lazy from foretape.anomaly.model import AnomalyModel
lazy from foretape.data.panel import Panel


def _option(*names: str, help: str, panel: str = "Model") -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False)


@dataclass(frozen=True, kw_only=True)
class DetectorOptions(FormulaOptions):
    rate: Annotated[float | None, _option(help="Alarms per bar. For prices: 0.005.", panel="Alarms")] = None
    threshold: Annotated[float | None, _option(help="Alarm above this score, whatever the rate.", panel="Alarms")] = (
        None
    )
    merge: Annotated[int | None, _option(help="Join alarms this many bars apart. Default: 3.", panel="Alarms")] = None
    novel: Annotated[bool, _option("--novel", help="Score only what a symbol has never done.", panel="Alarms")] = False
    model: Annotated[str | None, _option(help="autoencoder (default), zscore or pca.")] = None
    layers: Annotated[str | None, _option(help="The encoder's widths. Default: 64,32.")] = None
    code: Annotated[int | None, _option(help="The size of the bottleneck.")] = None
    window: Annotated[int | None, _option(help="How many bars the encoder reads.")] = None
    alone: Annotated[bool, _option("--alone", help="Judge each symbol without the others' bars.")] = False
    add: Annotated[list[str] | None, _option(help="Add columns: code, or rebuilt (the denoised bar).")] = None
    calendar: CalendarName = None
    seed: Seed = None

    def detector(self, file: ModelFile, bars: Panel | None) -> AnomalyModel | Detector:
        """The saved detector if there is one, else the model that the options describe."""
        if self.rate is not None and self.threshold is not None:
            raise InputError("--rate and --threshold both set the threshold. Give one of them.")
        widths = None if self.layers is None else numbers(self.layers, "--layers")
        if widths and not all(width.is_integer() for width in widths):
            raise InputError(f"--layers is {self.layers!r}; give whole numbers, such as 64,32.")
        settings: dict[str, Any] = {
            **{name: getattr(self, name) for name in ("rate", "threshold", "merge", "code", "window")},
            "inputs": self.chosen(bars) or None,
            "novel": self.novel or None,
            "layers": widths and tuple(map(int, widths)),
            "peers": False if self.alone else None,
            "outputs": self.add or None,
            "calendar": self.calendar,
            "seed": self.seed,
        }
        settings = {name: value for name, value in settings.items() if value is not None}
        if (fitted := file.loaded(Detector)) is not None:
            if fixed := [*(name for name in settings if name not in ADJUSTABLE), *["model"] * bool(self.model)]:
                raise InputError(
                    f"{_spelled(fixed[0])} cannot change a saved model. Leave it out, or fit again without --load."
                )
            return fitted.adjusted(**settings)
        kind: type[AnomalyModel] = model_class("anomaly", self.model or "autoencoder")
        if foreign := [key for key in settings if key not in {field.name for field in fields(kind)}]:
            raise InputError(f"{_spelled(foreign[0])} means nothing to the {kind.name} model. Leave it out.")
        return kind(**settings)


def _spelled(setting: str) -> str:
    return {"inputs": "-f", "peers": "--alone"}.get(setting, f"--{setting}")
