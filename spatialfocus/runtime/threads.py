"""Sharing pieces of work among this machine's threads."""

import importlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
lazy from concurrent.futures import ThreadPoolExecutor

lazy from threadpoolctl import threadpool_limits

THREADS_VARIABLE = "SPATIALFOCUS_THREADS"


def thread_count() -> int:
    """The value of SPATIALFOCUS_THREADS, or else the number of cores this process may use."""
    return max(1, int(os.environ.get(THREADS_VARIABLE) or os.process_cpu_count() or 1))


def without_blas_threads() -> AbstractContextManager[object]:
    """BLAS's own threads fight ours for the cores, and alter rounding."""
    importlib.import_module("numpy")  # only a library that is loaded can be limited
    return threadpool_limits(1, "blas")


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, in order, on threads, reading only a little ahead of the consumer."""
    threads = threads or thread_count()
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(function, items, buffersize=threads)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def slices(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into consecutive pieces of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
