"""Running GIL-free work on every core."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

lazy import threadpoolctl


def core_count() -> int:
    """The cores that this process may use, which in a container can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Small matrix work from several threads is slowed many times over by BLAS's own, which spin as they wait."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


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
