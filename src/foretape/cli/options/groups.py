"""Options that several commands share, declared once as dataclasses."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from foretape.cli.options.user_code import UserCode


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options, and hand the command the dataclasses."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    own = inspect.signature(command).parameters
    for name, parameter in own.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)
    parameters = list({parameter.name: parameter for parameter in parameters}.values())  # groups may share one

    @wraps(command)
    def call(**values: Any) -> None:
        built = {
            name: group(**{field.name: values[field.name] for field in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        code = next((group for group in built.values() if isinstance(group, UserCode)), UserCode())
        with code.imported():
            command(**built, **{name: values[name] for name in own if name not in groups})

    call.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
