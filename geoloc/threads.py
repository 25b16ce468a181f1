"""The threads that a geolocator works on."""

import contextlib
import os
from collections.abc import Iterator

from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.threads import THREADS_VARIABLE, without_blas_threads


@contextlib.contextmanager
def own_threads(count: int | None) -> Iterator[None]:
    """Use `count` threads if given, and none of BLAS's."""
    if count is not None and count < 1:
        raise InputError(f"--threads must be at least 1, not {count}")
    before = os.environ.get(THREADS_VARIABLE, "")
    os.environ[THREADS_VARIABLE] = str(count or before)
    try:
        with without_blas_threads():
            yield
    finally:
        os.environ[THREADS_VARIABLE] = before
