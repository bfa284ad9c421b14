"""No output replaces an input: a file that two parts of a command line name cannot be written.

So no option has to say whether it reads or writes, and those of a new command are covered as they are.
"""

import os
import stat
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, final

from foretape.cli.render.help import long_name, placeholder
from foretape.core.errors import InputError
lazy from foretape.io.readers.files import list_files

type Identity = tuple[int, int] | str  # the device and inode, or the real path of a file that is yet to be made

MAY_SHARE_A_FILE = {"--load", "--save"}  # that is how a saved model is refreshed
SCRATCH_FOLDERS = {"--resume"}  # the user's own files in these are not read


@final
class NamedFiles:
    """The files of a running command, whether they were typed or came from `--config`."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def require_sole_use(self, path: Path) -> None:
        identity = _identity(path)
        users = self._users.get(identity, []) if identity else []
        if len(users) > 1 and set(users) != MAY_SHARE_A_FILE:
            both = " and ".join(users[:2])
            raise InputError(f"Cannot write {path}: {both} name the same file. Give each output a file of its own.")

    @cached_property
    def _users(self) -> dict[Identity | None, list[str]]:
        """What names each file."""
        users = defaultdict(list)
        for parameter in self._context.command.params:
            is_argument = parameter.param_type_name == "argument"
            name = "the input" if is_argument else long_name(parameter)
            value = self._context.params.get(parameter.name)
            if value is None or name in SCRATCH_FOLDERS:
                continue
            takes_files = is_argument or "FILE" in placeholder(parameter)
            texts = map(str, value if isinstance(value, list | tuple) else [value])
            for identity in {_identity(file) for text in texts for file in _files_in(text, takes_files)}:
                users[identity].append(name)
        with suppress(OSError, ValueError, AttributeError):  # it is closed, or is no file
            users[_identity(sys.stdin.fileno())].append("standard input")
        return users


def _files_in(text: str, takes_files: bool) -> Iterator[Path]:
    """The files that a value may stand for, as FILE, NAME=FILE or a folder."""
    for part in {text, text.partition("=")[2]} - {""}:
        for path in {Path(part), Path(os.path.expanduser(part))}:  # noqa: PTH111 (Path's raises on an unknown user)
            if takes_files:
                with suppress(InputError):  # a folder with no data in it
                    yield from list_files(path)
            elif "." in part:  # as in --signal model.foretape; the word in --model linear is no file
                yield path


def _identity(file: Path | int) -> Identity | None:
    """The same through any link or spelling. None for a device or a pipe, which writing does not replace."""
    try:
        status = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    except FileNotFoundError:
        return os.path.normcase(os.path.realpath(str(file)))
    except OSError, ValueError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
