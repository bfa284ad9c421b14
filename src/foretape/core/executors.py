"""Folds, trials and batches of symbols, through any `concurrent.futures` executor: local threads, or Dask."""

import logging
import os
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Protocol, Self

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import LOG, InputError, keeping_flags, note
from foretape.core.gpus import use_safe_gpu_defaults
from foretape.core.threads import core_count

MOST_WAITING = 64  # tasks handed to an executor and not yet collected; each may hold a copy of the bars
BATCH_ROWS, FEWEST_BATCHES = 250_000, 8
CONNECT_SECONDS = 15


class BySymbol(Protocol):
    """What `map_symbols` needs of a panel."""

    @property
    def offsets(self) -> Array: ...

    def take(self, rows: Array) -> Self: ...


def run_all[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], executor: Executor | None, *, threads: int | None = None
) -> Iterator[Result]:
    """Each item's result, in order. With no executor they run here, on at most `threads` threads.

    An executor may run a task twice or in another process, so `function` must be pure and picklable.
    """
    if executor is not None:
        yield from _in_order(function, items, executor, MOST_WAITING)
    elif (count := min(core_count(), threads or core_count())) == 1:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(count) as pool:
            yield from _in_order(function, items, pool, 2 * count)


def map_symbols[Bars: BySymbol, Result](
    function: Callable[[Bars], Result], panel: Bars, executor: Executor | None
) -> list[Result]:
    """`function` over batches of whole symbols, in order; with no executor, over the whole panel at once.

    It is for work in which no symbol looks at another. Each batch keeps the panel's list of symbols.
    """
    offsets = panel.offsets
    if executor is None or not offsets[-1]:
        return [function(panel)]
    wanted = np.linspace(0, offsets[-1], max(FEWEST_BATCHES, offsets[-1] // BATCH_ROWS) + 1)
    edges = np.unique(offsets[np.searchsorted(offsets, wanted)])
    return list(run_all(function, (panel.take(np.arange(*edge)) for edge in pairwise(edges)), executor))


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """An executor on a running Dask scheduler. Dask gives a lost worker's tasks to the others."""
    try:
        import dask
        import distributed
    except ImportError:
        raise InputError("A cluster needs Dask. Install it with: pip install 'foretape[cluster]'") from None
    # Bars travel inside each task. Scattering them once would be lighter, but they would die with their worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except OSError, ValueError, TypeError:
            raise InputError(
                f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, and give the address "
                "that it prints, such as tcp://127.0.0.1:8786."
            ) from None
        with client:
            if not client.nthreads():
                note(f"The cluster at {address} has no workers yet; waiting for one.")
            try:
                yield client.get_executor(pure=False)
            except distributed.KilledWorker:
                raise InputError("One task killed several workers in a row. Give the workers more memory.") from None


def _in_order[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], executor: Executor, most_waiting: int
) -> Iterator[Result]:
    waiting: deque[Future[tuple[Result, list[str]]]] = deque()

    def collect() -> Result:
        result, notes = waiting[0].result()
        waiting.popleft()
        for message in notes:
            note(message)
        return result

    try:
        for item in items:
            waiting.append(executor.submit(_with_notes, function, item, _this_process()))
            if len(waiting) >= most_waiting:
                yield collect()
        while waiting:
            yield collect()
    finally:
        for future in waiting:
            future.cancel()


def _this_process() -> str:
    return f"{platform.node()} {os.getpid()}"


def _with_notes[Item, Result](function: Callable[[Item], Result], item: Item, caller: str) -> tuple[Result, list[str]]:
    """A task's result, and the notes that it made where the user cannot see them."""
    if caller == _this_process():
        return function(item), []
    use_safe_gpu_defaults()
    with kept_notes() as notes, keeping_flags():  # the caller respells them, if it is in Python
        return function(item), notes


@contextmanager
def kept_notes() -> Iterator[list[str]]:
    """The notes that are made, by any thread, until the block ends."""
    notes = _Notes()
    LOG.addHandler(notes)
    try:
        yield notes.messages
    finally:
        LOG.removeHandler(notes)


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())
