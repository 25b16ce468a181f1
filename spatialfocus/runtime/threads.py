"""Sharing pieces of work among this machine's threads."""

import os
from collections.abc import Callable, Iterable, Iterator
lazy from concurrent.futures import ThreadPoolExecutor

THREADS_VARIABLE = "SPATIALFOCUS_THREADS"


def thread_count() -> int:
    """The value of SPATIALFOCUS_THREADS, or else the number of cores this process may use."""
    return max(1, int(os.environ.get(THREADS_VARIABLE) or os.process_cpu_count() or 1))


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
