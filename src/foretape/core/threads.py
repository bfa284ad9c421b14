"""Running GIL-free work on every core."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

lazy import threadpoolctl

_BLAS_LOCK, _BLAS_LIMIT = threading.Lock(), ExitStack()
_blas_blocks: list[None] = []  # one entry for each open block, of any thread


def core_count() -> int:
    """The cores that this process may use, which in a container can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Small matrix work from several threads is slowed many times over by BLAS's own, which spin as they wait.

    The limit holds for the whole process, so the first thread in sets it, and the last one out restores it.
    """
    with _BLAS_LOCK:
        if not _blas_blocks:
            _BLAS_LIMIT.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _blas_blocks.append(None)
    try:
        yield
    finally:
        with _BLAS_LOCK:
            _blas_blocks.pop()
            if not _blas_blocks:
                _BLAS_LIMIT.close()


@cache
def _thread_pools() -> Any:
    return threadpoolctl.ThreadpoolController()


def thread_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` over threads, in order. One item runs in the calling thread."""
    work = list(items)
    if len(work) <= 1:
        return [function(item) for item in work]
    pool = ThreadPoolExecutor(min(core_count(), len(work)))
    try:
        return list(pool.map(function, work))
    finally:
        pool.shutdown(cancel_futures=True)
