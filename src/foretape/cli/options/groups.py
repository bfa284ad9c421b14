"""Options that several commands share, declared once as dataclasses."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from foretape.cli.options.user_code import UserCode

DERIVED = "derived"  # in a field's metadata: it is no option, and this function of all the options gives its value


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options, and hand the command the dataclasses."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    own = inspect.signature(command).parameters
    for name, parameter in own.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            derived = {field.name for field in dataclasses.fields(groups[name]) if DERIVED in field.metadata}
            parameters += [p for p in inspect.signature(groups[name]).parameters.values() if p.name not in derived]
        else:
            parameters.append(parameter)
    parameters = list({parameter.name: parameter for parameter in parameters}.values())  # groups may share one

    @wraps(command)
    def call(**values: Any) -> None:
        def value_of(field: dataclasses.Field[Any]) -> Any:
            return field.metadata[DERIVED](values) if DERIVED in field.metadata else values[field.name]

        built = {
            name: group(**{field.name: value_of(field) for field in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        code = next((group for group in built.values() if isinstance(group, UserCode)), UserCode())
        with code.imported():
            command(**built, **{name: values[name] for name in own if name not in groups})

    call.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call


def options_under(heading: str, *, show_default: bool = True) -> Callable[..., Any]:
    """A function that declares options which `--help` lists under this heading."""

    def option(help: str, metavar: str | None = None) -> Any:
        return typer.Option(help=help, metavar=metavar, rich_help_panel=heading, show_default=show_default)

    return option
