"""Files and standard input, compressed or not, in large blocks of numbered lines."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spatialfocus.reading.sources import Source
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.progress import warn
from spatialfocus.text.words import strings_from_buffers

# A block is classified as one batch, which maps each of its features once: the larger the faster.
BLOCK_BYTES = 1 << 23


@dataclass(frozen=True)
class LineBlock:
    """Whole lines as valid UTF-8: line `i`, with its newline, runs from `bounds[i]`."""

    name: str
    first_line: int
    content: bytes
    bounds: np.ndarray

    @classmethod
    def of(cls, name: str, first_line: int, content: bytes) -> LineBlock:
        ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1
        return cls(name, first_line, content, np.append(0, ends))

    @property
    def lines(self) -> pa.Array:
        return strings_from_buffers(np.frombuffer(self.content, np.uint8), self.bounds)

    def where(self, line: int) -> str:
        return f"line {self.first_line + line} of {self.name}"


def as_utf8(content: bytes) -> bytes:
    """Write bytes that are not UTF-8 as escapes, so that features still match byte for byte."""
    return content.decode("utf-8", "backslashreplace").encode()


def byte_blocks(path: StrPath) -> Iterator[bytes]:
    """Blocks that each end in a newline, even if the file does not."""
    pieces: list[bytes] = []
    for block in Source(os.fspath(path)).blocks():
        pieces.append(block.data if block.data.endswith(b"\n") else block.data + b"\n")
        if sum(map(len, pieces)) >= BLOCK_BYTES:
            yield b"".join(pieces)
            pieces = []
    if pieces:
        yield b"".join(pieces)


def line_blocks(path: StrPath) -> Iterator[LineBlock]:
    """The blocks of a file that should be lines of text."""
    name, line, warned = Source(os.fspath(path)).name, 1, False
    for content in byte_blocks(path):
        if line == 1 and b"\0" in content[:4096]:
            raise InputError(
                f"{name} has NUL bytes, as UTF-16 and binary files do: save it as UTF-8"
            )
        block = LineBlock.of(name, line, content)
        try:
            block.lines.validate(full=True)
        except pa.ArrowInvalid:
            block = LineBlock.of(name, line, as_utf8(content))
            if not warned:
                warn(f"{name} is not all UTF-8: its features only match those saved the same way")
            warned = True
        yield block
        line += len(block.bounds) - 1
