"""Intermediate results: in memory while they fit, and on disk after that."""

import contextlib
import secrets
import threading
import weakref
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatialfocus.runtime.container import Container
from spatialfocus.runtime.files import private_folder


@dataclass(frozen=True)
class ContainerRef:
    """A container, or the file that it is in."""

    held: Container | Path
    kind: str
    version: int

    @property
    def path(self) -> Path:
        assert isinstance(self.held, Path)
        return self.held

    def open(self, only: Collection[str] | None = None) -> Container:
        """Files are mapped anew each time, so that their pages leave memory with the arrays."""
        if isinstance(self.held, Container):
            return self.held
        return Container.load(self.held, {self.kind: self.version}, only)


class Scratch:
    """Holds containers, writing them to `folder` once `allowance` bytes are in memory."""

    def __init__(self, folder: Path, allowance: int) -> None:
        self._folder, self._allowance = folder, allowance
        self._lock = threading.Lock()

    @classmethod
    def temporary(cls, allowance: int) -> Scratch:
        """One with a private folder, which lasts as long as it does."""
        stack = contextlib.ExitStack()
        scratch = cls(stack.enter_context(private_folder()), allowance)
        weakref.finalize(scratch, stack.close)
        return scratch

    def __reduce__(self) -> tuple[Any, ...]:
        # What a worker in another process holds has to be where the others can get it.
        return Scratch, (self._folder, 0)

    def has_room(self, size: int) -> bool:
        return size <= self._allowance

    def hold(self, container: Container) -> ContainerRef:
        with self._lock:
            self._allowance -= container.nbytes
            fits = self._allowance >= 0
        if fits:
            return ContainerRef(container, container.kind, container.version)
        container.write(path := new_path(self._folder), checksums=False)
        return ContainerRef(path, container.kind, container.version)


def new_path(folder: Path) -> Path:
    return folder / f"{secrets.token_hex(8)}.arrow"
