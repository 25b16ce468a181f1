"""Compiled kernels, and the threads that run them.

Kernels are serial and release the GIL; Python hands them small pieces of work. That keeps results
independent of the thread count, compiles faster than numba's own parallel loops, and lets Ctrl-C
and progress bars in between the pieces.
"""

import functools
import os
import sys
import types
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from spatialfocus.progress import note

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

if TYPE_CHECKING:
    import numpy as np

_CACHE_LINE = 64
THREADS_VARIABLE = "SPATIALFOCUS_THREADS"


def kernel(function: Function) -> Function:
    """Compile a function with numba, cached on disk.

    Sums may be reordered so that loops vectorise; infinities and NaN keep their meaning.
    """
    return cast(Function, _Kernel(function, cache=True, nogil=True))


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no array, and so need not count the references to those it is given.

    The counts are atomic: they slow small kernels, and threads that share an array fight for them.
    """
    return cast(Function, _Kernel(function, cache=True, nogil=True, _nrt=False))


def inline_kernel(function: Function) -> Function:
    """A small function of scalars that becomes part of the loops of the kernels that call it."""
    return cast(Function, _Kernel(function, forceinline=True))


class _Kernel:
    """Imports numba on the first call, so that importing a module of kernels costs nothing."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, function)
        self._function, self._options = function, options

    def _dispatcher(self, suffix: str, **options: Any) -> Any:
        import numba

        _announce_compiling()
        relaxed = {"reassoc", "contract", "nsz", "arcp"}
        options |= {"error_model": "numpy", "fastmath": relaxed, "no_cfunc_wrapper": True}
        options |= self._options
        own = self._function
        function = types.FunctionType(own.__code__, own.__globals__, argdefs=own.__defaults__)
        # numba names a cache file after the function, and renews it only when that function's own
        # file changes. So an upgrade would leave old code from the other files inside it.
        function.__qualname__ += suffix + _checksum_of_callees(own.__module__)
        try:
            return numba.njit(**options)(function)
        except RuntimeError:  # there is nowhere to write a cache
            options["cache"] = False
            return numba.njit(**options)(function)

    @functools.cached_property
    def _for_python(self) -> Any:
        return self._dispatcher("")

    @functools.cached_property
    def _for_kernels(self) -> Any:
        """Without the code that unpacks Python's objects, which can take longest to compile."""
        return self._dispatcher("_inner", no_cpython_wrapper=True)

    @property
    def _numba_type_(self) -> Any:
        """What numba asks for when another kernel calls this one."""
        return self._for_kernels._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self._for_python(*arguments)


@functools.cache
def _checksum_of_callees(module: str) -> str:
    """Of the other source files whose kernels this module's kernels can reach, if there are any."""
    reached, checksum = [module], 0
    for name in reached:
        for value in list(vars(sys.modules[name]).values()):
            if isinstance(value, _Kernel) and value.__module__ not in reached:
                reached.append(value.__module__)
                source = Path(value._function.__code__.co_filename).read_bytes()
                checksum = zlib.crc32(source, checksum)
    return f"_{checksum:08x}" if checksum else ""


@functools.cache
def _announce_compiling() -> None:
    """Say once why a first run is slow. Loading a cached kernel raises no such event."""
    from numba.core import event

    class Announcer(event.Listener):
        done = False

        def on_start(self, _event: event.Event) -> None:
            if not self.done:
                self.done = True
                note("compiling kernels for this machine; later runs start at once")

        def on_end(self, _event: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())


def thread_count() -> int:
    """The value of SPATIALFOCUS_THREADS, or else the number of cores this process may use."""
    if chosen := os.environ.get(THREADS_VARIABLE):
        return max(1, int(chosen))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, in order, on threads, reading only a little ahead of the consumer."""
    threads = threads or thread_count()
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def aligned_zeros(shape: tuple[int, int], dtype: type) -> "np.ndarray":
    """An array that starts on a cache line, so that no vector of a kernel straddles two."""
    import numpy as np

    size = shape[0] * shape[1]
    room: np.ndarray = np.zeros(size + _CACHE_LINE, dtype)
    return room[-room.ctypes.data % _CACHE_LINE // room.itemsize :][:size].reshape(shape)


def slices(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into consecutive pieces of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
