"""Files and standard input, gzipped or not, in blocks of whole lines."""

import codecs
import contextlib
import gzip
import os
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from spatialfocus.errors import InputError
from spatialfocus.progress import warn
from spatialfocus.storage import StrPath
from spatialfocus.text import strings_from_buffers

BLOCK_BYTES = 1 << 23


@dataclass(frozen=True)
class Block:
    """Whole lines as valid UTF-8: line `i` is `content[bounds[i]:bounds[i + 1]]`, newline and all."""

    name: str
    first_line: int
    content: bytes
    bounds: np.ndarray

    @classmethod
    def of(cls, name: str, first_line: int, content: bytes) -> "Block":
        ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1
        return cls(name, first_line, content, np.append(0, ends))

    @property
    def lines(self) -> pa.Array:
        return strings_from_buffers(np.frombuffer(self.content, np.uint8), self.bounds)

    def where(self, line: int) -> str:
        return f"{self.name}, line {self.first_line + line}"


def display_name(path: StrPath) -> str:
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def as_utf8(content: bytes) -> bytes:
    """Write bytes that are not UTF-8 as escapes, so that features still match byte for byte."""
    return content.decode("utf-8", "backslashreplace").encode()


def byte_blocks(path: StrPath) -> Iterator[bytes]:
    """Blocks that each end in a newline, even if the file does not."""
    try:
        with contextlib.ExitStack() as stack:
            file: Any = sys.stdin.buffer
            if os.fspath(path) != "-":
                file = stack.enter_context(Path(path).open("rb"))
            if file.peek(1).startswith(b"\x1f"):
                file = stack.enter_context(gzip.open(file))
            while content := file.read(BLOCK_BYTES) + file.readline():
                yield content if content.endswith(b"\n") else content + b"\n"
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        name = display_name(path)
        raise InputError(f"{name} is truncated or damaged: make or copy it again") from error
    except OSError as error:
        raise InputError(f"cannot open {display_name(path)}: {error.strerror}") from error


def text_blocks(path: StrPath) -> Iterator[Block]:
    """The blocks of a file that should be lines of text."""
    name, line, warned = display_name(path), 1, False
    for content in byte_blocks(path):
        if line == 1:
            _check_is_text(name, content)
        block = Block.of(name, line, content.removeprefix(codecs.BOM_UTF8))
        try:
            block.lines.validate(full=True)
        except pa.ArrowInvalid:
            block = Block.of(name, line, as_utf8(block.content))
            if not warned:
                warn(f"{name} is not all UTF-8: its features only match those saved the same way")
            warned = True
        yield block
        line += len(block.bounds) - 1


def _check_is_text(name: str, start: bytes) -> None:
    if b"\0" in start[:1024] or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{name} is UTF-16 or binary: save it as UTF-8 text, plain or gzipped")
    if b"\r" in start[: start.index(b"\n")].rstrip() and start.count(b"\n") == 1:
        raise InputError(f"{name} ends its lines with carriage returns: save it with newlines")
