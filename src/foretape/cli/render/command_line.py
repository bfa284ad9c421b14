"""A run's options as the command line that repeats it."""

import os
import re
import shlex
from pathlib import Path
from typing import Any

from foretape.cli.render.help import long_name, placeholder


def command_line(context: Any) -> str:
    """The running command with the options that it was given, those from a TOML file among them.

    It is for pages, which may be forwarded, so files stand without their folders.
    """
    words = ["foretape", context.command.name]
    for each in _given(context):
        is_option = each.param_type_name == "option"
        if is_option and each.is_flag:
            words += [long_name(each)] if context.params[each.name] else each.secondary_opts[:1]
            continue
        for text in _texts(context, each):
            if path := _path_in(text, each):
                text = text.removesuffix(path) + ("FOLDER" if _is_folder(path) else Path(path).name)
            words += [long_name(each), text] if is_option else [text]
    return shlex.join(words)


def named_paths(context: Any) -> list[str]:
    """The files and folders that the running command was given."""
    return [path for each in _given(context) for text in _texts(context, each) if (path := _path_in(text, each))]


def _given(context: Any) -> list[Any]:
    typed = (each for each in context.command.params if context.get_parameter_source(each.name).name != "DEFAULT")
    return [each for each in typed if each.name != "config"]


def _texts(context: Any, parameter: Any) -> list[str]:
    value = context.params.get(parameter.name)
    return list(map(str, value if isinstance(value, list | tuple) else [value]))


def _path_in(text: str, parameter: Any) -> str | None:
    """The path in a value, which may be NAME=FILE. A formula such as close/open has none."""
    takes_paths = parameter.param_type_name == "argument" or re.search("FILE|FOLDER", placeholder(parameter))
    paths = (part for part in (text, text.partition("=")[2]) if os.path.exists(os.path.expanduser(part)))  # noqa: PTH110, PTH111
    if takes_paths:
        return next(paths, text)
    return next((path for path in paths if Path(path).name != path), None)


def _is_folder(path: str) -> bool:
    return os.path.isdir(os.path.expanduser(path))  # noqa: PTH111, PTH112 (Path's raises on an unknown user)
