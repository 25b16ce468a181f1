"""Intermediate results: in memory while they fit, and on disk after that."""

import secrets
import shutil
import tempfile
import threading
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatialfocus.runtime.container import Container


@dataclass(frozen=True)
class ContainerRef:
    """A container, or the file that it is in."""

    content: Container | Path
    kind: str
    version: int

    def open(self) -> Container:
        """Files are mapped anew each time, so that their pages leave memory with the arrays."""
        if isinstance(self.content, Container):
            return self.content
        return Container.load(self.content, {self.kind: self.version})


class Scratch:
    """Holds containers, writing them to `folder` once `allowance` bytes are in memory."""

    def __init__(self, folder: Path, allowance: int) -> None:
        self._folder, self._allowance = folder, allowance
        self._lock = threading.Lock()

    @classmethod
    def temporary(cls, allowance: int) -> Scratch:
        """One with a private folder, which lasts as long as it does."""
        folder = Path(tempfile.mkdtemp(prefix="spatialfocus-"))
        scratch = cls(folder, allowance)
        weakref.finalize(scratch, shutil.rmtree, folder, ignore_errors=True)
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
        path = self._folder / f"{secrets.token_hex(8)}.arrow"
        container.write(path)
        return ContainerRef(path, container.kind, container.version)
