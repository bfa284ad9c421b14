"""Progress bars on standard error, shown on a terminal and never in a pipe."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

_LOCK = threading.Lock()


@cache
def _display() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. Bars may nest, and may run in several threads."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    with _LOCK:
        display = _display()
        task = display.add_task(label, total=total)
        display.start()
    try:
        yield lambda done: display.advance(task, done)
    finally:
        with _LOCK:
            display.remove_task(task)
            if not display.tasks:
                display.stop()
