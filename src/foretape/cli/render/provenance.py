"""The running command and its notes, for the pages that it writes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any, final

from foretape.cli.render.command_line import command_line, named_paths
from foretape.cli.render.terminal import say
lazy from foretape.report.documents import document_of
lazy from foretape.report.folders import without_folders
lazy from foretape.report.showing import write_page

MOST_NOTES = 1000  # a live process must not grow
_CONTEXT: ContextVar[Any] = ContextVar("context")


@final
class Notes(logging.Handler):
    """Prints each note once, however many folds or models raise it."""

    def __init__(self) -> None:
        super().__init__()
        self.said: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            say(f"Note: {message}")
            self.said[message] = None
            if len(self.said) > MOST_NOTES:
                del self.said[next(iter(self.said))]


@contextmanager
def running(context: Any) -> Iterator[None]:
    """`context` is the command's, and has its `Notes` as `obj`."""
    with _CONTEXT.set(context):
        yield


def write_command_page(result: Any, path: Path, bars: Any = None) -> None:
    """A result's page, with the command that repeats it and all its notes."""
    context, document = _CONTEXT.get(), document_of(result, bars)
    notes = [without_folders(note, named_paths(context)) for note in context.obj.said]
    write_page(replace(document, command=command_line(context), notes=notes), path)
