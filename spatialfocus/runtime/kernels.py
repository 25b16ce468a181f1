"""Functions compiled by numba.

Kernels are serial and release the GIL; Python hands them small pieces of work. That keeps results
independent of the thread count, compiles faster than numba's own parallel loops, and lets Ctrl-C
and progress bars in between the pieces.
"""

import functools
import types
import zlib
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
lazy import numba
lazy from numba.core import event

from spatialfocus.runtime.progress import note

_CACHE_LINE = 64
_CONSTANTS = (int, float, str, bytes, tuple, np.generic, np.ndarray)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function with numba, cached on disk.

    Sums may be reordered so that loops vectorise; infinities and NaN keep their meaning.
    """
    return cast(Function, _Kernel(function, cache=True, nogil=True))


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that makes no array, and so need not count the references to those it is given.

    The counts are atomic: they slow small kernels, and threads that share an array fight for them.
    It must not return an array either.
    """
    return cast(Function, _Kernel(function, cache=True, nogil=True, _nrt=False))


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A small function of scalars that becomes part of the loops of the kernels that call it."""
    return cast(Function, _Kernel(function, forceinline=True))


class _Kernel:
    """Imports numba on the first call, so that importing a module of kernels costs nothing."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, function)
        self._function, self._options = function, options

    def _dispatcher(self, suffix: str, **options: Any) -> Any:
        _announce_compiling()
        relaxed = {"reassoc", "contract", "nsz", "arcp"}
        options |= {"error_model": "numpy", "fastmath": relaxed, "no_cfunc_wrapper": True}
        options |= self._options
        own = self._function
        function = types.FunctionType(own.__code__, own.__globals__, argdefs=own.__defaults__)
        # numba names a cache file after the function, and renews it only when that function's own
        # file changes. So the name must change with whatever else is compiled into it.
        function.__qualname__ += f"{suffix}_{self._checksum:08x}"
        try:
            return numba.njit(**options)(function)
        except RuntimeError:  # there is nowhere to write a cache
            options["cache"] = False
            return numba.njit(**options)(function)

    @functools.cached_property
    def _checksum(self) -> int:
        """Of its code, and of every constant, record and kernel that the code names."""
        checksum = zlib.crc32(repr((self._options, self._function.__defaults__)).encode())
        for piece in self._ingredients(
            self._function.__code__, *self._function.__annotations__.values()
        ):
            checksum = zlib.crc32(piece, checksum)
        return checksum

    def _ingredients(self, code: types.CodeType, *annotations: Any) -> Iterator[bytes]:
        yield code.co_code + repr(code.co_names).encode()
        values = [
            *annotations,
            *code.co_consts,
            *map(self._function.__globals__.get, code.co_names),
        ]
        for module in [value for value in values if isinstance(value, types.ModuleType)]:
            values += map(vars(module).get, code.co_names)
        for value in values:
            if isinstance(value, types.CodeType):
                yield from self._ingredients(value)
            elif isinstance(value, _Kernel) and value is not self:
                yield value._checksum.to_bytes(4)
            elif isinstance(value, np.ndarray):
                yield value.tobytes()
            elif isinstance(value, _CONSTANTS):
                yield repr(value).encode()
            elif isinstance(value, type):
                yield repr((value, getattr(value, "__annotations__", ()))).encode()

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
        return numba.typeof(self._for_kernels)

    def __call__(self, *arguments: Any) -> Any:
        return self._for_python(*arguments)


@functools.cache
def _announce_compiling() -> None:
    """Say once why a first run is slow. Loading a cached kernel raises no such event."""

    class Announcer(event.Listener):
        done = False

        def on_start(self, _event: event.Event) -> None:
            if not self.done:
                self.done = True
                note("compiling kernels for this machine; later runs start at once")

        def on_end(self, _event: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())


def aligned_zeros(shape: tuple[int, int], dtype: type) -> np.ndarray:
    """An array that starts on a cache line, so that no vector of a kernel straddles two."""
    size = shape[0] * shape[1]
    room: np.ndarray = np.zeros(size + _CACHE_LINE, dtype)
    return room[-room.ctypes.data % _CACHE_LINE // room.itemsize :][:size].reshape(shape)
