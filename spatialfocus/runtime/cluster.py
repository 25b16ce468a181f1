"""Where pieces of work run: on this machine's threads, or on a Dask cluster."""

import contextlib
import functools
import logging
import signal
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spatialfocus.runtime.errors import InputError, import_extra
from spatialfocus.runtime.threads import thread_count, thread_map

CONNECT_SECONDS = 4
WORKER_WAIT_SECONDS = 30


class Workers:
    """This machine's threads."""

    remote = False

    @property
    def size(self) -> int:
        return thread_count()

    def map[Item, Result](
        self, function: Callable[..., Result], items: Iterable[Item], *shared: Any
    ) -> Iterator[Result]:
        """`function(*shared, item)` for each item, in order. A piece may be run more than once."""
        return thread_map(functools.partial(function, *shared), items)


class _DaskWorkers(Workers):
    remote = True

    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def size(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def map[Item, Result](
        self, function: Callable[..., Result], items: Iterable[Item], *shared: Any
    ) -> Iterator[Result]:
        # As a task rather than scattered data, what is shared is sent once yet outlives a worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            bound = self._client.submit(_Opaque(functools.partial, function, *shared), pure=False)
        ahead = 2 * self.size
        pending: deque[Any] = deque()
        for item in items:
            pending.append(self._client.submit(_Opaque(_apply, item), bound, pure=False))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class _Opaque:
    """A call whose arguments Dask must not search for tasks or keys: they may be users' text."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._function, self._arguments = function, arguments

    def __call__(self, *more: Any) -> Any:
        return self._function(*self._arguments, *more)


def _apply[Item, Result](item: Item, function: Callable[[Item], Result]) -> Result:
    return function(item)


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextlib.contextmanager
def open_workers(cluster: str | None = None) -> Iterator[Workers]:
    """Threads, a Dask scheduler's workers given its address, or for "local" our own processes."""
    if cluster is None:
        yield Workers()
        return
    distributed = import_extra("distributed", "cluster", "--cluster")
    with contextlib.ExitStack() as stack:
        address: Any = cluster
        if cluster == "local":
            own = distributed.LocalCluster(
                n_workers=thread_count(),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            address = stack.enter_context(own)
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {cluster}: "
                "check the address, and that `dask scheduler` is running there"
            ) from error
        stack.enter_context(client)
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"{cluster} has no workers: run `dask worker {cluster}`") from error
        if cluster == "local":
            # Ctrl-C reaches the whole process group, but it is for us to stop our workers.
            client.run(_ignore_interrupts)
        try:
            yield _DaskWorkers(client)
        except distributed.KilledWorker as error:
            raise InputError(
                "workers died again and again on one piece of work: give them more memory"
            ) from error
