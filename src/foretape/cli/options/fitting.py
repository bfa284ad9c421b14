"""The options of every command that fits a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from foretape.cli.render.terminal import say
from foretape.core.errors import InputError
from foretape.core.files import require_writable
lazy from foretape.core.modelfile import load

Fitted = TypeVar("Fitted")
Seed = Annotated[int | None, typer.Option(help="The seed of all random choices. Default: 0.", rich_help_panel="Model")]


@dataclass(frozen=True, kw_only=True)
class ModelFile:
    save: Annotated[Path | None, typer.Option(help="Save the fitted model.", rich_help_panel="Model")] = None
    load: Annotated[Path | None, typer.Option(help="Use a saved model; fit nothing.", rich_help_panel="Model")] = None

    def __post_init__(self) -> None:
        if self.save is not None:
            require_writable(self.save)

    def loaded(self, kind: type[Fitted]) -> Fitted | None:
        if self.load is None:
            return None
        if not isinstance(fitted := load(self.load), kind):
            raise InputError(f"{self.load} holds a {type(fitted).__name__}, and this command needs a {kind.__name__}.")
        return fitted

    def keep(self, fitted: Any) -> None:
        if self.save is not None:
            fitted.save(self.save)
            say(f"Saved {self.save}")


def numbers(text: str, option: str) -> tuple[float, ...]:
    """An option's comma-separated numbers."""
    try:
        return tuple(float(part) for part in text.split(","))
    except ValueError:
        raise InputError(f"{option} is {text!r}; give numbers separated by commas.") from None
