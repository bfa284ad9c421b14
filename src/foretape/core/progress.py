"""Progress bars on standard error, shown on a terminal and never in a pipe."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import final

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

_LOCK = threading.Lock()


@cache
def _display() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. Bars may nest, and may run in several threads."""
    if not _on_a_terminal():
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


@final
class Activity:
    """A bar of no known length, shown for as long as any thread is between `begin` and `end`."""

    def __init__(self, label: str) -> None:
        self._label, self._lock = label, threading.Lock()
        self._open = 0
        self._timer: threading.Timer | None = None
        self._bar: ExitStack | None = None

    def begin(self, delay: float = 0) -> None:
        """With a `delay` in seconds, work that ends sooner shows nothing."""
        with self._lock:
            self._open += 1
            if delay and self._timer is None and _on_a_terminal():
                self._timer = threading.Timer(delay, self._show)
                self._timer.daemon = True
                self._timer.start()
        if not delay:
            self._show()

    def end(self) -> None:
        with self._lock:
            self._open = max(self._open - 1, 0)
            if self._open:
                return
            if self._timer is not None:
                self._timer.cancel()
            if self._bar is not None:
                self._bar.close()
            self._timer = self._bar = None

    def _show(self) -> None:
        with self._lock:
            if self._open and self._bar is None:
                self._bar = ExitStack()
                self._bar.enter_context(progress(self._label, None))


def _on_a_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()
