"""The one way in which the command line runs a user's Python: a file that they name."""

import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from foretape.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class UserCode:
    imports: Annotated[
        list[Path] | None,
        typer.Option("--import", help="Run a Python file that registers your functions.", rich_help_panel="Features"),
    ] = None

    @contextmanager
    def imported(self) -> Iterator[None]:
        """Run the files. Until the block ends, an exception in their code is bad input that names its line."""
        files = [str(path) for path in self.imports or ()]
        try:
            for file in files:
                if not Path(file).is_file():
                    raise InputError(f"{file}: no such Python file.")
                runpy.run_path(file)
            yield
        except InputError:
            raise
        except Exception as error:
            places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
            places += [(str(error.filename), error.lineno or 1)] if isinstance(error, SyntaxError) else []
            if not (own := [place for place in places if place[0] in files]):
                raise
            raise InputError(f"{own[-1][0]}, line {own[-1][1]}: {type(error).__name__}: {error}") from None
