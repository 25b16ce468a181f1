"""The threads that a geolocator works on."""

import contextlib
import os
from collections.abc import Iterator

lazy from threadpoolctl import threadpool_limits

from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.threads import THREADS_VARIABLE


@contextlib.contextmanager
def own_threads(count: int | None) -> Iterator[None]:
    """Use `count` threads if given, and none of BLAS's: they fight ours and alter rounding."""
    if count is not None and count < 1:
        raise InputError(f"--threads must be at least 1, not {count}")
    before = os.environ.get(THREADS_VARIABLE, "")
    os.environ[THREADS_VARIABLE] = str(count or before)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        os.environ[THREADS_VARIABLE] = before
